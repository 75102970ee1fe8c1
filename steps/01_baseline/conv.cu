// Step 01: the baseline.
//
// A thread takes one output position and computes it for every image and every filter, reading
// each operand straight from global memory. The variant `full_grid` hands images and filters to
// more blocks and changes nothing else, to show what filling the GPU is worth on its own.
#include "device/kernel.cuh"

namespace convladder {

constexpr int kSide = 16;  // A block covers 16×16 output positions.

// A plane is one filter applied to one image. Each block computes `planes_per_block` of them.
template <class T>
__global__ void conv(const T* __restrict__ input, const T* __restrict__ filter,
                     T* __restrict__ output, Layout layout, int planes_per_block) {
  // Blocks are numbered along x alone, because y and z end at 65,535.
  const int blocks_down = ceil_div(layout.p, kSide);
  const int blocks_across = ceil_div(layout.q, kSide);
  const int p = blockIdx.x % blocks_down * kSide + threadIdx.x;
  const int q = blockIdx.x / blocks_down % blocks_across * kSide + threadIdx.y;
  const int first_plane = blockIdx.x / blocks_down / blocks_across * planes_per_block;
  if (p >= layout.p || q >= layout.q) return;

  for (int plane = first_plane; plane < first_plane + planes_per_block; ++plane) {
    const int n = plane / layout.k;
    const int k = plane % layout.k;
    Sum<T> sum = 0;
    for (int c = 0; c < layout.c; ++c) {
      for (int r = 0; r < layout.r; ++r) {
        for (int s = 0; s < layout.s; ++s) {
          const int h = layout.input_row(p, r);
          const int w = layout.input_column(q, s);
          if (!layout.inside(h, w)) continue;
          sum += Sum<T>(input[layout.input_index(n, h, w, c)]) *
                 Sum<T>(filter[layout.filter_index(k, r, s, c)]);
        }
      }
    }
    output[layout.output_index(n, p, q, k)] = T(sum);
  }
}

template <class T, bool kFullGrid = false>
void run(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const int planes = layout.n * layout.k;
  const int planes_per_block = kFullGrid ? 1 : planes;
  const int blocks_per_plane = ceil_div(layout.p, kSide) * ceil_div(layout.q, kSide);
  launch(conv<T>, planes / planes_per_block * blocks_per_plane, dim3(kSide, kSide), 0,
         problem.input, problem.filter, problem.output, layout, planes_per_block);
}

Step describe_step() {
  return {.idea = "a GPU thread per output position, reading global memory directly",
          .builds_on = "00_cpu",
          .counter = "",
          .kernels = {{run<half>, Pipe::kFfma},
                      {run<int8_t>, Pipe::kImad},
                      {run<half, true>, Pipe::kFfma, {}, "full_grid"},
                      {run<int8_t, true>, Pipe::kImad, {}, "full_grid"}}};
}

}  // namespace convladder
