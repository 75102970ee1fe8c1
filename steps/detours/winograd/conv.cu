// Detour: Winograd's F(2×2, 3×3), fused into one tensor-core kernel.
//
// A quad of 2×2 outputs needs 16 products per channel, not 36, once its 4×4 input patch d and the
// filter g are transformed. Along one axis:
//
//   point    input       filter                product
//     0     d0 - d2     g0                       m0
//     1     d1 + d2    (g0 + g1 + g2) / 2        m1       y0 = (m1 + m2) + m0
//     2     d2 - d1    (g0 - g1 + g2) / 2        m2       y1 = (m1 - m2) + m3
//     3     d3 - d1     g2                       m3
//
// Summed over channels, each of the 4×4 points is a matrix product of quads by filters. Sixteen
// sets of sums would leave room for only a small tile, so this kernel makes do with four: it sums
// four points at a time, and between these phases turns pairs of sums (a, b) into (a + b, a - b).
#include "device/kernel.cuh"
#include "device/ptx.cuh"
#include "error_bound.hpp"

namespace convladder {

constexpr int kTileQuads = 64;
constexpr int kTileFilters = 128;
constexpr int kTileChannels = 32;  // A slice.
constexpr int kWarpQuads = 32;
constexpr int kWarpFilters = 32;
constexpr int kChunkBytes = 16;
constexpr int kChunk = kChunkBytes / sizeof(half);
constexpr int kChunks = kTileChannels / kChunk;
constexpr int kThreads = kTileQuads / kWarpQuads * (kTileFilters / kWarpFilters) * kWarpSize;
static_assert(kThreads == kTileQuads * kChunks, "a thread transforms one chunk of one patch");
static_assert(kChunks == 4, "the swizzle is for rows of four chunks");
static_assert(kWarpFilters == 4 * kChunk, "four lanes share a row of sums, a chunk each");

// Along an axis, a phase covers the inner points (1, 2) or the outer points (0, 3).
enum class Points { kInner, kOuter };
constexpr int kPhases = 4;
constexpr Points row_points(int phase) { return phase % 3 == 0 ? Points::kOuter : Points::kInner; }
constexpr Points column_points(int phase) { return phase < 2 ? Points::kInner : Points::kOuter; }

// Four half2. As plain words they move in one instruction; half2's own copy would make it four.
using Chunk = Vector<uint32_t, kChunk / 2>;

__device__ Chunk add(Chunk a, Chunk b, bool subtract) {
  for (int word = 0; word < kChunk / 2; ++word) {
    auto& x = reinterpret_cast<half2&>(a[word]);
    const auto& y = reinterpret_cast<const half2&>(b[word]);
    x = subtract ? __hsub2(x, y) : __hadd2(x, y);
  }
  return a;
}
__device__ Chunk operator+(Chunk a, Chunk b) { return add(a, b, false); }
__device__ Chunk operator-(Chunk a, Chunk b) { return add(a, b, true); }

// [point's row][point's column], then the 16×8 fragments of a warp tile.
using Sums = float[2][2][kWarpQuads / 16][kWarpFilters / 8][4];

// One slice of a phase's 2×2 points. Two rows fill the 32 banks, and the swizzle spreads a chunk
// of eight rows over all of them:    rows 0, 1: a b c d | a b c d     rows 4, 5: c d a b | c d a b
//                                    rows 2, 3: b a d c | b a d c     rows 6, 7: d c b a | d c b a
template <int kRows>
struct Tile {
  __device__ Chunk& at(int i, int j, int row, int chunk) {
    return chunks[i][j][row][chunk ^ (row >> 1 & 3)];
  }
  Chunk chunks[2][2][kRows][kChunks];
};
using FilterTile = Tile<kTileFilters>;

struct Stage {
  Tile<kTileQuads> inputs;
  FilterTile filters;
};

// Quads are numbered like the outputs of a convolution with stride 2. Its windows are their 4×4
// patches in the input, or their 2×2 pixels in the output.
struct Quads {
  Layout input;
  Layout output;
  int filter_tiles;
  int slices;
  int wave;  // The blocks that run at once: only one fits an SM.
};

// The table's filter column, for the first (0) or second (1) of a pair of points.
__device__ float filter_point(Points points, int which, float g0, float g1, float g2) {
  if (points == Points::kOuter) return which == 0 ? g0 : g2;
  return (g0 + (which == 0 ? g1 : -g1) + g2) / 2;
}

// Its input column.
__device__ Chunk input_point(Points points, int which, const Chunk (&d)[4]) {
  if (points == Points::kOuter) return which == 0 ? d[0] - d[2] : d[3] - d[1];
  return which == 0 ? d[1] + d[2] : d[2] - d[1];
}

// Writes the transformed filters as ready-made tiles, in the order that a block will want them.
__global__ void transform_filters(const half* __restrict__ filter, FilterTile* __restrict__ tiles,
                                  Layout layout) {
  const int slices = ceil_div(layout.c, kTileChannels);
  const int slice = blockIdx.x % slices;
  const int c = slice * kTileChannels + threadIdx.x;
  const int k = blockIdx.x / slices * blockDim.y + threadIdx.y;
  float g[3][3] = {};
  for (int tap = 0; tap < 9 && k < layout.k; ++tap) {
    g[tap / 3][tap % 3] = __half2float(filter[layout.filter_index(k, tap / 3, tap % 3, c)]);
  }

  // mma gives lane t columns 2t and 2t + 1 of each group of 8. With the rows of a warp in the order
  // 0 1 8 9 16 17 24 25 | 2 3 10 11 ..., those are filters 8t to 8t + 7: one chunk of the output.
  const int row = k % kTileFilters / 32 * 32 + k % 8 / 2 * 8 + k % 32 / 8 * 2 + k % 2;
#pragma unroll
  for (int phase = 0; phase < kPhases; ++phase) {
    FilterTile& tile = tiles[(k / kTileFilters * kPhases + phase) * slices + slice];
    for (int i = 0; i < 2; ++i) {
      float u[3];
      for (int s = 0; s < 3; ++s) {
        u[s] = filter_point(row_points(phase), i, g[0][s], g[1][s], g[2][s]);
      }
      for (int j = 0; j < 2; ++j) {
        auto* values = reinterpret_cast<half*>(&tile.at(i, j, row, threadIdx.x / kChunk));
        values[c % kChunk] = __float2half(filter_point(column_points(phase), j, u[0], u[1], u[2]));
      }
    }
  }
}

using Patch = Chunk[4][4];  // One chunk of channels, as [column][row].

// The inner points do not read a patch's first and last pixel.
__device__ int margin(Points points) { return points == Points::kInner ? 1 : 0; }

// Moves one thread's share of a tile's slices: a part of the filters, and one chunk of one patch.
struct Fetcher {
  const Quads& quads;
  const half* input;
  const FilterTile* filters;
  unsigned corner;
  unsigned inside = 0;  // A bit for each pixel of the patch that is not padding.
  unsigned ahead;       // One row of a patch that the next wave will read.

  __device__ Fetcher(const half* input, const FilterTile* all_filters, const Quads& quads, int tile)
      : quads(quads),
        input(input),
        filters(&all_filters[tile % quads.filter_tiles * kPhases * quads.slices]) {
    const Layout& layout = quads.input;
    const Window window = own_window(tile);
    corner = window.offset + threadIdx.x % kChunks * kChunk;
    for (int pixel = 0; pixel < 16; ++pixel) {
      if (!layout.inside(window.top + pixel / 4, window.left + pixel % 4)) continue;
      inside |= 1U << pixel;
    }
    const Window later = own_window(tile + quads.wave);
    const int y = threadIdx.x % kChunks;
    ahead = layout.inside(later.top + y, later.left + 1)
                ? later.offset + (y * layout.w + 1) * layout.c
                : 0;
  }

  [[nodiscard]] __device__ Window own_window(int tile) const {
    return quads.input.window(tile / quads.filter_tiles * kTileQuads + threadIdx.x / kChunks);
  }

  // Padding is not loaded, so `patch` must start as zeros.
  template <int kPhase>
  __device__ void fetch_patch(Patch& patch, int slice) const {
    const Layout& layout = quads.input;
    for (int y = margin(row_points(kPhase)); y < 4 - margin(row_points(kPhase)); ++y) {
      for (int x = margin(column_points(kPhase)); x < 4 - margin(column_points(kPhase)); ++x) {
        const unsigned index =
            corner + slice * kTileChannels + (static_cast<unsigned>(y) * layout.w + x) * layout.c;
        if ((inside >> (4 * y + x) & 1) == 0) continue;
        patch[x][y] = *reinterpret_cast<const Chunk*>(input + index);
      }
    }
    // The lightest phase spares the next wave's phase 0 its wait for DRAM.
    if (kPhase == 1) ptx::prefetch_l2(input + ahead + 2 * slice * kTileChannels);
  }

  // The tile is swizzled already, so this is a straight copy.
  __device__ void fetch_filters(Stage& stage, int phase, int slice) const {
    const auto* from = reinterpret_cast<const char*>(&filters[phase * quads.slices + slice]) +
                       kChunkBytes * threadIdx.x;
    auto* to = reinterpret_cast<char*>(&stage.filters) + kChunkBytes * threadIdx.x;
#pragma unroll
    for (int i = 0; i < int{sizeof(FilterTile)}; i += kChunkBytes * kThreads) {
      ptx::cp_async(to + i, from + i);
    }
    ptx::cp_async_commit();
  }
};

// Transforms a patch down its columns, then along its rows, into shared memory.
template <int kPhase>
__device__ void store_patch(Stage& stage, const Patch& patch) {
  for (int i = 0; i < 2; ++i) {
    Chunk row[4];
    for (int x = 0; x < 4; ++x) row[x] = input_point(row_points(kPhase), i, patch[x]);
    for (int j = 0; j < 2; ++j) {
      stage.inputs.at(i, j, threadIdx.x / kChunks, threadIdx.x % kChunks) =
          input_point(column_points(kPhase), j, row);
    }
  }
}

__device__ int warp_quad() { return warp() % (kTileQuads / kWarpQuads) * kWarpQuads; }
__device__ int warp_filter() { return warp() / (kTileQuads / kWarpQuads) * kWarpFilters; }

// Step 09's warp-level product, for point (i, j) of a stage.
__device__ void multiply(Sums& sums, Stage& stage, int i, int j) {
#pragma unroll
  for (int chunk = 0; chunk < kChunks; chunk += 2) {
    uint32_t a[kWarpQuads / 16][4];
    uint32_t b[kWarpFilters / 16][4];
    for (int m = 0; m < kWarpQuads / 16; ++m) {
      const int row = warp_quad() + 16 * m + lane() % 16;
      ptx::ldmatrix(a[m], &stage.inputs.at(i, j, row, chunk + lane() / 16));
    }
    for (int n = 0; n < kWarpFilters / 16; ++n) {
      const int row = warp_filter() + 16 * n + lane() / 16 * 8 + lane() % 8;
      ptx::ldmatrix(b[n], &stage.filters.at(i, j, row, chunk + lane() / 8 % 2));
    }
    for (int m = 0; m < kWarpQuads / 16; ++m) {
      for (int n = 0; n < kWarpFilters / 8; ++n) {
        ptx::mma(sums[i][j][m][n], a[m], b[n / 2][n % 2 * 2], b[n / 2][n % 2 * 2 + 1]);
      }
    }
  }
}

// Multiplies the current stage while it fills the other one with a slice of phase kNext.
template <int kNext>
__device__ __forceinline__ void advance(Sums& sums, Stage& current, Stage& next,
                                        const Fetcher& fetcher, int slice) {
  Patch patch = {};
  if constexpr (kNext < kPhases) fetcher.fetch_patch<kNext>(patch, slice);
  ptx::cp_async_wait<0>();
  __syncthreads();  // `current` is complete, and every warp has finished with `next`.
  if constexpr (kNext < kPhases) fetcher.fetch_filters(next, kNext, slice);
#pragma unroll
  for (int point = 0; point < 4; ++point) multiply(sums, current, point / 2, point % 2);
  if constexpr (kNext < kPhases) store_patch<kNext>(next, patch);
}

// Adds a phase's four points to the sums, and leaves the next phase's first slice on its way.
template <int kPhase>
__device__ __forceinline__ void add_phase(Sums& sums, Stage* stages, const Fetcher& fetcher) {
  int current = kPhase * fetcher.quads.slices % 2;
  for (int slice = 1; slice < fetcher.quads.slices; ++slice, current ^= 1) {
    advance<kPhase>(sums, stages[current], stages[current ^ 1], fetcher, slice);
  }
  advance<kPhase + 1>(sums, stages[current], stages[current ^ 1], fetcher, 0);
}

enum class Axis { kRows, kColumns };

// (a, b) becomes (a + b, a - b) · scale. A scale of 1/2 undoes a scale of 1.
__device__ __forceinline__ void butterfly(Sums& sums, Axis axis, float scale) {
  for (int pair = 0; pair < 2; ++pair) {
    auto& a = axis == Axis::kRows ? sums[0][pair] : sums[pair][0];
    auto& b = axis == Axis::kRows ? sums[1][pair] : sums[pair][1];
    for (int m = 0; m < kWarpQuads / 16; ++m) {
      for (int n = 0; n < kWarpFilters / 8; ++n) {
        for (int e = 0; e < 4; ++e) {
          const float difference = a[m][n][e] - b[m][n][e];
          a[m][n][e] = (a[m][n][e] + b[m][n][e]) * scale;
          b[m][n][e] = difference * scale;
        }
      }
    }
  }
}

// By now sums[i][j] is pixel (i, j) of each quad.
__device__ __forceinline__ void write_output(half* output, const Sums& sums, const Quads& quads,
                                             int tile) {
  const Layout& layout = quads.output;
  const int k = tile % quads.filter_tiles * kTileFilters + warp_filter() + lane() % 4 * kChunk;
#pragma unroll
  for (int row = 0; row < kWarpQuads / 8; ++row) {
    const int quad = tile / quads.filter_tiles * kTileQuads + warp_quad() + 8 * row + lane() / 4;
    const Window window = layout.window(quad);
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      const int i = pixel / 2;
      const int j = pixel % 2;
      Chunk chunk;
      for (int n = 0; n < kWarpFilters / 8; ++n) {
        const float* pair = &sums[i][j][row / 2][n][row % 2 * 2];
        reinterpret_cast<half2&>(chunk[n]) = __floats2half2_rn(pair[0], pair[1]);
      }
      if (quad < layout.pixels && k < layout.c && layout.inside(window.top + i, window.left + j)) {
        const unsigned index = window.offset + (i * layout.w + j) * layout.c + k;
        *reinterpret_cast<Chunk*>(output + index) = chunk;
      }
    }
  }
}

__global__ void __launch_bounds__(kThreads)
    conv(const half* input, const FilterTile* filters, half* output,
         const __grid_constant__ Quads quads) {
  Stage* stages = dynamic_shared<Stage>();
  const Fetcher fetcher(input, filters, quads, blockIdx.x);
  Patch patch = {};
  fetcher.fetch_patch<0>(patch, 0);
  fetcher.fetch_filters(stages[0], 0, 0);
  store_patch<0>(stages[0], patch);

  // Along an axis, inner points add to sums that are (m1, m2), and outer points to (y0, y1).
  Sums sums = {};
  add_phase<0>(sums, stages, fetcher);  // Outer rows, inner columns.
  butterfly(sums, Axis::kRows, 0.5F);   // Rows go back from (y0, y1) to (m1, m2).
  add_phase<1>(sums, stages, fetcher);  // Inner rows, inner columns.
  butterfly(sums, Axis::kColumns, 1.0F);
  add_phase<2>(sums, stages, fetcher);  // Inner rows, outer columns.
  butterfly(sums, Axis::kRows, 1.0F);
  add_phase<3>(sums, stages, fetcher);  // Outer rows, outer columns.
  write_output(output, sums, quads, blockIdx.x);
}

Quads quads_of(const Shape& shape, const Card& card) {
  const int extra_row = shape.p() % 2;
  const int extra_column = shape.q() % 2;
  Shape input = shape;
  input.r = input.s = 4;
  input.stride_h = input.stride_w = 2;
  input.pad_bottom += extra_row;
  input.pad_right += extra_column;
  const Shape output{.n = shape.n,
                     .h = shape.p(),
                     .w = shape.q(),
                     .c = shape.k,
                     .r = 2,
                     .s = 2,
                     .stride_h = 2,
                     .stride_w = 2,
                     .pad_bottom = extra_row,
                     .pad_right = extra_column};
  return {Layout(input), Layout(output), ceil_div(shape.k, kTileFilters),
          ceil_div(shape.c, kTileChannels), card.sm_count};
}

std::size_t workspace_bytes(const Shape& shape) {
  return sizeof(FilterTile) * kPhases * ceil_div(shape.k, kTileFilters) *
         ceil_div(shape.c, kTileChannels);
}

void run(const Problem<half>& problem) {
  const Quads quads = quads_of(problem.shape, problem.card);
  auto* filters = static_cast<FilterTile*>(problem.workspace);
  const dim3 block(kTileChannels, 4);
  launch(transform_filters, quads.filter_tiles * (kTileFilters / block.y) * quads.slices, block, 0,
         problem.filter, filters, Layout(problem.shape));
  launch(conv, ceil_div(quads.output.pixels, kTileQuads) * quads.filter_tiles, kThreads,
         2 * sizeof(Stage), problem.input, filters, problem.output, quads);
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  if (shape.r != 3 || shape.s != 3) return "F(2×2, 3×3) needs a 3×3 filter";
  if (shape.stride_h != 1 || shape.stride_w != 1) return "F(2×2, 3×3) needs stride 1";
  if (shape.dilation_h != 1 || shape.dilation_w != 1) return "F(2×2, 3×3) needs dilation 1";
  return "";
}

Step describe_step() {
  const Needs needs{.min_arch = 80,
                    .channel_multiple = kTileChannels,
                    .filter_multiple = kChunk,
                    .rule = rule,
                    .workspace_bytes = workspace_bytes};
  return {.idea = "16 products per 2×2 outputs in place of 36, by Winograd's transforms",
          .builds_on = "09_mma_ptx",
          .counter = "",
          .kernels = {{run, Pipe::kMmaFp16, needs, "", {.error_bound = winograd_error_bound}}}};
}

}  // namespace convladder
