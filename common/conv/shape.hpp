// The sizes of one convolution: input N×H×W×C, filter K×R×S×C, output N×P×Q×K.
#pragma once

#include <cstdint>

namespace convladder {

// Only a shape that has passed validation reaches a step, so a step may index with `int`.
struct Shape {
  int n = 1;  // Images.
  int h = 1;  // Input rows.
  int w = 1;  // Input columns.
  int c = 1;  // Input channels.
  int k = 1;  // Filters, which are the output channels.
  int r = 1;  // Filter rows.
  int s = 1;  // Filter columns.
  int stride_h = 1;
  int stride_w = 1;
  int dilation_h = 1;
  int dilation_w = 1;
  int pad_top = 0;
  int pad_left = 0;
  int pad_bottom = 0;
  int pad_right = 0;

  // The input rows and columns that one placement of the filter spans.
  [[nodiscard]] constexpr int span_h() const { return (r - 1) * dilation_h + 1; }
  [[nodiscard]] constexpr int span_w() const { return (s - 1) * dilation_w + 1; }

  // Output rows and columns.
  [[nodiscard]] constexpr int p() const {
    return (h + pad_top + pad_bottom - span_h()) / stride_h + 1;
  }
  [[nodiscard]] constexpr int q() const {
    return (w + pad_left + pad_right - span_w()) / stride_w + 1;
  }

  [[nodiscard]] constexpr int64_t input_elements() const { return int64_t{n} * h * w * c; }
  [[nodiscard]] constexpr int64_t filter_elements() const { return int64_t{k} * r * s * c; }
  [[nodiscard]] constexpr int64_t output_elements() const { return int64_t{n} * p() * q() * k; }
  [[nodiscard]] constexpr int64_t multiply_adds() const { return output_elements() * r * s * c; }

  friend bool operator==(const Shape&, const Shape&) = default;
};

}  // namespace convladder
