// How far each output of the FFT detour may lie from the exact sum, before it is rounded to fp16.
//
// With u = 2^-24, a radix-2 stage adds a relative error of at most 8u, twiddle factors included,
// and a tile's transform has L = log2(height · width) stages. Take x, a pair of tiles, and w, a
// filter, in one channel. By Parseval's identity and Cauchy-Schwarz, each of the three transforms
// moves an output by at most 8Lu·‖x‖·‖w‖. The sum over C channels adds 2C products for each part of
// a complex number, so it moves an output by at most 3Cu·‖x‖·‖w‖ for every channel.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "conv/layout.hpp"
#include "tiling.hpp"

namespace convladder {
namespace fft_bound {

inline void add_squares(std::span<double> sums, std::span<const float> values) {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += 1.0 * values[i] * values[i];
}

// ‖w‖ for each channel of filter k.
inline std::vector<double> filter_norms(const Layout& layout, std::span<const float> filter,
                                        int k) {
  std::vector<double> norms(layout.c);
  for (int tap = 0; tap < layout.r * layout.s; ++tap) {
    add_squares(norms, filter.subspan(layout.filter_index(k, tap / layout.s, tap % layout.s, 0)));
  }
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

// ‖x‖ for each channel of a pair of tiles.
inline std::vector<double> pair_norms(const Layout& layout, const Tiling& tiling,
                                      std::span<const float> input, int pair) {
  std::vector<double> norms(layout.c);
  for (int tile = 2 * pair; tile < std::min(2 * pair + 2, tiling.tiles); ++tile) {
    const Origin origin = tiling.origin(tile);
    for (int pixel = 0; pixel < tiling.height * tiling.width; ++pixel) {
      const int h = layout.input_row(origin.p + pixel / tiling.width, 0);
      const int w = layout.input_column(origin.q + pixel % tiling.width, 0);
      if (layout.inside(h, w))
        add_squares(norms, input.subspan(layout.input_index(origin.image, h, w, 0)));
    }
  }
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

}  // namespace fft_bound

inline std::vector<float> fft_error_bound(const Shape& shape, std::span<const float> input,
                                          std::span<const float> filter) {
  const Layout layout(shape);
  const Tiling tiling = choose_tiling(shape);
  const double stages = std::log2(tiling.height * tiling.width);
  const double relative = std::expm1((3 * 8 * stages + 3.0 * layout.c) * 0x1p-24);
  std::vector<std::vector<double>> filters(layout.k);
  for (int k = 0; k < layout.k; ++k) filters[k] = fft_bound::filter_norms(layout, filter, k);

  std::vector<float> bounds(shape.output_elements());
  std::vector<float> by_filter(layout.k);  // All the outputs of a pair of tiles share these.
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    if (tile % 2 == 0) {
      const std::vector<double> pair = fft_bound::pair_norms(layout, tiling, input, tile / 2);
      for (int k = 0; k < layout.k; ++k) {
        const double products =
            std::inner_product(pair.begin(), pair.end(), filters[k].begin(), 0.0);
        by_filter[k] = static_cast<float>(relative * products);
      }
    }
    const Origin origin = tiling.origin(tile);
    for (int p = origin.p; p < std::min(origin.p + tiling.kept_rows, layout.p); ++p) {
      for (int q = origin.q; q < std::min(origin.q + tiling.kept_columns, layout.q); ++q) {
        std::copy(by_filter.begin(), by_filter.end(),
                  &bounds[layout.output_index(origin.image, p, q, 0)]);
      }
    }
  }
  return bounds;
}

}  // namespace convladder
