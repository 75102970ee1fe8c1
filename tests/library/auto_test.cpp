// `auto` and the detours that exist for it, in the emulator.
#include <cmath>
#include <limits>
#include <random>

#include "catch.hpp"
#include "conv/fp16.hpp"
#include "conv/layout.hpp"
#include "formats/shape_rules.hpp"
#include "library/kernels.hpp"
#include "measure/runner.hpp"
#include "support/bad_input.hpp"
#include "support/gpu.hpp"
#include "support/sandbox.hpp"

namespace convladder {
namespace {

using testing::between;

Row run(Runner& runner, const std::string& step, const std::string& keys, DType dtype,
        Backend backend = Backend::kEmulator) {
  const Job job = built_job(find_step(step), backend);
  const Row row = runner.run({&job, 1}, {parse_shape(keys), dtype, Data::kWide}).front();
  INFO(step << " --dtype " << row.dtype << " --shape " << keys << ": " << row.note << "; "
            << row.reason);
  CHECK(row.status == Status::kOk);
  return row;
}

std::vector<std::string> odd_shapes(int count) {
  std::mt19937 random(7);
  const auto up_to = [&](int most) { return between(random, 1, most); };
  std::vector<std::string> shapes;
  while (std::ssize(shapes) < count) {
    Shape shape{up_to(2),  up_to(12), up_to(20), up_to(shapes.size() % 2 == 0 ? 5 : 80),
                up_to(70), up_to(4),  up_to(7)};
    shape.stride_h = up_to(2);
    shape.stride_w = up_to(3);
    shape.dilation_w = shapes.size() % 3 == 0 ? 2 : 1;
    for (int* pad : {&shape.pad_top, &shape.pad_left, &shape.pad_bottom, &shape.pad_right})
      *pad = up_to(4) - 1;
    if (testing::refusal_of([&] { validate(shape); }) == "accepted")
      shapes.push_back(shape_keys(shape));
  }
  return shapes;
}

// The row of `auto` on an emulated card with an H100's multiprocessors.
Row on_a_whole_card(const std::string& command, const std::string& keys) {
  const testing::Sandbox box;
  const ProcessResult result = box.run(
      {command, "auto", "--device=emulator", "--dtype=fp16", "--shape", keys, "--log=log.json"},
      {{"CONVLADDER_SM_COUNT", "132"}});
  INFO(result.out << result.err);
  REQUIRE(result.ok());
  return read_log(box / "log.json").results.at(0);
}

TEST_CASE("auto takes odd shapes on every card, with no padding from the harness") {
  const int arch = GENERATE(70, 75, 80, 90);
  Runner runner({.arch = arch, .timed = false});
  std::vector<std::string> shapes = odd_shapes(6);
  shapes.insert(shapes.end(),
                {"n=1,h=1,w=1,c=1,k=1,r=1,s=1", "n=1,h=70,w=70,c=40,k=2,stride=30,dilation=20"});
  for (const std::string& keys : shapes) {
    for (const DType dtype : kDTypes) {
      CAPTURE(arch);
      CHECK_THAT(run(runner, "auto", keys, dtype).note, !ContainsSubstring("with zeros"));
    }
  }
}

TEST_CASE("on an older card auto pads on the device, and folds a first layer's filter rows") {
  const std::string stem = "n=1,h=60,w=60,c=3,k=20,r=7,s=7,stride=2,pad=3";
  Runner turing({.arch = 75, .timed = false});
  CHECK(run(turing, "auto", stem, DType::kFp16, Backend::kInspect).note ==
        "08_wmma, filter rows folded, C padded to 24, K padded to 24");
  Runner volta({.arch = 70, .timed = false});
  CHECK_THAT(run(volta, "auto", stem, DType::kInt8).note, ContainsSubstring("07_dp4a"));
  Runner ampere({.arch = 80, .timed = false});
  CHECK_THAT(run(ampere, "auto", stem, DType::kInt8).note, ContainsSubstring("few_channels"));
}

TEST_CASE("auto splits a deep layer only on a card that it cannot fill") {
  const std::string deep = "n=1,h=7,w=7,c=512,k=24";
  CHECK_THAT(on_a_whole_card("inspect", deep).note,
             ContainsSubstring("square_patches") && ContainsSubstring(" split "));
  CHECK_THAT(on_a_whole_card("inspect", "n=1,h=14,w=14,c=512,k=24,stride=2").note,
             ContainsSubstring("split_k") && ContainsSubstring(" split "));
  Runner two_multiprocessors({.timed = false});
  CHECK_THAT(run(two_multiprocessors, "auto", "n=4,h=14,w=14,c=64,k=128", DType::kFp16).note,
             !ContainsSubstring(" split "));
}

TEST_CASE("a tile with no split is right from the registers, and by way of the table") {
  Runner runner({.timed = false});
  for (const int filters : {32, 96, 160, 224, 80, 37}) {  // The last two are no whole deals.
    for (const DType dtype : kDTypes) {
      run(runner, "split_k:unsplit", "n=2,h=7,w=11,c=80,r=2,s=2,k=" + std::to_string(filters),
          dtype, Backend::kInspect);
    }
  }
}

TEST_CASE("split_k joins the pixels under a filter row only where they lie together") {
  using split_k::rounds_of;
  const std::string layer = "n=2,h=9,w=27,c=32,k=32,r=5,s=10,";
  CHECK(rounds_of(parse_shape(layer + "pad=0").shape, 1) == 15);
  CHECK(rounds_of(parse_shape(layer + "pad=0").shape, 2) == 25);
  CHECK(rounds_of(parse_shape(layer + "pad=1").shape, 1) == 50);
  CHECK(rounds_of(parse_shape(layer + "pad=0,dilation=2").shape, 1) == 50);

  Runner runner({.timed = false});
  for (const std::string keys : {"pad=0", "pad=0,stride=2", "pad=0,stride=3", "pad=0,dilation=2"}) {
    for (const DType dtype : kDTypes)
      run(runner, "split_k:thirds", layer + keys, dtype, Backend::kInspect);
  }
}

TEST_CASE("square patches are right where their buffers are reused, and a split cuts a slab") {
  const std::string step = GENERATE("square_patches", "square_patches:thirds");
  Runner runner({.timed = false});
  for (const char* keys :
       {"n=2,h=9,w=11,c=600,k=32", "n=1,h=7,w=9,c=520,k=160", "n=3,h=8,w=5,c=1400,k=5,r=1,s=2",
        "n=1,h=9,w=9,c=272,k=64,r=2,s=9", "n=1,h=10,w=7,c=144,k=96,dilation=3"}) {
    for (const DType dtype : kDTypes) run(runner, step, keys, dtype, Backend::kInspect);
  }
}

TEST_CASE("auto loads the pixels of a layer with few filters once") {
  CHECK_THAT(on_a_whole_card("run", "n=2,h=64,w=64,c=128,k=32,r=5,s=5").note,
             ContainsSubstring("square_patches"));
}

TEST_CASE("auto takes step 12 only where its rounding is allowed") {
  const std::string large = "n=2,h=28,w=28,c=125,k=128";
  Runner runner({.timed = false});
  CHECK(run(runner, "auto:winograd", large, DType::kFp16).note ==
        "12_winograd_1d, C padded to 128");
  CHECK_THAT(run(runner, "auto", large, DType::kFp16).note, !ContainsSubstring("winograd"));
}

TEST_CASE("a search is skipped where there is no clock") {
  const Job job = built_job(find_step("auto:search"), Backend::kEmulator);
  const Row row = Runner({.timed = false}).run({&job, 1}, {parse_shape("small")}).front();
  CHECK(row.status == Status::kSkipped);
  CHECK_THAT(row.reason, ContainsSubstring("needs times"));
}

TEST_CASE("a NaN spoils only the outputs whose windows hold it") {
  const auto [step, keys] =
      GENERATE(std::pair("few_channels", "n=2,h=6,w=19,c=3,k=5"),
               std::pair("few_channels", "n=2,h=9,w=9,c=1,k=8,r=3,s=5,stride=2"),
               std::pair("split_k:thirds", "n=2,h=5,w=6,c=72,k=5"),
               std::pair("split_k", "n=2,h=5,w=9,c=24,k=5,pad=0"),
               std::pair("square_patches:thirds", "n=2,h=5,w=9,c=72,k=5"),
               std::pair("auto", "n=2,h=6,w=9,c=3,k=5,dilation=2"));
  const Layout layout(parse_shape(keys).shape);
  const std::vector<Fp16> filter(layout.filter_elements(), Fp16(1));
  Runner runner({.timed = false});
  for (const int column : {0, 4, layout.w - 1}) {
    std::vector<Fp16> input(layout.input_elements(), Fp16(1));
    const unsigned spoilt = layout.input_index(1, 2, column, 0);
    input[spoilt] = Fp16(std::numeric_limits<float>::quiet_NaN());
    std::vector<Fp16> output(layout.output_elements());
    const Row row =
        runner.convolve(built_job(find_step(step), Backend::kEmulator), layout, DType::kFp16,
                        std::as_bytes(std::span(input)), std::as_bytes(std::span(filter)),
                        std::as_writable_bytes(std::span(output)));
    REQUIRE(row.status == Status::kOk);
    for (int pixel = 0; pixel < layout.pixels; ++pixel) {
      bool holds = false;
      for (int position = 0; position < layout.depth; ++position) {
        const Window window = layout.window(pixel);
        const Tap tap = layout.tap(position);
        holds |= layout.inside(window, tap) && Layout::input_index(window, tap) == spoilt;
      }
      CAPTURE(step, keys, column, pixel);
      CHECK(std::isnan(float(output[pixel * layout.k])) == holds);
    }
  }
}

TEST_CASE("auto is right on the GPU, and a split gives the same bits on every run", "[gpu]") {
  testing::skip_without_gpu();
  Runner runner({.timed = false});
  for (const DType dtype : kDTypes) {
    for (const std::string& keys : odd_shapes(30)) run(runner, "auto", keys, dtype, Backend::kGpu);
  }
  std::vector<std::string> steps{"auto"};
  if (gpu_arch() == 90) steps.insert(steps.end(), {"split_k:thirds", "square_patches:thirds"});
  for (const std::string& step : steps) {
    const auto hash = [&] {
      return run(runner, step, "n=16,h=7,w=7,c=832,k=128,r=5,s=5", DType::kFp16, Backend::kGpu)
          .output_hash;
    };
    const auto first = hash();
    for (int i = 0; i < 5; ++i) CHECK(hash() == first);
  }
}

}  // namespace
}  // namespace convladder
