// The tiles of the few_channels kernel: what each takes of shared memory, and of time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "conv/divisor.hpp"
#include "conv/step.hpp"

namespace convladder::few_channels {

constexpr int kWarps = 4;
constexpr int kTileColumns = 16;  // Of the output. One row of a tile is the 16 pixels of an mma.
constexpr int kPieceBytes = 16;   // What cp.async copies, and one row of an ldmatrix.

struct Tiling {
  int filters;
  int warp_rows;  // Output rows for each warp.

  [[nodiscard]] int rows() const { return kWarps * warp_rows; }
  [[nodiscard]] std::string name() const {
    return std::to_string(rows() * kTileColumns) + "x" + std::to_string(filters);
  }
  friend bool operator==(const Tiling&, const Tiling&) = default;
};

constexpr std::array<Tiling, 4> kTilings{{{16, 4}, {32, 2}, {32, 4}, {64, 4}}};

// A stretch is the S·C neighbouring values of an image row that one filter row meets.
struct Sizes {
  Sizes(const Shape& shape, int element_bytes, Tiling tiling)
      : pixel_bytes(shape.c * element_bytes),
        stretch_bytes(shape.s * pixel_bytes),
        stretch_pieces(ceil_div(stretch_bytes, kPieceBytes)),
        depth_pieces(shape.r * stretch_pieces),
        patch_rows((tiling.rows() - 1) * shape.stride_h + shape.r),
        raw_row_pieces(raw_pieces((kTileColumns - 1) * shape.stride_w * pixel_bytes) +
                       stretch_pieces),
        raw_filter_pieces(raw_pieces(tiling.filters * shape.r * stretch_bytes) + 1),
        filter_pieces(round_up(depth_pieces, 2) * tiling.filters),
        patch_pieces(std::max(patch_rows * stretch_pieces * kTileColumns, raw_filter_pieces)) {}

  // A raw copy starts up to 15 bytes early, and cutting reads up to the end of a further word.
  static constexpr int raw_pieces(int bytes) { return ceil_div(bytes + 15 + 4, kPieceBytes); }

  // One piece of zeros, the filters, the patch and the raw rows.
  [[nodiscard]] int64_t shared_bytes() const {
    return (1 + filter_pieces + patch_pieces + int64_t{patch_rows} * raw_row_pieces) * kPieceBytes;
  }

  int pixel_bytes;
  int stretch_bytes;
  int stretch_pieces;
  int depth_pieces;
  int patch_rows;
  int raw_row_pieces;
  int raw_filter_pieces;
  int filter_pieces;
  int patch_pieces;
};

// The blocks that a multiprocessor holds, by its registers.
constexpr int most_blocks(Tiling tiling) { return tiling.filters * tiling.warp_rows > 128 ? 3 : 4; }

inline int resident_blocks(const Sizes& sizes, Tiling tiling, const Card& card) {
  constexpr int kReservedBytes = 1024;  // For each block.
  const int64_t fit =
      (card.shared_bytes + kReservedBytes) / (sizes.shared_bytes() + kReservedBytes);
  return std::min(static_cast<int>(fit), most_blocks(tiling));
}

// Why the kernel cannot take this shape, or "".
inline std::string obstacle(const Shape& shape, int element_bytes, const Card& card) {
  constexpr int kMostPixelBytes = 32;
  constexpr int kLargest = 256;  // With this, no size above overflows an int.
  if (shape.c > kMostPixelBytes / element_bytes) return "takes pixels of up to 32 bytes";
  if (shape.dilation_h != 1 || shape.dilation_w != 1)
    return "a stretch has no gaps, so dilation is 1";
  const int padding = std::max({shape.pad_top, shape.pad_bottom, shape.pad_left, shape.pad_right});
  if (std::max({shape.r, shape.s, shape.stride_h, shape.stride_w, padding}) > kLargest ||
      shape.w >= (1 << 24)) {
    return "takes filters, strides and padding up to 256, and images under 2^24 wide";
  }
  const auto fits = [&](Tiling tiling) {
    return resident_blocks({shape, element_bytes, tiling}, tiling, card) > 0;
  };
  return std::ranges::any_of(kTilings, fits)
             ? ""
             : "the filters and a patch do not fit in shared memory";
}

// The tilings that fit, for a shape with no obstacle.
inline std::vector<Tiling> tilings(const Shape& shape, int element_bytes, const Card& card) {
  std::vector<Tiling> found;
  for (const Tiling tiling : kTilings) {
    if (resident_blocks({shape, element_bytes, tiling}, tiling, card) > 0) found.push_back(tiling);
  }
  return found;
}

// How long the busiest multiprocessor works. The constants are nanoseconds, fitted on an H100.
inline double busy_ns(const Shape& shape, int element_bytes, const Card& card, Tiling tiling) {
  constexpr double kCutPatchPiece = 0.76;
  constexpr double kCutFilterPiece = 1.6;
  constexpr double kMultiplyPiece = 0.236;  // For one filter, and a row for each warp.
  constexpr double kStoreByte = 0.052;      // Likewise.
  constexpr double kWaitForPatch = 1100;
  constexpr double kNotOverlapped =
      0.13;  // The share of a tile's time that other blocks cannot fill.

  const Sizes sizes(shape, element_bytes, tiling);
  const int tiles = shape.n * ceil_div(shape.p(), tiling.rows()) *
                    ceil_div(shape.q(), kTileColumns) * ceil_div(shape.k, tiling.filters);
  const int own_tiles = ceil_div(tiles, card.sm_count);
  const int waves = ceil_div(own_tiles, resident_blocks(sizes, tiling, card));
  const double tile_ns = kCutPatchPiece * sizes.patch_rows * sizes.stretch_pieces * kTileColumns +
                         tiling.warp_rows * (kMultiplyPiece * sizes.filter_pieces +
                                             kStoreByte * tiling.filters * element_bytes);
  return kCutFilterPiece * sizes.filter_pieces + own_tiles * tile_ns +
         waves * (kWaitForPatch + kNotOverlapped * tile_ns);
}

template <class T>
void run_with(const Problem<T>& problem, Tiling tiling);

}  // namespace convladder::few_channels
