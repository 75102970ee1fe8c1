// A 64-bit scrambler, for seeded data and for hashes.
#pragma once

#include <cstdint>

namespace convladder {

// One step of the SplitMix64 generator from the state `counter`·γ.
constexpr uint64_t mix(uint64_t counter) {
  uint64_t bits = (counter + 1) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

// Below this many elements, waking other threads costs more than it saves.
constexpr int64_t kParallelElements = 1 << 17;

}  // namespace convladder
