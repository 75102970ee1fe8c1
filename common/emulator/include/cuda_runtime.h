// Stands in for CUDA's header: its keywords, built-in variables, device functions and host calls.
#pragma once

#include <assert.h>  // NOLINT(modernize-deprecated-headers): kernels use the global names.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)
#include <stdio.h>   // NOLINT(modernize-deprecated-headers)

#include "cuda_runtime_api.h"
#include "device_atomic_functions.h"
#include "device_functions.h"
#include "device_launch_parameters.h"
#include "host_defines.h"
#include "math_functions.h"
#include "vector_types.h"
