// CUDA's keywords, in terms that g++ knows.
#pragma once

#include <cstddef>

#include "emulator/instructions.hpp"

// With everything inlined into the kernel, each access in the source has its own code address.
#define __global__ __attribute__((flatten))
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__
#define __maxnreg__(registers)
#define __builtin_assume(condition) static_cast<void>(0)
#define __align__(bytes) __attribute__((aligned(bytes)))

// A block runs on one host thread.
#define __shared__ \
  thread_local __attribute__((aligned(::convladder::emulator::kSharedArraySpacing)))

#ifdef __clang__  // Only the linter, which has neither of the needs below.
#define __launch_bounds__(...)
#else
// The one attribute that leaves any constant in the binary: that many no-ops before the function.
// Given a bare constant in a template, g++ 12 crashes; hence the casts.
#define __launch_bounds__(threads, ...) \
  __attribute__((patchable_function_entry(int(threads), int(threads))))

// nvcc accepts `__shared__ alignas(16) float x[4]`, but after `thread_local` g++ takes only its
// own attributes.
namespace convladder::emulator {
template <std::size_t kBytes>
constexpr std::size_t alignment() {
  return kBytes;
}
template <class T>
constexpr std::size_t alignment() {
  return alignof(T);
}
}  // namespace convladder::emulator
#define alignas(...) __attribute__((aligned(::convladder::emulator::alignment<__VA_ARGS__>())))
#endif
