// Detour: a layer with too few tiles to fill the card.
//
// Late in a network the images are tiny and the channels many. Step 10 then has work for a few
// multiprocessors, and each grinds through hundreds of rounds while the others idle. Here tiles
// come in many sizes, and if that is not enough, the blocks of a cluster share one tile's rounds:
//
//   rounds     0 ... 23 | 24 ... 47 | 48 ... 71
//   block         0           1           2        each gets partial sums for the whole tile,
//   pixels     0 ... 20 | 21 ... 41 | 42 ... 63    then adds up everyone's for some of its pixels
//
// The partial sums are added in the order of the blocks, so every run gives the same bits.
#include <algorithm>
#include <string>
#include <utility>

#include "device/cluster.cuh"
#include "device/kernel.cuh"
#include "device/ragged.cuh"
#include "device/wgmma_widths.cuh"
#include "tiles.hpp"

namespace convladder {
namespace split_k {
namespace {

template <class T>
constexpr int kTileDepth = kRowBytes / sizeof(T);  // BK, and the channels of a slab.

// What the host works out for the kernel.
struct Plan {
  TensorMap pixel_map;
  TensorMap filter_map;
  Layout layout;
  Divisor width;  // Of the output.
  Divisor height;
  Divisor filter_width;
  Divisor slabs;
  Divisor filter_tiles;
  Divisor by_split;
  int split;
  int strips;
  int rounds;
  int stages;
  int stage_bytes;
  bool dealt;
};

// A block's work: one tile, and an even share of its rounds.
struct Share {
  int rank;  // In its cluster.
  int first_filter;
  int first_pixel;
  int first_round;
  int end_round;

  __device__ Share(const Plan& plan, int block, int tile_filters)
      : rank(block % plan.by_split),
        first_filter(block / plan.by_split % plan.filter_tiles * tile_filters),
        first_pixel(block / plan.by_split / plan.filter_tiles * plan.strips * kStrip),
        first_round(start(plan, rank, plan.rounds)),
        end_round(start(plan, rank + 1, plan.rounds)) {}

  __device__ static int start(const Plan& plan, int rank, int count) {
    return rank * (count / plan.by_split) + min(rank, count % plan.by_split);
  }
};

// The start of shared memory. The stages follow it, each with its filters and then its pixels.
struct alignas(kRingBytes) Ring {
  ptx::Mbarrier full[kMaxStages];   // Both producers' bytes have landed.
  ptx::Mbarrier empty[kMaxStages];  // Every consumer warp is done with the stage.

  __device__ std::byte* buffer(int offset) {
    return reinterpret_cast<std::byte*>(this + 1) + offset;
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

// Calls fetch(buffer, full, r, s, c) for each of the block's rounds, as soon as a stage is empty.
// With small tiles this loop sets the pace, so it counts and does not divide.
template <class T, class Fetch>
__device__ void feed(Ring& ring, const Plan& plan, const Share& share, int bytes, Fetch fetch) {
  int c = share.first_round % plan.slabs * kTileDepth<T>;
  int s = share.first_round / plan.slabs % plan.filter_width;
  int r = share.first_round / plan.slabs / plan.filter_width;
  Cursor cursor;
#pragma unroll 1
  for (int round = share.first_round; round < share.end_round; ++round) {
    ptx::mbarrier_wait(&ring.empty[cursor.stage], cursor.parity ^ 1);
    ptx::mbarrier_arrive_expect(&ring.full[cursor.stage], bytes);
    fetch(ring.buffer(cursor.stage * plan.stage_bytes), &ring.full[cursor.stage], r, s, c);
    cursor.advance(plan.stages);
    c += kTileDepth<T>;
    if (c < plan.layout.c) continue;
    c = 0;
    if (++s < plan.layout.s) continue;
    s = 0;
    ++r;
  }
}

template <class T, int kTileFilters>
__device__ void produce_filters(Ring& ring, const Plan& plan, const Share& share) {
  const int group = plan.dealt ? share.first_filter / kDeal : share.first_filter;
  feed<T>(ring, plan, share, kTileFilters * kRowBytes,
          [&](std::byte* buffer, ptx::Mbarrier* full, int r, int s, int c) {
            ptx::tma_load(buffer, &plan.filter_map, full, plan.layout.filter_index(0, r, s, c), 0,
                          0, 0, group);
          });
}

template <class T, int kTileFilters>
__device__ void produce_pixels(Ring& ring, const Plan& plan, const Share& share) {
  const Layout& layout = plan.layout;
  const int line = share.first_pixel / plan.width;
  const int image = line / plan.height;
  const int top = layout.input_row(line % plan.height, 0);
  const int left = layout.input_column(share.first_pixel % plan.width, 0);
  feed<T>(ring, plan, share, plan.strips * kStrip * kRowBytes,
          [&](std::byte* buffer, ptx::Mbarrier* full, int r, int s, int c) {
            ptx::tma_load_im2col(buffer + kTileFilters * kRowBytes, &plan.pixel_map, full, image,
                                 top, left, c, r * layout.dilation_h, s * layout.dilation_w);
          });
}

// A tile may have only one consumer, with nobody to take turns with. So it starts each round before
// it waits for the one before, and the tensor cores always have the next one queued.
template <class Wide, int kCount>
__device__ void consume(Wide (&sums)[kCount], Ring& ring, const Plan& plan, const Share& share,
                        int consumer) {
  constexpr int kTileFilters = 2 * kCount;
  Cursor cursor;
  int last_stage = 0;
#pragma unroll 1
  for (int round = share.first_round; round < share.end_round; ++round) {
    const bool first = round == share.first_round;
    const std::byte* filters = ring.buffer(cursor.stage * plan.stage_bytes);
    const uint64_t a =
        ptx::wgmma_descriptor<kRowBytes>(filters + (kTileFilters + consumer * kStrip) * kRowBytes);
    const uint64_t b = ptx::wgmma_descriptor<kRowBytes>(filters);
    ptx::mbarrier_wait(&ring.full[cursor.stage], cursor.parity);
    ptx::wgmma_fence();
#pragma unroll
    for (int byte = 0; byte < kRowBytes; byte += 32) {
      ptx::wgmma_n(sums, a + byte / 16, b + byte / 16, !first || byte > 0);
    }
    ptx::wgmma_commit();
    ptx::wgmma_wait<1>();  // The round before is done with its stage.
    if (!first && lane() == 0) ptx::mbarrier_arrive(&ring.empty[last_stage]);
    last_stage = cursor.stage;
    cursor.advance(plan.stages);
  }
  ptx::wgmma_wait<0>();
  ptx::wgmma_settle(sums);
}

// The epilogue of a dealt tile, as in step 10. Each warp has 16 pixels, and a lane two of them.
template <class T, int kCount>
__device__ void write_from_registers(Output<T> output, const Sum<T> (&sums)[kCount],
                                     const Layout& layout, const Share& share) {
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const int pixel = share.first_pixel + warp() * 16 + row * 8 + lane() / 4;
#pragma unroll
    for (int deal = 0; deal < 2 * kCount / kDeal; ++deal) {
      const int k = share.first_filter + deal * kDeal + lane() % 4 * kDealRun;
      Sum<T> wide[kDealRun];
      for (int e = 0; e < kDealRun; ++e) {
        wide[e] = sums[(deal * kDealRun + e) / 2 * 4 + row * 2 + e % 2];
      }
      if (pixel >= layout.pixels || k >= layout.k) continue;
      vector_at<kDealRun>(output + pixel * layout.k + k) =
          ending<kDealRun>(output, pixel * layout.k, k, wide);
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
    const int pixels = min(plan.strips * kStrip, layout.pixels - share.first_pixel);
    const unsigned end = Share::start(plan, share.rank + 1, pixels) * kRuns;
    for (unsigned i = Share::start(plan, share.rank, pixels) * kRuns + threadIdx.x; i < end;
         i += blockDim.x) {
      const int pixel = i / kRuns;
      const int column = i % kRuns * kRun;
      const Vector<Sum<T>, kRun> sums = total(&rows[pixel][column]);
      store_ragged<kRun>(output, (share.first_pixel + pixel) * layout.k,
                         share.first_filter + column, layout.k, sums.words);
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
  const int own_warp = __shfl_sync(~0U, warp(), 0);
  const int producer = own_warp - plan.strips * kGroupWarps;  // Negative for a consumer.
  Sum<T> sums[kTileFilters / 2];
  if (producer < 0) {
    consume(sums, ring, plan, share, own_warp / kGroupWarps);
  } else {
    if (producer == 0 && ptx::elect_one()) produce_pixels<T, kTileFilters>(ring, plan, share);
    if (producer == 1 && ptx::elect_one()) produce_filters<T, kTileFilters>(ring, plan, share);
    __syncwarp();
  }
  if (plan.dealt) {
    if (producer < 0) write_from_registers<T>(output, sums, plan.layout, share);
    return;
  }
  __syncthreads();  // No wgmma reads a stage any more, so the sums may overwrite them.

  using Sums = Table<T, kTileFilters>;
  Sums& table = *reinterpret_cast<Sums*>(ring.buffer(0));
  if (producer < 0) table.put(sums);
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

// The frame holds the top left corner of every window.
Im2colView::Frame down(const Shape& shape) {
  return {-shape.pad_top, shape.pad_bottom - (shape.span_h() - 1), shape.stride_h};
}
Im2colView::Frame across(const Shape& shape) {
  return {-shape.pad_left, shape.pad_right - (shape.span_w() - 1), shape.stride_w};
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
  const Layout layout(joined(problem.shape, sizeof(T)));
  const Sizes sizes(problem.shape, sizeof(T), problem.card, tiling);
  const bool dealt = tiling.is_dealt(layout);
  const Im2colView pixel_view{.data = problem.input,
                              .element_bytes = sizeof(T),
                              .shape = problem.shape,
                              .down = down(layout),
                              .across = across(layout),
                              .channels = kTileDepth<T>,
                              .pixels = tiling.pixels(),
                              .joined = problem.shape.s / layout.s};
  const Plan plan{
      .pixel_map = tensor_map(pixel_view),
      .filter_map = tensor_map(filter_view(problem.filter, layout, kTileFilters, dealt)),
      .layout = layout,
      .width = Divisor(layout.q),
      .height = Divisor(layout.p),
      .filter_width = Divisor(layout.s),
      .slabs = Divisor(ceil_div(layout.c, kTileDepth<T>)),
      .filter_tiles = Divisor(ceil_div(layout.k, kTileFilters)),
      .by_split = Divisor(tiling.split),
      .split = tiling.split,
      .strips = tiling.strips,
      .rounds = rounds_of(layout, sizeof(T)),
      .stages = sizes.stages,
      .stage_bytes = tiling.stage_bytes(),
      .dealt = dealt};
  launch_clusters(conv<T, kTileFilters>, sizes.blocks, tiling.warps() * kWarpSize,
                  sizes.shared_bytes, tiling.split, plan, problem.output);
}

template <class T>
void run(const Problem<T>& problem) {
  const auto time = [&](Tiling tiling) {
    return busy_ns(problem.shape, sizeof(T), problem.card, tiling);
  };
  run_with(problem, std::ranges::min(tilings(problem.shape, sizeof(T), problem.card), {}, time));
}

// A side experiment: one tile for every shape, split three ways wherever it has three rounds.
template <class T>
void run_in_thirds(const Problem<T>& problem) {
  run_with(problem,
           {.strips = 1, .filters = 64, .split = std::min(3, rounds_of(problem.shape, sizeof(T)))});
}

// A side experiment: the best tile without a split.
template <class T>
void run_unsplit(const Problem<T>& problem) {
  std::vector<Tiling> whole = tilings(problem.shape, sizeof(T), problem.card);
  std::erase_if(whole, [](Tiling tiling) { return tiling.split > 1; });
  const auto time = [&](Tiling tiling) {
    return busy_ns(problem.shape, sizeof(T), problem.card, tiling);
  };
  run_with(problem, std::ranges::min(whole, {}, time));
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  const int reach = std::max(shape.span_h(), shape.span_w()) - 1;
  if (down(shape).expressible() && across(shape).expressible() && reach <= Im2colView::kMaxReach) {
    return "";
  }
  return "a tensor map takes strides up to 8, and padding and filter overhang up to about 128";
}

template <class T>
constexpr Needs kNeeds{
    .min_arch = 90, .hopper = true, .channel_multiple = 16 / sizeof(T), .rule = rule};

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

}  // namespace split_k

Step describe_step() {
  using namespace split_k;
  return {.idea = "small tiles, and the blocks of a cluster share one tile's reduction",
          .builds_on = "10_wgmma_tma",
          .counter = "",
          .kernels = {{run<half>, Pipe::kWgmmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>},
                      {run_unsplit<half>, Pipe::kWgmmaFp16, kNeeds<half>, "unsplit"},
                      {run_unsplit<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>, "unsplit"},
                      {run_in_thirds<half>, Pipe::kWgmmaFp16, kNeeds<half>, "thirds"},
                      {run_in_thirds<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>, "thirds"}}};
}

}  // namespace convladder
