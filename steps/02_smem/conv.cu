// Step 02: shared memory.
//
// Neighbouring outputs read nearly the same inputs, and in step 01 each thread fetches its own.
// Here a block fetches the patch under its 16×16 outputs once, halo included, and all its threads
// read it from shared memory. As in `full_grid`, a block computes one filter on one image.
#include "device/kernel.cuh"

namespace convladder {

constexpr int kSide = 16;      // A block covers 16×16 output positions,
constexpr int kChannels = 16;  // and takes the input channels 16 at a time.
constexpr int kThreads = kSide * kSide;
constexpr int kSharedBytes = 48 * 1024;  // What every card gives a block.

// A patch along one axis. With stride 1 and three taps it is 18 cells long:
//
//   halo  [ the 16 outputs' own inputs ]  halo
struct Axis {
  int taps;     // Filter taps that one patch serves.
  int cells;    // Its length.
  int gap;      // Input pixels from one cell to the next.
  int advance;  // Cells from one output to the next.
};

struct Patch {
  Axis down;
  Axis across;
};

// The patch serves the whole filter. If a huge filter, stride or dilation would make that too
// large, it serves one tap at a time, and holds only the 16×16 inputs under that tap.
template <class T>
Patch choose_patch(const Shape& shape) {
  const double rows = (kSide - 1.0) * shape.stride_h + shape.span_h();
  const double columns = (kSide - 1.0) * shape.stride_w + shape.span_w();
  if ((rows * columns + shape.r * shape.s) * kChannels * sizeof(T) > kSharedBytes) {
    return {{1, kSide, shape.stride_h, 1}, {1, kSide, shape.stride_w, 1}};
  }
  return {{shape.r, static_cast<int>(rows), 1, shape.stride_h},
          {shape.s, static_cast<int>(columns), 1, shape.stride_w}};
}

template <class T>
__global__ void conv(const T* __restrict__ input, const T* __restrict__ filter,
                     T* __restrict__ output, Layout layout, Patch patch) {
  // Blocks are numbered along x alone, because y and z end at 65,535.
  const int blocks_down = ceil_div(layout.p, kSide);
  const int blocks_across = ceil_div(layout.q, kSide);
  const int first_p = blockIdx.x % blocks_down * kSide;
  const int first_q = blockIdx.x / blocks_down % blocks_across * kSide;
  const int plane = blockIdx.x / blocks_down / blocks_across;
  const int n = plane / layout.k;
  const int k = plane % layout.k;
  const int thread = threadIdx.y * kSide + threadIdx.x;

  const int input_count = patch.down.cells * patch.across.cells * kChannels;
  const int weight_count = patch.down.taps * patch.across.taps * kChannels;
  T* inputs = dynamic_shared<T>();    // [row][column][channel]
  T* weights = inputs + input_count;  // [r][s][channel]

  Sum<T> sum = 0;
  for (int r0 = 0; r0 < layout.r; r0 += patch.down.taps) {
    for (int s0 = 0; s0 < layout.s; s0 += patch.across.taps) {
      for (int c0 = 0; c0 < layout.c; c0 += kChannels) {
        // Idea: fill `inputs` together, every thread taking each 256th element. Whatever lies in
        // the padding, or past the last channel, is zero.
        for (int i = thread; i < input_count; i += kThreads) {
          const int cell = i / kChannels;
          const int h = layout.input_row(first_p, r0) + cell / patch.across.cells * patch.down.gap;
          const int w =
              layout.input_column(first_q, s0) + cell % patch.across.cells * patch.across.gap;
          const int c = c0 + i % kChannels;
          const bool real = layout.inside(h, w) && c < layout.c;
          inputs[i] = real ? input[layout.input_index(n, h, w, c)] : T(0);
        }

        for (int i = thread; i < weight_count; i += kThreads) {
          const int r = r0 + i / kChannels / patch.across.taps;
          const int s = s0 + i / kChannels % patch.across.taps;
          const int c = c0 + i % kChannels;
          weights[i] = c < layout.c ? filter[layout.filter_index(k, r, s, c)] : T(0);
        }
        __syncthreads();  // The patch is whole before anyone reads it.

        for (int r = 0; r < patch.down.taps; ++r) {
          for (int s = 0; s < patch.across.taps; ++s) {
            const int row = threadIdx.y * patch.down.advance + r * layout.dilation_h;
            const int column = threadIdx.x * patch.across.advance + s * layout.dilation_w;
            for (int c = 0; c < kChannels; ++c) {
              sum += Sum<T>(inputs[(row * patch.across.cells + column) * kChannels + c]) *
                     Sum<T>(weights[(r * patch.across.taps + s) * kChannels + c]);
            }
          }
        }
        __syncthreads();  // Everyone has read the patch before the next one overwrites it.
      }
    }
  }

  // Threads past the edge helped to fetch, so they could not leave earlier.
  const int p = first_p + threadIdx.y;
  const int q = first_q + threadIdx.x;
  if (p < layout.p && q < layout.q) output[layout.output_index(n, p, q, k)] = T(sum);
}

template <class T>
void run(const Problem<T>& problem) {
  const Layout layout(problem.shape);
  const Patch patch = choose_patch<T>(layout);
  const int cells = patch.down.cells * patch.across.cells + patch.down.taps * patch.across.taps;
  const int planes = layout.n * layout.k;
  const int blocks_per_plane = ceil_div(layout.p, kSide) * ceil_div(layout.q, kSide);
  launch(conv<T>, planes * blocks_per_plane, dim3(kSide, kSide), sizeof(T) * cells * kChannels,
         problem.input, problem.filter, problem.output, layout, patch);
}

Step describe_step() {
  return {.idea = "a block fetches an input patch and the filter into shared memory together",
          .builds_on = "01_baseline",
          .counter = "global_load_bytes",
          .kernels = {{run<half>, Pipe::kFfma}, {run<int8_t>, Pipe::kImad}}};
}

}  // namespace convladder
