// Stands in for CUDA's header: the primitives over cp.async.
#pragma once

#include "cuda_runtime.h"

__forceinline__ void __pipeline_memcpy_async(void* shared, const void* global, std::size_t bytes,
                                             std::size_t zero_bytes = 0) {
  convladder::emulator::cp_async(shared, global, static_cast<int>(bytes),
                                 static_cast<int>(bytes - zero_bytes));
}
__forceinline__ void __pipeline_commit() { convladder::emulator::cp_async_commit(); }
__forceinline__ void __pipeline_wait_prior(std::size_t pending_groups) {
  convladder::emulator::cp_async_wait(static_cast<int>(pending_groups));
}
