// Detour: small tiles that load each pixel once.
//
// split_k fetches its pixels again for every tap, and with a small tile they are most of what it
// fetches. Here a strip is a square of 8×8 outputs, and its patch, the square with its halo, is
// loaded once for each slab. wgmma reads a strip as eight groups of eight rows, and the distance
// between the groups is ours to choose. So each group is one line of the square. With a 3×3 filter:
//
//   patch, by rows    0  1  2  3  4  5  6  7  8  9
//                    10 11 [12 13 14 15 16 17 18 19]    tap (1, 2) starts at row 1 × 10 + 2,
//                    20 21 [22 23 24 25 26 27 28 29]    and its groups are 10 rows apart
//                    ...
//
// The split and the epilogue are those of split_k.
#include <algorithm>
#include <string>
#include <utility>

#include "device/cluster.cuh"
#include "device/kernel.cuh"
#include "device/ragged.cuh"
#include "device/wgmma_widths.cuh"
#include "tiles.hpp"

namespace convladder {
namespace square_patches {
namespace {

template <class T>
constexpr int kTileDepth = kRowBytes / sizeof(T);  // BK, and the channels of a slab.

// What the host works out for the kernel.
struct Plan {
  TensorMap pixel_map;
  TensorMap filter_map;
  Layout layout;
  Divisor squares_across;  // In an image.
  Divisor squares_down;
  Divisor filter_width;
  Divisor slab_rounds;
  Divisor filter_tiles;
  Divisor by_split;
  int split;
  int strips;
  int rounds;
  int round_taps;
  int stages;
  int stage_bytes;
  int buffers;
  int patch_width;
  int patch_bytes;
  int patch_room;
  bool dealt;
};

// A block's work: one tile, and an even share of its rounds.
struct Share {
  int rank;  // In its cluster.
  int first_filter;
  int first_square;
  int first_round;
  int end_round;

  __device__ Share(const Plan& plan, int block, int tile_filters)
      : rank(block % plan.by_split),
        first_filter(block / plan.by_split % plan.filter_tiles * tile_filters),
        first_square(block / plan.by_split / plan.filter_tiles * plan.strips),
        first_round(start(plan, rank, plan.rounds)),
        end_round(start(plan, rank + 1, plan.rounds)) {}

  __device__ static int start(const Plan& plan, int rank, int count) {
    return rank * (count / plan.by_split) + min(rank, count % plan.by_split);
  }
};

// The image of a square, and its top left output. Squares are numbered in reading order.
struct Square {
  int n;
  int p;
  int q;

  __device__ Square(const Plan& plan, int square)
      : n(square / plan.squares_across / plan.squares_down),
        p(square / plan.squares_across % plan.squares_down * kSide),
        q(square % plan.squares_across * kSide) {}

  // Where the outputs of one of its pixels start, or -1 where the square hangs over the edge.
  __device__ int start(const Layout& layout, int line, int column) const {
    const bool real = n < layout.n && p + line < layout.p && q + column < layout.q;
    return real ? layout.output_index(n, p + line, q + column, 0) : -1;
  }
};

// The start of shared memory. The stages follow it, which hold only filters, and then the patches.
struct alignas(kRingBytes) Ring {
  ptx::Mbarrier full[kMaxStages];   // Its filters have landed, and any patches that it brings.
  ptx::Mbarrier empty[kMaxStages];  // Every consumer warp is done with the stage.

  __device__ std::byte* buffer(int offset) {
    return reinterpret_cast<std::byte*>(this + 1) + offset;
  }
  __device__ std::byte* patch(const Plan& plan, int number, int strip) {
    const int patch = number * plan.strips + strip;
    return buffer(plan.stages * plan.stage_bytes + patch * plan.patch_room);
  }
};

// A warp's place in the ring. The parity tells this lap's signals from the last one's.
struct Cursor {
  int stage = 0;
  int parity = 0;

  __device__ void advance(int stages) {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};

// The tap and the slab that a round starts with. All the taps of one slab come before the next.
template <class T>
struct Position {
  int r;
  int s;
  int c;
  int buffer = 0;  // The one that holds this slab's patches.

  __device__ Position(const Plan& plan, int round)
      : r(round % plan.slab_rounds * plan.round_taps / plan.filter_width),
        s(round % plan.slab_rounds * plan.round_taps % plan.filter_width),
        c(round / plan.slab_rounds * kTileDepth<T>) {}

  // With small tiles this sets the pace, so it counts and does not divide.
  __device__ void advance(const Plan& plan) {
    s += plan.round_taps;
    if (s < plan.layout.s) return;
    s = 0;
    if (++r < plan.layout.r) return;
    r = 0;
    c += kTileDepth<T>;
    if (++buffer == plan.buffers) buffer = 0;
  }
};

// Fills each stage as soon as it is empty. A slab's first round also brings its patches.
template <class T, int kTileFilters>
__device__ void produce(Ring& ring, const Plan& plan, const Share& share) {
  const Layout& layout = plan.layout;
  const int group = plan.dealt ? share.first_filter / kDeal : share.first_filter;
  Position<T> at(plan, share.first_round);
  Cursor cursor;
#pragma unroll 1
  for (int round = share.first_round; round < share.end_round; ++round) {
    const int patches = round == share.first_round || at.r + at.s == 0 ? plan.strips : 0;
    ptx::Mbarrier* full = &ring.full[cursor.stage];
    ptx::mbarrier_wait(&ring.empty[cursor.stage], cursor.parity ^ 1);
    ptx::mbarrier_arrive_expect(full, plan.stage_bytes + patches * plan.patch_bytes);
#pragma unroll 1
    for (int strip = 0; strip < patches; ++strip) {
      const Square square(plan, share.first_square + strip);
      ptx::tma_load(ring.patch(plan, at.buffer, strip), &plan.pixel_map, full, at.c,
                    square.q - layout.pad_left, square.p - layout.pad_top, square.n, 0);
    }
    std::byte* filters = ring.buffer(cursor.stage * plan.stage_bytes);
#pragma unroll 1
    for (int tap = 0; tap < plan.round_taps; ++tap) {
      ptx::tma_load(filters + tap * kTileFilters * kRowBytes, &plan.filter_map, full,
                    layout.filter_index(0, at.r, at.s + tap, at.c), 0, 0, 0, group);
    }
    at.advance(plan);
    cursor.advance(plan.stages);
  }
}

// Much as in split_k, a consumer leaves a round's last tap in flight while it starts the next
// round.
template <class T, int kCount>
__device__ void consume(Sum<T> (&sums)[kCount], Ring& ring, const Plan& plan, const Share& share,
                        int consumer) {
  constexpr int kTileFilters = 2 * kCount;
  const Layout& layout = plan.layout;
  Position<T> at(plan, share.first_round);
  Cursor cursor;
  int last_stage = 0;
  bool add = false;
#pragma unroll 1
  for (int round = share.first_round; round < share.end_round; ++round) {
    // Idea: a tap is a shift along the patch, and the groups of rows are a line of it apart.
    const int shift = at.r * layout.dilation_h * plan.patch_width + at.s * layout.dilation_w;
    uint64_t a = ptx::wgmma_descriptor<kRowBytes>(
        ring.patch(plan, at.buffer, consumer) + shift * kRowBytes, plan.patch_width);
    uint64_t b = ptx::wgmma_descriptor<kRowBytes>(ring.buffer(cursor.stage * plan.stage_bytes));
    ptx::mbarrier_wait(&ring.full[cursor.stage], cursor.parity);
#pragma unroll 1
    for (int tap = 0; tap < plan.round_taps; ++tap) {
      ptx::wgmma_fence();
#pragma unroll
      for (int byte = 0; byte < kRowBytes; byte += 32) {
        ptx::wgmma_n(sums, a + byte / 16, b + byte / 16, add);
        add = true;
      }
      ptx::wgmma_commit();
      a += layout.dilation_w * kRowBytes / 16;  // A descriptor counts 16 bytes.
      b += kTileFilters * kRowBytes / 16;
    }
    ptx::wgmma_wait<1>();  // All but that tap is done, so the round before has left its stage.
    if (round > share.first_round && lane() == 0) ptx::mbarrier_arrive(&ring.empty[last_stage]);
    last_stage = cursor.stage;
    at.advance(plan);
    cursor.advance(plan.stages);
  }
  ptx::wgmma_wait<0>();
  ptx::wgmma_settle(sums);
}

// The epilogue of a dealt tile, as in step 10. Each warp has two lines of a square, and a lane one
// pixel of each.
template <class T, int kCount>
__device__ void write_from_registers(Output<T> output, const Sum<T> (&sums)[kCount],
                                     const Plan& plan, const Share& share) {
  const Layout& layout = plan.layout;
  const Square square(plan, share.first_square + warp() / kGroupWarps);
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const int start = square.start(layout, warp() % kGroupWarps * 2 + row, lane() / 4);
#pragma unroll
    for (int deal = 0; deal < 2 * kCount / kDeal; ++deal) {
      const int k = share.first_filter + deal * kDeal + lane() % 4 * kDealRun;
      Sum<T> wide[kDealRun];
      for (int e = 0; e < kDealRun; ++e) {
        wide[e] = sums[(deal * kDealRun + e) / 2 * 4 + row * 2 + e % 2];
      }
      if (start < 0 || k >= layout.k) continue;
      vector_at<kDealRun>(output + start + k) = ending<kDealRun>(output, start, k, wide);
    }
  }
}

// A block's partial sums in shared memory, where the ring's stages were.
template <class T, int kTileFilters>
struct Table {
  static constexpr int kRun = 4;  // The sums that a thread adds up and stores at a time.
  static constexpr int kRuns = kTileFilters / kRun;

  Sum<T> rows[most_strips(kTileFilters) * kStrip][kTileFilters + kSumsPadding];

  // Each warp has 16 pixels, and a lane has two columns in every eight, of two of them.
  __device__ void put(const Sum<T> (&sums)[kTileFilters / 2]) {
#pragma unroll
    for (int i = 0; i < kTileFilters / 2; i += 2) {
      const int pixel = warp() * 16 + i / 2 % 2 * 8 + lane() / 4;
      vector_at<2>(&rows[pixel][i / 4 * 8 + lane() % 4 * 2]) = {sums[i], sums[i + 1]};
    }
  }

  // All the loads go first, since another block's memory takes a while to answer.
  __device__ static Vector<Sum<T>, kRun> add_up(const Sum<T>* run, int split) {
    Vector<Sum<T>, kRun> parts[kMaxClusterBlocks] = {};
#pragma unroll
    for (int rank = 0; rank < kMaxClusterBlocks; ++rank) {
      if (rank < split) parts[rank] = ptx::load_from_block(run, rank);
    }
#pragma unroll
    for (int rank = 1; rank < kMaxClusterBlocks; ++rank) {
      for (int i = 0; i < kRun; ++i) parts[0][i] += parts[rank][i];
    }
    return parts[0];
  }

  // Stores total(run) for each run of this block's share of the tile's pixels.
  template <class Total>
  __device__ void write_output(Output<T> output, const Plan& plan, const Share& share,
                               Total total) const {
    const Layout& layout = plan.layout;
    const int pixels = plan.strips * kStrip;
    const unsigned end = Share::start(plan, share.rank + 1, pixels) * kRuns;
    for (unsigned i = Share::start(plan, share.rank, pixels) * kRuns + threadIdx.x; i < end;
         i += blockDim.x) {
      const int pixel = i / kRuns;
      const int column = i % kRuns * kRun;
      const Square square(plan, share.first_square + pixel / kStrip);
      const int start = square.start(layout, pixel % kStrip / kSide, pixel % kSide);
      if (start < 0) continue;
      const Vector<Sum<T>, kRun> sums = total(&rows[pixel][column]);
      store_ragged<kRun>(output, start, share.first_filter + column, layout.k, sums.words);
    }
  }
};

template <class T, int kTileFilters>
__global__ void __launch_bounds__((most_strips(kTileFilters) * kGroupWarps + kProducers) *
                                  kWarpSize)
    conv(const __grid_constant__ Plan plan, Output<T> output) {
  Ring& ring = *dynamic_shared<Ring>();
  const Share share(plan, blockIdx.x, kTileFilters);
  if (threadIdx.x == 0) {
    for (auto& full : ring.full) ptx::mbarrier_init(&full, kProducers);
    for (auto& empty : ring.empty) ptx::mbarrier_init(&empty, plan.strips * kGroupWarps);
    ptx::fence_async();  // TMA sees the barriers too.
  }
  __syncthreads();  // The barriers exist before anyone uses them.

  // The shuffle shows the compiler that a warp's lanes agree, so it can keep one copy for them all.
  const int warpgroup = __shfl_sync(~0U, warp() / kGroupWarps, 0);
  const bool consumes = warpgroup < plan.strips;
  Sum<T> sums[kTileFilters / 2];
  if (consumes) {
    consume<T>(sums, ring, plan, share, warpgroup);
  } else {
    if (ptx::elect_one()) produce<T, kTileFilters>(ring, plan, share);
    __syncwarp();
  }
  if (plan.dealt) {
    if (consumes) write_from_registers<T>(output, sums, plan, share);
    return;
  }
  __syncthreads();  // No wgmma reads a stage any more, so the sums may overwrite them.

  using Sums = Table<T, kTileFilters>;
  Sums& table = *reinterpret_cast<Sums*>(ring.buffer(0));
  if (consumes) table.put(sums);
  if (plan.split == 1) {
    __syncthreads();  // The table is whole.
    table.write_output(output, plan, share,
                       [](const Sum<T>* run) { return vector_at<Sums::kRun>(run); });
    return;
  }
  ptx::cluster_sync();  // Every block's table is whole.
  table.write_output(output, plan, share,
                     [&](const Sum<T>* run) { return Sums::add_up(run, plan.split); });
  ptx::cluster_sync_relaxed();  // No block ends, and takes its table with it, while another reads.
}

// A box of it is one slab of a patch. Outside the image it gives zeros, which are the padding.
template <class T>
TiledView pixel_view(const T* input, const Shape& shape) {
  const int64_t line = int64_t{shape.w} * shape.c;
  return {input,
          sizeof(T),
          {{{.size = shape.c, .stride = 1, .box = kTileDepth<T>},
            {.size = shape.w, .stride = shape.c, .box = Patch(shape).width},
            {.size = shape.h, .stride = line, .box = Patch(shape).height},
            {.size = shape.n, .stride = shape.h * line, .box = 1},
            {.size = 1, .stride = shape.h * line, .box = 1}}}};
}

// Past the last filter it gives zeros, so K may be any number. A ragged slab runs on into the next
// tap, but meets pixels that arrive as zeros.
template <class T>
TiledView filter_view(const T* filter, const Layout& layout, int tile_filters, bool dealt) {
  const int64_t depth = layout.depth;
  const TiledView::Axis along{.size = layout.depth, .stride = 1, .box = kTileDepth<T>};
  const TiledView::Axis unused{.size = 1, .stride = depth, .box = 1};
  const TiledView::Axis in_order{.size = layout.k, .stride = depth, .box = tile_filters};
  if (!dealt) return {filter, sizeof(T), {{along, unused, unused, unused, in_order}}};

  // As in step 10: a pair's two filters, the four lanes, a lane's pairs, and the deals.
  return {filter,
          sizeof(T),
          {{along,
            {.size = 2, .stride = depth, .box = 2},
            {.size = 4, .stride = kDealRun * depth, .box = 4},
            {.size = kDealRun / 2, .stride = 2 * depth, .box = kDealRun / 2},
            {.size = layout.k / kDeal, .stride = kDeal * depth, .box = tile_filters / kDeal}}}};
}

template <class T, int kTileFilters>
void run_tiled(const Problem<T>& problem, Tiling tiling) {
  const Layout layout(problem.shape);
  const Sizes sizes(layout, sizeof(T), problem.card, tiling);
  const bool dealt = tiling.is_dealt(layout);
  const Patch patch(layout);
  const Plan plan{
      .pixel_map = tensor_map(pixel_view(problem.input, layout)),
      .filter_map = tensor_map(filter_view(problem.filter, layout, kTileFilters, dealt)),
      .layout = layout,
      .squares_across = Divisor(ceil_div(layout.q, kSide)),
      .squares_down = Divisor(ceil_div(layout.p, kSide)),
      .filter_width = Divisor(layout.s),
      .slab_rounds = Divisor(sizes.slab_rounds),
      .filter_tiles = Divisor(ceil_div(layout.k, kTileFilters)),
      .by_split = Divisor(tiling.split),
      .split = tiling.split,
      .strips = tiling.strips,
      .rounds = sizes.rounds,
      .round_taps = sizes.round_taps,
      .stages = sizes.stages,
      .stage_bytes = sizes.stage_bytes,
      .buffers = sizes.buffers,
      .patch_width = patch.width,
      .patch_bytes = patch.rows() * kRowBytes,
      .patch_room = patch.room(),
      .dealt = dealt};
  launch_clusters(conv<T, kTileFilters>, sizes.blocks, tiling.warps() * kWarpSize,
                  sizes.shared_bytes, tiling.split, plan, problem.output);
}

template <class T>
Tiling best_tiling(const Problem<T>& problem) {
  const auto time = [&](Tiling tiling) {
    return busy_ns(problem.shape, sizeof(T), problem.card, tiling);
  };
  return std::ranges::min(tilings(problem.shape, sizeof(T), problem.card), {}, time);
}

template <class T>
void run(const Problem<T>& problem) {
  run_with(problem, best_tiling(problem));
}

// A side experiment: the same tile, split at least three ways wherever it has three rounds.
template <class T>
void run_in_thirds(const Problem<T>& problem) {
  Tiling tiling = best_tiling(problem);
  tiling.split = std::min(std::max(tiling.split, 3),
                          Sizes(problem.shape, sizeof(T), problem.card, tiling).rounds);
  run_with(problem, tiling);
}

template <class T>
std::string rule(const Shape& shape, const Card& card) {
  constexpr int kMaxBox = 256;  // Along one axis of a tensor map.
  if (shape.stride_h != 1 || shape.stride_w != 1) {
    return "a tap is a constant distance only with stride 1";
  }
  if (shape.r == 1 && shape.s == 1) return "with one tap, no pixel is wanted twice";
  if (std::max(shape.span_h(), shape.span_w()) - 1 > kMaxBox - kSide ||
      Sizes(shape, sizeof(T), card, {.strips = 1, .filters = kWidths[0], .split = 1}).resident ==
          0) {
    return "the patches of one square do not fit in shared memory";
  }
  return "";
}

template <class T>
constexpr Needs kNeeds{
    .min_arch = 90, .hopper = true, .channel_multiple = 16 / sizeof(T), .rule = rule<T>};

}  // namespace

// Finds the instance of the kernel that was compiled for this width.
template <class T>
void run_with(const Problem<T>& problem, Tiling tiling) {
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((tiling.filters == kWidths[kIndex] ? run_tiled<T, kWidths[kIndex]>(problem, tiling) : void()),
     ...);
  }(std::make_index_sequence<kWidths.size()>());
}

template void run_with(const Problem<half>&, Tiling);
template void run_with(const Problem<int8_t>&, Tiling);

}  // namespace square_patches

Step describe_step() {
  using namespace square_patches;
  return {.idea = "small tiles of 8×8 squares, each of which loads its patch once",
          .builds_on = "split_k",
          .counter = "global_load_bytes",
          .kernels = {{run<half>, Pipe::kWgmmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>},
                      {run_in_thirds<half>, Pipe::kWgmmaFp16, kNeeds<half>, "thirds"},
                      {run_in_thirds<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>, "thirds"}}};
}

}  // namespace convladder
