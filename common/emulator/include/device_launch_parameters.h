// The built-in variables. The scheduler sets them whenever it resumes a thread.
//
// As plain constants (dim3 has a constructor), reading them costs the instrumented build no hook.
#pragma once

#include "vector_types.h"

#pragma GCC visibility push(default)
extern "C" {
extern __thread const uint3 threadIdx __attribute__((tls_model("initial-exec")));
extern __thread const uint3 blockIdx __attribute__((tls_model("initial-exec")));
extern __thread const uint3 blockDim __attribute__((tls_model("initial-exec")));
extern __thread const uint3 gridDim __attribute__((tls_model("initial-exec")));
}
#pragma GCC visibility pop

constexpr int warpSize = 32;
