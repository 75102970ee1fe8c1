// The fused ending of every kernel that the library may choose.
#include "measure/fused.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "catch.hpp"
#include "conv/layout.hpp"
#include "formats/shape_text.hpp"
#include "support/gpu.hpp"

namespace convladder {
namespace {

constexpr Ending kAll{.scale = true, .bias = true, .residual = true, .relu = true};
const std::vector<std::string> kKernels{"07_dp4a",      "08_wmma",       "09_mma_ptx",
                                        "10_wgmma_tma", "11_halo_reuse", "12_winograd_1d",
                                        "few_channels", "split_k",       "square_patches"};

bool has_type(const std::string& kernel, DType dtype) {
  return kernel != (dtype == DType::kFp16 ? "07_dp4a" : "12_winograd_1d");
}

void verify_every_kernel(FusedRunner& runner, const std::string& keys, Ending ending) {
  const Shape shape = parse_shape(keys).shape;
  for (const std::string& kernel : kKernels) {
    for (const DType dtype : kDTypes) {
      if (!has_type(kernel, dtype)) continue;
      CAPTURE(keys, name_of(dtype));
      CHECK_THAT(runner.verify(shape, dtype, {.ending = ending, .kernel = kernel}),
                 ContainsSubstring(kernel));
    }
  }
}

TEST_CASE("the fused ending is exact and has no fault, with K padded or ragged") {
  FusedRunner runner(Backend::kInspect);
  verify_every_kernel(runner, "n=2,h=5,w=7,c=3,k=37", kAll);
}

TEST_CASE("the fused ending is exact over several tiles, which hang over the last filter") {
  FusedRunner runner(Backend::kEmulator);
  verify_every_kernel(runner, "n=2,h=13,w=14,c=16,k=192", kAll);
  // With a tile of 64 filters, a lane of steps 10 and 11 ends pixels of two strips at once.
  verify_every_kernel(runner, "n=3,h=19,w=21,c=16,k=32", kAll);
}

TEST_CASE("each term of the fused ending works alone") {
  FusedRunner runner(Backend::kEmulator);
  for (const Ending ending : {Ending{.scale = true}, Ending{.bias = true}, Ending{.residual = true},
                              Ending{.relu = true}}) {
    for (const DType dtype : kDTypes) {
      CHECK_NOTHROW(runner.verify(parse_shape("n=1,h=4,w=5,c=16,k=21").shape, dtype,
                                  {.ending = ending, .kernel = "10_wgmma_tma"}));
    }
  }
}

TEST_CASE("a split tile is ended once, after its blocks' sums are added") {
  FusedRunner runner(Backend::kInspect);
  CHECK_THAT(runner.verify(parse_shape("n=1,h=4,w=4,c=256,k=16").shape, DType::kFp16, {kAll}),
             ContainsSubstring(" split "));
  const std::string kernel = GENERATE("split_k", "square_patches");
  const Shape deep = parse_shape("n=1,h=4,w=4,c=1024,k=16").shape;
  CHECK_THAT(runner.verify(deep, DType::kFp16, {.ending = kAll, .kernel = kernel}),
             ContainsSubstring(" split "));
}

TEST_CASE("the library has a fused kernel for each older card") {
  const int arch = GENERATE(70, 75, 80, 120);
  FusedRunner runner(Backend::kEmulator, arch);
  // Plans are kept for the life of a process, in which a card never changes. So the shape does.
  const Shape shape{.h = 5, .w = arch / 5, .c = 40, .k = 11, .r = 2, .s = 2};
  for (const DType dtype : kDTypes) {
    CHECK_THAT(runner.verify(shape, dtype, {kAll}),
               ContainsSubstring(arch >= 80                            ? "09_mma_ptx"
                                 : arch == 70 && dtype == DType::kInt8 ? "07_dp4a"
                                                                       : "08_wmma"));
  }
}

TEST_CASE("in each of the library's kernels a NaN spoils only the outputs whose windows hold it") {
  const Layout layout(parse_shape("n=2,h=4,w=5,c=3,k=2").shape);
  const std::vector<Fp16> filter(layout.filter_elements(), Fp16(1));
  std::vector<Fp16> input(layout.input_elements(), Fp16(1));
  // Each is the neighbour in memory of a pixel whose windows do not hold it.
  const std::array spoilt{layout.input_index(0, 3, 4, 2), layout.input_index(1, 2, 0, 0)};
  for (const int index : spoilt) input[index] = Fp16(std::numeric_limits<float>::quiet_NaN());
  const auto window_holds_one = [&](int pixel) {
    const Window window = layout.window(pixel);
    for (int position = 0; position < layout.depth; ++position) {
      const Tap tap = layout.tap(position);
      if (layout.inside(window, tap) && std::isnan(float(input[Layout::input_index(window, tap)])))
        return true;
    }
    return false;
  };

  FusedRunner runner(Backend::kEmulator);
  for (const bool relu : {false, true}) {
    std::vector<std::string> names = kKernels;
    std::erase(names, "07_dp4a");
    if (!relu) names.emplace_back("03_tiling");
    for (const std::string& name : names) {
      std::vector<Fp16> output(layout.output_elements());
      runner.run(layout, DType::kFp16, {.ending = {.relu = relu}, .kernel = name},
                 {std::as_bytes(std::span(input)), std::as_bytes(std::span(filter)),
                  std::as_writable_bytes(std::span(output))});
      for (int i = 0; i < std::ssize(output); ++i) {
        CAPTURE(name, relu, i);
        CHECK(std::isnan(float(output[i])) == window_holds_one(i / layout.k));
      }
    }
  }
}

TEST_CASE("the fused ending is exact on the GPU", "[gpu]") {
  testing::skip_without_gpu();
  FusedRunner runner(Backend::kGpu);
  const std::vector<std::string> shapes{"n=2,h=5,w=7,c=3,k=37", "n=16,h=56,w=56,c=16,k=192",
                                        "n=16,h=56,w=56,c=16,k=32"};
  for (const std::string& keys : shapes) {
    if (gpu_arch() == 90) verify_every_kernel(runner, keys, kAll);
    for (const DType dtype : kDTypes)
      CHECK_NOTHROW(runner.verify(parse_shape(keys).shape, dtype, {kAll}));
  }
}

}  // namespace
}  // namespace convladder
