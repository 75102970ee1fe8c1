// Widening fp16 without a branch, so that the emulator's inner loops vectorise.
#pragma once

#include <cstdint>

namespace convladder::emulator {

// Moved into a float's fields, the bits are too small by 2^112, subnormals included.
__attribute__((always_inline)) constexpr float widen_half(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFU;
  const float scaled = __builtin_bit_cast(float, magnitude << 13) * 0x1p112F;
  const uint32_t not_finite = ((magnitude + 0x400U) >> 15) * 0x7F800000U;
  const uint32_t sign = (bits & 0x8000U) << 16;
  return __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, scaled) | not_finite | sign);
}

}  // namespace convladder::emulator
