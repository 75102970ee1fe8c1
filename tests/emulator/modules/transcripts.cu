// Kernels that write down what instructions give, so that the emulator can be held against a card.
//
// Each variant runs one warp and fills the output with 32-bit words, a row of 32 for each note.
#include <cuda_pipeline.h>
#include <mma.h>

#include "device/hopper.cuh"
#include "device/kernel.cuh"

namespace convladder {

namespace wmma = nvcuda::wmma;

constexpr unsigned kAll = ~0U;

struct Transcript {
  uint32_t* next;

  template <class T>
  __device__ void note(T value) {
    static_assert(sizeof(T) <= 4, "a note is one word");
    uint32_t word = 0;
    memcpy(&word, static_cast<const void*>(&value), sizeof(value));
    next[lane()] = word;
    next += kWarpSize;
  }

  template <class... Values>
  __device__ void notes(const Values&... values) {
    (note(values), ...);
  }
};

__device__ unsigned scramble(unsigned x) {
  x = (x ^ x >> 15) * 0x2C1B3C6DU;
  x = (x ^ x >> 12) * 0x297A2D39U;
  return x ^ x >> 15;
}

__global__ void shuffles(Transcript out) {
  const int own = 100 + lane();
  for (int width = 4; width <= kWarpSize; width *= 2) {
    for (int step = 0; step < kWarpSize; step += 5) {
      out.note(__shfl_sync(kAll, own, lane() + step, width));
      out.note(__shfl_up_sync(kAll, own, step, width));
      out.note(__shfl_down_sync(kAll, float(own), step, width));
      out.note(float(__shfl_xor_sync(kAll, double(own), step, width)));
    }
  }
  out.note(__ballot_sync(kAll, lane() % 3 == 0));
  out.note(__any_sync(kAll, lane() == 7));
  out.note(__all_sync(kAll, lane() != 7));
  out.note(__syncthreads_count(lane() < 11));
  out.note(__syncthreads_and(lane() < 11));
  out.note(__syncthreads_or(lane() < 11));
  const unsigned half_warp = lane() < 16 ? 0xFFFFU : 0xFFFF0000U;
  out.note(__shfl_xor_sync(half_warp, own, 3));
  unsigned active = 0;
  if (lane() % 4 == 1) active = __activemask();
  out.note(active);
}

__constant__ int primes[4] = {2, 3, 5, 7};

__global__ void integers(Transcript out) {
  const unsigned a = scramble(lane() + 1);
  const unsigned b = scramble(a);
  const unsigned c = scramble(b);
  const int x = int(a);
  const int y = int(b);
  out.notes(__dp4a(x, y, 5), __dp4a(a, b, 5U), __dp2a_lo(x, y, 5), __dp2a_hi(x, y, 5));
  out.note(__dp4a(make_char4(x, x >> 8, 3, -4), make_char4(y, 7, y >> 8, y >> 9), 5));
  out.notes(__byte_perm(a, b, c & 0x7777U), __funnelshift_l(a, b, c), __funnelshift_r(a, b, c));
  out.notes(__brev(a), __popc(a), __ffs(x << lane()), __clz(int(a >> lane())));
  out.notes(__mulhi(x, y), __umulhi(a, b), __mul24(x, y), __umul24(a, b));
  out.notes(min(x, y), max(x, b), min(a, b), primes[a % 4]);
  const float real = float(x) / float(1 << lane() % 31) * 1.5F;
  out.notes(__float2int_rn(real), __float2int_rz(real), __float2int_rd(real), __float2int_ru(real));
  out.note(__saturatef(real));

  __shared__ alignas(16) unsigned totals[8];
  __shared__ float sum;
  if (lane() < 8) totals[lane()] = lane() == 2 || lane() == 3 ? kAll : 0;
  if (lane() == 0) sum = 0;
  __syncthreads();
  atomicAdd(&totals[0], a);
  atomicMax(&totals[1], a);
  atomicMin(&totals[2], a);
  atomicAnd(&totals[3], a | b | c | 0xFF00U);
  atomicXor(&totals[4], a);
  atomicInc(&totals[5], 9);
  atomicDec(&totals[6], 9);
  atomicCAS(&totals[7], 0, 42);
  atomicAdd(&sum, float(lane()));
  __syncthreads();
  out.notes(totals[lane() % 8], sum);
}

// Any finite half, subnormals included.
__device__ half finite_half(unsigned bits) {
  return __ushort_as_half((bits & 0x8000U) | (bits >> 16) % 0x7C00U);
}

__global__ void halves(Transcript out) {
  for (int round = 0; round < 16; ++round) {
    const unsigned seed = scramble(round * kWarpSize + lane() + 1);
    const half a = finite_half(seed);
    const half b = finite_half(scramble(seed));
    const half c = finite_half(scramble(seed + 1));
    const half2 pair = __halves2half2(a, b);
    const half2 other = __floats2half2_rn(float(c), float(a) * 0.3F);
    out.notes(float(a), __hadd(a, b), __hsub(a, b), __hmul(a, b), __hfma(a, b, c), -a, __habs(a));
    out.notes(__hmin(a, b), __hmax(a, b), a < b, __hge(a, b), __half2int_rn(a), __half2int_rz(a));
    out.notes(half(int(seed) >> 15), __double2half(double(float(a)) / 3), other);
    out.notes(__hadd2(pair, other), __hmul2(pair, other), __hfma2(pair, other, pair));
    out.notes(__lowhigh2highlow(pair), __highs2half2(pair, other), __half22float2(pair).y);
  }
}

// Loads a matrix of its elements' row numbers, then one of their column numbers.
template <class Fragment, int kRows, int kColumns, bool kRowMajor, class... Layout>
__device__ void note_fragment(Transcript& out, Fragment& fragment, Layout... layout) {
  using T = typename Fragment::element_type;
  constexpr int kStride = 48;
  T* const matrix = dynamic_shared<T>();
  for (int pass = 0; pass < 2; ++pass) {
    __syncwarp();
    for (int i = lane(); i < kRows * kColumns; i += kWarpSize) {
      const int row = i / kColumns;
      const int column = i % kColumns;
      matrix[kRowMajor ? row * kStride + column : column * kStride + row] =
          T(pass == 0 ? row : column);
    }
    __syncwarp();
    wmma::load_matrix_sync(fragment, matrix, kStride, layout...);
    for (int slot = 0; slot < Fragment::num_elements; ++slot) out.note(int(fragment.x[slot]));
  }
}

template <int kM, class T, class Total, bool kRowMajor>
__device__ void note_product(Transcript& out) {
  constexpr int kN = 256 / kM;
  using Layout = std::conditional_t<kRowMajor, wmma::row_major, wmma::col_major>;
  constexpr auto kOrder = kRowMajor ? wmma::mem_row_major : wmma::mem_col_major;
  wmma::fragment<wmma::matrix_a, kM, kN, 16, T, Layout> a;
  wmma::fragment<wmma::matrix_b, kM, kN, 16, T, Layout> b;
  wmma::fragment<wmma::accumulator, kM, kN, 16, Total> sums;
  note_fragment<decltype(a), kM, 16, kRowMajor>(out, a);
  note_fragment<decltype(b), 16, kN, kRowMajor>(out, b);
  note_fragment<decltype(sums), kM, kN, kRowMajor>(out, sums, kOrder);

  // Small numbers, so that even fp16 sums are exact.
  T* const numbers = dynamic_shared<T>();
  __syncwarp();
  for (int i = lane(); i < 1024; i += kWarpSize) numbers[i] = T(int(scramble(i) % 7) - 3);
  __syncwarp();
  wmma::load_matrix_sync(a, numbers, 32);
  wmma::load_matrix_sync(b, numbers, 32);
  wmma::mma_sync(sums, a, b, sums);
  Total* const stored = dynamic_shared<Total>();
  __syncwarp();
  wmma::store_matrix_sync(stored, sums, kRowMajor ? kN : kM, kOrder);
  __syncwarp();
  for (int i = lane(); i < 256; i += kWarpSize) out.note(int(stored[i]));
}

template <class T, class Total>
__global__ void fragments(Transcript out) {
  if constexpr (sizeof(T) == 2 || kCompiledArch >= 72) {
    note_product<16, T, Total, true>(out);
    note_product<16, T, Total, false>(out);
    note_product<32, T, Total, true>(out);
    note_product<32, T, Total, false>(out);
    note_product<8, T, Total, true>(out);
    note_product<8, T, Total, false>(out);
  }
}

__global__ void matrices(Transcript out) {
  __shared__ __align__(16) uint32_t rows[kWarpSize][4];
  const uint32_t words[4] = {100U + lane(), 200U + lane(), 300U + lane(), 400U + lane()};
  ptx::stmatrix(rows[lane() * 5 % kWarpSize], words);
  __syncwarp();
  for (const uint32_t word : rows[lane()]) out.note(word);
  uint32_t loaded[4];
  ptx::ldmatrix(loaded, rows[lane() * 3 % kWarpSize]);
  for (const uint32_t word : loaded) out.note(word);

  int32_t sums[4] = {1, 2, 3, 4};
  for (uint32_t& word : loaded) word = scramble(word);
  ptx::mma(sums, loaded, scramble(loaded[0]), scramble(loaded[1]));
  for (const int32_t sum : sums) out.note(sum);

  __syncthreads();
  __pipeline_memcpy_async(rows[lane()], &out.next[-4 * kWarpSize + 4 * lane()], 16, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  for (const uint32_t word : rows[lane()]) out.note(word);
}

template <void (*kKernel)(Transcript)>
void run(const Problem<int8_t>& problem) {
  check(cudaMemset(problem.output, 0, problem.shape.output_elements()), "clearing the transcript");
  launch(kKernel, 1, kWarpSize, 8192, Transcript{reinterpret_cast<uint32_t*>(problem.output)});
}

Step describe_step() {
  constexpr Needs kAmpere{.min_arch = 80};  // Older cards lay fragments out in other ways.
  return {.kernels = {{run<shuffles>, Pipe::kImad, {}, "shuffles"},
                      {run<integers>, Pipe::kImad, {}, "integers"},
                      {run<halves>, Pipe::kImad, {}, "halves"},
                      {run<fragments<half, float>>, Pipe::kImad, kAmpere, "wmma_fp16"},
                      {run<fragments<half, half>>, Pipe::kImad, kAmpere, "wmma_fp16_sums"},
                      {run<fragments<signed char, int>>, Pipe::kImad, kAmpere, "wmma_int8"},
                      {run<fragments<unsigned char, int>>, Pipe::kImad, kAmpere, "wmma_uint8"},
                      {run<matrices>, Pipe::kImad, {.hopper = true}, "matrices"}}};
}

}  // namespace convladder
