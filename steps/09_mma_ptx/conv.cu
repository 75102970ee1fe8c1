// Step 09: the tensor cores' own instructions.
//
// WMMA hides its loads, and step 08 carries every tile through registers. In PTX, cp.async copies
// from global to shared memory in the background, several tiles ahead; ldmatrix takes an address
// per row, so the tiles can be swizzled; and mma.sync says which lane holds which sum.
#include "device/kernel.cuh"
#include "device/ptx.cuh"

namespace convladder {

constexpr int kTilePixels = 128;
constexpr int kTileFilters = 128;
constexpr int kWarpPixels = 64;
constexpr int kWarpFilters = 64;
constexpr int kStages = 3;
constexpr int kChunks = 8;  // A tile is 8 chunks of 16 bytes deep, multiplied two at a turn.
constexpr int kSide = 16;   // ldmatrix loads 16 rows of two chunks.
constexpr int kTurns = kChunks / 2;
constexpr int kParts = kTurns - 1;  // A fetch is spread over all of a tile's turns but the last.
constexpr int kFragmentsDown = kWarpPixels / kSide;
constexpr int kFragmentsAcross = kWarpFilters / kSide;
constexpr int kWarpsAcross = kTileFilters / kWarpFilters;
constexpr int kWarps = kTilePixels / kWarpPixels * kWarpsAcross;
constexpr int kThreads = kWarps * kWarpSize;

template <class T>
constexpr int kFetch = 16 / sizeof(T);  // Values in one chunk.
template <class T>
constexpr int kTileDepth = kChunks * kFetch<T>;

static_assert(kTilePixels % kWarpPixels == 0 && kTileFilters % kWarpFilters == 0,
              "the warp tile must divide the block tile");
static_assert(kWarpPixels % kSide == 0 && kWarpFilters % kSide == 0,
              "a warp multiplies whole fragments");
static_assert(kChunks == 8, "the swizzle needs rows of 128 bytes");
static_assert(kStages >= 2, "one tile arrives while another is multiplied");

// A row is 128 bytes, once round the banks. ldmatrix reads the same chunk of eight rows, which the
// swizzle spreads over all of them:
//
//   row 0   0 1 2 3 4 5 6 7
//   row 1   1 0 3 2 5 4 7 6       (which chunk lies in each place)
//   row 2   2 3 0 1 6 7 4 5  ...
template <int kRows>
struct Tile {
  uint4 chunks[kRows][kChunks];

  __device__ uint4* at(int row, int chunk) { return &chunks[row][chunk ^ (row & 7)]; }
};

struct Tiles {
  Tile<kTilePixels> pixels;
  Tile<kTileFilters> filters;
};

template <class T>
union Shared {
  Tiles tiles[kStages];
  T finished[kWarps][kWarpPixels][kWarpFilters + kFetch<T>];  // Outputs on their way out.
};

// An mma makes 16×8 sums, four to a lane, so there are two for each fragment of filters.
template <class T>
using Sums = Sum<T>[kFragmentsDown][2 * kFragmentsAcross][4];

// Moves one thread's share of the tiles: the same 16 bytes of depth in several rows. Rows past the
// end of a ragged tile repeat the last one.
template <class T>
struct Fetcher {
  static constexpr int kRowStep = kThreads / kChunks;
  static constexpr int kPixelRows = kTilePixels / kRowStep;
  static constexpr int kFilterRows = kTileFilters / kRowStep;
  static_assert(kTilePixels % kRowStep == 0 && kTileFilters % kRowStep == 0,
                "every thread fetches the same number of rows");

  int row;
  int chunk;
  const T* input;
  const T* filter;
  Window windows[kPixelRows];
  unsigned weights[kFilterRows];

  __device__ Fetcher(const T* input, const T* filter, const Layout& layout, int first_pixel,
                     int first_filter)
      : row(threadIdx.x / kChunks), chunk(threadIdx.x % kChunks), input(input), filter(filter) {
    for (int i = 0; i < kPixelRows; ++i) {
      windows[i] = layout.window(first_pixel + row + i * kRowStep);
    }
    for (int i = 0; i < kFilterRows; ++i) {
      weights[i] = min(first_filter + row + i * kRowStep, layout.k - 1) * layout.depth;
    }
  }

  // Starts every kParts-th row. All at once, the copies would hold up the ldmatrix behind them.
  __device__ void fetch(Tiles& tiles, const Layout& layout, int tile, int part) const {
    const int position = tile * kTileDepth<T> + chunk * kFetch<T>;
    const Tap tap = layout.tap(position);
    const bool in_depth = position < layout.depth;

    // Idea: start a cp_async for this thread's chunk of each row in this part, of both tiles.
    for (int i = 0; i < kPixelRows; ++i) {
      if (i % kParts != part) continue;
      ptx::cp_async(tiles.pixels.at(row + i * kRowStep, chunk),
                    input + Layout::input_index(windows[i], tap),
                    in_depth && layout.inside(windows[i], tap));
    }
    for (int i = 0; i < kFilterRows; ++i) {
      if (i % kParts != part) continue;
      ptx::cp_async(tiles.filters.at(row + i * kRowStep, chunk), filter + (weights[i] + position),
                    in_depth);
    }

    if (part == kParts - 1) ptx::cp_async_commit();
  }
};

// Where in the tile this warp's i-th fragment of pixels starts, and its j-th of filters.
__device__ int own_pixel(int i) { return warp() / kWarpsAcross * kWarpPixels + i * kSide; }
__device__ int own_filter(int j) { return warp() % kWarpsAcross * kWarpFilters + j * kSide; }

// The warp's operands for two chunks of depth. Each lane gives ldmatrix one row of one chunk:
//
//                 pixels: chunk  +0      +1         filters: chunk  +0      +1
//   rows 0 to 7          lanes  0-7    16-23               lanes   0-7     8-15
//   rows 8 to 15                8-15   24-31                      16-23   24-31
struct Fragments {
  uint32_t pixels[kFragmentsDown][4];
  uint32_t filters[kFragmentsAcross][4];

  __device__ void load(Tiles& tiles, int chunk) {
    for (int i = 0; i < kFragmentsDown; ++i) {
      ptx::ldmatrix(pixels[i], tiles.pixels.at(own_pixel(i) + lane() % 16, chunk + lane() / 16));
    }
    for (int j = 0; j < kFragmentsAcross; ++j) {
      const int row = own_filter(j) + lane() / 16 * 8 + lane() % 8;
      ptx::ldmatrix(filters[j], tiles.filters.at(row, chunk + lane() / 8 % 2));
    }
  }
};

template <class T>
__device__ void multiply(Sums<T>& sums, const Fragments& fragments) {
  for (int i = 0; i < kFragmentsDown; ++i) {
    for (int j = 0; j < kFragmentsAcross; ++j) {
      const auto& filters = fragments.filters[j];
      ptx::mma(sums[i][2 * j], fragments.pixels[i], filters[0], filters[1]);
      ptx::mma(sums[i][2 * j + 1], fragments.pixels[i], filters[2], filters[3]);
    }
  }
}

// A lane holds pairs of neighbouring outputs. They gather in shared memory, to leave as whole rows.
template <class T>
__device__ void write_output(T* output, const Sums<T>& sums, Shared<T>& shared,
                             const Layout& layout, int first_pixel, int first_filter) {
  auto& finished = shared.finished[warp()];
#pragma unroll
  for (int i = 0; i < kFragmentsDown; ++i) {
    for (int j = 0; j < 2 * kFragmentsAcross; ++j) {
      const int row = i * kSide + lane() / 4;
      const int column = j * 8 + lane() % 4 * 2;
      vector_at<2>(&finished[row][column]) = narrow<T, 2>(&sums[i][j][0]);
      vector_at<2>(&finished[row + 8][column]) = narrow<T, 2>(&sums[i][j][2]);
    }
  }
  __syncwarp();  // The outputs are stored before other lanes read them.
  constexpr int kRun = kFetch<T>;
#pragma unroll
  for (int first = 0; first < kWarpPixels * kWarpFilters; first += kWarpSize * kRun) {
    const int row = first / kWarpFilters + lane() * kRun / kWarpFilters;
    const int column = lane() * kRun % kWarpFilters;
    const int pixel = first_pixel + own_pixel(0) + row;
    const int k = first_filter + own_filter(0) + column;
    if (pixel >= layout.pixels || k >= layout.k) continue;
    vector_at<kRun>(&output[pixel * layout.k + k]) = vector_at<kRun>(&finished[row][column]);
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads, 2)
    conv(const T* __restrict__ input, const T* __restrict__ filter, T* __restrict__ output,
         Layout layout) {
  Shared<T>& shared = *dynamic_shared<Shared<T>>();
  const int filter_tiles = ceil_div(layout.k, kTileFilters);
  const int first_pixel = blockIdx.x / filter_tiles * kTilePixels;
  const int first_filter = blockIdx.x % filter_tiles * kTileFilters;
  const int tile_count = ceil_div(layout.depth, kTileDepth<T>);
  const Fetcher<T> fetcher(input, filter, layout, first_pixel, first_filter);

  Sums<T> sums = {};
#pragma unroll
  for (int tile = 0; tile < kStages - 1; ++tile) {
#pragma unroll
    for (int part = 0; part < kParts; ++part) fetcher.fetch(shared.tiles[tile], layout, tile, part);
  }
  ptx::cp_async_wait<kStages - 2>();
  __syncthreads();  // Everyone's share of the first tile has arrived.

  // Registers are double-buffered too: each turn loads the fragments for the next one.
  Fragments fragments[2];
  fragments[0].load(shared.tiles[0], 0);
  int reading = 0;
  int filling = kStages - 1;
  for (int tile = 0; tile < tile_count; ++tile) {
#pragma unroll
    for (int turn = 0; turn < kParts; ++turn) {
      fragments[(turn + 1) % 2].load(shared.tiles[reading], 2 * (turn + 1));
      fetcher.fetch(shared.tiles[filling], layout, tile + kStages - 1, turn);
      multiply<T>(sums, fragments[turn % 2]);
    }
    ptx::cp_async_wait<kStages - 2>();
    __syncthreads();  // The next tile has arrived, and everyone has read the last of this one.
    filling = reading;
    reading = reading + 1 < kStages ? reading + 1 : 0;
    fragments[0].load(shared.tiles[reading], 0);
    multiply<T>(sums, fragments[1]);
  }

  ptx::cp_async_wait<0>();
  __syncthreads();  // Nothing reads or fills the tiles any more, so the outputs can replace them.
  write_output(output, sums, shared, layout, first_pixel, first_filter);
}

template <class T>
void run(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const int blocks = ceil_div(layout.pixels, kTilePixels) * ceil_div(layout.k, kTileFilters);
  launch(conv<T>, blocks, kThreads, sizeof(Shared<T>), problem.input, problem.filter,
         problem.output, layout);
}

template <class T>
constexpr Needs kNeeds{.min_arch = 80, .channel_multiple = kFetch<T>, .filter_multiple = kFetch<T>};

Step describe_step() {
  return {.idea = "mma.sync, ldmatrix and a cp.async pipeline, in PTX",
          .builds_on = "08_wmma",
          .counter = "global_register_load_bytes",
          .kernels = {{run<half>, Pipe::kMmaFp16, kNeeds<half>},
                      {run<int8_t>, Pipe::kMmaInt8, kNeeds<int8_t>}}};
}

}  // namespace convladder
