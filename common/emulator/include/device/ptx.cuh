// The emulator's twin of device/ptx.cuh, which says what each wrapper does.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "emulator/instructions.hpp"

namespace convladder::ptx {

__forceinline__ uint32_t shared_address(const void* pointer) {
  return emulator::shared_address(pointer);
}

__forceinline__ void cp_async(void* shared, const void* global, bool inside = true) {
  emulator::cp_async(shared, global, 16, inside ? 16 : 0);
}

__forceinline__ void cp_async_commit() { emulator::cp_async_commit(); }

template <int kPending>
__forceinline__ void cp_async_wait() {
  emulator::cp_async_wait(kPending);
}

__forceinline__ void prefetch_l2(const void* /*global*/) {}  // The emulator has no caches.

__forceinline__ void ldmatrix(uint32_t (&words)[4], const void* row) {
  emulator::ldmatrix(words, row);
}

template <class Sum>
__forceinline__ void mma(Sum (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulator::mma(sums, a, b0, b1);
}

}  // namespace convladder::ptx
