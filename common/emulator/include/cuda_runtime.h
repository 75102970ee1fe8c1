// Stands in for CUDA's header: its keywords, built-in variables, device functions and host calls.
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#include "cuda_runtime_api.h"
#include "device_atomic_functions.h"
#include "device_functions.h"
#include "device_launch_parameters.h"
#include "host_defines.h"
#include "math_functions.h"
#include "vector_types.h"
