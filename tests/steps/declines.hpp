// The shapes that each kernel may decline. One that is not named here must take every shape.
//
// These are promises to users, so they are written apart from the kernels' own rules: a rule that
// begins to decline more fails the tests.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "conv/shape.hpp"

namespace convladder::testing {

inline bool strided(const Shape& shape) { return shape.stride_h > 1 || shape.stride_w > 1; }

inline bool strided_or_dilated(const Shape& shape) {
  return strided(shape) || shape.dilation_h > 1 || shape.dilation_w > 1;
}

inline bool not_plain_3x3(const Shape& shape) {
  return strided_or_dilated(shape) || shape.r != 3 || shape.s != 3;
}

inline bool beyond_a_tensor_map(const Shape& shape) {
  return std::max(shape.stride_h, shape.stride_w) > 8 ||
         std::max({shape.span_h() - 1, shape.span_w() - 1, shape.pad_top, shape.pad_left,
                   shape.pad_bottom, shape.pad_right}) > 127;
}

inline bool beyond_a_tape(const Shape& shape) {
  return strided(shape) || beyond_a_tensor_map(shape);
}

inline bool beyond_two_patches(const Shape& shape) {
  const int line = shape.pad_left + shape.w + shape.pad_right;
  const int halo = (shape.span_h() - 1) * line + shape.span_w() - 1;
  return beyond_a_tape(shape) || shape.r * shape.s < 3 || halo > 256;
}

inline bool beyond_a_3x3_tape(const Shape& shape) {
  return not_plain_3x3(shape) || beyond_a_tensor_map(shape);
}

inline bool beyond_a_square(const Shape& shape) {
  return strided(shape) || shape.r * shape.s == 1 ||
         int64_t{shape.span_h() + 7} * (shape.span_w() + 7) > 512;
}

inline bool beyond_an_fft_tile(const Shape& shape) {
  return strided(shape) || std::max(shape.span_h(), shape.span_w()) > 128;
}

// The last three keep a patch within any card's shared memory.
inline bool beyond_a_first_layer(const Shape& shape) {
  return shape.c > 16 || shape.dilation_h > 1 || shape.dilation_w > 1 ||
         std::max(shape.stride_h, shape.stride_w) > 2 || shape.r > 11 || shape.s * shape.c > 48;
}

// `label` names a file, as STEP or STEP:PART, and stands for all the kernels in it.
inline bool may_decline(const std::string& label, const Shape& shape) {
  static const std::map<std::string, bool (*)(const Shape&)> declines{
      {"02_smem:2_patch", strided_or_dilated},
      {"10_wgmma_tma:3_tma_im2col", beyond_a_tensor_map},
      {"10_wgmma_tma:4_producer", beyond_a_tensor_map},
      {"10_wgmma_tma:5_large_tile", beyond_a_tensor_map},
      {"10_wgmma_tma:6_persistent", beyond_a_tensor_map},
      {"10_wgmma_tma:7_outbox", beyond_a_tensor_map},
      {"10_wgmma_tma", beyond_a_tensor_map},
      {"11_halo_reuse:1_flat_patch", beyond_two_patches},
      {"11_halo_reuse", beyond_a_tape},
      {"12_winograd_1d:1_transform", beyond_a_3x3_tape},
      {"12_winograd_1d:2_overlapped_stores", beyond_a_3x3_tape},
      {"12_winograd_1d", beyond_a_3x3_tape},
      {"few_channels", beyond_a_first_layer},
      {"split_k", beyond_a_tensor_map},
      {"square_patches", beyond_a_square},
      {"fft", beyond_an_fft_tile},
      {"winograd", not_plain_3x3},
  };
  return declines.contains(label) && declines.at(label)(shape);
}

}  // namespace convladder::testing
