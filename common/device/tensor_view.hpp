// The two ways in which Hopper's copy engine, TMA, can see a tensor.
//
// Either way a copy lands in shared memory as rows of 64 or 128 bytes, swizzled over that width.
// Whatever lies outside the tensor arrives as zeros.
#pragma once

#include <array>
#include <cstdint>

#include "conv/shape.hpp"

namespace convladder {

// Five axes, the innermost first. A copy takes a box, and each run along axis 0 becomes a row.
struct TiledView {
  struct Axis {
    int size;
    int64_t stride;  // In elements. Axis 0 is dense; the others step by multiples of 16 bytes.
    int box;
  };

  const void* data;
  int element_bytes;
  std::array<Axis, 5> axes;
};

// An N×H×W×C tensor, with a frame on each image. A copy walks the frame in reading order, from one
// image on into the next, and `channels` of the pixel at each position become a row.
struct Im2colView {
  struct Frame {
    int first;   // Where the frame starts, counted from the image's first pixel,
    int last;    // and where it ends, counted from the image's last.
    int stride;  // Of the walk.

    [[nodiscard]] constexpr int length(int image_size) const { return image_size - first + last; }

    // What the hardware has bits for. A tap may then lie up to kMaxReach beyond a position.
    [[nodiscard]] constexpr bool expressible() const {
      return first >= -128 && first <= 127 && last >= -128 && last <= 127 && stride <= 8;
    }
  };
  static constexpr int kMaxReach = 255;

  const void* data;
  int element_bytes;
  Shape shape;  // Only n, h, w and c matter.
  Frame down;
  Frame across;
  int channels;
  int pixels;  // Rows in one copy.
  // A pixel's channels run on into its neighbours', this many pixels in all. The image is then
  // narrower by the last few pixels, which have too few neighbours.
  int joined = 1;
};

}  // namespace convladder
