// Sets of lanes, as the 32-bit masks that CUDA uses.
#pragma once

#include <bit>
#include <cstdint>

namespace convladder::emulator {

constexpr int kLanes = 32;
constexpr int kMaxThreads = 1024;
constexpr int kMaxWarps = kMaxThreads / kLanes;
constexpr uint32_t kAllLanes = 0xFFFFFFFFU;

constexpr uint32_t lane_bit(int lane) { return 1U << lane; }

// For `for (const int lane : LanesOf{mask})`. It is its own iterator.
struct LanesOf {
  [[nodiscard]] LanesOf begin() const { return *this; }
  [[nodiscard]] static LanesOf end() { return {0}; }
  int operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const LanesOf&) const = default;

  uint32_t mask;
};

}  // namespace convladder::emulator
