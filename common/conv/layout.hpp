// Index mapping: where an element of each channels-last tensor lives, and what a filter tap reads.
#pragma once

#include "conv/divisor.hpp"
#include "conv/host_device.hpp"
#include "conv/shape.hpp"

namespace convladder {

// Seen as a matrix product, the convolution multiplies `pixels` × `depth` by `depth` × K.
// A row of the first matrix is a Window on the input. A position along the depth is a Tap.

// The part of the input that one output pixel reads, named by its top left corner.
struct Window {
  int top;
  int left;
  unsigned offset;  // Of the corner. It may lie in the padding, where unsigned arithmetic wraps.
};

// One position (r, s, c) in the filter, as a distance from a window's corner.
struct Tap {
  int down;
  int right;
  unsigned offset;
};

// A Shape and the sizes that follow from it, worked out once on the host.
struct Layout : Shape {
  explicit constexpr Layout(const Shape& shape)
      : Shape(shape),
        p(shape.p()),
        q(shape.q()),
        pixels(n * p * q),
        depth(r * s * c),
        by_p_(p),
        by_q_(q),
        by_s_(s),
        by_c_(c) {}

  int p;       // Output rows.
  int q;       // Output columns.
  int pixels;  // N·P·Q
  int depth;   // R·S·C

  // The input row that filter row `tap_row` reads for an output row; likewise the column.
  [[nodiscard]] HOST_DEVICE int input_row(int output_row, int tap_row) const {
    return output_row * stride_h - pad_top + tap_row * dilation_h;
  }
  [[nodiscard]] HOST_DEVICE int input_column(int output_column, int tap_column) const {
    return output_column * stride_w - pad_left + tap_column * dilation_w;
  }

  // False in the zero padding. As unsigned, a negative number is too large, which saves two tests.
  [[nodiscard]] HOST_DEVICE bool inside(int row, int column) const {
    return static_cast<unsigned>(row) < static_cast<unsigned>(h) &&
           static_cast<unsigned>(column) < static_cast<unsigned>(w);
  }

  [[nodiscard]] HOST_DEVICE int input_index(int image, int row, int column, int channel) const {
    return ((image * h + row) * w + column) * c + channel;
  }
  [[nodiscard]] HOST_DEVICE int filter_index(int filter, int row, int column, int channel) const {
    return ((filter * r + row) * s + column) * c + channel;
  }
  [[nodiscard]] HOST_DEVICE int output_index(int image, int row, int column, int filter) const {
    return ((image * p + row) * q + column) * k + filter;
  }

  // The window of output pixel (n·P + p)·Q + q. A ragged tile may ask for pixels past the end: they
  // get the last pixel's window, which is safe to read.
  [[nodiscard]] HOST_DEVICE Window window(int pixel) const {
    const int real_pixel = pixel < pixels ? pixel : pixels - 1;
    const int line = real_pixel / by_q_;
    const int top = input_row(line % by_p_, 0);
    const int left = input_column(real_pixel % by_q_, 0);
    const unsigned image = line / by_p_;
    return {top, left, ((image * h + top) * w + left) * c};
  }

  // The tap at position (r·S + s)·C + c of the depth.
  [[nodiscard]] HOST_DEVICE Tap tap(int position) const {
    const int cell = position / by_c_;
    const int down = cell / by_s_ * dilation_h;
    const int right = cell % by_s_ * dilation_w;
    return {down, right, (static_cast<unsigned>(down) * w + right) * c + position % by_c_};
  }

  [[nodiscard]] HOST_DEVICE bool inside(Window window, Tap tap) const {
    return inside(window.top + tap.down, window.left + tap.right);
  }
  [[nodiscard]] HOST_DEVICE static unsigned input_index(Window window, Tap tap) {
    return window.offset + tap.offset;
  }

 private:
  Divisor by_p_;
  Divisor by_q_;
  Divisor by_s_;
  Divisor by_c_;
};

}  // namespace convladder
