// Step 07: DP4A.
//
// int8 is stuck at the integer unit's ceiling: one product per instruction. __dp4a multiplies four
// pairs of bytes and adds them all to a sum, at the same rate. Four neighbouring channels already
// lie packed in one word, so this is step 06 on words, with nothing to widen.
#include "device/kernel.cuh"

namespace convladder {

using Word = int32_t;
constexpr int kPack = 4;  // Channels in a word. The depth is counted in words.

constexpr int kTilePixels = 128;
constexpr int kTileFilters = 128;
constexpr int kTileDepth = 8;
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

// A warp stores 16 columns at depth d and the same 16 at depth d + 4. The swizzle moves the second
// half 16 banks along:
//
//   bank               0 ......... 15  16 ......... 31
//   depths 0 to 3      columns  0-15   columns 16-31
//   depths 4 to 7      columns 16-31   columns  0-15
constexpr int kShift = kWarpSize / kFetchersPerRow;

struct alignas(16) Tiles {
  Word pixels[kTileDepth * kTilePixels];
  Word filters[kTileDepth * kTileFilters];

  __device__ static int index(int depth, int column) {
    return depth * kTilePixels + (column ^ (depth / kFetch * kShift));
  }
};

// A thread's piece of each tile, on its way from global to shared memory.
struct Staged {
  Vector<Word, kFetch> pixels;
  Vector<Word, kFetch> filters;
};

// Moves one thread's share of the tiles. Rows past the end of a ragged tile repeat the last one.
struct Fetcher {
  int row;
  int first;  // Where its piece starts in the tile's depth.
  Window window;
  const Word* input;
  const Word* weights;

  __device__ Fetcher(const int8_t* input, const int8_t* filter, const Layout& layout,
                     int first_pixel, int first_filter)
      : row(threadIdx.x / kFetchersPerRow),
        first(threadIdx.x % kFetchersPerRow * kFetch),
        window(layout.window(first_pixel + row)),
        input(reinterpret_cast<const Word*>(input)),
        weights(reinterpret_cast<const Word*>(filter + min(first_filter + row, layout.k - 1) *
                                                           layout.depth)) {}

  __device__ Staged fetch(const Layout& layout, int tile) const {
    const int position = (tile * kTileDepth + first) * kPack;
    const Tap tap = layout.tap(position);
    const bool in_depth = position < layout.depth;
    const bool real = in_depth && layout.inside(window, tap);
    return {load_or_zero<kFetch>(input, Layout::input_index(window, tap) / kPack, real),
            load_or_zero<kFetch>(weights, position / kPack, in_depth)};
  }

  __device__ void store(Tiles& tiles, const Staged& staged) const {
    const int corner = tiles.index(first, row);
    for (int i = 0; i < kFetch; ++i) {
      tiles.pixels[corner + i * kTilePixels] = staged.pixels[i];
      tiles.filters[corner + i * kTilePixels] = staged.filters[i];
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

__device__ void multiply(int32_t (&sums)[kThreadPixels][kThreadFilters], const Tiles& tiles) {
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    alignas(16) Word pixels[kThreadPixels];
    alignas(16) Word filters[kThreadFilters];
    for (int i = 0; i < kThreadPixels; i += kRun) {
      vector_at<kRun>(&pixels[i]) = vector_at<kRun>(&tiles.pixels[tiles.index(d, own_pixel(i))]);
    }
    for (int j = 0; j < kThreadFilters; j += kRun) {
      vector_at<kRun>(&filters[j]) = vector_at<kRun>(&tiles.filters[tiles.index(d, own_filter(j))]);
    }

    // Idea: add the four products of each pixel's word and each filter's word in one instruction.
    for (int i = 0; i < kThreadPixels; ++i) {
      for (int j = 0; j < kThreadFilters; ++j) {
        sums[i][j] = __dp4a(pixels[i], filters[j], sums[i][j]);
      }
    }
  }
}

__device__ void write_output(int8_t* output, const int32_t (&sums)[kThreadPixels][kThreadFilters],
                             const Layout& layout, int first_pixel, int first_filter) {
#pragma unroll
  for (int i = 0; i < kThreadPixels; ++i) {
    for (int j = 0; j < kThreadFilters; j += kRun) {
      const int pixel = first_pixel + own_pixel(i);
      const int k = first_filter + own_filter(j);
      if (pixel >= layout.pixels || k >= layout.k) continue;
      vector_at<kRun>(&output[pixel * layout.k + k]) = narrow<int8_t, kRun>(&sums[i][j]);
    }
  }
}

// Two blocks to a multiprocessor: that caps a thread at 128 registers.
__global__ void __launch_bounds__(kThreads, 2)
    conv(const int8_t* __restrict__ input, const int8_t* __restrict__ filter,
         int8_t* __restrict__ output, Layout layout) {
  __shared__ Tiles tiles[2];
  const int filter_tiles = ceil_div(layout.k, kTileFilters);
  const int first_pixel = blockIdx.x / filter_tiles * kTilePixels;
  const int first_filter = blockIdx.x % filter_tiles * kTileFilters;
  const int tile_count = ceil_div(layout.depth, kTileDepth * kPack);
  const Fetcher fetcher(input, filter, layout, first_pixel, first_filter);

  int32_t sums[kThreadPixels][kThreadFilters] = {};
  fetcher.store(tiles[0], fetcher.fetch(layout, 0));
  __syncthreads();  // The first tiles are whole before anyone reads them.

  for (int tile = 0; tile < tile_count; ++tile) {
    const Staged next = fetcher.fetch(layout, tile + 1);
    multiply(sums, tiles[tile % 2]);
    fetcher.store(tiles[(tile + 1) % 2], next);
    __syncthreads();  // The buffers swap roles: one is now whole, and the other no longer read.
  }

  write_output(output, sums, layout, first_pixel, first_filter);
}

void run(const Problem<int8_t>& problem) {
  const Layout layout(problem.shape);
  const int blocks = ceil_div(layout.pixels, kTilePixels) * ceil_div(layout.k, kTileFilters);
  launch(conv, blocks, kThreads, 0, problem.input, problem.filter, problem.output, layout);
}

Step describe_step() {
  const Needs needs{.min_arch = 61, .channel_multiple = kFetch * kPack, .filter_multiple = kRun};
  return {.idea = "four int8 products per instruction",
          .builds_on = "06_bank_conflict",
          .counter = "shared_load_bytes",
          .kernels = {{run, Pipe::kDp4a, needs}}};
}

}  // namespace convladder
