// Turns a CUDA status into an Error.
#pragma once

#include <cuda_runtime.h>

#include <string>

#include "conv/error.hpp"

namespace convladder {

inline void check(cudaError_t status, const char* doing, ExitCode code = ExitCode::kWrong) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the status, so that the next launch is not blamed for it.
  throw Error(code, std::string(doing) + ": " + cudaGetErrorString(status));
}

}  // namespace convladder
