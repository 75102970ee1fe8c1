// The tiles of the square_patches kernel: what each takes of shared memory, and of time.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "conv/divisor.hpp"
#include "conv/step.hpp"

namespace convladder::square_patches {

constexpr int kSide = 8;               // Of a square of output pixels.
constexpr int kStrip = kSide * kSide;  // The pixels of one wgmma, and of one consumer.
constexpr int kRowBytes = 128;         // A slab is this much of each pixel and each filter.
constexpr int kGroupWarps = 4;         // A consumer is a warpgroup.
constexpr int kProducers = 1;          // A warp.
constexpr int kMaxStages = 16;
constexpr int kRingBytes = 1024;  // The barriers, and the gap up to the first buffer.
constexpr int kSumsPadding = 8;   // After each pixel's sums in the table, against bank conflicts.
constexpr int kDealRun = 8;       // The neighbouring outputs that a deal gives each of four lanes.
constexpr int kDeal = 4 * kDealRun;
constexpr std::array kWidths{16, 32, 64, 96, 128, 160};

struct Tiling {
  int strips;
  int filters;
  int split;  // The blocks that share a tile's rounds.

  [[nodiscard]] int pixels() const { return strips * kStrip; }
  [[nodiscard]] int warps() const { return strips * kGroupWarps + kProducers; }
  // With no split and whole deals, a tile leaves straight from the registers.
  [[nodiscard]] bool is_dealt(const Shape& shape) const {
    return split == 1 && filters % kDeal == 0 && shape.k % kDeal == 0;
  }
  [[nodiscard]] std::string name() const {
    return std::to_string(pixels()) + "x" + std::to_string(filters) +
           (split > 1 ? " split " + std::to_string(split) : "");
  }
};

// Four consumers would not have the registers for more than 128 filters.
constexpr int most_strips(int filters) { return filters > 128 ? 3 : 4; }

// A square and its halo.
struct Patch {
  explicit Patch(const Shape& shape)
      : height(kSide + shape.span_h() - 1), width(kSide + shape.span_w() - 1) {}

  [[nodiscard]] int rows() const { return height * width; }
  // The next one starts where the swizzle's pattern does.
  [[nodiscard]] int room() const { return round_up(rows(), 8) * kRowBytes; }

  int height;
  int width;
};

inline int squares_of(const Shape& shape) {
  return shape.n * ceil_div(shape.p(), kSide) * ceil_div(shape.q(), kSide);
}

// A round has a fixed cost, far above the products of one tap in a narrow tile. So such a tile
// takes a whole row of the filter in each round.
inline int taps_in_a_round(const Shape& shape, int tile_filters) {
  constexpr int kNarrow = 64;
  constexpr int kMostTaps = 7;  // More would leave room for too few stages.
  return tile_filters <= kNarrow && shape.s <= kMostTaps ? shape.s : 1;
}

// A cluster lies within one group of about 16 multiprocessors. A few of a card's are spread
// unevenly over the groups, and only clusters of one or two can count on them.
inline int usable_multiprocessors(const Card& card, int split) {
  constexpr int kGroup = 16;
  constexpr int kUneven = 12;
  const int clusters =
      split <= 2 ? card.sm_count / split : kGroup / split * (card.sm_count - kUneven) / kGroup;
  return std::max(clusters, 1) * split;
}

// How a tiling lies on the card. With no `resident` block, it does not fit.
struct Sizes {
  Sizes(const Shape& shape, int element_bytes, const Card& card, Tiling tiling)
      : round_taps(taps_in_a_round(shape, tiling.filters)),
        stage_bytes(round_taps * tiling.filters * kRowBytes),
        slabs(ceil_div(shape.c, kRowBytes / element_bytes)),
        slab_rounds(shape.r * shape.s / round_taps),
        rounds(slabs * slab_rounds),
        blocks(ceil_div(squares_of(shape), tiling.strips) * ceil_div(shape.k, tiling.filters) *
               tiling.split),
        own_blocks(ceil_div(blocks, usable_multiprocessors(card, tiling.split))),
        own_rounds(ceil_div(rounds, tiling.split)) {
    constexpr int kReservedBytes = 1024;  // For each block.
    constexpr int kSchedulers = 4;        // Each has 512 registers for each lane.
    constexpr int kMostResident = 3;
    const int registers = round_up(std::max(tiling.filters / 2 + 26, 56), 8);
    const int sums_bytes = tiling.pixels() * (tiling.filters + kSumsPadding) * 4;
    resident =
        std::min({own_blocks, kMostResident, 512 / registers * kSchedulers / tiling.warps()});
    for (; resident > 0; --resident) {
      const int room = (card.shared_bytes + kReservedBytes) / resident - kReservedBytes;
      for (stages = std::min(own_rounds, kMaxStages); stages >= std::min(own_rounds, 3); --stages) {
        // As in step 11: with this many buffers, the ring has gone round between a patch's last
        // round and the copy that overwrites it.
        buffers = std::min(ceil_div(stages - 1, slab_rounds) + 1, slabs);
        const int patches_bytes = buffers * tiling.strips * Patch(shape).room();
        shared_bytes = kRingBytes + std::max(stages * stage_bytes + patches_bytes, sums_bytes);
        if (shared_bytes <= room) return;
      }
    }
  }

  int round_taps;
  int stage_bytes;
  int slabs;
  int slab_rounds;
  int rounds;  // Of a tile.
  int blocks;
  int own_blocks;    // Of the busiest multiprocessor,
  int own_rounds;    // and of each of them.
  int resident = 0;  // How many of them run at a time.
  int stages = 0;
  int buffers = 0;  // Each holds one slab of the tile's patches.
  int shared_bytes = 0;
};

// Every tiling that is worth a thought. A split is, while its blocks are all on the card at once.
inline std::vector<Tiling> tilings(const Shape& shape, int element_bytes, const Card& card) {
  constexpr int kMaxSplit = 8;
  std::vector<Tiling> found;
  for (const int filters : kWidths) {
    const int tiles_across = ceil_div(shape.k, filters);
    if (filters > kWidths[0] && 0.75 * tiles_across * filters > shape.k + kWidths[0])
      continue;  // Too many zeros.
    for (Tiling tiling{1, filters, 1};
         tiling.strips <= std::min(most_strips(filters), squares_of(shape)); ++tiling.strips) {
      for (tiling.split = 1; tiling.split <= kMaxSplit; ++tiling.split) {
        const Sizes sizes(shape, element_bytes, card, tiling);
        if (sizes.resident == 0 || tiling.split > sizes.rounds) break;
        if (tiling.split > 1 && sizes.own_blocks > std::min(sizes.resident, 2)) break;
        found.push_back(tiling);
      }
    }
  }
  return found;
}

// How long the busiest multiprocessor works. The constants are nanoseconds, fitted on an H100.
inline double busy_ns(const Shape& shape, int element_bytes, const Card& card, Tiling tiling) {
  constexpr double kMultiply = 1.1;    // One strip by one filter, for one tap.
  constexpr double kSharedRow = 0.47;  // A row is written to shared memory, or read by wgmma.
  constexpr double kFetchRow = 0.82;   // A row enters the multiprocessor.
  constexpr double kColdRow = 0.54;    // And that much more for the tile that first wants a filter.
  constexpr double kRaggedRows = 1.4;  // A factor, where a pixel is no whole number of rows.
  constexpr double kZeroRow = 1.4;     // It is slower to make a row of zeros past the last filter.
  constexpr double kLeastRound = 200;  // A consumer's loop.
  constexpr double kRowFromL2 = 0.0066;  // All multiprocessors share the L2 cache.
  constexpr double kOutOfStep = 1.7;     // A factor, as in split_k.
  constexpr double kFillRing = 690;
  constexpr double kFirstRow = 0.61;  // Nothing is multiplied until the first patches are whole.
  constexpr double kStoreDealt = 4;   // One strip by one filter, from the registers,
  constexpr double kStoreSums = 12;   // or by way of the table,
  constexpr double kMeet = 980;       // A cluster has two barriers.

  const Sizes sizes(shape, element_bytes, card, tiling);
  const bool split = tiling.split > 1;
  const int patch_rows = tiling.strips * Patch(shape).rows();
  const double tap_rows = tiling.filters + 1.0 * patch_rows / (shape.r * shape.s);
  const double ragged = shape.c % (kRowBytes / element_bytes) == 0 ? 1 : kRaggedRows;
  const double fetch_ns =
      ragged * (kFetchRow * tap_rows +
                kColdRow * tiling.filters / ceil_div(squares_of(shape), tiling.strips)) +
      kZeroRow * (round_up(shape.k, tiling.filters) - shape.k);
  const double l2_ns = ragged * kRowFromL2 * tap_rows * sizes.blocks / sizes.own_blocks *
                       (split || sizes.own_blocks > 1 ? kOutOfStep : 1);
  const double tap_ns =
      std::max({kMultiply * tiling.strips * tiling.filters,
                kSharedRow * (tiling.strips * (kStrip + tiling.filters) + tap_rows), fetch_ns,
                l2_ns, kLeastRound / sizes.round_taps / sizes.resident});
  const double store_ns = tiling.is_dealt(shape) ? kStoreDealt : kStoreSums;
  const double ending_ns = store_ns * tiling.strips * tiling.filters;
  const double start_ns = kFillRing + kFirstRow * (patch_rows + sizes.round_taps * tiling.filters);
  return sizes.own_blocks * (tap_ns * sizes.own_rounds * sizes.round_taps + ending_ns) +
         ceil_div(sizes.own_blocks, sizes.resident) * start_ns + (split ? kMeet : 0);
}

template <class T>
void run_with(const Problem<T>& problem, Tiling tiling);

}  // namespace convladder::square_patches
