// The emulator's twin of device/launch.cuh.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

#include "conv/error.hpp"
#include "device/check.cuh"
#include "emulator/instructions.hpp"

// Dynamic shared memory, with a margin on each side. Its alignment has the linker put it after the
// __shared__ arrays, and before the flags that g++ keeps for some of them (see flags.cmake).
extern "C" {
inline thread_local __align__(
    convladder::emulator::kSharedArraySpacing /
    2) unsigned char convladder_dynamic_shared[6 * convladder::emulator::kSharedArraySpacing];
}

namespace convladder {

template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  return reinterpret_cast<T*>(convladder_dynamic_shared + emulator::kSharedArraySpacing);
}

template <class... Params>
void launch(void (*kernel)(Params...), dim3 grid, dim3 block, std::size_t shared_bytes,
            std::type_identity_t<Params>... params) {
  const auto call = [=] { kernel(params...); };
  using Call = decltype(call);
  emulator::run_grid({.kernel = reinterpret_cast<const void*>(kernel),
                      .grid = {grid.x, grid.y, grid.z},
                      .block = {block.x, block.y, block.z},
                      .shared_bytes = shared_bytes,
                      .call = [](const void* arguments) { (*static_cast<Call*>(arguments))(); },
                      .arguments = &call,
                      .argument_bytes = sizeof(call),
                      .dynamic_shared = [] { return dynamic_shared<void>(); }});
}

}  // namespace convladder
