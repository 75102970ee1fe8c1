// The ending: what becomes of finished sums on their way to the output.
//
// A step has the plain ending, which only narrows them. The library compiles the same file once
// more with its own Output and ending(), which also scale, add a bias and a residual, and apply
// ReLU: see library/fused.cuh.
#pragma once

#include "conv/dtype.hpp"
#include "device/vector.cuh"

namespace convladder {

// The output tensor, with whatever else the ending needs. The plain one needs nothing.
template <class T>
using Output = T* __restrict__;

// The outputs that a pixel's sums become, for kCount filters from k on. That pixel's outputs begin
// at output[start]. Where a tile is ragged, `start` may be -1 and k may lie past the last filter.
template <int kCount, class T>
__device__ __forceinline__ Vector<T, kCount> ending(T* /*output*/, int /*start*/, int /*k*/,
                                                    const Sum<T>* sums) {
  return narrow<T, kCount>(sums);
}

// The same for all that a lane holds of a tile, so that the fused ending can make its loads
// together. The lane has kRows pixels, and of each a chunk in every deal, from filter k on.
// start_of(row) is a pixel's `start`, and sum_of(row, i) refers to the sum for its i-th output. The
// sums are used up.
template <class T, int kCount, int kRows, int kDeals, class StartOf, class SumOf>
__device__ __forceinline__ void ending(Vector<T, kCount> (&chunks)[kRows][kDeals], T* /*output*/,
                                       int /*k*/, StartOf /*start_of*/, SumOf sum_of) {
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    for (int deal = 0; deal < kDeals; ++deal) {
      Sum<T> wide[kCount];
      for (int e = 0; e < kCount; ++e) wide[e] = sum_of(row, deal * kCount + e);
      chunks[row][deal] = narrow<T, kCount>(wide);
    }
  }
}

}  // namespace convladder
