// CUDA's built-in variables from the scheduler's side. Kernels see them as constants.
#pragma once

#include "emulator/instructions.hpp"

#pragma GCC visibility push(default)
namespace convladder::emulator {

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
extern __thread Extent threadIdx __attribute__((tls_model("initial-exec")));
extern __thread Extent blockIdx __attribute__((tls_model("initial-exec")));
extern __thread Extent blockDim __attribute__((tls_model("initial-exec")));
extern __thread Extent gridDim __attribute__((tls_model("initial-exec")));
}
// NOLINTEND(readability-identifier-naming)

}  // namespace convladder::emulator
#pragma GCC visibility pop
