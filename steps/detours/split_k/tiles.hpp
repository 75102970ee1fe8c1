// The tiles of the split_k kernel: what each takes of shared memory, and of time.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "conv/divisor.hpp"
#include "conv/step.hpp"

namespace convladder::split_k {

constexpr int kStrip = 64;      // The pixels of one wgmma, and of one consumer.
constexpr int kRowBytes = 128;  // A round takes this much of each pixel and each filter.
constexpr int kGroupWarps = 4;  // A consumer is a warpgroup.
constexpr int kProducers = 2;   // Warps: one fetches the pixels, and one the filters.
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
  [[nodiscard]] int stage_bytes() const { return (pixels() + filters) * kRowBytes; }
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

// A cluster lies within one group of about 16 multiprocessors. A few of a card's are spread
// unevenly over the groups, and only clusters of one or two can count on them.
inline int usable_multiprocessors(const Card& card, int split) {
  constexpr int kGroup = 16;
  constexpr int kUneven = 12;
  const int clusters =
      split <= 2 ? card.sm_count / split : kGroup / split * (card.sm_count - kUneven) / kGroup;
  return std::max(clusters, 1) * split;
}

inline int slabs_of(int channels, int element_bytes) {
  return ceil_div(channels, kRowBytes / element_bytes);
}

// With no padding at the sides, the S pixels under a filter row lie together in memory, and can
// pass for one pixel of S·C channels. That saves rounds where each tap's last slab is mostly zeros.
inline Shape joined(Shape shape, int element_bytes) {
  const bool together = shape.pad_left == 0 && shape.pad_right == 0 && shape.dilation_w == 1;
  if (together &&
      slabs_of(shape.s * shape.c, element_bytes) < shape.s * slabs_of(shape.c, element_bytes)) {
    shape.c *= shape.s;
    shape.w -= shape.s - 1;
    shape.s = 1;
  }
  return shape;
}

inline int rounds_of(const Shape& shape, int element_bytes) {
  const Shape seen = joined(shape, element_bytes);
  return slabs_of(seen.c, element_bytes) * seen.r * seen.s;
}

// How a tiling lies on the card.
struct Sizes {
  Sizes(const Shape& shape, int element_bytes, const Card& card, Tiling tiling)
      : blocks(ceil_div(shape.n * shape.p() * shape.q(), tiling.pixels()) *
               ceil_div(shape.k, tiling.filters) * tiling.split),
        own_blocks(ceil_div(blocks, usable_multiprocessors(card, tiling.split))),
        own_rounds(ceil_div(rounds_of(shape, element_bytes), tiling.split)) {
    constexpr int kReservedBytes = 1024;  // For each block.
    constexpr int kSchedulers = 4;        // Each has 512 registers for each lane.
    constexpr int kMostResident = 3;
    const int registers = round_up(std::max(tiling.filters / 2 + 26, 56), 8);
    const int all_bytes = card.shared_bytes + kReservedBytes;
    const int sums_bytes = tiling.pixels() * (tiling.filters + kSumsPadding) * 4;
    const int least_bytes = std::max(std::min(own_rounds, 3) * tiling.stage_bytes(), sums_bytes);
    resident = std::min({own_blocks, kMostResident, 512 / registers * kSchedulers / tiling.warps(),
                         all_bytes / (kReservedBytes + kRingBytes + least_bytes)});
    const int room = all_bytes / resident - kReservedBytes - kRingBytes;
    stages = std::min({own_rounds, kMaxStages, room / tiling.stage_bytes()});
    shared_bytes = kRingBytes + std::max(stages * tiling.stage_bytes(), sums_bytes);
  }

  int blocks;
  int own_blocks;    // Of the busiest multiprocessor,
  int own_rounds;    // and of each of them.
  int resident = 0;  // How many of them run at a time.
  int stages = 0;
  int shared_bytes = 0;
};

// Every tiling that is worth a thought. A split is, while its blocks are all on the card at once.
inline std::vector<Tiling> tilings(const Shape& shape, int element_bytes, const Card& card) {
  constexpr int kMaxSplit = 8;
  const int strips = ceil_div(shape.n * shape.p() * shape.q(), kStrip);
  const int most_split = std::clamp(rounds_of(shape, element_bytes) / 2, 1, kMaxSplit);
  std::vector<Tiling> found;
  for (const int filters : kWidths) {
    const int tiles_across = ceil_div(shape.k, filters);
    if (filters > kWidths[0] && 0.75 * tiles_across * filters > shape.k + kWidths[0])
      continue;  // Too many zeros.
    for (Tiling tiling{1, filters, 1}; tiling.strips <= std::min(most_strips(filters), strips);
         ++tiling.strips) {
      for (tiling.split = 1; tiling.split <= most_split; ++tiling.split) {
        const Sizes sizes(shape, element_bytes, card, tiling);
        if (tiling.split > 1 && sizes.own_blocks > std::min(sizes.resident, 2)) break;
        found.push_back(tiling);
      }
    }
  }
  return found;
}

// How long the busiest multiprocessor works. The constants are nanoseconds, fitted on an H100.
inline double busy_ns(const Shape& shape, int element_bytes, const Card& card, Tiling tiling) {
  constexpr double kMultiply = 1.1;    // One strip by one filter, for one round.
  constexpr double kPixelRow = 1.2;    // TMA works out where one pixel's row is.
  constexpr double kAnyRow = 0.98;     // A row enters the multiprocessor.
  constexpr double kColdRow = 0.36;    // And that much more for the tile that first wants a filter.
  constexpr double kRaggedRows = 1.3;  // A factor, where a pixel is no whole number of rows.
  constexpr double kZeroRow = 1.3;     // It is slower to make a row of zeros past the last filter.
  constexpr double kLeastRound = 140;  // A producer's loop.
  // All multiprocessors share the L2 cache. Neighbours that want the same row at the same time are
  // served together. That is rarer where there are many different tiles of pixels, or of filters,
  // and where blocks start at different times or rounds.
  constexpr double kRowFromL2 = 0.0057;
  constexpr double kOwnPixelRow = 0.0084;
  constexpr double kOwnFilterRow = 0.003;
  constexpr double kManyTiles = 8;
  constexpr double kOutOfStep = 1.1;  // A factor.
  constexpr double kFillRing = 450;
  constexpr double kStoreDealt = 3.6;  // One strip by one filter, from the registers,
  constexpr double kStoreSums = 11;    // or by way of the table,
  constexpr double kShareSums = 0.8;   // and that much more in a cluster,
  constexpr double kMeet = 910;        // which also has two barriers,
  constexpr double kEachBlock = 14;    // and waits for its last block.

  const Sizes sizes(shape, element_bytes, card, tiling);
  const double ragged = shape.c % (kRowBytes / element_bytes) == 0 ? 1 : kRaggedRows;
  const int zero_rows = round_up(shape.k, tiling.filters) - shape.k;
  const bool split = tiling.split > 1;
  const int pixel_tiles = ceil_div(shape.n * shape.p() * shape.q(), tiling.pixels());
  const double fetch_ns =
      std::max(kPixelRow * tiling.pixels(), kAnyRow * (tiling.pixels() + tiling.filters) +
                                                kColdRow * tiling.filters / pixel_tiles);
  const auto own = [&](int tiles) { return std::min(1.0, tiles * tiling.split / kManyTiles); };
  const double l2_ns =
      ((kRowFromL2 + kOwnPixelRow * own(pixel_tiles)) * tiling.pixels() +
       (kRowFromL2 + kOwnFilterRow * own(ceil_div(shape.k, tiling.filters))) * tiling.filters) *
      (split || sizes.own_blocks > 1 ? kOutOfStep : 1);
  const double round_ns = std::max(
      {kMultiply * tiling.strips * tiling.filters, ragged * fetch_ns + kZeroRow * zero_rows,
       kLeastRound / sizes.resident, ragged * l2_ns * sizes.blocks / sizes.own_blocks});
  const double store_ns = tiling.is_dealt(shape) ? kStoreDealt : kStoreSums;
  const double ending_ns = (store_ns + (split ? kShareSums : 0)) * tiling.strips * tiling.filters;
  return sizes.own_blocks * (sizes.own_rounds * round_ns + ending_ns) +
         ceil_div(sizes.own_blocks, sizes.resident) * kFillRing +
         (split ? kMeet + kEachBlock * tiling.split : 0);
}

template <class T>
void run_with(const Problem<T>& problem, Tiling tiling);

}  // namespace convladder::split_k
