// The swizzle by which TMA writes shared memory and wgmma reads it.
#pragma once

#include <cstdint>

namespace convladder::emulator {

constexpr int kChunkBytes = 16;

// Within each row of 32, 64 or 128 bytes, the number of a 16-byte chunk is XORed with the number
// of the 128-byte line that it lies in.
constexpr uintptr_t swizzle(uintptr_t address, int row_bytes) {
  return address ^ (address >> 3 & static_cast<uintptr_t>(row_bytes - kChunkBytes));
}

}  // namespace convladder::emulator
