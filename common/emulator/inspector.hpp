// Watches the memory accesses of one block in the instrumented build: checks them and counts them.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "emulator/address_space.hpp"
#include "emulator/ordering.hpp"
#include "emulator/shadow.hpp"
#include "emulator/warp_trace.hpp"

namespace convladder::emulator {

class Block;

constexpr Access access_of(Space space, Use use) {
  if (space == Space::kShared)
    return use == Use::kRead ? Access::kSharedLoad : Access::kSharedStore;
  return use == Use::kRead ? Access::kGlobalLoad : Access::kGlobalStore;
}

constexpr const char* verb_of(Use use) { return use == Use::kRead ? "reads" : "writes"; }

class Inspector {
 public:
  explicit Inspector(Block& block) : block_(block) {}

  void prepare(const ModuleImage& image);
  void start_block();

  Ordering& ordering() { return ordering_; }
  WarpTrace& trace() { return trace_; }

  // A load, store or atomic that the running thread is about to make, anywhere but on its stack.
  // It is one instruction if `whole`; else it is the copy of a struct, which takes several.
  void access(Site site, const void* address, std::size_t bytes, Use use, bool whole);

  // Checks a use of shared memory for races and unwritten data.
  void use_shared(int thread, Site site, const Region& region, const void* address,
                  std::size_t bytes, Use use);

  // The running thread has stopped running.
  void end_turn() {
    if (overwrite_) judge_overwrite();
  }
  void fold(uint32_t running_lanes);

 private:
  struct Race {
    Stamp access;
    Stamp rival;
    const std::byte* address;
    std::size_t bytes;
  };

  // Two unordered stores do no harm if they store the same, which shows only after the second.
  struct Overwrite {
    Race race;
    std::array<std::byte, 16> before;
  };

  void judge_overwrite();
  void report(const Race& race, bool harmless);

  Block& block_;
  const std::byte* code_ = nullptr;
  Ordering ordering_;
  WarpTrace trace_;
  std::vector<Shadow> shadows_;  // By region.
  std::optional<Overwrite> overwrite_;
};

}  // namespace convladder::emulator
