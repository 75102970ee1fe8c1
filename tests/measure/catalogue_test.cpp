#include "measure/catalogue.hpp"

#include "catch.hpp"
#include "conv/fp16.hpp"
#include "support/bad_input.hpp"
#include "support/sandbox.hpp"
#include "system/paths.hpp"

struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace convladder {
namespace {

using testing::refusal_of;

template <class T>
concept HasDType = requires { kDTypeOf<T>; };

static_assert(kDTypeOf<Fp16> == DType::kFp16 && kDTypeOf<int8_t> == DType::kInt8);
static_assert(std::is_same_v<Sum<Fp16>, float> && std::is_same_v<Sum<int32_t>, int32_t>);
static_assert(!HasDType<float> && !HasDType<__nv_bfloat16> && !HasDType<int16_t> &&
              !HasDType<uint8_t>);

TEST_CASE("a step is found by name, number or path") {
  const std::string name = "04_register_tiling";
  const auto directory = paths::steps() / name;
  for (const std::string& text : {name, std::string("4"), std::string("04"), name + "/",
                                  directory.string(), (directory / "conv.cu").string()}) {
    CHECK(find_step(text).entry.name == name);
  }
  CHECK(find_step("6:padded").variant == "padded");
  CHECK(find_step("winograd").entry.kind == Kind::kDetour);
  CHECK_THAT(refusal_of([] { find_step("99"); }), ContainsSubstring(name));
  CHECK_THAT(refusal_of([] { find_step(""); }), ContainsSubstring("no step"));
  CHECK_THAT(refusal_of([] { find_step("6:pad"); }), ContainsSubstring("padded"));
  CHECK_THAT(refusal_of([] { find_step("absent.cu"); }), ContainsSubstring("no file absent.cu"));
}

TEST_CASE("a step's file outside the steps is refused, with where it belongs") {
  const testing::Sandbox box;
  std::filesystem::copy_file(find_step("4").entry.source, box / "mine.cu");
  CHECK_THAT(refusal_of([&] { find_step((box / "mine.cu").string()); }),
             ContainsSubstring("mine.cu is a step") && ContainsSubstring("NAME/conv.cu"));
}

TEST_CASE("every file of a step says what it is, and is found by its label and its path") {
  for (const Entry& step : catalogue()) {
    if (step.kind != Kind::kStep && step.kind != Kind::kDetour) continue;
    for (const Entry& file : files_of(step)) {
      INFO(file.label());
      const Description description = describe(file);
      CHECK_FALSE(description.idea.empty());
      CHECK_FALSE(description.dtypes.empty());
      CHECK(find_step(file.label()).entry.source == file.source);
      CHECK(find_step(file.source.string()).label() == file.label());
      CHECK(parent_of(file).has_value() == (step.name != "00_cpu"));
    }
  }
}

}  // namespace
}  // namespace convladder
