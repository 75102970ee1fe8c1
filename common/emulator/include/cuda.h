// Stands in for the driver's header, which kernels often include and never need.
#pragma once

#include "cuda_runtime.h"
