// IEEE binary16 on the host, for code that must build without CUDA's headers.
#pragma once

#include <bit>
#include <cstdint>

namespace convladder {

// The compiler's _Float16 is missing on some targets, and converts through a slow library call on
// plain x86-64. These conversions are a few inline instructions everywhere.
struct Fp16 {
  uint16_t bits;

  Fp16() = default;

  // Rounds to nearest, ties to even.
  explicit constexpr Fp16(float value) : bits(0) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFFU;
    uint32_t rounded = 0;
    if (magnitude >= std::bit_cast<uint32_t>(65536.0F)) {
      rounded = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;  // NaN or infinity.
    } else if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
      // Next to 0.5 a float's last place is 2^-24, so the addition rounds to a subnormal's grid.
      rounded = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FFU;
    } else {
      const uint32_t odd = (magnitude >> 13) & 1U;
      rounded = (magnitude - kRebias + 0xFFFU + odd) >> 13;
    }
    bits = static_cast<uint16_t>(((word >> 16) & 0x8000U) | rounded);
  }

  explicit constexpr operator float() const {
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t word = (magnitude << 13) + kRebias;
    if (magnitude >= 0x7C00U) word += kRebias;  // NaN or infinity: fill the exponent.
    if (magnitude < 0x400U)
      word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(sign | word);
  }

 private:
  static constexpr uint32_t kRebias = (127U - 15U) << 23;
};

}  // namespace convladder
