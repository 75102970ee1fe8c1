// Step 12, part 1: Winograd's transform.
//
// Take two outputs, one above the other: a "pair". One column of a 3×3 filter, g0 to g2, meets four
// input rows, d0 to d3, in six products. Winograd's F(2, 3) gets the same two sums from four:
//
//   m0 = (d0 - d2) · g0                      upper = (m1 + m2) + m0
//   m1 = (d1 + d2) · (g0 + g1 + g2) / 2      lower = (m1 - m2) + m3
//   m2 = (d2 - d1) · (g0 - g1 + g2) / 2
//   m3 = (d3 - d1) · g2
//
// A small kernel works out the right-hand factors. The consumers work out the left-hand ones, and
// hand them to wgmma in registers. The filter's three columns are still shifts along a tape, on
// which a slot now stands for a pair.
#include <algorithm>

#include "../error_bound.hpp"
#include "device/hopper.cuh"
#include "device/kernel.cuh"
#include "device/wgmma_registers.cuh"

namespace convladder {
namespace {

constexpr int kStrip = 64;     // The slots of one wgmma.
constexpr int kConsumers = 2;  // The warpgroups that multiply. Each takes one strip of a tile.
constexpr int kGroupWarps = 4;
constexpr int kGroupThreads = kGroupWarps * kWarpSize;
constexpr int kThreads = (kConsumers + 1) * kGroupThreads;  // The producers are in the last group.
// A launch gives each thread 168 registers. The last group hands 144 back, 72 to each consumer.
constexpr int kProducerRegisters = 24;
constexpr int kConsumerRegisters = 240;

constexpr int kTileFilters = 128;  // BN
constexpr int kTileDepth = 64;     // BK, and the channels of a slab.
constexpr int kSlice = 16;         // The channels of a slab that one wgmma takes.
constexpr int kTurns = kTileDepth / kSlice;
constexpr int kChunk = 8;          // Values in a chunk: the 16 bytes of one load or store.
constexpr int kDeal = 4 * kChunk;  // Filters in one deal: a chunk of outputs for each of 4 lanes.
constexpr int kDeals = kTileFilters / kDeal;

constexpr int kTaps = 3;      // The filter's columns.
constexpr int kProducts = 4;  // m0 to m3.
// A tile, and a halo of one slot at each end.
constexpr int kPatchSlots = kConsumers * kStrip + kTaps - 1;

// A tile makes three passes over the channels, and each needs two of the input rows d0 to d3.
struct Pass {
  int products;
  int rows[2];
};
__constant__ constexpr Pass kPasses[] = {{.products = 2, .rows = {1, 2}},   // m1 and m2
                                         {.products = 1, .rows = {0, 2}},   // m0
                                         {.products = 1, .rows = {1, 3}}};  // m3

// Slabs of pixels or filters, at a multiple of the 1024 bytes that TMA's swizzle spans.
template <int kCount>
struct alignas(1024) Rows {
  static constexpr int kBytes = kCount * kTileDepth * sizeof(half);
  half values[kCount * kTileDepth];
};

using FilterTile = Rows<kTileFilters>;

// For each slot, its pixel in each of a pass's two input rows.
using Patch = Rows<kPatchSlots>[2];

template <class Stage, int kCount>
struct Ring {
  static constexpr int kStages = kCount;
  Stage stages[kStages];
  ptx::Mbarrier full[kStages];   // All the bytes that TMA was asked for have landed in a stage.
  ptx::Mbarrier empty[kStages];  // Every consumer thread is done with it.

  __device__ void init() {
    for (auto& barrier : full) ptx::mbarrier_init(&barrier, 1);
    for (auto& barrier : empty) ptx::mbarrier_init(&barrier, kConsumers * kGroupThreads);
  }
};

// Between them they fill shared memory.
using FilterRing = Ring<FilterTile, 7>;
using PatchRing = Ring<Patch, 3>;
struct Rings {
  FilterRing filters;
  PatchRing patches;
};

// A thread's place in a ring. The parity tells this lap's phase of a barrier from the last one's.
template <class AnyRing>
struct Cursor {
  AnyRing& ring;
  int stage = 0;
  int parity = 0;

  __device__ auto& contents() const { return ring.stages[stage]; }
  __device__ ptx::Mbarrier* full() const { return &ring.full[stage]; }
  __device__ ptx::Mbarrier* empty() const { return &ring.empty[stage]; }
  __device__ void wait_until_full() const { ptx::mbarrier_wait(full(), parity); }
  __device__ void wait_until_empty() const { ptx::mbarrier_wait(empty(), parity ^ 1); }

  __device__ void advance() {
    if (++stage < AnyRing::kStages) return;
    stage = 0;
    parity ^= 1;
  }
  __device__ void release() {
    ptx::mbarrier_arrive(empty());
    advance();
  }
};

// What the host works out for the kernel.
struct Plan {
  TensorMap pixel_map;
  TensorMap filter_map;
  Layout layout;
  Divisor width;     // Slots in a line of the tape, which is a row of pairs,
  Divisor height;    // and lines in an image.
  int first_column;  // The input's column at a line's first slot.
  int strips;
  int slabs;
};

// A block's work: one tile of filters, and an even share of the strips.
struct Share {
  int first_filter;
  int first_strip;
  int end_strip;

  __device__ explicit Share(const Plan& plan)
      : first_filter(blockIdx.x * kTileFilters),
        first_strip(start(plan, blockIdx.y)),
        end_strip(start(plan, blockIdx.y + 1)) {}

  // The first shares get one more strip each, until the remainder is used up.
  __device__ static int start(const Plan& plan, unsigned share) {
    return share * (plan.strips / gridDim.y) + min(share, plan.strips % gridDim.y);
  }
};

// The first slot of the patch for a tile that starts at `strip`: its halo, unless the tape ends.
__device__ int patch_start(int strip) { return max(strip * kStrip - 1, 0); }

// Writes the right-hand factors of each filter as one row, in the order in which they are used:
//
//   pass    first                      second           third
//   slice   0                 1 ...    0        1 ...   0        1 ...
//   product m1       m2                m0               m3
//   tap     0  1  2  0  1  2           0  1  2          0  1  2            16 values each
//
// A block takes one slab of one filter, and a thread two channels of one tap. The 16 channels of a
// slice change places, as Reader explains.
__global__ void transform_filter(const half* __restrict__ filter, half* __restrict__ transformed,
                                 Layout layout, int slabs) {
  const int slices = slabs * kTurns;
  const int k = blockIdx.x / slabs;
  const int slice = blockIdx.x % slabs * kTurns + threadIdx.z;
  const int s = threadIdx.y;
  const int place = 2 * threadIdx.x;
  const int c = slice * kSlice + place % 8 * 2 + place / 8 * 2;
  float2 g[3];
  for (int r = 0; r < 3; ++r) {
    const auto two = load_or_zero<2>(filter, layout.filter_index(k, r, s, c), c < layout.c);
    g[r] = {two[0], two[1]};
  }
  half* row = transformed + int64_t{k} * kProducts * slices * kTaps * kSlice;
  const auto write = [&](int index, float w0, float w1, float w2) {
    const float factors[] = {w0 * g[0].x + w1 * g[1].x + w2 * g[2].x,
                             w0 * g[0].y + w1 * g[1].y + w2 * g[2].y};
    vector_at<2>(row + (index * kTaps + s) * kSlice + place) = narrow<half, 2>(factors);
  };

  // Idea: write the four factors, each as a weighted sum of g0, g1 and g2, in the order above.
  write(2 * slice, 0.5F, 0.5F, 0.5F);       // m1
  write(2 * slice + 1, 0.5F, -0.5F, 0.5F);  // m2
  write(2 * slices + slice, 1, 0, 0);       // m0
  write(3 * slices + slice, 0, 0, 1);       // m3
}

// One producer streams the transformed filters, from start to end for every tile.
__device__ void produce_filters(FilterRing& ring, const Plan& plan, const Share& share) {
  Cursor<FilterRing> cursor{ring};
  for (int strip = share.first_strip; strip < share.end_strip; strip += kConsumers) {
#pragma unroll 1  // Unrolled, the loop would only take more registers.
    for (int round = 0; round < kProducts * kTaps * plan.slabs; ++round) {
      cursor.wait_until_empty();
      ptx::mbarrier_arrive_expect(cursor.full(), FilterTile::kBytes);
      ptx::tma_load(&cursor.contents(), &plan.filter_map, cursor.full(), round * kTileDepth, 0, 0,
                    0, share.first_filter / kDeal);
      cursor.advance();
    }
  }
}

// The other fetches a patch for each slab of each pass. Past the last channel, and above and below
// the image, the pixels arrive as zeros.
__device__ void produce_patches(PatchRing& ring, const Plan& plan, const Share& share) {
  Cursor<PatchRing> cursor{ring};
  for (int strip = share.first_strip; strip < share.end_strip; strip += kConsumers) {
    const int line = patch_start(strip) / plan.width;
    const int n = line / plan.height;
    const int top = plan.layout.input_row(2 * (line % plan.height), 0);
    const int left = plan.first_column + patch_start(strip) % plan.width;
    for (const Pass& pass : kPasses) {
#pragma unroll 1
      for (int c = 0; c < plan.layout.c; c += kTileDepth) {
        cursor.wait_until_empty();
        ptx::mbarrier_arrive_expect(cursor.full(), 2 * Rows<kPatchSlots>::kBytes);
        for (int i = 0; i < 2; ++i) {
          ptx::tma_load_im2col(&cursor.contents()[i], &plan.pixel_map, cursor.full(), n, top, left,
                               c, pass.rows[i], 0);
        }
        cursor.advance();
      }
    }
  }
}

// What a lane holds of one slice of one input row: four channels of four neighbouring slots.
struct Pixels {
  Vector<half, 4> slots[4];

  // One instruction adds a half2, which is two channels.
  __device__ half2& two(int i) { return reinterpret_cast<half2&>(slots[i / 2].words[i % 2]); }

  __device__ friend Pixels operator+(Pixels a, Pixels b) {
    for (int i = 0; i < 8; ++i) a.two(i) += b.two(i);
    return a;
  }
  __device__ friend Pixels operator-(Pixels a, Pixels b) {
    for (int i = 0; i < 8; ++i) a.two(i) -= b.two(i);
    return a;
  }
};

// wgmma asks a lane for two rows of A, g and g + 8, and four places of the depth. Which slots and
// channels those are is ours to choose. The rows are two neighbouring slots, so that three taps
// need only four pixels. The places are four neighbouring channels, which is one load.
//
//   slot    -1  0  1  2         place     0 1  2 3  4 5   6  7 | 8 9  10 11  12 13  14 15
//   tap 0    g  +8              lane % 4   0    1    2     3   |  0     1      2      3
//   tap 1       g  +8           channel   0 1  4 5  8 9  12 13 | 2 3   6  7  10 11  14 15
//   tap 2          g  +8
//
// The tape has no border between its lines, so a neighbour from another line is read as zero.
struct Reader {
  int index[4];
  bool real[4];

  __device__ Reader(const Plan& plan, int slot, int first_slot) {
    for (int i = 0; i < 4; ++i) {
      const int row = slot - 1 + i - first_slot;
      index[i] = row * kTileDepth + ((lane() % 4 * 4) ^ ((row & 7) * kChunk));  // TMA's swizzle.
    }
    real[0] = slot % plan.width != 0;
    real[1] = real[2] = true;
    real[3] = (slot + 2) % plan.width != 0;
  }

  __device__ Pixels read(const Rows<kPatchSlots>& rows, int slice) const {
    Pixels pixels;
    for (int i = 0; i < 4; ++i) {
      pixels.slots[i] = load_or_zero<4>(rows.values, index[i] ^ (slice * kSlice), real[i]);
    }
    return pixels;
  }
};

// A lane holds one output of each of its two slots, for a quarter of the filters.
using Sums = float[kTileFilters / 2];

// Takes the transformed filters as they come, a turn at a time, and keeps the tensor cores two
// wgmmas ahead of the threads.
struct Multiplier {
  Cursor<FilterRing> cursor;
  int behind = -1;  // The stage before, while wgmmas may still be reading it.
  int turn = 0;

  // Starts one slice of one product. If `add` is false, it replaces the sums.
  __device__ void multiply(Sums& sums, const Pixels& factors, bool add = true) {
#pragma unroll
    for (int s = 0; s < kTaps; ++s) {
      const uint32_t a[] = {factors.slots[s].words[0], factors.slots[s + 1].words[0],
                            factors.slots[s].words[1], factors.slots[s + 1].words[1]};
      if (turn == 0) cursor.wait_until_full();
      const uint64_t b = ptx::wgmma_descriptor<kTileDepth * sizeof(half)>(&cursor.contents());
      ptx::wgmma_fence();
      ptx::wgmma(sums, a, b + 2 * turn, add || s > 0);
      ptx::wgmma_commit();
      ptx::wgmma_wait<2>();  // At turn 1, that leaves no wgmma of the stage before.
      if (turn == 1 && behind >= 0) ptx::mbarrier_arrive(&cursor.ring.empty[behind]);
      turn = (turn + 1) % kTurns;
      if (turn == 0) {
        behind = cursor.stage;
        cursor.advance();
      }
    }
  }

  __device__ void finish() {
    ptx::wgmma_wait<0>();  // The sums may be read, and the last stage is free.
    ptx::mbarrier_arrive(&cursor.ring.empty[behind]);
    behind = -1;
  }
};

// From (m1, m2) to (m1 + m2, m1 - m2), with no register to spare for a copy of m1.
__device__ void butterfly(Sums& upper, Sums& lower) {
  ptx::wgmma_settle(upper);
  ptx::wgmma_settle(lower);
#pragma unroll
  for (int i = 0; i < kTileFilters / 2; ++i) {
    upper[i] += lower[i];
    lower[i] = fmaf(-2, lower[i], upper[i]);
  }
}

// Where a slot's upper or lower outputs start, or -1 if they lie outside the image.
__device__ int output_index(const Plan& plan, int slot, int row_of_pair) {
  const Layout& layout = plan.layout;
  const int line = slot / plan.width;
  const int n = line / plan.height;
  const int p = 2 * (line % plan.height) + row_of_pair;
  const int column = plan.first_column + slot % plan.width;  // Under the filter's middle tap.
  const int q = column - 1 + layout.pad_left;
  const bool real = n < layout.n && p < layout.p && q >= 0 && q < layout.q;
  return real ? layout.output_index(n, p, q, 0) : -1;
}

// A lane's sums 4i to 4i + 3 are what mma would give it for columns 8i to 8i + 7.
__device__ Vector<half, kChunk> output_chunk(const Sums& sums, int row, int deal,
                                             Output<half> output, int index, int k) {
  float wide[kChunk];
  for (int e = 0; e < kChunk; ++e) wide[e] = sums[(deal * kChunk + e) / 2 * 4 + row * 2 + e % 2];
  return ending<kChunk>(output, index, k, wide);
}

// The epilogue, for the upper or the lower outputs of a lane's two slots.
__device__ void write_output(Output<half> output, Sums& sums, const Plan& plan, int slot,
                             int row_of_pair, int first_filter) {
  ptx::wgmma_settle(sums);
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const int index = output_index(plan, slot + row, row_of_pair);
    for (int deal = 0; deal < kDeals; ++deal) {
      const int k = first_filter + deal * kDeal + lane() % 4 * kChunk;
      if (index < 0 || k >= plan.layout.k) continue;
      vector_at<kChunk>(output + index + k) = output_chunk(sums, row, deal, output, index, k);
    }
  }
}

// One pass over the channels. It calls `multiply` with each slice of the pass's two input rows,
// and reads kAhead slices ahead of it. The first pass has no registers to spare for that.
template <int kAhead, class Multiply>
__device__ void for_each_slice(Cursor<PatchRing>& patches, const Reader& reader, int slabs,
                               Multiply multiply) {
#pragma unroll 1
  for (int slab = 0; slab < slabs; ++slab) {
    patches.wait_until_full();
    const Patch& patch = patches.contents();
    Pixels pixels[kTurns][2];
#pragma unroll
    for (int slice = -kAhead; slice < kTurns; ++slice) {
      if (const int next = slice + kAhead; next < kTurns) {
        for (int i = 0; i < 2; ++i) pixels[next][i] = reader.read(patch[i], next);
      }
      if (slice >= 0) multiply(pixels[slice][0], pixels[slice][1], slab, slice);
    }
    patches.release();  // Its pixels have all been through registers.
  }
}

// If a share's last tile has no strip for this consumer, the rings must go round all the same.
__device__ void sit_out(Cursor<PatchRing>& patches, Cursor<FilterRing>& filters, int slabs) {
  for (const Pass& pass : kPasses) {
    for (int slab = 0; slab < slabs; ++slab) {
      patches.wait_until_full();
      patches.release();
      for (int round = 0; round < pass.products * kTaps; ++round) {
        filters.wait_until_full();
        filters.release();
      }
    }
  }
}

__device__ void consume(Rings& rings, const Plan& plan, const Share& share, int consumer,
                        Output<half> output) {
  Cursor<PatchRing> patches{rings.patches};
  Multiplier multiplier{{rings.filters}};
  Sums upper;
  Sums lower;
  int strip = share.first_strip;
  for (; strip + consumer < share.end_strip; strip += kConsumers) {
    const int slot = (strip + consumer) * kStrip + warp() % kGroupWarps * 16 + lane() / 4 * 2;
    const Reader reader(plan, slot, patch_start(strip));

    // Idea: the first pass sums m1 and m2, and the butterfly makes their sum and difference.
    for_each_slice<0>(patches, reader, plan.slabs, [&](Pixels d1, Pixels d2, int slab, int slice) {
      multiplier.multiply(upper, d1 + d2, slab + slice > 0);  // m1
      multiplier.multiply(lower, d2 - d1, slab + slice > 0);  // m2
    });
    multiplier.finish();
    butterfly(upper, lower);

    for_each_slice<1>(patches, reader, plan.slabs, [&](Pixels d0, Pixels d2, int, int) {
      multiplier.multiply(upper, d0 - d2);  // m0
    });

    for_each_slice<1>(patches, reader, plan.slabs, [&](Pixels d1, Pixels d3, int, int) {
      multiplier.multiply(lower, d3 - d1);  // m3
    });
    multiplier.finish();
    write_output(output, upper, plan, slot, 0, share.first_filter);
    write_output(output, lower, plan, slot, 1, share.first_filter);
  }
  if (strip < share.end_strip) sit_out(patches, multiplier.cursor, plan.slabs);
}

// One block to a multiprocessor.
__global__ void __launch_bounds__(kThreads, 1)
    conv(const __grid_constant__ Plan plan, Output<half> output) {
  Rings& rings = *dynamic_shared<Rings>();
  const Share share(plan);
  if (threadIdx.x == 0) {
    rings.filters.init();
    rings.patches.init();
    ptx::fence_async();  // TMA sees the barriers too.
  }
  __syncthreads();  // The barriers exist before anyone uses them.

  // The shuffle shows the compiler that a warp's lanes agree, so it can keep one copy for them all.
  const int group = __shfl_sync(~0U, warp() / kGroupWarps, 0);
  if (group == kConsumers) {
    ptx::shrink_registers<kProducerRegisters>();
    if (threadIdx.x % kGroupThreads == 0) produce_patches(rings.patches, plan, share);
    if (threadIdx.x % kGroupThreads == kWarpSize) produce_filters(rings.filters, plan, share);
  } else {
    ptx::grow_registers<kConsumerRegisters>();
    consume(rings, plan, share, group, output);
  }
}

// Down the image, the frame has row d0 of each pair.
Im2colView::Frame down(const Shape& shape) {
  const int last_row = round_up(shape.p(), 2) - 2 - shape.pad_top;
  return {-shape.pad_top, last_row - (shape.h - 1), 2};
}

// Across, it has the image's columns, and any of the padding that the filter's middle reaches. A
// lane takes two slots, so their number is made even.
Im2colView::Frame across(const Shape& shape) {
  const int before = std::max(shape.pad_left - 1, 0);
  const int after = std::max(shape.pad_right - 1, 0);
  return {-before, after + (before + shape.w + after) % 2, 1};
}

// Of a transformed filter: four factors for each column, in whole slabs.
int transformed_depth(const Shape& shape) {
  return kProducts * kTaps * round_up(shape.c, kTileDepth);
}

std::size_t workspace_bytes(const Shape& shape) {
  return sizeof(half) * shape.k * transformed_depth(shape);
}

// A lane gets two neighbouring columns of sums out of every eight. Filters are dealt into the tile
// so that those twos join up into a chunk of neighbouring outputs:
//
//   column   0 1  2 3   4  5   6  7 | 8 9  10 11 ...
//   lane      0    1     2      3   |  0     1
//   filter   0 1  8 9  16 17  24 25 | 2 3  10 11 ...
//
// The axes are the depth, the filters of a two, the four lanes, a lane's twos, and the deals.
TiledView filter_view(const half* transformed, const Shape& shape) {
  const int64_t depth = transformed_depth(shape);
  return {transformed,
          sizeof(half),
          {{{.size = transformed_depth(shape), .stride = 1, .box = kTileDepth},
            {.size = 2, .stride = depth, .box = 2},
            {.size = 4, .stride = kChunk * depth, .box = 4},
            {.size = kChunk / 2, .stride = 2 * depth, .box = kChunk / 2},
            {.size = shape.k / kDeal, .stride = kDeal * depth, .box = kDeals}}}};
}

Im2colView pixel_view(const half* input, const Shape& shape) {
  return {input, sizeof(half), shape, down(shape), across(shape), kTileDepth, kPatchSlots};
}

void run(const Problem<half>& problem) {
  const Layout layout(problem.shape);
  auto* transformed = static_cast<half*>(problem.workspace);
  const int width = across(layout).length(layout.w);
  const int height = ceil_div(layout.p, 2);
  const Plan plan{.pixel_map = tensor_map(pixel_view(problem.input, layout)),
                  .filter_map = tensor_map(filter_view(transformed, layout)),
                  .layout = layout,
                  .width = Divisor(width),
                  .height = Divisor(height),
                  .first_column = across(layout).first,
                  .strips = ceil_div(layout.n * height * width, kStrip),
                  .slabs = ceil_div(layout.c, kTileDepth)};
  const int filter_tiles = ceil_div(layout.k, kTileFilters);
  const int shares = std::clamp(problem.card.sm_count / filter_tiles, 1, plan.strips);
  launch(transform_filter, layout.k * plan.slabs, dim3(kSlice / 2, kTaps, kTurns), 0,
         problem.filter, transformed, layout, plan.slabs);
  launch(conv, dim3(filter_tiles, shares), kThreads, sizeof(Rings), plan, problem.output);
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  if (shape.r != 3 || shape.s != 3) return "F(2, 3) needs a 3×3 filter";
  if (shape.stride_h != 1 || shape.stride_w != 1) return "F(2, 3) needs stride 1";
  if (shape.dilation_h != 1 || shape.dilation_w != 1) return "F(2, 3) needs dilation 1";
  if (!down(shape).expressible() || !across(shape).expressible()) {
    return "takes padding up to about 128";
  }
  const int64_t slots = int64_t{shape.n} * ceil_div(shape.p(), 2) * across(shape).length(shape.w);
  return slots < (int64_t{1} << 30) ? "" : "takes up to 2^30 pairs of pixels";
}

constexpr Needs kNeeds{.min_arch = 90,
                       .hopper = true,
                       .channel_multiple = kChunk,
                       .filter_multiple = kDeal,
                       .rule = rule,
                       .workspace_bytes = workspace_bytes};

constexpr Arithmetic kArithmetic{.error_bound = winograd_1d_error_bound, .product_share = 2.0 / 3};

}  // namespace

Step describe_step() {
  return {.idea = "a pair of outputs takes four products in place of six",
          .builds_on = "11_halo_reuse",
          .counter = "",
          .kernels = {{run, Pipe::kWgmmaFp16, kNeeds, "", kArithmetic}}};
}

}  // namespace convladder
