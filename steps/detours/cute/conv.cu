// Detour: step 09, written with CuTe.
//
// The tiles, the pipeline and the instructions are the same. What is gone is the arithmetic on lane
// numbers: an atom knows which lane holds which element in one instruction, a layout maps
// coordinates to addresses, and partitioning a tensor by an atom gives each thread its share.
#include "cute/tensor.hpp"
#include "device/kernel.cuh"

namespace convladder {

using cute::_;
using cute::Int;

constexpr int kTilePixels = 128;
constexpr int kTileFilters = 128;
constexpr int kWarpsDown = 2;
constexpr int kWarpsAcross = 2;
constexpr int kStages = 3;
constexpr int kChunks = 8;  // A tile is 8 chunks of 16 bytes deep, multiplied two at a turn.
constexpr int kTurns = kChunks / 2;
constexpr int kParts = kTurns - 1;  // A fetch is spread over all of a tile's turns but the last.
constexpr int kThreads = kWarpsDown * kWarpsAcross * kWarpSize;

template <class T>
constexpr int kFetch = 16 / sizeof(T);  // Values in one chunk.
template <class T>
constexpr int kTileDepth = kChunks * kFetch<T>;

template <int... kSizes>
using Sizes = cute::Shape<Int<kSizes>...>;
template <int kRows, int kColumns, int kPitch = kColumns>
using RowMajor = cute::Layout<Sizes<kRows, kColumns>, Sizes<kPitch, 1>>;

// (row, depth, stage) to offset. The swizzle XORs the 3 bits that number a chunk with the next 3.
template <class T, int kRows>
using TileLayout =
    decltype(tile_to_shape(composition(cute::Swizzle<3, cute::log_2(unsigned{kFetch<T>}), 3>{},
                                       RowMajor<8, kTileDepth<T>>{}),
                           Sizes<kRows, kTileDepth<T>, kStages>{}));

template <class T>
using FinishedLayout = RowMajor<kTilePixels, kTileFilters, kTileFilters + kFetch<T>>;

template <class T>
union Shared {
  struct {
    T pixels[cute::cosize_v<TileLayout<T, kTilePixels>>];
    T filters[cute::cosize_v<TileLayout<T, kTileFilters>>];
  } tiles;
  T finished[cute::cosize_v<FinishedLayout<T>>];  // Outputs on their way out.
};

// The block copies rows of kRowChunks chunks, a chunk per thread and instruction.
template <class T, class Instruction, int kRowChunks>
using ChunkCopy = decltype(make_tiled_copy(cute::Copy_Atom<Instruction, T>{},
                                           RowMajor<kThreads / kRowChunks, kRowChunks>{},
                                           RowMajor<1, kFetch<T>>{}));

// The warps tile an mma. Each takes 16 filters at a time, as many as one ldmatrix brings.
template <class T>
using Mma =
    cute::TiledMMA<cute::MMA_Atom<std::conditional_t<kDTypeOf<T> == DType::kFp16,
                                                     cute::SM80_16x8x16_F32F16F16F32_TN,
                                                     cute::SM80_16x8x32_S32S8S8S32_TN>>,
                   cute::Layout<Sizes<kWarpsDown, kWarpsAcross, 1>>,
                   cute::Tile<Int<16 * kWarpsDown>, Int<16 * kWarpsAcross>, Int<2 * kFetch<T>>>>;

// Moves one thread's share of the tiles. The unfolded input has no strides that a layout could
// hold, so we partition a tensor of coordinates, and work out each chunk's address ourselves.
template <class T>
struct Fetcher {
  using Copy = ChunkCopy<T, cute::SM80_CP_ASYNC_CACHEGLOBAL_ZFILL<cute::uint128_t>, kChunks>;
  static_assert(kTilePixels == kTileFilters, "both tiles are partitioned by the same coordinates");
  static constexpr int kRows = kTilePixels * kChunks / kThreads;

  const T* input;
  const T* filter;
  int column;
  Window windows[kRows];
  unsigned weights[kRows];

  __device__ Fetcher(const T* input, const T* filter, const Layout& layout, int first_pixel,
                     int first_filter)
      : input(input), filter(filter) {
    const auto own = share(make_identity_tensor(Sizes<kTilePixels, kTileDepth<T>>{}));
    column = cute::get<1>(own(0));
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int row = cute::get<0>(own(0, i, 0));
      windows[i] = layout.window(first_pixel + row);
      weights[i] = min(first_filter + row, layout.k - 1) * layout.depth;
    }
  }

  // (value in the chunk, row, 1)
  static __device__ auto share(auto tile) { return Copy::get_slice(threadIdx.x).partition_D(tile); }

  static __device__ void copy_chunk(const T* from, auto to, bool inside) {
    copy(Copy{}.with(inside), make_tensor(cute::make_gmem_ptr(from), shape(to)), to);
  }

  __device__ __forceinline__ void fetch(auto pixels, auto filters, const Layout& layout, int tile,
                                        int part) const {
    const int position = tile * kTileDepth<T> + column;
    const Tap tap = layout.tap(position);
    const bool in_depth = position < layout.depth;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (i % kParts != part) continue;
      copy_chunk(input + Layout::input_index(windows[i], tap), share(pixels)(_, i, 0),
                 in_depth && layout.inside(windows[i], tap));
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (i % kParts != part) continue;
      copy_chunk(filter + (weights[i] + position), share(filters)(_, i, 0), in_depth);
    }
    if (part == kParts - 1) cute::cp_async_fence();
  }
};

// Loads the fragments for one turn of a tile. `ldmatrix` was tiled to suit the mma.
__device__ void load_turn(auto ldmatrix, auto tile, auto& fragments, int turn) {
  const auto own = ldmatrix.get_slice(threadIdx.x);
  copy(ldmatrix, own.partition_S(tile)(_, _, turn), own.retile_D(fragments)(_, _, turn));
}

// A lane holds pairs of neighbouring outputs. They gather in shared memory, to leave as whole rows.
template <class T>
__device__ void write_output(T* output, const auto& sums, Shared<T>& shared, const Layout& layout,
                             int first_pixel, int first_filter) {
  auto finished = make_tensor(cute::make_smem_ptr(&shared.finished[0]), FinishedLayout<T>{});
  auto narrowed = cute::make_tensor_like<T>(sums);
  cute::transform(sums, narrowed, [](Sum<T> sum) { return T(sum); });
  copy_aligned(narrowed, Mma<T>{}.get_slice(threadIdx.x).partition_C(finished));
  __syncthreads();  // The outputs are stored before other threads read them.

  using Copy = ChunkCopy<T, cute::UniversalCopy<cute::uint128_t>, kTileFilters / kFetch<T>>;
  const auto own = Copy::get_slice(threadIdx.x);
  auto tile = make_tensor(cute::make_gmem_ptr(output + first_pixel * layout.k + first_filter),
                          shape(finished), cute::make_stride(layout.k, Int<1>{}));
  const auto inside =
      cute::lazy::transform(own.partition_D(make_identity_tensor(shape(finished))), [&](auto at) {
        return elem_less(at,
                         cute::make_coord(layout.pixels - first_pixel, layout.k - first_filter));
      });
  copy_if(Copy{}, inside, own.partition_S(finished), own.partition_D(tile));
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

  auto pixels =
      make_tensor(cute::make_smem_ptr(&shared.tiles.pixels[0]), TileLayout<T, kTilePixels>{});
  auto filters =
      make_tensor(cute::make_smem_ptr(&shared.tiles.filters[0]), TileLayout<T, kTileFilters>{});
  const auto fetch = [&](int stage, int tile, int part) {
    fetcher.fetch(pixels(_, _, stage), filters(_, _, stage), layout, tile, part);
  };

  // Registers, as (value in a fragment, fragment, turn).
  const Mma<T> mma;
  const cute::Copy_Atom<cute::SM75_U32x4_LDSM_N, T> ldmatrix;
  auto pixel_fragments = mma.get_slice(threadIdx.x).partition_fragment_A(pixels(_, _, 0));
  auto filter_fragments = mma.get_slice(threadIdx.x).partition_fragment_B(filters(_, _, 0));
  auto sums = partition_fragment_C(mma, Sizes<kTilePixels, kTileFilters>{});
  const auto load = [&](int stage, int turn) {
    load_turn(make_tiled_copy_A(ldmatrix, mma), pixels(_, _, stage), pixel_fragments, turn);
    load_turn(make_tiled_copy_B(ldmatrix, mma), filters(_, _, stage), filter_fragments, turn);
  };
  const auto multiply = [&](int turn) {
    gemm(mma, pixel_fragments(_, _, turn), filter_fragments(_, _, turn), sums);
  };

  clear(sums);
#pragma unroll
  for (int i = 0; i < (kStages - 1) * kParts; ++i) fetch(i / kParts, i / kParts, i % kParts);
  cute::cp_async_wait<kStages - 2>();
  __syncthreads();  // Everyone's share of the first tile has arrived.

  load(0, 0);
  int reading = 0;
  int filling = kStages - 1;
  for (int tile = 0; tile < tile_count; ++tile) {
#pragma unroll
    for (int turn = 0; turn < kParts; ++turn) {
      load(reading, turn + 1);
      fetch(filling, tile + kStages - 1, turn);
      multiply(turn);
    }
    cute::cp_async_wait<kStages - 2>();
    __syncthreads();  // The next tile has arrived, and everyone has read the last of this one.
    filling = reading;
    reading = reading + 1 < kStages ? reading + 1 : 0;
    load(reading, 0);
    multiply(kTurns - 1);
  }

  cute::cp_async_wait<0>();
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
  return {.idea = "step 09 in CuTe's layouts, copy atoms and MMA atoms",
          .builds_on = "09_mma_ptx",
          .counter = "",
          .kernels = {{run<cute::half_t>, Pipe::kMmaFp16, kNeeds<cute::half_t>},
                      {run<int8_t>, Pipe::kMmaInt8, kNeeds<int8_t>}}};
}

}  // namespace convladder
