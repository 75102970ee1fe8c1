// Step 06: no bank conflicts.
//
// Shared memory is 32 banks of 4 bytes, and lanes that want different words of one bank take
// turns. Step 05 collides when it reads the tiles and when it stores them. Here threads own other
// columns, and the tiles are swizzled. The variant `padded` spends memory in place of the swizzle.
#include "device/kernel.cuh"

namespace convladder {

constexpr int kTilePixels = 128;
constexpr int kTileFilters = 128;
constexpr int kTileDepth = 16;
constexpr int kThreadPixels = 8;
constexpr int kThreadFilters = 8;
constexpr int kRun = 4;  // Values in one 16-byte load from shared memory.
constexpr int kThreadsDown = kTilePixels / kThreadPixels;
constexpr int kThreadsAcross = kTileFilters / kThreadFilters;
constexpr int kThreads = kThreadsDown * kThreadsAcross;
constexpr int kFetch = kTilePixels * kTileDepth / kThreads;  // Values a thread fetches per tile.
constexpr int kFetchersPerRow = kTileDepth / kFetch;

static_assert(kTilePixels % kThreadPixels == 0 && kTileFilters % kThreadFilters == 0,
              "the thread tile must divide the block tile");
static_assert(kThreadPixels % kRun == 0 && kThreadFilters % kRun == 0, "a thread reads whole runs");
static_assert(kTilePixels == kTileFilters && kThreads == kTilePixels * kFetchersPerRow,
              "each thread fetches one piece of one row of both tiles");

// A warp stores 16 columns at depth d and the same 16 at depth d + 8. Rows of 128 words all start
// in bank 0, so the two halves collide. Both cures move the second half 16 banks along:
//
//   bank               0 ......... 15  16 ......... 31
//   depths 0 to 7      columns  0-15   columns 16-31
//   depths 8 to 15     columns 16-31   columns  0-15     swizzled: the column XOR 16
//                      (gap)           columns  0-15     padded: a gap of 16 words before depth 8
constexpr int kShift = kWarpSize / kFetchersPerRow;
enum class Cure { kSwizzle, kPad };

template <class T, Cure kCure>
struct alignas(16) Tiles {
  static constexpr int kWords = kTileDepth * kTilePixels + (kCure == Cure::kPad ? kWarpSize : 0);
  Sum<T> pixels[kWords];
  Sum<T> filters[kWords];

  __device__ static int index(int depth, int column) {
    const int shift = depth / kFetch * kShift;
    if (kCure == Cure::kPad) return depth * kTilePixels + column + shift;

    // Idea: permute the columns of each row by its shift, keeping runs of four together.
    column ^= shift;

    return depth * kTilePixels + column;
  }
};

// A thread's piece of each tile, on its way from global to shared memory.
template <class T>
struct Staged {
  Vector<T, kFetch> pixels;
  Vector<T, kFetch> filters;
};

// Moves one thread's share of the tiles. Rows past the end of a ragged tile repeat the last one.
template <class T>
struct Fetcher {
  int row;
  int first;  // Where its piece starts in the tile's depth.
  Window window;
  const T* input;
  const T* weights;

  __device__ Fetcher(const T* input, const T* filter, const Layout& layout, int first_pixel,
                     int first_filter)
      : row(threadIdx.x / kFetchersPerRow),
        first(threadIdx.x % kFetchersPerRow * kFetch),
        window(layout.window(first_pixel + row)),
        input(input),
        weights(filter + min(first_filter + row, layout.k - 1) * layout.depth) {}

  __device__ Staged<T> fetch(const Layout& layout, int tile) const {
    const int position = tile * kTileDepth + first;
    const Tap tap = layout.tap(position);
    const bool in_depth = position < layout.depth;
    const bool real = in_depth && layout.inside(window, tap);
    return {load_or_zero<kFetch>(input, Layout::input_index(window, tap), real),
            load_or_zero<kFetch>(weights, position, in_depth)};
  }

  template <Cure kCure>
  __device__ void store(Tiles<T, kCure>& tiles, const Staged<T>& staged) const {
    const int corner = tiles.index(first, row);
    for (int i = 0; i < kFetch; ++i) {
      tiles.pixels[corner + i * kTilePixels] = Sum<T>(staged.pixels[i]);
      tiles.filters[corner + i * kTilePixels] = Sum<T>(staged.filters[i]);
    }
  }
};

// Where in the tile this thread's i-th pixel lies, and its j-th filter. Its two runs are half a
// tile apart, so that the runs which a warp reads together are neighbours and fill all the banks:
//
//   step 05    0 0 1 1 2 2 ... 15 15        (which thread owns each run of four filters)
//   step 06    0 1 2 ... 15 0 1 2 ... 15
__device__ int own_pixel(int i) {
  // The % changes nothing, but tells the compiler the range, so it can hoist the swizzle.
  const int own_run = threadIdx.x / kThreadsAcross % kThreadsDown;
  return (i / kRun * kThreadsDown + own_run) * kRun + i % kRun;
}
__device__ int own_filter(int j) {
  const int own_run = threadIdx.x % kThreadsAcross;
  return (j / kRun * kThreadsAcross + own_run) * kRun + j % kRun;
}

template <class T, Cure kCure>
__device__ void multiply(Sum<T> (&sums)[kThreadPixels][kThreadFilters],
                         const Tiles<T, kCure>& tiles) {
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    alignas(16) Sum<T> pixels[kThreadPixels];
    alignas(16) Sum<T> filters[kThreadFilters];
    for (int i = 0; i < kThreadPixels; i += kRun) {
      vector_at<kRun>(&pixels[i]) = vector_at<kRun>(&tiles.pixels[tiles.index(d, own_pixel(i))]);
    }
    for (int j = 0; j < kThreadFilters; j += kRun) {
      vector_at<kRun>(&filters[j]) = vector_at<kRun>(&tiles.filters[tiles.index(d, own_filter(j))]);
    }

    // Registers have banks too. Going back and forth, each product shares an operand with the one
    // before it, which then need not be read again.
    for (int i = 0; i < kThreadPixels; ++i) {
      for (int step = 0; step < kThreadFilters; ++step) {
        const int j = i % 2 == 0 ? step : kThreadFilters - 1 - step;
        sums[i][j] += pixels[i] * filters[j];
      }
    }
  }
}

template <class T>
__device__ void write_output(T* output, const Sum<T> (&sums)[kThreadPixels][kThreadFilters],
                             const Layout& layout, int first_pixel, int first_filter) {
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    for (int j = 0; j < kThreadFilters; j += kRun) {
      const int pixel = first_pixel + own_pixel(i);
      const int k = first_filter + own_filter(j);
      if (pixel >= layout.pixels || k >= layout.k) continue;
      vector_at<kRun>(&output[pixel * layout.k + k]) = narrow<T, kRun>(&sums[i][j]);
    }
  }
}

// Two blocks to a multiprocessor: that caps a thread at 128 registers.
template <class T, Cure kCure>
__global__ void __launch_bounds__(kThreads, 2)
    conv(const T* __restrict__ input, const T* __restrict__ filter, T* __restrict__ output,
         Layout layout) {
  __shared__ Tiles<T, kCure> tiles[2];
  const int filter_tiles = ceil_div(layout.k, kTileFilters);
  const int first_pixel = blockIdx.x / filter_tiles * kTilePixels;
  const int first_filter = blockIdx.x % filter_tiles * kTileFilters;
  const int tile_count = ceil_div(layout.depth, kTileDepth);
  const Fetcher<T> fetcher(input, filter, layout, first_pixel, first_filter);

  Sum<T> sums[kThreadPixels][kThreadFilters] = {};
  fetcher.store(tiles[0], fetcher.fetch(layout, 0));
  __syncthreads();  // The first tiles are whole before anyone reads them.

  for (int tile = 0; tile < tile_count; ++tile) {
    const Staged<T> next = fetcher.fetch(layout, tile + 1);
    multiply(sums, tiles[tile % 2]);
    fetcher.store(tiles[(tile + 1) % 2], next);
    __syncthreads();  // The buffers swap roles: one is now whole, and the other no longer read.
  }

  write_output(output, sums, layout, first_pixel, first_filter);
}

template <class T, Cure kCure = Cure::kSwizzle>
void run(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const int blocks = ceil_div(layout.pixels, kTilePixels) * ceil_div(layout.k, kTileFilters);
  launch(conv<T, kCure>, blocks, kThreads, 0, problem.input, problem.filter, problem.output,
         layout);
}

Step describe_step() {
  const Needs needs{.channel_multiple = kFetch, .filter_multiple = kRun};
  return {.idea = "conflict-free shared memory, by swizzling",
          .builds_on = "05_double_buffer",
          .counter = "shared_wavefronts_per_ideal",
          .kernels = {{run<half>, Pipe::kFfma, needs},
                      {run<int8_t>, Pipe::kImad, needs},
                      {run<half, Cure::kPad>, Pipe::kFfma, needs, "padded"},
                      {run<int8_t, Cure::kPad>, Pipe::kImad, needs, "padded"}}};
}

}  // namespace convladder
