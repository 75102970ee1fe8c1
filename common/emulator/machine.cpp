#include "emulator/machine.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <utility>

#include "emulator/instructions.hpp"

namespace convladder::emulator {
namespace {

struct Model {
  const char* name;
  int arch;
  int shared_kibibytes;  // For one block.
};

constexpr std::array<Model, 7> kModels = {{{"V100", 70, 96},
                                           {"T4", 75, 64},
                                           {"A100", 80, 163},
                                           {"RTX 3090", 86, 99},
                                           {"RTX 4090", 89, 99},
                                           {"H100", 90, 227},
                                           {"RTX 5090", 120, 99}}};

// Few, so that on a small shape a persistent block still gets whole tiles, and several of them.
constexpr int kMultiprocessors = 2;

// Wide enough that an index which is badly wrong still lands in no other tensor.
constexpr std::size_t kMarginBytes = std::size_t{64} << 20;

Machine* current_machine = nullptr;

int positive_setting(const char* name, int fallback) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return fallback;
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  if (*end != '\0' || value < 1 || value > INT_MAX) {
    throw Error(ExitCode::kBadInput,
                fmt::format("{} must be a positive number, not '{}'", name, text));
  }
  return static_cast<int>(value);
}

}  // namespace

Allocation::Allocation(std::size_t bytes, std::size_t guard_bytes)
    : pages(bytes + 2 * guard_bytes, kMarginBytes),
      data(pages.data() + guard_bytes),
      bytes(bytes) {}

Machine::Machine(int arch, bool inspect)
    : inspects_(inspect), skipped_barrier_(positive_setting("CONVLADDER_SKIP_BARRIER", 0)) {
  const auto* model = std::ranges::find(kModels, arch, &Model::arch);
  if (model == kModels.end()) {
    std::string known;
    for (const Model& m : kModels) known += fmt::format(" {}", m.arch);
    throw Error(
        ExitCode::kBadInput,
        fmt::format("the emulator has no card for --arch {}; choose one of{}", arch, known));
  }
  name_ = fmt::format("emulated {} (sm_{})", model->name, arch);
  card_ = {.arch = arch,
           .hopper = arch == 90,
           .sm_count = positive_setting("CONVLADDER_SM_COUNT", kMultiprocessors),
           .shared_bytes = model->shared_kibibytes * 1024};
  current_machine = this;
}

Machine::~Machine() {
  if (current_machine == this) current_machine = nullptr;
}

Machine& Machine::current() {
  if (current_machine == nullptr) throw Error(ExitCode::kMissing, "no emulated device is open");
  return *current_machine;
}

std::size_t Machine::free_bytes() const {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const Allocation& allocation : allocations_) bytes -= std::min(bytes, allocation.bytes);
  return bytes;
}

std::byte* Machine::allocate(std::size_t bytes, std::size_t guard_bytes) {
  current_machine = this;
  return allocations_.emplace_back(bytes, guard_bytes).data;
}

void Machine::release(std::byte* memory, std::size_t /*guard_bytes*/) noexcept {
  allocations_.remove_if([&](const Allocation& allocation) { return allocation.data == memory; });
}

void Machine::upload(std::byte* to, std::span<const std::byte> from) {
  current_machine = this;
  std::ranges::copy(from, to);
}

void Machine::download(std::span<std::byte> to, const std::byte* from) {
  std::copy_n(from, to.size(), to.begin());
}

void Machine::fill(std::byte* to, std::size_t bytes, std::byte value) {
  current_machine = this;
  std::fill_n(to, bytes, value);
}

Observations Machine::take_observations() {
  const Record record = std::exchange(record_, {});
  return inspects_ ? observations_of(record) : Observations{{}, findings_of(record), {}};
}

void* allocate_global(std::size_t bytes) { return Machine::current().allocate(bytes, 0); }

void release_global(void* memory) {
  Machine::current().release(static_cast<std::byte*>(memory), 0);
}

}  // namespace convladder::emulator

extern "C" __attribute__((visibility("default"))) convladder::Device* convladder_emulator(
    int arch, bool inspect) {
  return new convladder::emulator::Machine(arch, inspect);
}
