// Detour: convolution by the fast Fourier transform, with overlap-save.
//
// Between spectra, correlation is one product per frequency, however large the filter is. So:
// transform tiles of the input and the filters, multiply them and sum over channels, which is a
// small complex matrix product at every frequency, and transform back.
//
// A 2-D transform is a pass over rows and a pass over columns. The lanes of a warp take the same
// line of 32 neighbouring planes (a plane is one channel of a tile or filter), so that every access
// is coalesced and no bank conflicts. The filters are real, so two tiles can share a complex plane,
// as its real and its imaginary part, and never mix.
#include "device/kernel.cuh"
#include "error_bound.hpp"
#include "tiling.hpp"

namespace convladder {

constexpr int kPointsPerThread = 8;  // Of one line, in a transform.
constexpr int kTilePairs = 32;       // The rest shape the matrix product.
constexpr int kTileFilters = 64;
constexpr int kTileChannels = 16;
constexpr int kThreadPairs = 4;
constexpr int kThreadFilters = 4;
constexpr int kThreadsDown = kTilePairs / kThreadPairs;
constexpr int kThreadsAcross = kTileFilters / kThreadFilters;
constexpr int kThreads = kThreadsDown * kThreadsAcross;

struct alignas(8) Complex {
  float re;
  float im;
};
using TwoComplex = Vector<Complex, 2>;

__device__ Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
__device__ Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
__device__ Complex conjugate(Complex a) { return {a.re, -a.im}; }

// a·b + sum, in four fused multiply-adds.
__device__ Complex multiply_add(Complex a, Complex b, Complex sum = {}) {
  return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

// A stack of complex planes, stored [y][x][plane]. Each (y, x) then holds one dense matrix.
struct Spectra {
  [[nodiscard]] HOST_DEVICE Complex& at(int y, int x, int plane) const {
    return values[int64_t{y * width + x} * planes + plane];
  }
  Complex* values;
  int width;
  int planes;
};

// One butterfly of the stage that joins points `distance` apart. Forwards, stages run from far to
// near and leave the frequencies in bit-reversed order. The inverse retraces those steps, and the
// products in between do not care about the order, so nothing is ever sorted.
template <bool kInverse>
__device__ void butterfly(Complex& near, Complex& far, Complex twiddle) {
  const Complex a = near;
  const Complex b = kInverse ? multiply_add(far, conjugate(twiddle)) : far;
  near = a + b;
  far = kInverse ? a - b : multiply_add(a - b, twiddle);
}

__device__ int thread_plane() { return blockIdx.x * kWarpSize + threadIdx.x; }

// The block transforms one line of 32 planes in shared memory, from load(i) to store(i, value).
template <bool kInverse, class Load, class Store>
__device__ void transform_line(int length, int planes, Load load, Store store) {
  auto* line = dynamic_shared<Complex[kWarpSize]>();
  Complex* twiddles = line[length];  // twiddles[j] is j / length of a clockwise turn.
  const int lane = threadIdx.x;
  const int end = thread_plane() < planes ? length : 0;  // A lane with no plane sits out.

  Complex points[kPointsPerThread];  // All the loads start before the first one is needed.
  for (int i = 0, x = threadIdx.y; i < kPointsPerThread; ++i, x += blockDim.y) {
    points[i] = x < end ? load(x) : Complex{};
  }
  if (const int j = threadIdx.y * kWarpSize + lane; j < length / 2) {
    sincospif(-2.0F * j / length, &twiddles[j].im, &twiddles[j].re);
  }
  for (int i = 0, x = threadIdx.y; i < kPointsPerThread; ++i, x += blockDim.y) {
    if (x < end) line[x][lane] = points[i];
  }

  for (int rising = 1, falling = length / 2; falling > 0; rising *= 2, falling /= 2) {
    const int distance = kInverse ? rising : falling;
    const int twiddle_step = kInverse ? falling : rising;
    __syncthreads();  // A butterfly joins points that other warps wrote.
    for (int j = threadIdx.y; j < end / 2; j += blockDim.y) {
      const int turn = j & (distance - 1);
      const int near = 2 * j - turn;
      butterfly<kInverse>(line[near][lane], line[near + distance][lane],
                          twiddles[turn * twiddle_step]);
    }
  }
  __syncthreads();  // The last stage is complete.
  for (int x = threadIdx.y; x < end; x += blockDim.y) store(x, line[x][lane]);
}

// Launches a kernel that calls transform_line(). blockIdx.y numbers the lines.
template <class... Params, class... Args>
void launch_lines(void (*kernel)(Spectra, Params...), int lines, int length, Spectra spectra,
                  const Args&... args) {
  const dim3 grid(ceil_div(spectra.planes, kWarpSize), lines);
  const dim3 block(kWarpSize, ceil_div(length, kPointsPerThread));
  launch(kernel, grid, block, (length * kWarpSize + length / 2) * sizeof(Complex), spectra,
         args...);
}

// Planes are [pair][channel].
__global__ void input_rows(Spectra spectra, const half* __restrict__ input, Layout layout,
                           Tiling tiling) {
  const int y = blockIdx.y;
  const int pair = thread_plane() / layout.c;
  const int c = thread_plane() % layout.c;
  const Origin first = tiling.origin(2 * pair);
  const Origin second = tiling.origin(2 * pair + 1);
  const auto pixel = [&](Origin tile, int x) {
    const int h = layout.input_row(tile.p + y, 0);
    const int w = layout.input_column(tile.q + x, 0);
    const bool inside = tile.image < layout.n && layout.inside(h, w);
    return inside ? __half2float(input[layout.input_index(tile.image, h, w, c)]) : 0.0F;
  };
  transform_line<false>(
      tiling.width, spectra.planes,
      [&](int x) { return Complex{pixel(first, x), pixel(second, x)}; },
      [&](int x, Complex value) { spectra.at(y, x, thread_plane()) = value; });
}

// Planes are [channel][filter]. A dilated filter is a larger one with zeros between its taps.
__global__ void filter_rows(Spectra spectra, const half* __restrict__ filter, Layout layout) {
  const int y = blockIdx.y;
  const int c = thread_plane() / layout.k;
  const int k = thread_plane() % layout.k;
  const auto weight = [&](int x) {
    const int r = y / layout.dilation_h;
    const int s = x / layout.dilation_w;
    const bool is_tap = r * layout.dilation_h == y && s * layout.dilation_w == x && s < layout.s;
    return Complex{is_tap ? __half2float(filter[layout.filter_index(k, r, s, c)]) : 0.0F, 0.0F};
  };
  transform_line<false>(spectra.width, spectra.planes, weight,
                        [&](int x, Complex value) { spectra.at(y, x, thread_plane()) = value; });
}

// In place. Rows from `rows_in` on count as zeros, and rows from `rows_out` on are not wanted.
template <bool kInverse>
__global__ void columns(Spectra spectra, int height, int rows_in, int rows_out) {
  const int x = blockIdx.y;
  transform_line<kInverse>(
      height, spectra.planes,
      [&](int y) { return y < rows_in ? spectra.at(y, x, thread_plane()) : Complex{}; },
      [&](int y, Complex value) {
        if (y < rows_out) spectra.at(y, x, thread_plane()) = value;
      });
}

// Planes are [pair][filter].
__global__ void output_rows(Spectra spectra, half* __restrict__ output, Layout layout,
                            Tiling tiling) {
  const int y = blockIdx.y;
  const int pair = thread_plane() / layout.k;
  const int k = thread_plane() % layout.k;
  const Origin first = tiling.origin(2 * pair);
  const Origin second = tiling.origin(2 * pair + 1);
  const float scale = 1.0F / (tiling.height * tiling.width);
  const auto keep = [&](Origin tile, int x, float value) {
    const int p = tile.p + y;
    const int q = tile.q + x;
    if (x >= tiling.kept_columns || tile.image >= layout.n || p >= layout.p || q >= layout.q)
      return;
    output[layout.output_index(tile.image, p, q, k)] = __float2half(value * scale);
  };
  transform_line<true>(
      tiling.width, spectra.planes, [&](int x) { return spectra.at(y, x, thread_plane()); },
      [&](int x, Complex value) {
        keep(first, x, value.re);
        keep(second, x, value.im);
      });
}

// Copies a corner of a dense matrix to shared memory, with zeros past the matrix's edges.
template <int kRows, int kVectors>
__device__ void fetch(TwoComplex (&tile)[kRows][kVectors], const Complex* matrix, int rows,
                      int columns, int top, int left) {
  static_assert(kRows * kVectors % kThreads == 0, "all threads copy equal shares of a tile");
  for (int first = 0; first < kRows * kVectors; first += kThreads) {
    const int y = (first + threadIdx.x) / kVectors;
    const int x = (first + threadIdx.x) % kVectors;
    const bool inside = top + y < rows && left + 2 * x < columns;
    tile[y][x] = inside ? vector_at<2>(&matrix[(top + y) * columns + left + 2 * x]) : TwoComplex{};
  }
}

// At each frequency, outputs = inputs · conjugate(filters), by step 04's register tiling. Without
// the conjugate this would be a true convolution, which flips the filter.
__global__ void __launch_bounds__(kThreads)
    multiply(Spectra inputs, Spectra filters, Spectra outputs, Layout layout, int pairs) {
  __shared__ TwoComplex input_tile[kTilePairs][kTileChannels / 2];
  __shared__ TwoComplex filter_tile[kTileChannels][kTileFilters / 2];
  const int first_pair = blockIdx.x / ceil_div(layout.k, kTileFilters) * kTilePairs;
  const int first_filter = blockIdx.x % ceil_div(layout.k, kTileFilters) * kTileFilters;
  const int down = threadIdx.x / kThreadsAcross;
  const int across = threadIdx.x % kThreadsAcross;

  TwoComplex sums[kThreadPairs][kThreadFilters / 2] = {};
  for (int channel = 0; channel < layout.c; channel += kTileChannels) {
    fetch(input_tile, &inputs.at(blockIdx.z, blockIdx.y, 0), pairs, layout.c, first_pair, channel);
    fetch(filter_tile, &filters.at(blockIdx.z, blockIdx.y, 0), layout.c, layout.k, channel,
          first_filter);
    __syncthreads();  // Both tiles are complete.
#pragma unroll
    for (int c = 0; c < kTileChannels; c += 2) {
      for (int j = 0; j < kThreadFilters / 2; ++j) {
        const TwoComplex w[2] = {filter_tile[c][across + j * kThreadsAcross],
                                 filter_tile[c + 1][across + j * kThreadsAcross]};
        for (int i = 0; i < kThreadPairs; ++i) {
          const TwoComplex x = input_tile[down + i * kThreadsDown][c / 2];
          for (int e = 0; e < 2; ++e) {
            sums[i][j][e] = multiply_add(x[0], conjugate(w[0][e]), sums[i][j][e]);
            sums[i][j][e] = multiply_add(x[1], conjugate(w[1][e]), sums[i][j][e]);
          }
        }
      }
    }
    __syncthreads();  // Everyone has finished with the tiles.
  }

  for (int i = 0; i < kThreadPairs; ++i) {
    for (int j = 0; j < kThreadFilters / 2; ++j) {
      const int pair = first_pair + down + i * kThreadsDown;
      const int k = first_filter + 2 * (across + j * kThreadsAcross);
      if (pair >= pairs || k >= layout.k) continue;
      vector_at<2>(&outputs.at(blockIdx.z, blockIdx.y, pair * layout.k + k)) = sums[i][j];
    }
  }
}

int64_t plane_count(const Shape& shape, const Tiling& tiling) {
  return int64_t{tiling.pairs} * shape.c + int64_t{shape.c} * shape.k +
         int64_t{tiling.pairs} * shape.k;
}

std::size_t workspace_bytes(const Shape& shape) {
  const Tiling tiling = choose_tiling(shape);
  return sizeof(Complex) * tiling.height * tiling.width * plane_count(shape, tiling);
}

void run(const Problem<half>& problem) {
  const Layout layout(problem.shape);
  const Tiling tiling = choose_tiling(layout);
  const int height = tiling.height;
  const int width = tiling.width;
  const Spectra inputs{static_cast<Complex*>(problem.workspace), width, tiling.pairs * layout.c};
  const Spectra filters{&inputs.at(height, 0, 0), width, layout.c * layout.k};
  const Spectra outputs{&filters.at(height, 0, 0), width, tiling.pairs * layout.k};

  launch_lines(input_rows, height, width, inputs, problem.input, layout, tiling);
  launch_lines(columns<false>, width, height, inputs, height, height, height);
  launch_lines(filter_rows, layout.span_h(), width, filters, problem.filter, layout);
  launch_lines(columns<false>, width, height, filters, height, layout.span_h(), height);

  const int blocks = ceil_div(tiling.pairs, kTilePairs) * ceil_div(layout.k, kTileFilters);
  launch(multiply, dim3(blocks, width, height), kThreads, 0, inputs, filters, outputs, layout,
         tiling.pairs);

  launch_lines(columns<true>, width, height, outputs, height, height, tiling.kept_rows);
  launch_lines(output_rows, tiling.kept_rows, width, outputs, problem.output, layout, tiling);
}

std::string rule(const Shape& shape, const Card& /*card*/) {
  if (shape.stride_h != 1 || shape.stride_w != 1)
    return "the FFT computes every position: it needs stride 1";
  if (shape.span_h() > kMaxSpan || shape.span_w() > kMaxSpan) {
    return "the FFT takes filters that span up to " + std::to_string(kMaxSpan) + " pixels";
  }
  if (plane_count(shape, choose_tiling(shape)) > INT32_MAX)
    return "too many planes for 32-bit indices";
  return "";
}

Step describe_step() {
  const Needs needs{.channel_multiple = 2,
                    .filter_multiple = 2,
                    .rule = rule,
                    .workspace_bytes = workspace_bytes};
  const Arithmetic arithmetic{.exact_on_integers = false, .error_bound = fft_error_bound};
  return {.idea = "multiply spectra, at a cost that hardly grows with the filter",
          .builds_on = "06_bank_conflict",
          .counter = "",
          .kernels = {{run, Pipe::kFfma, needs, "", arithmetic}}};
}

}  // namespace convladder
