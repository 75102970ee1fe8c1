// What CUDA adds to the C library's mathematics. The fast approximations are exact here.
#pragma once

#include <math.h>
#include <stdlib.h>

#include <climits>
#include <type_traits>

#include "host_defines.h"

// Less specialised than std::min and std::max, so those win where both are in sight.
template <class A, class B>
  requires(std::is_arithmetic_v<decltype(A{} + B{})>)
__forceinline__ constexpr auto min(A a, B b) {
  using T = decltype(a + b);
  return T(b) < T(a) || a != a ? T(b) : T(a);  // `a != a` skips a NaN.
}
template <class A, class B>
  requires(std::is_arithmetic_v<decltype(A{} + B{})>)
__forceinline__ constexpr auto max(A a, B b) {
  using T = decltype(a + b);
  return T(b) > T(a) || a != a ? T(b) : T(a);
}
__forceinline__ unsigned umin(unsigned a, unsigned b) { return min(a, b); }
__forceinline__ unsigned umax(unsigned a, unsigned b) { return max(a, b); }

// The C library declares __expf and its like, but does not export them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf

// Newer C libraries have some of these too.
#define rsqrtf(x) (1.0F / sqrtf(x))
#define sinpif(x) static_cast<float>(sin(M_PI * (x)))
#define cospif(x) static_cast<float>(cos(M_PI * (x)))
__forceinline__ void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}

__forceinline__ float __fadd_rn(float a, float b) { return a + b; }
__forceinline__ float __fsub_rn(float a, float b) { return a - b; }
__forceinline__ float __fmul_rn(float a, float b) { return a * b; }
__forceinline__ float __fdiv_rn(float a, float b) { return a / b; }
__forceinline__ float __fdividef(float a, float b) { return a / b; }
__forceinline__ float __frcp_rn(float x) { return 1.0F / x; }
__forceinline__ float __fsqrt_rn(float x) { return sqrtf(x); }
__forceinline__ float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
__forceinline__ float __saturatef(float x) { return min(max(x, 0.0F), 1.0F); }

__forceinline__ int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__forceinline__ unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__forceinline__ float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__forceinline__ float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__forceinline__ float __int2float_rn(int x) { return static_cast<float>(x); }
__forceinline__ float __uint2float_rn(unsigned x) { return static_cast<float>(x); }

// The card clamps, and turns NaN into 0.
__forceinline__ int __float2int_rz(float x) {
  return isnan(x) ? 0 : static_cast<int>(min(max(double{x}, INT_MIN), INT_MAX));
}
__forceinline__ int __float2int_rn(float x) { return __float2int_rz(nearbyintf(x)); }
__forceinline__ int __float2int_rd(float x) { return __float2int_rz(floorf(x)); }
__forceinline__ int __float2int_ru(float x) { return __float2int_rz(ceilf(x)); }
