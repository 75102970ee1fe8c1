// Step 00: the CPU.
//
// The convolution as direct loops. Threads share out the output pixels, and within a pixel the
// SIMD lanes take neighbouring filters. The variant `serial` is the same code on one thread.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "conv/fp16.hpp"
#include "conv/layout.hpp"
#include "conv/simd.hpp"
#include "conv/step.hpp"

namespace convladder {

// K×R×S×C becomes R×S×C×K, so that the weights which meet one input value lie side by side.
template <class T>
std::vector<Sum<T>> transpose(const T* filter, const Layout& layout) {
  std::vector<Sum<T>> weights(layout.filter_elements());
  for (int k = 0; k < layout.k; ++k) {
    for (int position = 0; position < layout.depth; ++position) {
      weights[position * layout.k + k] = Sum<T>(filter[k * layout.depth + position]);
    }
  }
  return weights;
}

// Adds up all K outputs of one pixel.
template <class T>
WIDEST_SIMD void convolve_pixel(const T* input, const Sum<T>* weights, Sum<T>* sums,
                                const Layout& layout, int n, int p, int q) {
  const int filters = layout.k;
  for (int r = 0; r < layout.r; ++r) {
    for (int s = 0; s < layout.s; ++s) {
      const int h = layout.input_row(p, r);
      const int w = layout.input_column(q, s);
      if (!layout.inside(h, w)) continue;
      for (int c = 0; c < layout.c; ++c) {
        const auto value = Sum<T>(input[layout.input_index(n, h, w, c)]);
        const int first = layout.filter_index(0, r, s, c) * filters;
#pragma omp simd
        for (int k = 0; k < filters; ++k) sums[k] += value * weights[first + k];
      }
    }
  }
}

template <class T, bool kThreads = true>
void run(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const std::vector<Sum<T>> weights = transpose(problem.filter, layout);
#pragma omp parallel if (kThreads)
  {
    std::vector<Sum<T>> sums(layout.k);  // Each thread has its own.
#pragma omp for collapse(3)
    for (int n = 0; n < layout.n; ++n) {
      for (int p = 0; p < layout.p; ++p) {
        for (int q = 0; q < layout.q; ++q) {
          std::ranges::fill(sums, 0);
          convolve_pixel(problem.input, weights.data(), sums.data(), layout, n, p, q);
          T* const output = problem.output + layout.output_index(n, p, q, 0);
          for (int k = 0; k < layout.k; ++k) output[k] = T(sums[k]);
        }
      }
    }
  }
}

Step describe_step() {
  return {.idea = "direct loops on the CPU, with OpenMP threads and SIMD",
          .builds_on = "",
          .counter = "",
          .kernels = {{run<Fp16>, Pipe::kCpu},
                      {run<int8_t>, Pipe::kCpu},
                      {run<Fp16, false>, Pipe::kCpu, {}, "serial"},
                      {run<int8_t, false>, Pipe::kCpu, {}, "serial"}}};
}

}  // namespace convladder
