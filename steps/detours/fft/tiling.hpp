// How overlap-save cuts the images into tiles, and which tile size costs least.
#pragma once

#include <algorithm>
#include <cstdint>

#include "conv/divisor.hpp"
#include "conv/shape.hpp"

namespace convladder {

constexpr int kMaxLength = 256;  // Of one FFT.
constexpr int kMaxSpan = kMaxLength / 2;

// A tile's first output.
struct Origin {
  int image;
  int p;
  int q;
};

// A tile is `height` × `width` input pixels. Its correlation with the filter wraps around, which
// spoils the last span - 1 rows and columns, so the next tile starts that much earlier.
//
//   |<------ width ------>|
//   |   kept   | spoiled  |
//              |   kept   | spoiled  |
struct Tiling {
  constexpr Tiling(const Shape& shape, int height, int width)
      : height(height),
        width(width),
        kept_rows(std::min(height - shape.span_h() + 1, shape.p())),
        kept_columns(std::min(width - shape.span_w() + 1, shape.q())),
        down(ceil_div(shape.p(), kept_rows)),
        across(ceil_div(shape.q(), kept_columns)),
        tiles(shape.n * down * across),
        pairs(ceil_div(tiles, 2)) {}

  [[nodiscard]] HOST_DEVICE Origin origin(int tile) const {
    return {tile / across / down, tile / across % down * kept_rows, tile % across * kept_columns};
  }

  int height;
  int width;
  int kept_rows;
  int kept_columns;
  int down;    // Tiles in an image, from top to bottom
  int across;  // and from left to right.
  int tiles;
  int pairs;  // Tiles 2i and 2i + 1 are the real and the imaginary part of one complex tile.
};

// The work, counted in complex multiply-adds. Large tiles waste less on overlap, but the filters
// must be transformed to the tiles' size too.
constexpr double cost_of(const Shape& shape, const Tiling& tiling) {
  // Transforming a value moves about 32 bytes, in which time a recent card does this many.
  constexpr double kTransformCost = 64;
  const double weights = 1.0 * shape.c * shape.k;
  const double transformed = weights + tiling.pairs * (1.0 * shape.c + shape.k);
  return (weights * tiling.pairs + kTransformCost * transformed) * tiling.height * tiling.width;
}

// For a filter that spans at most kMaxSpan each way.
constexpr Tiling choose_tiling(const Shape& shape) {
  Tiling best(shape, kMaxLength, kMaxLength);
  for (int height = kMaxLength; height >= shape.span_h(); height /= 2) {
    for (int width = kMaxLength; width >= shape.span_w(); width /= 2) {
      const Tiling tiling(shape, height, width);
      if (cost_of(shape, tiling) <= cost_of(shape, best)) best = tiling;
    }
  }
  return best;
}

}  // namespace convladder
