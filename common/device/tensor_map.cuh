// Has the driver encode a view as a tensor map.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <array>
#include <cstdint>
#include <string>

#include "conv/error.hpp"
#include "device/check.cuh"
#include "device/tensor_view.hpp"

namespace convladder {

// A kernel takes one by value, in a `const __grid_constant__` parameter.
using TensorMap = CUtensorMap;

namespace detail {

// Asking the runtime for a driver function spares us linking the driver.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault), name);
#else
  check(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), name);
#endif
  if (function == nullptr) throw Error(ExitCode::kMissing, std::string("the driver lacks ") + name);
  return reinterpret_cast<Function*>(function);
}

inline CUtensorMapDataType data_type(int element_bytes) {
  return element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
}

inline CUtensorMapSwizzle swizzle(int row_bytes) {
  return row_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B;
}

inline void check_encoded(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  throw Error(ExitCode::kWrong, "the driver refused a tensor map: error " + std::to_string(status));
}

// Drivers up to CUDA 13.1 set a bit that is wrong for an im2col map of a tensor under 128 KiB.
inline void mend_small_im2col_map(TensorMap& map, uint64_t tensor_bytes) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "reading the driver's version");
  if (driver <= 13010 && tensor_bytes < (uint64_t{128} << 10))
    map.opaque[1] &= ~(uint64_t{1} << 21);
}

}  // namespace detail

inline TensorMap tensor_map(const TiledView& view) {
  static auto* const encode =
      detail::driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  std::array<cuuint64_t, 5> sizes{};
  std::array<cuuint64_t, 5> strides{};
  std::array<cuuint32_t, 5> box{};
  for (std::size_t i = 0; i < view.axes.size(); ++i) {
    sizes[i] = view.axes[i].size;
    strides[i] = view.axes[i].stride * view.element_bytes;
    box[i] = view.axes[i].box;
  }
  const std::array<cuuint32_t, 5> steps{1, 1, 1, 1, 1};
  TensorMap map;
  detail::check_encoded(
      encode(&map, detail::data_type(view.element_bytes), 5, const_cast<void*>(view.data),
             sizes.data(), &strides[1], box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             detail::swizzle(view.axes[0].box * view.element_bytes),
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

inline TensorMap tensor_map(const Im2colView& view) {
  static auto* const encode =
      detail::driver_function<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col");
  const cuuint64_t c = view.shape.c;
  const cuuint64_t w = view.shape.w;
  const cuuint64_t h = view.shape.h;
  const cuuint64_t n = view.shape.n;
  const cuuint64_t pixel_bytes = c * view.element_bytes;
  const std::array sizes{c * view.joined, w - (view.joined - 1), h, n};
  const std::array strides{pixel_bytes, w * pixel_bytes, h * w * pixel_bytes};
  const std::array first{view.across.first, view.down.first};
  const std::array last{view.across.last, view.down.last};
  const std::array<cuuint32_t, 4> steps{1, static_cast<cuuint32_t>(view.across.stride),
                                        static_cast<cuuint32_t>(view.down.stride), 1};
  TensorMap map;
  detail::check_encoded(encode(
      &map, detail::data_type(view.element_bytes), 4, const_cast<void*>(view.data), sizes.data(),
      strides.data(), first.data(), last.data(), view.channels, view.pixels, steps.data(),
      CU_TENSOR_MAP_INTERLEAVE_NONE, detail::swizzle(view.channels * view.element_bytes),
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  detail::mend_small_im2col_map(map, n * strides[2]);
  return map;
}

}  // namespace convladder
