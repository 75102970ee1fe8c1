// Stands in for CUDA's header: half and half2. Arithmetic goes through a wider type and rounds
// once.
#pragma once

#include <type_traits>

#include "conv/fp16.hpp"
#include "cuda_runtime.h"
#include "emulator/half.hpp"

struct __half_raw {
  unsigned short x;
};

struct __half {
  __half() = default;
  __forceinline__ constexpr __half(__half_raw raw) : bits(raw.x) {}
  __forceinline__ constexpr __half(float value) : bits(convladder::Fp16(value).bits) {}
  template <class T>
    requires std::is_integral_v<T>
  __forceinline__ constexpr __half(T value) : __half(static_cast<float>(value)) {}
  // Cut to a float whose last bit says "inexact", so that the second rounding is the only one.
  __forceinline__ constexpr __half(double value) : __half(static_cast<float>(sticky(value))) {}

  __forceinline__ constexpr operator float() const {
    return convladder::emulator::widen_half(bits);
  }

  unsigned short bits;

 private:
  __forceinline__ static constexpr double sticky(double value) {
    constexpr uint64_t kLost = (uint64_t{1} << 29) - 1;
    const auto word = __builtin_bit_cast(uint64_t, value);
    return __builtin_bit_cast(double, (word | ((word & kLost) + kLost)) & ~kLost);
  }
};

struct __align__(4) __half2 {
  __half2() = default;
  __forceinline__ constexpr __half2(__half low, __half high) : x(low), y(high) {}

  __half x, y;
};

using half = __half;
using half2 = __half2;

__forceinline__ half __float2half(float x) { return x; }
__forceinline__ half __float2half_rn(float x) { return x; }
__forceinline__ half __double2half(double x) { return x; }
__forceinline__ half __int2half_rn(int x) { return x; }
__forceinline__ half __uint2half_rn(unsigned x) { return x; }
__forceinline__ half __short2half_rn(short x) { return x; }
__forceinline__ float __half2float(half x) { return x; }
__forceinline__ int __half2int_rn(half x) { return __float2int_rn(x); }
__forceinline__ int __half2int_rz(half x) { return __float2int_rz(x); }
__forceinline__ unsigned short __half_as_ushort(half x) { return x.bits; }
__forceinline__ short __half_as_short(half x) { return static_cast<short>(x.bits); }
__forceinline__ half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }
__forceinline__ half __short_as_half(short bits) { return __ushort_as_half(bits); }

__forceinline__ half2 make_half2(half low, half high) { return {low, high}; }
__forceinline__ half2 __halves2half2(half low, half high) { return {low, high}; }
__forceinline__ half2 __half2half2(half x) { return {x, x}; }
__forceinline__ half2 __float2half2_rn(float x) { return {x, x}; }
__forceinline__ half2 __floats2half2_rn(float low, float high) { return {low, high}; }
__forceinline__ half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
__forceinline__ float2 __half22float2(half2 v) { return {v.x, v.y}; }
__forceinline__ half __low2half(half2 v) { return v.x; }
__forceinline__ half __high2half(half2 v) { return v.y; }
__forceinline__ float __low2float(half2 v) { return v.x; }
__forceinline__ float __high2float(half2 v) { return v.y; }
__forceinline__ half2 __low2half2(half2 v) { return {v.x, v.x}; }
__forceinline__ half2 __high2half2(half2 v) { return {v.y, v.y}; }
__forceinline__ half2 __lowhigh2highlow(half2 v) { return {v.y, v.x}; }
__forceinline__ half2 __lows2half2(half2 a, half2 b) { return {a.x, b.x}; }
__forceinline__ half2 __highs2half2(half2 a, half2 b) { return {a.y, b.y}; }

// The operators take only two halves. A half and a float meet as floats, and so do comparisons.
#define EMULATOR_HALF_OPERATION(name, op)                                                  \
  __forceinline__ half __h##name(half a, half b) { return float{a} op float{b}; }          \
  __forceinline__ half2 __h##name##2(half2 a, half2 b) {                                   \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                     \
  }                                                                                        \
  template <class T>                                                                       \
    requires std::is_same_v<T, half>                                                       \
  __forceinline__ half operator op(T a, T b) {                                             \
    return __h##name(a, b);                                                                \
  }                                                                                        \
  __forceinline__ half2 operator op(half2 a, half2 b) { return __h##name##2(a, b); }       \
  __forceinline__ half& operator op## = (half & a, half b) { return a = __h##name(a, b); } \
  __forceinline__ half2& operator op## = (half2 & a, half2 b) { return a = __h##name##2(a, b); }

EMULATOR_HALF_OPERATION(add, +)
EMULATOR_HALF_OPERATION(sub, -)
EMULATOR_HALF_OPERATION(mul, *)
EMULATOR_HALF_OPERATION(div, /)
#undef EMULATOR_HALF_OPERATION

__forceinline__ half __hfma(half a, half b, half c) {
  return double{float{a}} * float{b} + float{c};
}
__forceinline__ half2 __hfma2(half2 a, half2 b, half2 c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
__forceinline__ half2 __h2div(half2 a, half2 b) { return a / b; }
__forceinline__ half __hneg(half x) { return __ushort_as_half(x.bits ^ 0x8000U); }
__forceinline__ half __habs(half x) { return __ushort_as_half(x.bits & 0x7FFFU); }
__forceinline__ half2 __hneg2(half2 v) { return {__hneg(v.x), __hneg(v.y)}; }
__forceinline__ half2 __habs2(half2 v) { return {__habs(v.x), __habs(v.y)}; }
__forceinline__ half operator-(half x) { return __hneg(x); }
__forceinline__ half2 operator-(half2 v) { return __hneg2(v); }
__forceinline__ half __hmin(half a, half b) { return fminf(a, b); }
__forceinline__ half __hmax(half a, half b) { return fmaxf(a, b); }
__forceinline__ half2 __hmin2(half2 a, half2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
__forceinline__ half2 __hmax2(half2 a, half2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
__forceinline__ bool __heq(half a, half b) { return a == b; }
__forceinline__ bool __hne(half a, half b) { return a < b || a > b; }
__forceinline__ bool __hlt(half a, half b) { return a < b; }
__forceinline__ bool __hle(half a, half b) { return a <= b; }
__forceinline__ bool __hgt(half a, half b) { return a > b; }
__forceinline__ bool __hge(half a, half b) { return a >= b; }
__forceinline__ bool __hisnan(half x) { return (x.bits & 0x7FFFU) > 0x7C00U; }
__forceinline__ half hsqrt(half x) { return sqrtf(x); }
__forceinline__ half hexp(half x) { return expf(x); }
