// A store for tensors whose rows are no multiple of a vector.
#pragma once

#include "device/ending.cuh"
#include "device/vector.cuh"

namespace convladder {

// Stores the ending of kCount sums, for the filters from k on, in a pixel's outputs. Those begin at
// output[start], and there are `filters` of them. That is one vector store if every pixel has whole
// vectors, and else a store for each filter that exists.
template <int kCount, class AnyOutput, class Wide>
__device__ __forceinline__ void store_ragged(AnyOutput output, int start, int k, int filters,
                                             const Wide* sums) {
  auto* row = output + start;
  if (filters % kCount == 0) {
    if (k < filters) vector_at<kCount>(row + k) = ending<kCount>(output, start, k, sums);
    return;
  }
  // Unrolled, this rare way would be most of a kernel's code. Registers have no index, so in a loop
  // the sums move up.
  Wide queue[kCount];
  for (int i = 0; i < kCount; ++i) queue[i] = sums[i];
#pragma unroll 1
  for (const int end = min(k + kCount, filters); k < end; ++k) {
    row[k] = ending<1>(output, start, k, queue)[0];
    for (int i = 1; i < kCount; ++i) queue[i - 1] = queue[i];
  }
}

}  // namespace convladder
