// Shuffles, atomics, fp16 arithmetic and fragment layouts must give what a real card gives.
#include <cstdint>
#include <map>

#include "catch.hpp"
#include "test_kernels.hpp"

namespace convladder {
namespace {

// What the kernels of modules/transcripts.cu wrote on an H100. After changing one, run the [gpu]
// case on a card: it prints the new value.
const std::map<std::string, uint64_t> kHashesOnH100 = {
    {"shuffles", 0xAC2339253F107DB6},       {"integers", 0x4803E8152D0E4D47},
    {"halves", 0x757C7DF15F0A9770},         {"wmma_fp16", 0x0B7ABFC0BECABBF6},
    {"wmma_fp16_sums", 0x0B7ABFC0BECABBF6}, {"wmma_int8", 0x8AEA2C29698573F6},
    {"wmma_uint8", 0x10777383594A1928},     {"matrices", 0x6030F133816639B9},
};

uint64_t fnv1a(const std::vector<std::byte>& bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint64_t>(byte)) * 0x100000001B3;
  return hash;
}

void check_transcripts(Backend backend) {
  Runner runner({.timed = false});
  for (const auto& [variant, hash] : kHashesOnH100) {
    const auto [row, output] =
        testing::run_variant(runner, "transcripts", variant, backend, 131072);
    CAPTURE(variant, row.reason);
    if (backend == Backend::kGpu && row.status == Status::kSkipped) continue;  // An older card.
    CHECK(row.status == Status::kOk);
    CHECK(row.observed.findings.empty());
    CHECK(fnv1a(output) == hash);
  }
}

TEST_CASE("emulated instructions give the bits that an H100 gave") {
  check_transcripts(GENERATE(Backend::kEmulator, Backend::kInspect));
}

TEST_CASE("the recorded transcripts are what this card gives", "[gpu]") {
  if (const std::string why = why_no_gpu(); !why.empty()) SKIP(why);
  check_transcripts(Backend::kGpu);
}

}  // namespace
}  // namespace convladder
