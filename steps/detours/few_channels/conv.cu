// Detour: a network's first layer, whose pixels have one to four channels.
//
// The steps load 16 bytes of one pixel at a time, so they pad an RGB pixel with five zeros, and
// most of their work is on zeros. But the S pixels under one filter row are neighbours in memory:
// one stretch of S·C values. This kernel pads the stretch and not the pixel, and does so in shared
// memory:
//
//   image row     R G B R G B R G B R G B R G B ...     copied raw, by cp.async
//   output 0     [R G B R G B R G|B 0 0 0 0 0 0 0]      cut into aligned pieces of 16 bytes
//   output 1           [R G B R G B R G|B 0 0 0 0 0 0 0]
//
// The filters are cut in the same way, once for each block. The rest is step 09's ldmatrix and mma.
#include <algorithm>
#include <string>
#include <utility>

#include "device/kernel.cuh"
#include "device/ptx.cuh"
#include "device/ragged.cuh"
#include "tiles.hpp"

namespace convladder {
namespace few_channels {
namespace {

constexpr int kThreads = kWarps * kWarpSize;
constexpr int kWordBytes = 4;
constexpr int kPieceWords = kPieceBytes / kWordBytes;
using Piece = Vector<uint32_t, kPieceWords>;

// What the host works out for the kernel.
struct Plan {
  Layout layout;
  Sizes sizes;
  Divisor raw_row_pieces;
  Divisor stretch_pieces;
  Divisor tiles_across;
  Divisor tiles_down;
  Divisor filter_tiles;
  int tiles;
  int tile_step;  // From one of a block's tiles to its next.
};

// Where a tile of outputs starts.
struct Corner {
  int n;
  int p;
  int q;

  __device__ Corner(const Plan& plan, int tile, int tile_rows)
      : n(tile / plan.tiles_across / plan.tiles_down),
        p(tile / plan.tiles_across % plan.tiles_down * tile_rows),
        q(tile % plan.tiles_across * kTileColumns) {}

  // The byte of the input at which a row of the tile's patch starts. It may lie in the padding.
  [[nodiscard]] __device__ int64_t row_start(const Plan& plan, int row) const {
    const Layout& layout = plan.layout;
    const int64_t line = n * layout.h + layout.input_row(p, row);
    return (line * layout.w + layout.input_column(q, 0)) * plan.sizes.pixel_bytes;
  }
};

// cp.async needs aligned addresses. So a raw copy that is wanted from byte `start` of a tensor
// begins up to 15 bytes earlier. This starts its piece number `index`, with zeros outside the
// tensor.
__device__ void copy_raw(Piece* to, const void* tensor, int64_t tensor_bytes, int64_t start,
                         int index) {
  const int64_t byte = (start & -kPieceBytes) + index * kPieceBytes;
  const bool inside = byte >= 0 && byte < tensor_bytes;
  const std::byte* from = static_cast<const std::byte*>(tensor) + byte;
  if (inside && tensor_bytes - byte >= kPieceBytes) {
    ptx::cp_async(to, from);
    return;
  }
  const int count = inside ? tensor_bytes - byte : 0;  // The tensor may end within this piece.
  *to = {};
#pragma unroll 1
  for (int i = 0; i < count; ++i) reinterpret_cast<std::byte*>(to)[i] = from[i];
}

// How many bytes too early that copy began.
__device__ int lead(int64_t start) { return static_cast<int>(start & (kPieceBytes - 1)); }

// A mask for the bytes of a piece from `first` up to `end`. Either may lie outside the piece.
__device__ Piece keep_bytes(int first, int end) {
  const auto below = [](int count) { return __funnelshift_lc(~0U, 0U, 8 * max(count, 0)); };
  Piece mask;
  for (int i = 0; i < kPieceWords; ++i) {
    mask[i] = below(end - i * kWordBytes) & ~below(first - i * kWordBytes);
  }
  return mask;
}

// The 16 bytes at any `byte` of a raw copy: five aligned words, shifted into four.
__device__ Piece cut(const Piece* raw, unsigned byte, Piece mask) {
  const uint32_t* words = reinterpret_cast<const uint32_t*>(raw) + byte / kWordBytes;
  Piece piece;
  for (int i = 0; i < kPieceWords; ++i) {
    piece[i] = __funnelshift_r(words[i], words[i + 1], 8 * byte) & mask[i];
  }
  return piece;
}

template <class T>
__device__ void fetch_patch(Piece* raw, const T* input, const Plan& plan, Corner corner) {
  const Layout& layout = plan.layout;
  for (int i = threadIdx.x; i < plan.sizes.patch_rows * plan.sizes.raw_row_pieces; i += kThreads) {
    const int row = i / plan.raw_row_pieces;
    const bool real = layout.inside(layout.input_row(corner.p, row), 0);
    copy_raw(&raw[i], input, real ? layout.input_elements() * sizeof(T) : 0,
             corner.row_start(plan, row), i % plan.raw_row_pieces);
  }
  ptx::cp_async_commit();
}

// Fills patch[row][piece of the stretch][column]. The pieces of one window are then evenly spaced,
// from one filter row on into the next, and the eight rows of an ldmatrix are neighbours.
__device__ void cut_patch(Piece* patch, const Piece* raw, const Plan& plan, Corner corner) {
  const Layout& layout = plan.layout;
  const Sizes& sizes = plan.sizes;
  const int column = threadIdx.x % kTileColumns;
  const int image_row_bytes = layout.w * sizes.pixel_bytes;
  const int first_lead = lead(corner.row_start(plan, 0));
  for (int piece = 0; piece < sizes.stretch_pieces; ++piece) {
    const int in_patch = column * layout.stride_w * sizes.pixel_bytes + piece * kPieceBytes;
    const int in_image = layout.input_column(corner.q, 0) * sizes.pixel_bytes + in_patch;
    // The mask makes the left and right padding, and ends the stretch.
    const int end = min(image_row_bytes - in_image, sizes.stretch_bytes - piece * kPieceBytes);
    const Piece mask = keep_bytes(max(-in_image, 0), max(end, 0));
#pragma unroll 2
    for (int row = threadIdx.x / kTileColumns; row < sizes.patch_rows;
         row += kThreads / kTileColumns) {
      const int row_lead = lead(first_lead + row * lead(image_row_bytes));
      patch[(row * sizes.stretch_pieces + piece) * kTileColumns + column] =
          cut(raw + row * sizes.raw_row_pieces, row_lead + in_patch, mask);
    }
  }
}

template <class T, int kTileFilters, int kWarpRows>
struct Tile {
  static constexpr int kFragments = kTileFilters / 8;
  // Four lanes share a pixel's outputs, and each stores kRun neighbours at a time.
  static constexpr int kRun = std::min<int>(16 / sizeof(T), kTileFilters / 4);

  Sum<T> sums[kWarpRows][kFragments][4] = {};

  // mma gives a lane two neighbouring columns out of every eight. The filters are dealt into the
  // columns so that those pairs join up into runs.
  __device__ static int filter_in_column(int column) {
    const int place = column % (4 * kRun);
    return column - place + place % 8 / 2 * kRun + place / 8 * 2 + place % 2;
  }

  // Fills filters[piece of the depth][column]. An odd number of pieces is made even with zeros.
  __device__ static void cut_filters(Piece* filters, const Piece* raw, const Plan& plan) {
    const Sizes& sizes = plan.sizes;
    for (int i = threadIdx.x; i < sizes.filter_pieces; i += kThreads) {
      const int r = i / kTileFilters / plan.stretch_pieces;
      const int in_stretch = i / kTileFilters % plan.stretch_pieces * kPieceBytes;
      const int stretch = filter_in_column(i % kTileFilters) * plan.layout.r + r;
      filters[i] = r == plan.layout.r ? Piece{}
                                      : cut(raw, stretch * sizes.stretch_bytes + in_stretch,
                                            keep_bytes(0, sizes.stretch_bytes - in_stretch));
    }
  }

  // An mma takes two pieces of the depth. If the last one has no partner, it gets `zeros`.
  __device__ void multiply(const Piece* patch, const Piece* filters, const Piece* zeros,
                           const Plan& plan) {
    const int row_step = plan.layout.stride_h * plan.sizes.stretch_pieces * kTileColumns;
    const Piece* windows = patch + warp() * kWarpRows * row_step + lane();
    const Piece* columns = filters + lane() / 8 % 2 * kTileFilters + lane() / 16 * 8 + lane() % 8;
#pragma unroll 1  // A turn already holds up to 32 mmas, and unrolling adds a tail for the rest.
    for (int piece = 0; piece < plan.sizes.depth_pieces; piece += 2) {
      const bool real = piece + lane() / kTileColumns < plan.sizes.depth_pieces;
      uint32_t a[kWarpRows][4];
      for (int row = 0; row < kWarpRows; ++row) {
        ptx::ldmatrix(a[row], real ? windows + row * row_step + piece * kTileColumns : zeros);
      }
#pragma unroll
      for (int j = 0; j < kFragments; j += 2) {
        uint32_t b[4];
        ptx::ldmatrix(b, columns + piece * kTileFilters + j * 8);
        for (int row = 0; row < kWarpRows; ++row) {
          ptx::mma(sums[row][j], a[row], b[0], b[1]);
          ptx::mma(sums[row][j + 1], a[row], b[2], b[3]);
        }
      }
    }
  }

  // Calls store(start, k, sums) for each of the lane's runs.
  template <class Store>
  __device__ void for_each_run(const Layout& layout, Corner corner, int first_filter,
                               Store store) const {
#pragma unroll
    for (int i = 0; i < 2 * kWarpRows; ++i) {  // A lane holds two pixels of each row.
      const int p = corner.p + warp() * kWarpRows + i / 2;
      const int q = corner.q + lane() / 4 + i % 2 * 8;
      if (p >= layout.p || q >= layout.q) continue;
#pragma unroll
      for (int run = 0; run < kTileFilters / 4 / kRun; ++run) {
        Sum<T> wide[kRun];
        for (int e = 0; e < kRun; ++e)
          wide[e] = sums[i / 2][(run * kRun + e) / 2][i % 2 * 2 + e % 2];
        const int k = first_filter + (4 * run + lane() % 4) * kRun;
        store(layout.output_index(corner.n, p, q, 0), k, wide);
      }
    }
  }

  // The usual way is kept in one piece. In a short kernel, each jump over the code for a ragged K
  // would wait for instructions from memory.
  __device__ void store(Output<T> output, const Layout& layout, Corner corner,
                        int first_filter) const {
    if (layout.k % kRun == 0) {
      for_each_run(layout, corner, first_filter, [&](int start, int k, const Sum<T>* wide) {
        if (k < layout.k)
          vector_at<kRun>(output + start + k) = ending<kRun>(output, start, k, wide);
      });
      return;
    }
    for_each_run(layout, corner, first_filter, [&](int start, int k, const Sum<T>* wide) {
      store_ragged<kRun>(output, start, k, layout.k, wide);
    });
  }
};

// nvcc silently drops a launch bound that calls most_blocks() itself.
template <int kTileFilters, int kWarpRows>
constexpr int kMostBlocks = most_blocks({kTileFilters, kWarpRows});

// A block keeps one tile of filters, and takes tile after tile of pixels.
template <class T, int kTileFilters, int kWarpRows>
__global__ void __launch_bounds__(kThreads, kMostBlocks<kTileFilters, kWarpRows>)
    conv(const T* __restrict__ input, const T* __restrict__ filter, Output<T> output,
         const Plan plan) {
  using Sums = Tile<T, kTileFilters, kWarpRows>;
  constexpr int kTileRows = kWarps * kWarpRows;
  const Layout& layout = plan.layout;
  Piece* zeros = dynamic_shared<Piece>();
  Piece* filters = zeros + 1;
  Piece* patch = filters + plan.sizes.filter_pieces;
  Piece* raw = patch + plan.sizes.patch_pieces;
  const int block = blockIdx.x;
  const int first_filter = block % plan.filter_tiles * kTileFilters;
  const int first_tile = block / plan.filter_tiles;

  // The raw filters borrow the patch's room. They start aligned, since a tile has 16 or more.
  for (int i = threadIdx.x; i < plan.sizes.raw_filter_pieces; i += kThreads) {
    copy_raw(&patch[i], filter, layout.filter_elements() * sizeof(T),
             int64_t{first_filter} * layout.depth * sizeof(T), i);
  }
  ptx::cp_async_commit();
  fetch_patch(raw, input, plan, Corner(plan, first_tile, kTileRows));
  if (threadIdx.x == 0) *zeros = {};
  ptx::cp_async_wait<1>();
  __syncthreads();  // The raw filters have arrived.
  Sums::cut_filters(filters, patch, plan);

  for (int tile = first_tile; tile < plan.tiles; tile += plan.tile_step) {
    const Corner corner(plan, tile, kTileRows);
    ptx::cp_async_wait<0>();
    __syncthreads();  // The raw rows have arrived, and nobody reads the last patch any more.
    cut_patch(patch, raw, plan, corner);
    __syncthreads();  // The patch is whole, and the raw rows may be overwritten.
    if (plan.tile_step < plan.tiles - tile) {
      fetch_patch(raw, input, plan, Corner(plan, tile + plan.tile_step, kTileRows));
    }
    Sums sums;
    sums.multiply(patch, filters, zeros, plan);
    sums.store(output, layout, corner, first_filter);
  }
}

template <class T, int kTileFilters, int kWarpRows>
void run_tiled(const Problem<T>& problem) {
  constexpr Tiling kTiling{kTileFilters, kWarpRows};
  const Layout layout(problem.shape);
  const Sizes sizes(layout, sizeof(T), kTiling);
  const int across = ceil_div(layout.q, kTileColumns);
  const int down = ceil_div(layout.p, kWarps * kWarpRows);
  const int tiles = layout.n * down * across;
  const int filter_tiles = ceil_div(layout.k, kTileFilters);
  const int resident = resident_blocks(sizes, kTiling, problem.card) * problem.card.sm_count;
  const int tile_step = std::clamp(resident / filter_tiles, 1, tiles);
  const Plan plan{.layout = layout,
                  .sizes = sizes,
                  .raw_row_pieces = Divisor(sizes.raw_row_pieces),
                  .stretch_pieces = Divisor(sizes.stretch_pieces),
                  .tiles_across = Divisor(across),
                  .tiles_down = Divisor(down),
                  .filter_tiles = Divisor(filter_tiles),
                  .tiles = tiles,
                  .tile_step = tile_step};
  launch(conv<T, kTileFilters, kWarpRows>, tile_step * filter_tiles, kThreads, sizes.shared_bytes(),
         problem.input, problem.filter, problem.output, plan);
}

}  // namespace

// Finds the instance of the kernel that was compiled for this tiling.
template <class T>
void run_with(const Problem<T>& problem, Tiling tiling) {
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((tiling == kTilings[kIndex]
          ? run_tiled<T, kTilings[kIndex].filters, kTilings[kIndex].warp_rows>(problem)
          : void()),
     ...);
  }(std::make_index_sequence<kTilings.size()>());
}

template void run_with(const Problem<half>&, Tiling);
template void run_with(const Problem<int8_t>&, Tiling);

namespace {

template <class T>
void run(const Problem<T>& problem) {
  const auto time = [&](Tiling tiling) {
    return busy_ns(problem.shape, sizeof(T), problem.card, tiling);
  };
  run_with(problem, std::ranges::min(tilings(problem.shape, sizeof(T), problem.card), {}, time));
}

template <class T>
std::string rule(const Shape& shape, const Card& card) {
  return obstacle(shape, sizeof(T), card);
}

template <class T>
constexpr Needs kNeeds{.min_arch = 80, .rule = rule<T>};

}  // namespace
}  // namespace few_channels

Step describe_step() {
  using namespace few_channels;
  return {.idea = "pad a filter row's stretch of the image, not each pixel, in shared memory",
          .builds_on = "09_mma_ptx",
          .counter = "global_load_bytes",
          .kernels = {{run<half>, Pipe::kMmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kMmaInt8, kNeeds<int8_t>}}};
}

}  // namespace convladder
