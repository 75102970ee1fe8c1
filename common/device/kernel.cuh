// Everything that a CUDA step needs besides its own algorithm.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

#include "conv/layout.hpp"
#include "conv/step.hpp"
#include "device/launch.cuh"
#include "device/vector.cuh"

namespace convladder {

constexpr int kWarpSize = 32;

}  // namespace convladder
