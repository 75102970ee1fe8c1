// Step 10, part 7: stores that overlap.
//
// A finished tile waits in registers, and leaves while the next one is multiplied. The producer
// gives up the registers that this takes.
#include <algorithm>

#include "device/hopper.cuh"
#include "device/kernel.cuh"

namespace convladder {
namespace {

constexpr int kStrip = 64;     // The pixels of one wgmma.
constexpr int kConsumers = 4;  // The warpgroups that multiply.
constexpr int kGroupWarps = 4;
constexpr int kGroupThreads = kGroupWarps * kWarpSize;
constexpr int kThreads = (kConsumers + 1) * kGroupThreads;  // The producer is in the last group.
// A launch gives each thread 96 registers. The producer's group hands 64 back, 16 to each consumer.
constexpr int kProducerRegisters = 32;
constexpr int kConsumerRegisters = 112;
constexpr int kTileStrips = kConsumers;  // BM, in strips.
constexpr int kTileFilters = 128;        // BN
constexpr int kStages = 4;
constexpr int kChunks = 8;           // In a row of a tile.
constexpr int kTurns = kChunks / 2;  // One wgmma takes two chunks of depth.

template <class T>
constexpr int kChunk = 16 / sizeof(T);  // Values in a chunk: the 16 bytes of one load or store.
template <class T>
constexpr int kTileDepth = 16 * kChunks / sizeof(T);  // BK
template <class T>
constexpr int kDeal = 4 * kChunk<T>;  // Filters in a deal: a chunk of outputs for each of 4 lanes.

// A slab of one pixel or one filter. TMA swizzles its chunks, and wgmma knows how.
struct Row {
  uint4 chunks[kChunks];
};

struct Ring {
  Row filters[kStages][kTileFilters];
  Row pixels[kStages][kTileStrips * kStrip];
  ptx::Mbarrier full[kStages];   // A stage's bytes from TMA have all landed.
  ptx::Mbarrier empty[kStages];  // Every consumer thread is done with it.
};

// A thread's place in the ring. The parity tells this lap's phase of a barrier from the last one's.
struct Cursor {
  int stage = 0;
  int parity = 0;

  __device__ void advance(int stages) {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};

// What the host works out for the kernel.
struct Plan {
  TensorMap pixel_map;
  TensorMap filter_map;
  Layout layout;
  Divisor width;   // Pixels in a line of the output,
  Divisor height;  // and lines in an image.
  int strips;
  int rounds;  // For each tile: one for each slab of each tap.
};

// A block's work: one tile of filters, and an even share of the strips.
struct Share {
  int first_filter;
  int first_strip;
  int end_strip;

  __device__ Share(const Plan& plan, int tile_filters)
      : first_filter(blockIdx.x * tile_filters),
        first_strip(start(plan, blockIdx.y)),
        end_strip(start(plan, blockIdx.y + 1)) {}

  // The first shares get one more strip each, until the remainder is used up.
  __device__ static int start(const Plan& plan, unsigned share) {
    return share * (plan.strips / gridDim.y) + min(share, plan.strips % gridDim.y);
  }
};

// How many of the `left` strips the next tile takes. A tile of one strip would fetch all the
// filters for little work, so tiles are one strip short until the rest divides evenly.
__device__ int next_strips(int left, int most) {
  return left % most == 0 ? most : min(left, most - 1);
}

// A lane holds two pixels of a strip, and for each of them a quarter of the filters.
template <class T>
using Sums = Sum<T>[kTileFilters / 2];

// Asks for a tile of filters, from this position of the depth on. See filter_view() for the axes.
template <class T>
__device__ void fetch_filters(void* rows, ptx::Mbarrier* full, const Plan& plan, int first_filter,
                              int position) {
  ptx::tma_load(rows, &plan.filter_map, full, position, 0, 0, 0, first_filter / kDeal<T>);
}

// Asks for tap (r, s), from channel c on, of the strip of windows that starts at `pixel`.
__device__ void fetch_strip(void* rows, ptx::Mbarrier* full, const Plan& plan, int pixel, int c,
                            int r, int s) {
  const Layout& layout = plan.layout;
  const int line = pixel / plan.width;
  const int top = layout.input_row(line % plan.height, 0);
  const int left = layout.input_column(pixel % plan.width, 0);
  ptx::tma_load_im2col(rows, &plan.pixel_map, full, line / plan.height, top, left, c,
                       r * layout.dilation_h, s * layout.dilation_w);
}

// Runs ahead of the consumers, and fills each stage as soon as it is empty. Past the last channel
// the pixels arrive as zeros, so a ragged slab needs no special case.
template <class T>
__device__ void produce(Ring& ring, const Plan& plan, const Share& share) {
  const Layout& layout = plan.layout;
  Cursor cursor;
  for (int strip = share.first_strip, strips = 0; strip < share.end_strip; strip += strips) {
    strips = next_strips(share.end_strip - strip, kTileStrips);
    for (int c = 0; c < layout.c; c += kTileDepth<T>) {
      for (int r = 0; r < layout.r; ++r) {
#pragma unroll 1  // Unrolled, the loop would only take more registers.
        for (int s = 0; s < layout.s; ++s) {
          const int stage = cursor.stage;
          ptx::Mbarrier* full = &ring.full[stage];
          ptx::mbarrier_wait(&ring.empty[stage], cursor.parity ^ 1);  // The lap before.
          __syncwarp();  // Every lane has seen the stage empty before it is filled and freed again.
          if (lane() == 0) {
            const int rows = kTileFilters + strips * kStrip;
            ptx::mbarrier_arrive_expect(full, rows * sizeof(Row));
            fetch_filters<T>(ring.filters[stage], full, plan, share.first_filter,
                             layout.filter_index(0, r, s, c));
          }
          if (lane() < strips) {  // A lane for each strip.
            fetch_strip(&ring.pixels[stage][lane() * kStrip], full, plan, (strip + lane()) * kStrip,
                        c, r, s);
          }
          cursor.advance(kStages);
        }
      }
    }
  }
}

// Starts one round. If `add` is false, its products replace the sums.
template <class T>
__device__ void multiply(Sums<T>& sums, const void* pixels, const void* filters, bool add) {
  const uint64_t a = ptx::wgmma_descriptor<sizeof(Row)>(pixels);
  const uint64_t b = ptx::wgmma_descriptor<sizeof(Row)>(filters);
  ptx::wgmma_fence();
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    ptx::wgmma(sums, a + 2 * turn, b + 2 * turn, add || turn > 0);  // A descriptor counts chunks.
  }
  ptx::wgmma_commit();
}

// The epilogue. A finished tile waits in registers, and leaves while the next one is multiplied.
template <class T>
struct Outbox {
  static constexpr int kRows = 2;  // A lane holds two pixels of a strip.
  static constexpr int kDeals = kTileFilters / kDeal<T>;

  Vector<T, kChunk<T>> chunks[kRows][kDeals];
  int first_pixel = 0;
  int rows = 0;  // How many of them hold outputs.

  __device__ int pixel_of(int row) const { return first_pixel + 8 * row; }

  // Each warp has 16 pixels of a strip, and a lane's sums 4i to 4i + 3 are what mma would give it
  // for columns 8i to 8i + 7.
  __device__ void take(Sums<T>& sums, int first_strip, int count, Output<T> output,
                       const Plan& plan, int first_filter) {
    const Layout& layout = plan.layout;
    ptx::wgmma_settle(sums);
    first_pixel = first_strip * kStrip + warp() % kGroupWarps * 16 + lane() / 4;
    const auto start_of = [&](int row) {
      const int pixel = pixel_of(row);
      const bool real = row < 2 * count && pixel < layout.pixels;
      return real ? pixel * layout.k : -1;
    };
    const auto sum_of = [&](int row, int i) -> auto& { return sums[i / 2 * 4 + row * 2 + i % 2]; };
    ending(chunks, output, first_filter + lane() % 4 * kChunk<T>, start_of, sum_of);
    rows = 2 * count;
  }

  __device__ void send(Output<T> output, const Plan& plan, int first_filter) const {
    const Layout& layout = plan.layout;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const int pixel = pixel_of(row);
      if (row >= rows || pixel >= layout.pixels) continue;
      T* outputs = output + pixel * layout.k;
      for (int deal = 0; deal < kDeals; ++deal) {
        const int k = first_filter + deal * kDeal<T> + lane() % 4 * kChunk<T>;
        if (k < layout.k) vector_at<kChunk<T>>(outputs + k) = chunks[row][deal];
      }
    }
  }
};

template <class T>
__device__ void consume(Ring& ring, const Plan& plan, const Share& share, int consumer,
                        Output<T> output) {
  Sums<T> sums;
  Outbox<T> outbox;
  const int sending_round = consumer * plan.rounds / kConsumers;  // They send one after another.
  Cursor cursor;
  for (int strip = share.first_strip, strips = 0; strip < share.end_strip; strip += strips) {
    strips = next_strips(share.end_strip - strip, kTileStrips);
    const int count = consumer < strips ? 1 : 0;  // Its strips. A short tile may leave it none.
    int last_stage = 0;
#pragma unroll 1
    for (int round = 0; round < plan.rounds; ++round) {
      ptx::mbarrier_wait(&ring.full[cursor.stage], cursor.parity);
      const auto* pixels = &ring.pixels[cursor.stage][consumer * kStrip];
      ptx::wgmma_wait<0>();  // The last round is done with its stage.
      if (round > 0) ptx::mbarrier_arrive(&ring.empty[last_stage]);
      if (count > 0) multiply<T>(sums, pixels, ring.filters[cursor.stage], round > 0);

      // Idea: the tile before leaves now, while this one's products are under way.
      if (round == sending_round) outbox.send(output, plan, share.first_filter);

      last_stage = cursor.stage;
      cursor.advance(kStages);
    }
    ptx::wgmma_wait<0>();  // The sums are finished.
    ptx::mbarrier_arrive(&ring.empty[last_stage]);

    // Idea: the finished sums move to the outbox, and make room for the next tile's.
    outbox.take(sums, strip + consumer, count, output, plan, share.first_filter);
  }
  outbox.send(output, plan, share.first_filter);
}

// One block to a multiprocessor.
template <class T>
__global__ void __launch_bounds__(kThreads, 1)
    conv(const __grid_constant__ Plan plan, Output<T> output) {
  Ring& ring = *dynamic_shared<Ring>();
  const Share share(plan, kTileFilters);
  if (threadIdx.x == 0) {
    for (auto& full : ring.full) ptx::mbarrier_init(&full, 1);
    for (auto& empty : ring.empty) ptx::mbarrier_init(&empty, kConsumers * kGroupThreads);
    ptx::fence_async();  // TMA sees the barriers too.
  }
  __syncthreads();  // The barriers exist before anyone uses them.

  // The shuffle shows the compiler that a warp's lanes agree, so it can keep one copy for them all.
  const int group = __shfl_sync(~0U, warp() / kGroupWarps, 0);
  if (group == kConsumers) {
    ptx::shrink_registers<kProducerRegisters>();
    if (warp() % kGroupWarps == 0) produce<T>(ring, plan, share);
  } else {
    ptx::grow_registers<kConsumerRegisters>();
    consume(ring, plan, share, group, output);
  }
}

// The frame holds the top left corner of every window.
Im2colView::Frame frame(int pad_before, int pad_after, int span, int stride) {
  return {-pad_before, pad_after - (span - 1), stride};
}
Im2colView::Frame down(const Shape& shape) {
  return frame(shape.pad_top, shape.pad_bottom, shape.span_h(), shape.stride_h);
}
Im2colView::Frame across(const Shape& shape) {
  return frame(shape.pad_left, shape.pad_right, shape.span_w(), shape.stride_w);
}

template <class T>
Im2colView pixel_view(const T* input, const Shape& shape) {
  return {input, sizeof(T), shape, down(shape), across(shape), kTileDepth<T>, kStrip};
}

// A lane gets two neighbouring columns of sums out of every eight. Filters are dealt into the tile
// so that those pairs join up into a chunk of neighbouring outputs. In fp16:
//
//   column   0 1  2 3   4  5   6  7 | 8 9  10 11 ...
//   lane      0    1     2      3   |  0     1
//   filter   0 1  8 9  16 17  24 25 | 2 3  10 11 ...
//
// The axes are the depth, a pair's two filters, the four lanes, a lane's pairs, and the deals.
template <class T>
TiledView filter_view(const T* filter, const Layout& layout) {
  const int64_t depth = layout.depth;
  constexpr int kDeals = kTileFilters / kDeal<T>;
  return {filter,
          sizeof(T),
          {{{.size = layout.depth, .stride = 1, .box = kTileDepth<T>},
            {.size = 2, .stride = depth, .box = 2},
            {.size = 4, .stride = kChunk<T> * depth, .box = 4},
            {.size = kChunk<T> / 2, .stride = 2 * depth, .box = kChunk<T> / 2},
            {.size = layout.k / kDeal<T>, .stride = kDeal<T> * depth, .box = kDeals}}}};
}

template <class T>
void run(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const Plan plan{.pixel_map = tensor_map(pixel_view<T>(problem.input, layout)),
                  .filter_map = tensor_map(filter_view<T>(problem.filter, layout)),
                  .layout = layout,
                  .width = Divisor(layout.q),
                  .height = Divisor(layout.p),
                  .strips = ceil_div(layout.pixels, kStrip),
                  .rounds = ceil_div(layout.c, kTileDepth<T>) * layout.r * layout.s};
  const int filter_tiles = ceil_div(layout.k, kTileFilters);
  const int shares = std::clamp(problem.card.sm_count / filter_tiles, 1, plan.strips);
  launch(conv<T>, dim3(filter_tiles, shares), kThreads, sizeof(Ring), plan, problem.output);
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  const int reach = std::max(shape.span_h(), shape.span_w()) - 1;
  const bool frames_fit = down(shape).expressible() && across(shape).expressible();
  if (frames_fit && reach <= Im2colView::kMaxReach) return "";
  return "a tensor map takes strides up to 8, and padding and filter overhang up to about 128";
}

template <class T>
constexpr Needs kNeeds{.min_arch = 90,
                       .hopper = true,
                       .channel_multiple = kChunk<T>,
                       .filter_multiple = kDeal<T>,
                       .rule = rule};

}  // namespace

Step describe_step() {
  return {.idea = "a finished tile leaves while the next is multiplied",
          .builds_on = "09_mma_ptx",
          .counter = "",
          .kernels = {{run<half>, Pipe::kWgmmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>}}};
}

}  // namespace convladder
