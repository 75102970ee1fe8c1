// Step 11: load each pixel once.
//
// Step 10 fetches the input again for every filter tap. Number the positions of all images along
// one line, with a border of zeros after each row and each image, and a tap becomes a constant
// distance along that line. So a block loads one patch, the tile and its halo, and reaches each tap
// by moving wgmma's descriptor. With W = 4 and a 3×3 filter, the width is 5:
//
//   patch       0 0 0 0 0 | 0 a b c d | 0 e f g h | 0 ...    one zero serves two rows
//   tap (0, 0)  ^ starts at 0
//   tap (1, 2)                  ^ starts at 1 × 5 + 2
//
// The outputs at the border's positions are computed too, and thrown away.
#include <algorithm>

#include "device/hopper.cuh"
#include "device/kernel.cuh"

namespace convladder {

constexpr int kStrip = 64;     // The pixels of one wgmma, and the unit in which work is shared out.
constexpr int kConsumers = 2;  // They take turns: one keeps its books while the other multiplies.
constexpr int kOwnStrips = 2;
constexpr int kTileStrips = kConsumers * kOwnStrips;
constexpr int kGroupWarps = 4;
constexpr int kThreads = (kConsumers + 1) * kGroupWarps * kWarpSize;
constexpr int kMaxStages = 8;
constexpr int kMinFilterStages = 4;

// A tile takes the channels a slab at a time: one row of shared memory for each pixel or filter.
template <class Element, int kFilters, int kBytes>
struct Tiling {
  using T = Element;
  static constexpr int kTileFilters = kFilters;
  static constexpr int kRowBytes = kBytes;
  static constexpr int kSlab = kRowBytes / sizeof(T);
  static constexpr int kFilterBytes = kTileFilters * kRowBytes;
  static constexpr int kRun = 16 / sizeof(T);            // Outputs in one store.
  static constexpr int kRuns = kTileFilters / 4 / kRun;  // Four lanes share a pixel's outputs.
  using Sums = Sum<T>[kOwnStrips][kTileFilters / 2];
};

// What the host works out for the kernel.
struct Plan {
  TensorMap pixel_map;
  TensorMap filter_map;
  Layout layout;
  Divisor width;  // Tiles run through positions in reading order, width × height to an image.
  Divisor height;
  int strips;
  int patch_taps;   // The filter rows that one patch serves.
  int halo;         // Its pixels beyond the tile's own.
  int tap_row;      // Positions from one filter row to the next.
  int copy_pixels;  // In one TMA copy.
  int pixel_bytes;  // In one stage.
  int pixel_stages;
  int filter_stages;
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

  __device__ static int start(const Plan& plan, unsigned share) {
    return share * (plan.strips / gridDim.y) + min(share, plan.strips % gridDim.y);
  }
  __device__ int strips_from(int strip) const { return min(end_strip - strip, kTileStrips); }
};

struct Barriers {
  ptx::Mbarrier full[kMaxStages];   // A stage's bytes have all landed.
  ptx::Mbarrier empty[kMaxStages];  // Every consumer warp is done with it.
};

// One warp's place in a ring of buffers. The parity tells this lap's signals from the last one's.
struct Ring {
  Barriers* barriers;
  std::byte* buffers;
  int stage_bytes;
  int stages;
  int stage = 0;
  int parity = 0;

  __device__ std::byte* buffer() const { return buffers + stage * stage_bytes; }
  __device__ ptx::Mbarrier* full() const { return &barriers->full[stage]; }

  __device__ void wait_to_fill(int bytes) const {
    ptx::mbarrier_wait(&barriers->empty[stage], parity ^ 1);
    __syncwarp();  // Every lane has seen the stage empty before it can be filled and freed again.
    if (lane() == 0) ptx::mbarrier_arrive_expect(full(), bytes);
  }
  __device__ void wait_to_read() const { ptx::mbarrier_wait(full(), parity); }
  __device__ void release() {
    __syncwarp();  // Lane 0 speaks for the warp.
    if (lane() == 0) ptx::mbarrier_arrive(&barriers->empty[stage]);
    advance();
  }
  __device__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};

template <class Tile>
__device__ void produce(const Plan& plan, const Share& share, Ring pixels, Ring filters) {
  const Layout& layout = plan.layout;
  const int copy_bytes = plan.copy_pixels * Tile::kRowBytes;

  // Each of the first few lanes asks for one piece of the pixels.
  const auto fetch_pixels = [&](int first, int copies, int c) {
    const int position = first + lane() * plan.copy_pixels;
    const int line = position / plan.width;
    pixels.wait_to_fill(copies * copy_bytes);
    if (lane() < copies) {
      ptx::tma_load_im2col(pixels.buffer() + lane() * copy_bytes, &plan.pixel_map, pixels.full(),
                           line / plan.height, layout.input_row(line % plan.height, 0),
                           layout.input_column(position % plan.width, 0), c, 0, 0);
    }
    pixels.advance();
  };
  const auto fetch_filters = [&](int c, int r, int s) {
    filters.wait_to_fill(Tile::kFilterBytes);
    if (lane() == 0) {
      ptx::tma_load(filters.buffer(), &plan.filter_map, filters.full(),
                    layout.filter_index(0, r, s, c), 0, 0, 0,
                    share.first_filter / (4 * Tile::kRun));
    }
    filters.advance();
  };

  for (int strip = share.first_strip; strip < share.end_strip; strip += kTileStrips) {
    const int copies = ceil_div(share.strips_from(strip) * kStrip + plan.halo, plan.copy_pixels);
    for (int c = 0; c < layout.c; c += Tile::kSlab) {
      for (int r = 0; r < layout.r; ++r) {
        if (r % plan.patch_taps == 0) fetch_pixels(strip * kStrip + r * plan.tap_row, copies, c);
#pragma unroll 1
        for (int s = 0; s < layout.s; ++s) fetch_filters(c, r, s);
      }
    }
  }
}

// Starts one slab of one tap for this consumer's strips, which are every other one of the tile.
// A block's last tile may leave it fewer than kCount.
template <class Tile, int kCount = kOwnStrips>
__device__ void multiply(typename Tile::Sums& sums, int count, const std::byte* pixels,
                         const std::byte* filters, bool add) {
  if (count < kCount) {
    if constexpr (kCount > 1) multiply<Tile, kCount - 1>(sums, count, pixels, filters, add);
    return;
  }
  const uint64_t a = ptx::wgmma_descriptor<Tile::kRowBytes>(pixels);
  const uint64_t b = ptx::wgmma_descriptor<Tile::kRowBytes>(filters);
  ptx::wgmma_fence();
#pragma unroll
  for (int byte = 0; byte < Tile::kRowBytes; byte += 32) {
    for (int i = 0; i < kCount; ++i) {
      const int strip_byte = i * kConsumers * kStrip * Tile::kRowBytes;
      ptx::wgmma(sums[i], a + (strip_byte + byte) / 16, b + byte / 16, add || byte > 0);
    }
  }
  ptx::wgmma_commit();
}

// If all blocks stopped to write their tiles, the tensor cores would idle while memory choked. So a
// finished tile waits in registers, and leaves a row per tap while the next one is multiplied.
template <class Tile>
struct Outbox {
  using T = typename Tile::T;
  static constexpr int kRows = 2 * kOwnStrips;  // A lane holds two pixels of each strip.

  Vector<T, Tile::kRun> runs[kRows][Tile::kRuns];
  int first_position = 0;
  int next_row = 0;
  int rows = 0;

  __device__ void take(typename Tile::Sums& sums, int first_strip, int count) {
    for (auto& strip : sums) ptx::wgmma_settle(strip);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      for (int run = 0; run < Tile::kRuns; ++run) {
        Sum<T> wide[Tile::kRun];
        for (int e = 0; e < Tile::kRun; ++e) {
          wide[e] = sums[row / 2][(run * Tile::kRun + e) / 2 * 4 + row % 2 * 2 + e % 2];
        }
        runs[row][run] = narrow<T, Tile::kRun>(wide);
      }
    }
    first_position = first_strip * kStrip + warp() % kGroupWarps * 16 + lane() / 4;
    next_row = 0;
    rows = 2 * count;
  }

  __device__ bool empty() const { return next_row == rows; }

  __device__ void send_row(T* output, const Plan& plan, int first_filter) {
    const Layout& layout = plan.layout;
    const int row = next_row++;
    const int position = first_position + row / 2 * kConsumers * kStrip + row % 2 * 8;
    const int line = position / plan.width;
    const int n = line / plan.height;
    const int p = line % plan.height;
    const int q = position % plan.width;
    if (n >= layout.n || p >= layout.p || q >= layout.q) return;
    T* pixel = output + layout.output_index(n, p, q, 0);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {  // Registers can only be indexed by constants.
      if (i != row) continue;
      for (int run = 0; run < Tile::kRuns; ++run) {
        const int k = first_filter + (4 * run + lane() % 4) * Tile::kRun;
        if (k < layout.k) vector_at<Tile::kRun>(pixel + k) = runs[i][run];
      }
    }
  }
};

template <class Tile>
__device__ void consume(const Plan& plan, const Share& share, Ring pixels, Ring filters,
                        int consumer, typename Tile::T* output) {
  const Layout& layout = plan.layout;
  typename Tile::Sums sums;
  Outbox<Tile> outbox;

  for (int strip = share.first_strip; strip < share.end_strip; strip += kTileStrips) {
    const int count = (share.strips_from(strip) - consumer + kConsumers - 1) / kConsumers;
    bool add = false;  // The first product replaces the last tile's sums.
    for (int c = 0; c < layout.c; c += Tile::kSlab) {
      for (int first_r = 0; first_r < layout.r; first_r += plan.patch_taps) {
        pixels.wait_to_read();
        for (int r = 0; r < min(plan.patch_taps, layout.r - first_r); ++r) {
#pragma unroll 1
          for (int s = 0; s < layout.s; ++s) {
            filters.wait_to_read();
            const int first_row = consumer * kStrip + r * plan.tap_row + s * layout.dilation_w;
            multiply<Tile>(sums, count, pixels.buffer() + first_row * Tile::kRowBytes,
                           filters.buffer(), add);
            add = true;
            if (!outbox.empty()) outbox.send_row(output, plan, share.first_filter);
            ptx::wgmma_wait<0>();
            filters.release();
          }
        }
        pixels.release();
      }
    }
    while (!outbox.empty()) outbox.send_row(output, plan, share.first_filter);
    outbox.take(sums, strip + consumer, count);
  }
  while (!outbox.empty()) outbox.send_row(output, plan, share.first_filter);
}

template <class Tile>
__global__ void __launch_bounds__(kThreads, 1)
    conv(const __grid_constant__ Plan plan, typename Tile::T* __restrict__ output) {
  std::byte* pixel_buffers = dynamic_shared<std::byte>();
  std::byte* filter_buffers = pixel_buffers + plan.pixel_stages * plan.pixel_bytes;
  auto* barriers =
      reinterpret_cast<Barriers*>(filter_buffers + plan.filter_stages * Tile::kFilterBytes);
  const Ring pixels{&barriers[0], pixel_buffers, plan.pixel_bytes, plan.pixel_stages};
  const Ring filters{&barriers[1], filter_buffers, Tile::kFilterBytes, plan.filter_stages};
  const Share share(plan, Tile::kTileFilters);

  if (threadIdx.x == 0) {
    for (int i = 0; i < 2 * kMaxStages; ++i) {
      ptx::mbarrier_init(&barriers[i / kMaxStages].full[i % kMaxStages], 1);
      ptx::mbarrier_init(&barriers[i / kMaxStages].empty[i % kMaxStages], kConsumers * kGroupWarps);
    }
    ptx::fence_async();
  }
  __syncthreads();  // The barriers exist before anyone uses them.

  // The shuffle shows the compiler that a warp's lanes agree, so it can use scalar registers.
  const int group = __shfl_sync(~0U, warp() / kGroupWarps, 0);
  if (group == kConsumers) {
    ptx::shrink_registers<40>();
    if (warp() % kGroupWarps == 0) produce<Tile>(plan, share, pixels, filters);
  } else {
    ptx::grow_registers<232>();
    consume<Tile>(plan, share, pixels, filters, group, output);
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

struct Patch {
  int taps;
  int halo;
  int copy_pixels;
  int pixels;  // With the last copy rounded up.
};

// Of the patches that fit, the one that loads least for the whole filter. Each filter row that it
// serves adds a row of the image, so on a wide image that is a patch for a single filter row.
Patch choose_patch(const Shape& shape, int tap_row, int most_pixels) {
  const auto serving = [&](int taps) {
    const int halo = (taps - 1) * tap_row + shape.span_w() - 1;
    const int copies = ceil_div(kTileStrips * kStrip + halo, 2 * kStrip);
    const int copy_pixels = round_up(ceil_div(kTileStrips * kStrip + halo, copies), 8);
    return Patch{taps, halo, copy_pixels, copies * copy_pixels};
  };
  const auto cost = [&](const Patch& patch) {
    return ceil_div(shape.r, patch.taps) * patch.pixels;
  };
  Patch best = serving(1);
  for (int taps = 2; taps <= shape.r && serving(taps).pixels <= most_pixels; ++taps) {
    if (cost(serving(taps)) < cost(best)) best = serving(taps);
  }
  return best;
}

// wgmma gives a lane two neighbouring columns out of every eight. This view deals the filters into
// the tile so that those pairs join up into 16 bytes of neighbouring outputs. In fp16:
//
//   column   0 1  2 3   4  5   6  7 | 8 9  10 11 ...
//   lane      0    1     2      3   |  0     1
//   filter   0 1  8 9  16 17  24 25 | 2 3  10 11 ...
template <class Tile>
TiledView filter_view(const typename Tile::T* filter, const Layout& layout) {
  const int64_t row = layout.depth;
  constexpr int kRun = Tile::kRun;
  return {filter,
          sizeof(*filter),
          {{{.size = layout.depth, .stride = 1, .box = Tile::kSlab},
            {.size = 2, .stride = row, .box = 2},
            {.size = 4, .stride = kRun * row, .box = 4},
            {.size = kRun / 2, .stride = 2 * row, .box = kRun / 2},
            {.size = layout.k / (4 * kRun), .stride = 4 * kRun * row, .box = Tile::kRuns}}}};
}

template <class Tile>
void run_tiled(const Problem<typename Tile::T>& problem) {
  const Layout layout(problem.shape);
  const int room = problem.card.shared_bytes - 2 * sizeof(Barriers);
  const int width = across(layout).length(layout.w);
  const int height = down(layout).length(layout.h);
  const int tap_row = layout.r > 1 ? width * layout.dilation_h : 0;
  const int pixel_stages = 2;
  const int patch_room = (room - kMinFilterStages * Tile::kFilterBytes) / pixel_stages;
  const Patch patch = choose_patch(layout, tap_row, patch_room / Tile::kRowBytes);
  const int copy_pixels = patch.copy_pixels;
  const int pixel_bytes = round_up(patch.pixels * Tile::kRowBytes, 1024);
  const int filter_stages =
      std::min((room - pixel_stages * pixel_bytes) / Tile::kFilterBytes, kMaxStages);

  const Im2colView pixel_view{problem.input, sizeof(*problem.input), layout,
                              down(layout),  across(layout),         Tile::kSlab,
                              copy_pixels};
  const Plan plan{.pixel_map = tensor_map(pixel_view),
                  .filter_map = tensor_map(filter_view<Tile>(problem.filter, layout)),
                  .layout = layout,
                  .width = Divisor(width),
                  .height = Divisor(height),
                  .strips = ceil_div(layout.n * height * width, kStrip),
                  .patch_taps = patch.taps,
                  .halo = patch.halo,
                  .tap_row = tap_row,
                  .copy_pixels = copy_pixels,
                  .pixel_bytes = pixel_bytes,
                  .pixel_stages = pixel_stages,
                  .filter_stages = filter_stages};

  const int filter_tiles = ceil_div(layout.k, Tile::kTileFilters);
  const int shares = std::clamp(problem.card.sm_count / filter_tiles, 1, plan.strips);
  launch(conv<Tile>, dim3(filter_tiles, shares), kThreads, problem.card.shared_bytes, plan,
         problem.output);
}

// Few filters or few channels get a tile half as wide or half as deep, not one half full of zeros.
template <class T>
void run(const Problem<T>& problem) {
  const bool shallow = problem.shape.c * sizeof(T) <= 64;
  if (problem.shape.k <= 64) {
    shallow ? run_tiled<Tiling<T, 64, 64>>(problem) : run_tiled<Tiling<T, 64, 128>>(problem);
  } else {
    shallow ? run_tiled<Tiling<T, 128, 64>>(problem) : run_tiled<Tiling<T, 128, 128>>(problem);
  }
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  if (shape.stride_h != 1 || shape.stride_w != 1) {
    return "a tap is a constant distance only with stride 1";
  }
  const int reach = std::max(shape.span_h(), shape.span_w()) - 1;
  if (!down(shape).expressible() || !across(shape).expressible() || reach > Im2colView::kMaxReach) {
    return "takes padding up to about 128, and filters that span up to 256 pixels";
  }
  const int64_t lines = int64_t{shape.n} * down(shape).length(shape.h) + reach;
  const int64_t positions = lines * across(shape).length(shape.w);
  return positions < (int64_t{1} << 30) ? "" : "takes up to 2^30 positions, borders included";
}

template <class T>
constexpr Needs kNeeds{.min_arch = 90,
                       .hopper = true,
                       .channel_multiple = 16 / sizeof(T),
                       .filter_multiple = 64 / sizeof(T),
                       .rule = rule};

Step describe_step() {
  return {.idea = "load each patch once, and reach every filter tap by moving a descriptor",
          .builds_on = "10_wgmma_tma",
          .counter = "global_load_bytes",
          .kernels = {{run<half>, Pipe::kWgmmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kWgmmaInt8, kNeeds<int8_t>}}};
}

}  // namespace convladder
