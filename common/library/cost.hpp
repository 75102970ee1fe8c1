// The cost model: how long each kernel would take on a shape, from counts alone.
//
// A kernel's time is its launch, and then the slower of two things that overlap: the work of its
// busiest multiprocessor, and moving the tensors to and from memory once. Only the order of the
// estimates matters. The constants are nanoseconds, fitted on an H100.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "conv/card.hpp"
#include "conv/divisor.hpp"
#include "conv/shape.hpp"
#include "library/conv2d.hpp"

namespace convladder::library {

// What the model is asked about. The shape is padded as the kernel needs.
struct Work {
  Shape shape;
  int element_bytes;
  Card card;
  Ending ending;

  [[nodiscard]] int pixels() const { return shape.n * shape.p() * shape.q(); }
  [[nodiscard]] double taps() const { return 1.0 * shape.r * shape.s; }
  [[nodiscard]] double pixel_bytes() const { return 1.0 * shape.c * element_bytes; }
};

constexpr double kLaunchNs = 4300;  // As the timer sees it, with a cold cache.
constexpr double kMemoryByteNs = 0.00036;

inline double estimate_ns(const Work& work, double busy_ns) {
  const Shape& shape = work.shape;
  const double read =
      std::min<double>(shape.input_elements(), work.pixels() * work.taps() * shape.c);
  const double memory_ns =
      kMemoryByteNs * work.element_bytes *
      (read + static_cast<double>(shape.filter_elements() +
                                  shape.output_elements() * (work.ending.residual ? 2 : 1)));
  // A maximum with a rounded corner: where the two are close, they hold each other up.
  return kLaunchNs + std::cbrt(std::pow(busy_ns, 3) + std::pow(memory_ns, 3));
}

// One more launch, if there are bytes to copy. It reads them, writes them and gathers them slowly.
inline double copy_ns(std::size_t bytes) {
  return bytes == 0 ? 0 : kLaunchNs / 2 + 3 * kMemoryByteNs * static_cast<double>(bytes);
}

// The tensor cores wait while the residual is fetched. Steps 10 to 12 ask for a whole tile of it at
// once, and the others for a piece at a time.
constexpr double kResidualByTileNs = 0.1;  // For each output.
constexpr double kResidualByPieceNs = 0.2;

inline double residual_ns(const Work& work, double output_ns) {
  return work.ending.residual ? output_ns * work.pixels() * work.shape.k / work.card.sm_count : 0;
}

// Steps 07 to 09 give each block one tile of 128×128. `slowdown` is against step 09.
inline double tiled_ns(const Work& work, double slowdown) {
  constexpr int kTile = 128;
  constexpr double kDepthByte = 5.4;
  constexpr double kEachTile = 910;

  const double tiles = 1.0 * ceil_div(work.pixels(), kTile) * ceil_div(work.shape.k, kTile);
  return std::ceil(tiles / work.card.sm_count) *
         (slowdown * kDepthByte * work.taps() * work.pixel_bytes() + kEachTile);
}

// Persistent blocks each take one tile of filters, and this many of the strips.
inline double own_share(double strips, int filter_tiles, const Card& card) {
  return std::ceil(strips / std::max(card.sm_count / filter_tiles, 1)) *
         ceil_div(filter_tiles, card.sm_count);
}

// Steps 10 and 11. With `patches`, pixels are fetched once and not for each tap, but each image
// gains a border.
inline double persistent_ns(const Work& work, bool patches) {
  constexpr int kStrip = 64;
  constexpr double kStripByFilter = 1.1;  // For a round of 128 bytes.
  constexpr double kRowOfPixels = 1.9;
  constexpr double kRowOfFilters = 0.97;
  constexpr double kRaggedRow = 1.3;   // A factor, where a pixel is no whole number of rows.
  constexpr double kLeastRound = 350;  // The least that a round takes: a short ring hides little.
  constexpr double kFirstPatch = 770;
  constexpr double kTileEnd = 520;
  constexpr double kStripOfBytes = 0.48;  // Of the output.

  const Shape& shape = work.shape;
  const int filters = shape.k <= 64 ? 64 : 128;
  const double row_bytes = work.pixel_bytes() <= 64 ? 64 : 128;
  const double width = std::max(shape.w + std::max(shape.pad_left, shape.pad_right), shape.q());
  const double height = std::max(shape.h + std::max(shape.pad_top, shape.pad_bottom), shape.p());
  const double strips = std::ceil((patches ? shape.n * height * width : work.pixels()) / kStrip);
  const double own_strips = own_share(strips, ceil_div(shape.k, filters), work.card);
  const double own_tiles = std::ceil(own_strips * filters / 512);

  double pixel_rows = own_strips * kStrip;  // For one round of every tile.
  if (patches) {
    const double halo = (shape.span_h() - 1) * width + shape.span_w() - 1;
    pixel_rows = std::min((pixel_rows + own_tiles * halo) / work.taps(), pixel_rows / shape.s);
  }
  const double ragged = std::fmod(work.pixel_bytes(), row_bytes) == 0 ? 1 : kRaggedRow;
  const double round_ns =
      std::max({kStripByFilter * own_strips * filters * row_bytes / 128,
                ragged * (kRowOfPixels * pixel_rows + kRowOfFilters * filters * own_tiles),
                kLeastRound * own_tiles * std::sqrt(row_bytes / 128)});
  return std::ceil(work.pixel_bytes() / row_bytes) * work.taps() * round_ns + kTileEnd * own_tiles +
         kStripOfBytes * own_strips * filters * work.element_bytes + (patches ? kFirstPatch : 0);
}

// Step 12 works on strips of 64 pairs of pixels, one above the other, and has only the one tile.
inline double winograd_ns(const Work& work) {
  constexpr double kTransformAndStart = 5500;
  constexpr double kStripBySlab = 2200;  // By 128 filters.

  const Shape& shape = work.shape;
  const double strips = std::ceil(1.0 * shape.n * ceil_div(shape.p(), 2) * (shape.q() + 1) / 64);
  return kTransformAndStart + kStripBySlab * ceil_div(shape.c, 64) *
                                  own_share(strips, ceil_div(shape.k, 128), work.card);
}

}  // namespace convladder::library
