// The matrix product behind every tensor core instruction.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "emulator/half.hpp"

namespace convladder::emulator {

// Each instruction multiplies rows of 32 bytes at most: 16 fp16 values, or 32 int8 values.
constexpr int kDepthBytes = 32;

// Both types multiply as floats, since every CPU has vector instructions for those. That is exact
// for int8 too: 32 products of 8-bit numbers sum to less than 2^24.
template <class Sum>
constexpr int kDepth = std::is_same_v<Sum, float> ? kDepthBytes / 2 : kDepthBytes;

// Element `index` of packed operands: fp16 if the sums are float, else int8.
template <class Sum>
float operand(const void* packed, int index) {
  if constexpr (std::is_same_v<Sum, float>) {
    return widen_half(static_cast<const uint16_t*>(packed)[index]);
  } else {
    return static_cast<const int8_t*>(packed)[index];
  }
}

// The dot products of one row of A with kCount columns of B, which is stored a depth at a time.
template <int kDepthCount, int kCount>
std::array<float, kCount> row_times_columns(const float* a, const float* b, int b_stride) {
  std::array<float, kCount> sums{};
  for (int d = 0; d < kDepthCount; ++d) {
#pragma omp simd
    for (int j = 0; j < kCount; ++j) sums[j] += a[d] * b[d * b_stride + j];
  }
  return sums;
}

// Integer sums wrap.
inline void accumulate(float& sum, float product) { sum += product; }
inline void accumulate(int32_t& sum, float product) {
  sum = static_cast<int32_t>(static_cast<uint32_t>(sum) + static_cast<int32_t>(product));
}

}  // namespace convladder::emulator
