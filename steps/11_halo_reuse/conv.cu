// Step 11: load each pixel once.
//
// Step 10 fetches the input again for every filter tap. Lay all the images out on one "tape", with
// a border of zeros before each row and each image, and a tap becomes a constant shift along it. So
// a block loads one patch of the tape, and reaches each tap by moving wgmma's descriptor. With
// W = 4 and a 3×3 filter, a line of the tape has 5 "slots":
//
//   patch       0 0 0 0 0 | 0 a b c d | 0 e f g h | 0 ...    one zero serves two rows
//   tap (0, 0)  ^ starts at slot 0
//   tap (1, 2)                  ^ starts at slot 1 × 5 + 2
//
// Every slot gets an output. Those that lie outside the image are thrown away.
//
// parts/ has that idea alone. This file adds patches that do not fit, and a ring as long as fits.
#include <algorithm>

#include "device/hopper.cuh"
#include "device/kernel.cuh"

namespace convladder {
namespace {

constexpr int kStrip = 64;     // The slots of one wgmma.
constexpr int kConsumers = 4;  // The warpgroups that multiply.
constexpr int kGroupWarps = 4;
constexpr int kGroupThreads = kGroupWarps * kWarpSize;
constexpr int kThreads = (kConsumers + 1) * kGroupThreads;  // The producer is in the last group.
// A launch gives each thread 96 registers. The producer's group hands 64 back, 16 to each consumer.
constexpr int kProducerRegisters = 32;
constexpr int kConsumerRegisters = 112;
constexpr int kMaxStages = 8;

template <int kFilters, int kRowChunks>
struct TileSizes {
  static constexpr int kTileFilters = kFilters;          // BN
  static constexpr int kOwnStrips = 128 / kTileFilters;  // A consumer's: 64 sums for each thread.
  static constexpr int kTileStrips = kConsumers * kOwnStrips;  // BM, in strips.
  static constexpr int kChunks = kRowChunks;                   // In a row of a tile.
  static constexpr int kTurns = kChunks / 2;  // One wgmma takes two chunks of depth.
};

template <class T>
constexpr int kChunk = 16 / sizeof(T);  // Values in a chunk: the 16 bytes of one load or store.
template <class T, class Sizes>
constexpr int kTileDepth = 16 * Sizes::kChunks / sizeof(T);  // BK
template <class T>
constexpr int kDeal = 4 * kChunk<T>;  // Filters in a deal: a chunk of outputs for each of 4 lanes.

// A slab of one pixel or one filter. TMA swizzles its chunks, and wgmma knows how.
template <class Sizes>
struct Row {
  uint4 chunks[Sizes::kChunks];
};

// Rows follow it in shared memory, at a multiple of the 1024 bytes that a swizzle spans: first each
// stage's filters, then the patches.
template <class Sizes>
struct alignas(1024) Ring {
  ptx::Mbarrier full[kMaxStages];   // A stage's bytes from TMA have all landed.
  ptx::Mbarrier empty[kMaxStages];  // Every consumer thread is done with it.
  int tap_start[kMaxStages];        // The row at which its tap starts, in one of the patches.

  __device__ Row<Sizes>* row(int i) { return reinterpret_cast<Row<Sizes>*>(this + 1) + i; }
  __device__ Row<Sizes>* filters(int stage) { return row(stage * Sizes::kTileFilters); }
};

// How shared memory is divided.
struct Budget {
  int stages;
  int buffers;       // For patches.
  int patch_strips;  // The size of each.
  int filter_rows;   // How many of the filter's rows one patch serves.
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
  Divisor width;   // Slots in a line of the tape,
  Divisor height;  // and lines in an image.
  int strips;
  int rounds;     // For each tile: one for each slab of each tap.
  int row_shift;  // Slots from one of the filter's rows to the next.
  Budget budget;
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
template <class T, class Sizes>
using Sums = Sum<T>[Sizes::kOwnStrips][Sizes::kTileFilters / 2];

// Asks for a tile of filters, from this position of the depth on. See filter_view() for the axes.
template <class T>
__device__ void fetch_filters(void* rows, ptx::Mbarrier* full, const Plan& plan, int first_filter,
                              int position) {
  ptx::tma_load(rows, &plan.filter_map, full, position, 0, 0, 0, first_filter / kDeal<T>);
}

// Asks for the strip of the tape that starts at `slot`, from channel c on.
__device__ void fetch_strip(void* rows, ptx::Mbarrier* full, const Plan& plan, int slot, int c) {
  const Layout& layout = plan.layout;
  const int line = slot / plan.width;
  const int top = layout.input_row(line % plan.height, 0);
  const int left = layout.input_column(slot % plan.width, 0);
  ptx::tma_load_im2col(rows, &plan.pixel_map, full, line / plan.height, top, left, c, 0, 0);
}

// Runs ahead of the consumers, and fills each stage as soon as it is empty. Past the last channel
// the pixels arrive as zeros, so a ragged slab needs no special case.
template <class T, class Sizes>
__device__ void produce(Ring<Sizes>& ring, const Plan& plan, const Share& share) {
  const Layout& layout = plan.layout;
  const Budget& budget = plan.budget;
  Cursor cursor;
  int buffer = 0;
  for (int strip = share.first_strip, strips = 0; strip < share.end_strip; strip += strips) {
    strips = next_strips(share.end_strip - strip, Sizes::kTileStrips);
    for (int c = 0; c < layout.c; c += kTileDepth<T, Sizes>) {
      int fetched = 0;  // Strips of the patch that earlier taps have asked for.
      int first_r = 0;  // The first of the filter's rows that the patch serves.
      for (int r = 0; r < layout.r; ++r) {
        const int patch_start =
            budget.stages * Sizes::kTileFilters + buffer * budget.patch_strips * kStrip;
        const int first_slot = strip * kStrip + first_r * plan.row_shift;
#pragma unroll 1  // Unrolled, the loop would only take more registers.
        for (int s = 0; s < layout.s; ++s) {
          // Idea: a tap is a `shift` along the patch, and brings only the `needed` strips that are
          // still lacking. A filter wider than a line starts its next row before this one's end.
          const int shift = (r - first_r) * plan.row_shift + s * layout.dilation_w;
          const int needed = max(fetched, strips + ceil_div(shift, kStrip));

          const int stage = cursor.stage;
          ptx::Mbarrier* full = &ring.full[stage];
          ptx::mbarrier_wait(&ring.empty[stage], cursor.parity ^ 1);  // The lap before.
          __syncwarp();  // Every lane has seen the stage empty before it is filled and freed again.
          if (lane() == 0) {
            ring.tap_start[stage] = patch_start + shift;
            const int rows = Sizes::kTileFilters + (needed - fetched) * kStrip;
            ptx::mbarrier_arrive_expect(full, rows * sizeof(Row<Sizes>));
            fetch_filters<T>(ring.filters(stage), full, plan, share.first_filter,
                             layout.filter_index(0, r, s, c));
          }
          const int mine = fetched + lane();  // A lane for each strip.
          if (mine < needed) {
            fetch_strip(ring.row(patch_start + mine * kStrip), full, plan,
                        first_slot + mine * kStrip, c);
          }
          fetched = needed;
          cursor.advance(budget.stages);
        }
        if (r + 1 == first_r + budget.filter_rows || r + 1 == layout.r) {  // On to the next patch.
          buffer = buffer + 1 < budget.buffers ? buffer + 1 : 0;
          fetched = 0;
          first_r = r + 1;
        }
      }
    }
  }
}

// Starts one round. If `add` is false, its products replace the sums. A consumer's `count` strips
// are every fourth one of the tile. Each count gets code of its own, with no branch between wgmmas.
template <class T, class Sizes, int kCount = Sizes::kOwnStrips>
__device__ void multiply(Sums<T, Sizes>& sums, int count, const void* pixels, const void* filters,
                         bool add) {
  if (count < kCount) {
    if constexpr (kCount > 1) multiply<T, Sizes, kCount - 1>(sums, count, pixels, filters, add);
    return;
  }
  const uint64_t a = ptx::wgmma_descriptor<sizeof(Row<Sizes>)>(pixels);
  const uint64_t b = ptx::wgmma_descriptor<sizeof(Row<Sizes>)>(filters);
  ptx::wgmma_fence();
#pragma unroll
  for (int turn = 0; turn < Sizes::kTurns; ++turn) {
    for (int i = 0; i < kCount; ++i) {
      const int offset = i * kConsumers * kStrip * Sizes::kChunks;  // A descriptor counts chunks.
      ptx::wgmma(sums[i], a + (offset + 2 * turn), b + 2 * turn, add || turn > 0);
    }
  }
  ptx::wgmma_commit();
}

// The epilogue. A finished tile waits in registers, and leaves while the next one is multiplied.
template <class T, class Sizes>
struct Outbox {
  static constexpr int kRows = 2 * Sizes::kOwnStrips;  // A lane holds two pixels of a strip.
  static constexpr int kDeals = Sizes::kTileFilters / kDeal<T>;

  Vector<T, kChunk<T>> chunks[kRows][kDeals];
  int first_slot = 0;
  int rows = 0;  // How many of them hold outputs.

  __device__ int3 pixel_of(int row, const Plan& plan) const {
    const int slot = first_slot + row / 2 * kConsumers * kStrip + row % 2 * 8;
    const int line = slot / plan.width;
    return {line / plan.height, line % plan.height, slot % plan.width};  // n, p and q
  }

  // Each warp has 16 pixels of a strip, and a lane's sums 4i to 4i + 3 are what mma would give it
  // for columns 8i to 8i + 7.
  __device__ void take(Sums<T, Sizes>& sums, int first_strip, int count, Output<T> output,
                       const Plan& plan, int first_filter) {
    const Layout& layout = plan.layout;
    for (auto& strip : sums) ptx::wgmma_settle(strip);
    first_slot = first_strip * kStrip + warp() % kGroupWarps * 16 + lane() / 4;
    const auto start_of = [&](int row) {
      const auto [n, p, q] = pixel_of(row, plan);
      const bool real = row < 2 * count && n < layout.n && p < layout.p && q < layout.q;
      return real ? layout.output_index(n, p, q, 0) : -1;
    };
    const auto sum_of = [&](int row, int i) -> auto& {
      return sums[row / 2][i / 2 * 4 + row % 2 * 2 + i % 2];
    };
    ending(chunks, output, first_filter + lane() % 4 * kChunk<T>, start_of, sum_of);
    rows = 2 * count;
  }

  __device__ void send(Output<T> output, const Plan& plan, int first_filter) const {
    const Layout& layout = plan.layout;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const auto [n, p, q] = pixel_of(row, plan);
      if (row >= rows || n >= layout.n || p >= layout.p || q >= layout.q) continue;
      T* outputs = output + layout.output_index(n, p, q, 0);
      for (int deal = 0; deal < kDeals; ++deal) {
        const int k = first_filter + deal * kDeal<T> + lane() % 4 * kChunk<T>;
        if (k < layout.k) vector_at<kChunk<T>>(outputs + k) = chunks[row][deal];
      }
    }
  }
};

template <class T, class Sizes>
__device__ void consume(Ring<Sizes>& ring, const Plan& plan, const Share& share, int consumer,
                        Output<T> output) {
  Sums<T, Sizes> sums;
  Outbox<T, Sizes> outbox;
  const int sending_round = consumer * plan.rounds / kConsumers;  // They send one after another.
  Cursor cursor;
  for (int strip = share.first_strip, strips = 0; strip < share.end_strip; strip += strips) {
    strips = next_strips(share.end_strip - strip, Sizes::kTileStrips);
    const int count = (strips - consumer + kConsumers - 1) / kConsumers;  // Its strips, if any.
    int last_stage = 0;
#pragma unroll 1
    for (int round = 0; round < plan.rounds; ++round) {
      ptx::mbarrier_wait(&ring.full[cursor.stage], cursor.parity);
      const auto* pixels = ring.row(ring.tap_start[cursor.stage] + consumer * kStrip);
      ptx::wgmma_wait<0>();  // The last round is done with its stage.
      if (round > 0) ptx::mbarrier_arrive(&ring.empty[last_stage]);
      multiply<T, Sizes>(sums, count, pixels, ring.filters(cursor.stage), round > 0);
      if (round == sending_round) outbox.send(output, plan, share.first_filter);
      last_stage = cursor.stage;
      cursor.advance(plan.budget.stages);
    }
    ptx::wgmma_wait<0>();  // The sums are finished.
    ptx::mbarrier_arrive(&ring.empty[last_stage]);
    outbox.take(sums, strip + consumer, count, output, plan, share.first_filter);
  }
  outbox.send(output, plan, share.first_filter);
}

// One block to a multiprocessor.
template <class T, class Sizes>
__global__ void __launch_bounds__(kThreads, 1)
    conv(const __grid_constant__ Plan plan, Output<T> output) {
  Ring<Sizes>& ring = *dynamic_shared<Ring<Sizes>>();
  const Share share(plan, Sizes::kTileFilters);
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

// The frame holds the image and its border. The zeros before one row or image also serve as those
// after the one before. Only if the padding makes the output larger still does the frame grow.
Im2colView::Frame frame(int pad_before, int pad_after, int span) {
  const int border = std::max({pad_before, pad_after, pad_before + pad_after - (span - 1)});
  return {-pad_before, border - pad_before, 1};
}
Im2colView::Frame down(const Shape& shape) {
  return frame(shape.pad_top, shape.pad_bottom, shape.span_h());
}
Im2colView::Frame across(const Shape& shape) {
  return frame(shape.pad_left, shape.pad_right, shape.span_w());
}

template <class T, class Sizes>
Im2colView pixel_view(const T* input, const Shape& shape) {
  return {input, sizeof(T), shape, down(shape), across(shape), kTileDepth<T, Sizes>, kStrip};
}

// A lane gets two neighbouring columns of sums out of every eight. Filters are dealt into the tile
// so that those pairs join up into a chunk of neighbouring outputs. In fp16:
//
//   column   0 1  2 3   4  5   6  7 | 8 9  10 11 ...
//   lane      0    1     2      3   |  0     1
//   filter   0 1  8 9  16 17  24 25 | 2 3  10 11 ...
//
// The axes are the depth, a pair's two filters, the four lanes, a lane's pairs, and the deals.
template <class T, class Sizes>
TiledView filter_view(const T* filter, const Layout& layout) {
  const int64_t depth = layout.depth;
  constexpr int kDeals = Sizes::kTileFilters / kDeal<T>;
  return {filter,
          sizeof(T),
          {{{.size = layout.depth, .stride = 1, .box = kTileDepth<T, Sizes>},
            {.size = 2, .stride = depth, .box = 2},
            {.size = 4, .stride = kChunk<T> * depth, .box = 4},
            {.size = kChunk<T> / 2, .stride = 2 * depth, .box = kChunk<T> / 2},
            {.size = layout.k / kDeal<T>, .stride = kDeal<T> * depth, .box = kDeals}}}};
}

// The patch that serves the most filter rows and still leaves room for a ring of four stages. Each
// further row adds a line of the tape to it, which pays only while that is shorter than a tile.
template <class Sizes>
Budget choose_budget(const Shape& shape, int row_shift, int shared_bytes) {
  const int room = (shared_bytes - sizeof(Ring<Sizes>)) / sizeof(Row<Sizes>);
  for (int patches = row_shift < Sizes::kTileStrips * kStrip ? 1 : shape.r;; ++patches) {
    const int filter_rows = ceil_div(shape.r, patches);
    const int halo = (filter_rows - 1) * row_shift + shape.span_w() - 1;
    const int patch_strips = Sizes::kTileStrips + ceil_div(halo, kStrip);
    const int fewest_taps = ((shape.r - 1) % filter_rows + 1) * shape.s;  // The last patch's.

    // Idea: return the longest ring that leaves room for its patches, if there is one.
    for (int stages = kMaxStages; stages >= (filter_rows > 1 ? 4 : 2); --stages) {
      // Patches need no barriers of their own: with this many buffers, the ring has gone round
      // between a patch's last tap and the first copy that overwrites it.
      const int buffers = ceil_div(stages - 1, fewest_taps) + 1;
      if (buffers * patch_strips * kStrip + stages * Sizes::kTileFilters > room) continue;
      return {stages, buffers, patch_strips, filter_rows};
    }

    if (filter_rows == 1) throw Error(ExitCode::kBadInput, "two patches do not fit on this card");
  }
}

template <class T, class Sizes>
void run_sized(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const int width = across(layout).length(layout.w);
  const int height = down(layout).length(layout.h);
  const int row_shift = layout.r > 1 ? width * layout.dilation_h : 0;
  const Plan plan{.pixel_map = tensor_map(pixel_view<T, Sizes>(problem.input, layout)),
                  .filter_map = tensor_map(filter_view<T, Sizes>(problem.filter, layout)),
                  .layout = layout,
                  .width = Divisor(width),
                  .height = Divisor(height),
                  .strips = ceil_div(layout.n * height * width, kStrip),
                  .rounds = ceil_div(layout.c, kTileDepth<T, Sizes>) * layout.r * layout.s,
                  .row_shift = row_shift,
                  .budget = choose_budget<Sizes>(layout, row_shift, problem.card.shared_bytes)};
  const int filter_tiles = ceil_div(layout.k, Sizes::kTileFilters);
  const int shares = std::clamp(problem.card.sm_count / filter_tiles, 1, plan.strips);
  launch(conv<T, Sizes>, dim3(filter_tiles, shares), kThreads, problem.card.shared_bytes, plan,
         problem.output);
}

// Few filters or few channels get a tile half as wide or half as deep, not one half full of zeros.
template <class T>
void run(const Problem<T>& problem) {
  const bool shallow = problem.shape.c <= 4 * kChunk<T>;
  if (problem.shape.k <= 64) {
    shallow ? run_sized<T, TileSizes<64, 4>>(problem) : run_sized<T, TileSizes<64, 8>>(problem);
  } else {
    shallow ? run_sized<T, TileSizes<128, 4>>(problem) : run_sized<T, TileSizes<128, 8>>(problem);
  }
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  if (shape.stride_h != 1 || shape.stride_w != 1) {
    return "a tap is a constant distance only with stride 1";
  }
  const int reach = std::max(shape.span_h(), shape.span_w()) - 1;
  const bool frames_fit = down(shape).expressible() && across(shape).expressible();
  if (!frames_fit || reach > Im2colView::kMaxReach) {
    return "takes padding up to about 128, and filters that span up to 256 pixels";
  }
  const int64_t lines = int64_t{shape.n} * down(shape).length(shape.h) + reach;
  const int64_t slots = lines * across(shape).length(shape.w);
  return slots < (int64_t{1} << 30) ? "" : "takes up to 2^30 pixels, borders included";
}

template <class T>
constexpr Needs kNeeds{.min_arch = 90,
                       .hopper = true,
                       .channel_multiple = kChunk<T>,
                       .filter_multiple = kDeal<T>,
                       .rule = rule};

}  // namespace

Step describe_step() {
  return {.idea = "load each patch once, and reach every filter tap by moving a descriptor",
          .builds_on = "10_wgmma_tma",
          .counter = "global_load_bytes",
          .kernels = {{run<half>, Pipe::kWgmmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>}},
          .last_part = "patches and stages are sized to fit the shape"};
}

}  // namespace convladder
