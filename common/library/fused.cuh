// The fused ending. It stands in for device/ending.cuh in a step that is compiled in this
// namespace.
//
//   output = relu(sum · scale[k] + bias[k] + residual · residual_scale)
//
// That is worked out in fp32, while the sum is still in a register, and then rounded to T once.
#pragma once

#include <bit>
#include <cstdint>

#include "device/kernel.cuh"
#include "library/ending_values.hpp"

namespace convladder::fused {

// A launcher passes the plain pointer, which picks up the rest as it becomes the kernel's argument.
template <class T>
struct Output : library::EndingValues {
  Output(T* data) : EndingValues(library::current_ending), data(data) {}

  __device__ operator T*() const { return data; }

  T* data;
};

// To the nearest values of T, with ties to even. A NaN stays one, as in PyTorch's ReLU.
template <class T, int kCount, bool kRelu>
__device__ __forceinline__ Vector<T, kCount> rounded(const float* values) {
  if constexpr (kDTypeOf<T> == DType::kInt8) {
    int whole[kCount];
    for (int i = 0; i < kCount; ++i) {
      whole[i] = min(__float2int_rn(fmaxf(values[i], kRelu ? 0 : INT8_MIN)), INT8_MAX);
    }
    return narrow<T, kCount>(whole);
  } else if constexpr (kRelu && kCount > 1 && kCompiledArch >= 80) {
    Vector<T, kCount> chunk;  // From Ampere on, ReLU is free with the rounding of a pair.
    for (int i = 0; i < kCount / 2; ++i) {
      asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;"
          : "=r"(chunk.words[i])
          : "f"(values[2 * i + 1]), "f"(values[2 * i]));
    }
    return chunk;
  } else {
    float kept[kCount];
    for (int i = 0; i < kCount; ++i) kept[i] = kRelu && values[i] < 0 ? 0 : values[i];
    return narrow<T, kCount>(kept);
  }
}

// What a lane holds of a tile, on its way from sums to outputs: kRows pixels, and of each a chunk
// of kCount filters in every deal. Each term is one pass over them all, so that its loads are in
// flight together. A lane then waits for memory once for each term, and not once for each chunk.
template <class T, int kCount, int kRows, int kDeals>
struct Values {
  const Output<T>& output;
  int k;
  float rows[kRows][kDeals * kCount];

  // Outputs that do not exist are worked out with the terms of some that do, and never stored.
  __device__ int first_filter(int deal) const {
    return min(k + deal * 4 * kCount, output.filters - kCount);
  }

  // Each value becomes combine(value, its filter's term).
  template <class Combine>
  __device__ void apply(const float* terms, Combine combine) {
    constexpr int kLoad = kCount < 4 ? kCount : 4;
#pragma unroll
    for (int i = 0; i < kDeals * kCount; i += kLoad) {
      const auto loaded = vector_at<kLoad>(terms + first_filter(i / kCount) + i % kCount);
      for (auto& row : rows) {
        for (int e = 0; e < kLoad; ++e) row[i + e] = combine(row[i + e], loaded[e]);
      }
    }
  }

  template <class StartOf>
  __device__ void add_residual(StartOf start_of) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const T* pixel = static_cast<const T*>(output.residual) + max(start_of(row), 0);
#pragma unroll
      for (int deal = 0; deal < kDeals; ++deal) {
        const auto loaded = vector_at<kCount>(pixel + first_filter(deal));
        for (int e = 0; e < kCount; ++e) {
          float& value = rows[row][deal * kCount + e];
          value = fmaf(static_cast<float>(loaded[e]), output.residual_scale, value);
        }
      }
    }
  }

  template <bool kRelu>
  __device__ void round(Vector<T, kCount> (&chunks)[kRows][kDeals]) const {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      for (int deal = 0; deal < kDeals; ++deal) {
        chunks[row][deal] = rounded<T, kCount, kRelu>(&rows[row][deal * kCount]);
      }
    }
  }
};

template <class T, int kCount, int kRows, int kDeals, class StartOf, class SumOf>
__device__ __forceinline__ void ending(Vector<T, kCount> (&chunks)[kRows][kDeals],
                                       const Output<T>& output, int k, StartOf start_of,
                                       SumOf sum_of) {
  Values<T, kCount, kRows, kDeals> values{output, k};
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < kDeals * kCount; ++i)
      values.rows[row][i] = static_cast<float>(sum_of(row, i));
  }

  if (output.scale) values.apply(output.scale, [](float a, float b) { return __fmul_rn(a, b); });
  if (output.bias) values.apply(output.bias, [](float a, float b) { return __fadd_rn(a, b); });
  if (output.residual) values.add_residual(start_of);
  output.relu ? values.template round<true>(chunks) : values.template round<false>(chunks);

  // The compiler cannot tell that the next tile's first wgmma ignores the sums, so it would keep
  // them beside the values, and run out of registers. This way the two are the same registers.
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < kDeals * kCount; ++i)
      sum_of(row, i) = std::bit_cast<Sum<T>>(values.rows[row][i]);
  }
}

// One chunk is a tile of one pixel and one deal.
template <int kCount, class T>
__device__ __forceinline__ Vector<T, kCount> ending(const Output<T>& output, int start, int k,
                                                    const Sum<T>* sums) {
  Sum<T> copy[kCount];
  for (int i = 0; i < kCount; ++i) copy[i] = sums[i];
  Vector<T, kCount> chunk[1][1];
  ending(
      chunk, output, k, [&](int) { return start; }, [&](int, int i) -> auto& { return copy[i]; });
  return chunk[0][0];
}

}  // namespace convladder::fused
