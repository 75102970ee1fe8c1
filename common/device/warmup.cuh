// Everything that a warm-up needs, and an input array that counts how often a kernel reads it.
//
// A warm-up's kernel is a template over its input's type, so the same code runs twice: on Plain
// pointers to be timed, and on Counted ones to be counted.
#pragma once

#include "conv/warmup.hpp"
#include "device/kernel.cuh"

namespace convladder {

struct Counted {
  __device__ __forceinline__ float operator[](int index) const {
    atomicAdd(reads, ReadCount{1});  // With `*reads += 1`, threads would overwrite each other.
    return values[index];
  }

  const float* values;
  ReadCount* reads;
};

// Turns a launcher over Counted arrays into a Version's `run_counted`.
template <void (*kRun)(const Arrays<Counted>&)>
void counting(const Arrays<Plain>& arrays, ReadCount* reads) {
  kRun({arrays.size, {arrays.a, reads}, {arrays.b, reads}, arrays.out});
}

}  // namespace convladder
