// One warp, one access pattern per variant, with costs that can be worked out by hand.
#include "device/kernel.cuh"
#include "device/ptx.cuh"

namespace convladder {

template <int kStride>
__global__ void strided(const int* in, int* out) {
  out[lane()] = in[lane() * kStride];
}

__global__ void wide(const int* in, int* out) {
  vector_at<4>(out + 4 * lane()) = vector_at<4>(in + 4 * lane());
}

// In each of four rounds a different quarter of the lanes sits out.
__global__ void skipping(const int* in, int* out) {
  int sum = 0;
  for (int round = 0; round < 4; ++round) {
    if (lane() / 8 != round) sum += in[round * kWarpSize + lane()];
  }
  out[lane()] = sum;
}

// The first eight lanes go round the inner loop once more than the others.
__global__ void uneven(const int* in, int* out) {
  int sum = 0;
  for (int round = 0; round < 300; ++round) {
    for (int i = lane(); i < 40; i += kWarpSize) sum += in[round % 8 * 64 + i];
  }
  out[lane()] = sum;
}

__global__ void branches(const int* in, int* out) {
  if (lane() < 8) {
    out[lane()] = in[lane()];
  } else {
    out[lane() + 64] = -in[lane() + 64];
  }
}

// Lane l loads kWords words, from word (l / kSharers) · kStride on.
template <int kWords, int kStride, int kSharers = 1>
__global__ void banks(const int* /*in*/, int* out) {
  __shared__ __align__(16) int tile[2048];
  for (int i = lane(); i < 2048; i += kWarpSize) tile[i] = i;
  __syncthreads();
  const Vector<int, kWords> loaded = vector_at<kWords>(&tile[lane() / kSharers * kStride]);
  vector_at<kWords>(out + kWords * lane()) = loaded;
}

// Each quarter warp copies the same 128 bytes, which start kOffset words into a cache line.
template <int kOffset>
__global__ void copies(const int* in, int* out) {
  __shared__ __align__(16) int tile[kWarpSize][4];
  ptx::cp_async(tile[lane()], in + kOffset + lane() % 8 * 4);
  ptx::cp_async_commit();
  ptx::cp_async_wait<0>();
  out[lane()] = tile[lane()][0];
}

// Every way of sharing that is in order, and so must raise no alarm.
__global__ void well_ordered(const int* in, int* out) {
  __shared__ int8_t bytes[kWarpSize];
  __shared__ int copies[kWarpSize][8];
  __shared__ int total;
  bytes[lane()] = int8_t(lane());  // Four lanes to a word.
  memcpy(copies[lane()], in + 8 * lane(), sizeof(copies[0]));
  if (lane() == 0) total = 0;
  __syncwarp();
  atomicAdd(&total, bytes[lane() ^ 1] + copies[lane() ^ 1][7]);
  __syncthreads();
  out[lane()] = total;
}

template <void (*kKernel)(const int*, int*)>
Kernel variant(const char* name) {
  const auto run = +[](const Problem<int8_t>& problem) {
    launch(kKernel, 1, kWarpSize, 0, reinterpret_cast<const int*>(problem.input),
           reinterpret_cast<int*>(problem.output));
  };
  return {run, Pipe::kImad, {}, name};
}

Step describe_step() {
  return {.kernels = {variant<strided<0>>("same_word"), variant<strided<1>>("coalesced"),
                      variant<strided<8>>("strided"), variant<wide>("wide"),
                      variant<skipping>("skipping"), variant<uneven>("uneven"),
                      variant<branches>("branches"), variant<banks<1, 0>>("broadcast"),
                      variant<banks<1, 2>>("two_way"), variant<banks<1, 32>>("column"),
                      variant<banks<1, 33>>("padded_column"), variant<banks<2, 2>>("8_bytes"),
                      variant<banks<4, 4>>("16_bytes"), variant<banks<4, 8>>("16_bytes_two_way"),
                      variant<banks<4, 4, 2>>("16_bytes_in_pairs"),
                      variant<copies<0>>("copy_one_line"), variant<copies<16>>("copy_two_lines"),
                      variant<well_ordered>("well_ordered")}};
}

}  // namespace convladder
