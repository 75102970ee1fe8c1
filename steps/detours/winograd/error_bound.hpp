// How far each output of F(2×2, 3×3) may lie from the exact sum, before it is rounded to fp16.
//
// An output adds 9 of the 16 points, each a dot product u·v over the channels. With h = 2^-11:
//   - v adds four pixels in two rounded fp16 steps: it is off by at most 2h·(|d| + |d| + |d| +
//   |d|).
//   - u is rounded once to fp16: it is off by h·|u|, plus what fp32 and underflow lose before that.
//   - By Cauchy-Schwarz, the sum of |u|·|d| over the channels is at most ‖u‖·‖d‖.
// So a point adds an error of 3h·‖u‖·(‖d‖ + ‖d‖ + ‖d‖ + ‖d‖). The fp32 sums add a little for every
// point, since the butterflies pass all 16 through each output's register.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "conv/layout.hpp"

namespace convladder {
namespace winograd_bound {

using PerPoint = std::array<std::array<double, 4>, 4>;

constexpr double kFilterTransform[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
constexpr int kPixelsOfPoint[4][2] = {{0, 2}, {1, 2}, {1, 2}, {1, 3}};
constexpr double kHalfRounding = 0x1p-11;
constexpr double kFloatRounding = 0x1p-23;  // Tensor cores may truncate, which doubles it.

// ‖u‖ for each point of filter k, raised by as much as covers the losses before its rounding.
inline PerPoint filter_norms(const Layout& layout, std::span<const float> filter, int k) {
  PerPoint norms{};
  for (int point = 0; point < 16; ++point) {
    double squares = 0;
    for (int c = 0; c < layout.c; ++c) {
      double u = 0;
      double magnitude = 0;
      for (int tap = 0; tap < 9; ++tap) {
        const double term = kFilterTransform[point / 4][tap / 3] *
                            kFilterTransform[point % 4][tap % 3] *
                            filter[layout.filter_index(k, tap / 3, tap % 3, c)];
        u += term;
        magnitude += std::abs(term);
      }
      const double loss = magnitude == 0 ? 0 : 2 * kFloatRounding * magnitude + 0x1p-25;
      squares += std::pow(std::abs(u) + loss / kHalfRounding, 2);
    }
    norms[point / 4][point % 4] = std::sqrt(squares);
  }
  return norms;
}

inline double pixel_norm(const Layout& layout, std::span<const float> input, int n, int h, int w) {
  if (!layout.inside(h, w)) return 0;
  double squares = 0;
  for (const double value : input.subspan(layout.input_index(n, h, w, 0), layout.c)) {
    squares += value * value;
  }
  return std::sqrt(squares);
}

// The four ‖d‖ of each point, for the quad whose first output is (p, q).
inline PerPoint patch_norms(const Layout& layout, std::span<const float> input, int n, int p,
                            int q) {
  PerPoint pixels{};
  for (int y = 0; y < 4; ++y) {
    for (int x = 0; x < 4; ++x) {
      pixels[y][x] =
          pixel_norm(layout, input, n, layout.input_row(p, y), layout.input_column(q, x));
    }
  }
  PerPoint norms{};
  for (int point = 0; point < 16; ++point) {
    for (const int y : kPixelsOfPoint[point / 4]) {
      for (const int x : kPixelsOfPoint[point % 4]) norms[point / 4][point % 4] += pixels[y][x];
    }
  }
  return norms;
}

// The bound for output (i, j) of a quad, which adds the points from (i, j) to (i + 2, j + 2).
inline double output_bound(const PerPoint& u, const PerPoint& d, int i, int j, int channels) {
  double own = 0;
  double all = 0;
  for (int y = 0; y < 4; ++y) {
    for (int x = 0; x < 4; ++x) {
      all += u[y][x] * d[y][x];
      if (y >= i && y <= i + 2 && x >= j && x <= j + 2) own += u[y][x] * d[y][x];
    }
  }
  constexpr double kThreeRoundings = 3 * kHalfRounding * (1 + 2 * kHalfRounding);
  // Four phases and three butterflies. Tensor cores truncate once more for each four products.
  const double additions = 1.25 * (4.0 * channels + 3);
  return kThreeRoundings * own + additions * kFloatRounding * all;
}

}  // namespace winograd_bound

inline std::vector<float> winograd_error_bound(const Shape& shape, std::span<const float> input,
                                               std::span<const float> filter) {
  using namespace winograd_bound;
  const Layout layout(shape);
  std::vector<PerPoint> filters(layout.k);
  for (int k = 0; k < layout.k; ++k) filters[k] = filter_norms(layout, filter, k);

  std::vector<float> bounds(shape.output_elements());
  for (int n = 0; n < layout.n; ++n) {
    for (int p = 0; p < layout.p; p += 2) {
      for (int q = 0; q < layout.q; q += 2) {
        const PerPoint patch = patch_norms(layout, input, n, p, q);
        for (int i = 0; i < 2 && p + i < layout.p; ++i) {
          for (int j = 0; j < 2 && q + j < layout.q; ++j) {
            for (int k = 0; k < layout.k; ++k) {
              bounds[layout.output_index(n, p + i, q + j, k)] =
                  static_cast<float>(output_bound(filters[k], patch, i, j, layout.c));
            }
          }
        }
      }
    }
  }
  return bounds;
}

}  // namespace convladder
