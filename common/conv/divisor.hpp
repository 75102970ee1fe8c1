// Integer division: rounding up, and by a number that is known before the launch.
#pragma once

#include <cstdint>

#include "conv/host_device.hpp"

namespace convladder {

// For count >= 0. It cannot overflow, as (count + size - 1) / size can.
HOST_DEVICE constexpr int ceil_div(int count, int size) {
  return count / size + (count % size != 0 ? 1 : 0);
}

HOST_DEVICE constexpr int round_up(int count, int size) { return ceil_div(count, size) * size; }

// A GPU has no divider: `x / y` costs about 20 instructions. With y fixed, the host can prepare a
// multiplication and a shift that give the same quotient for every x from 0 to 2^31 - 1.
class Divisor {
 public:
  explicit constexpr Divisor(int value) : value_(value) {
    while ((int64_t{1} << shift_) < value) ++shift_;
    shift_ += 31;
    multiplier_ = static_cast<uint32_t>(((uint64_t{1} << shift_) + value - 1) / value);
  }

  friend HOST_DEVICE constexpr int operator/(int x, const Divisor& y) {
    return static_cast<int>((uint64_t{static_cast<uint32_t>(x)} * y.multiplier_) >> y.shift_);
  }
  friend HOST_DEVICE constexpr int operator%(int x, const Divisor& y) {
    return x - x / y * y.value_;
  }

 private:
  int value_;
  uint32_t multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace convladder
