// Barriers, votes, shuffles, cached loads and integer intrinsics.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emulator/instructions.hpp"
#include "vector_types.h"

__forceinline__ int __syncthreads_count(int predicate, int line = __builtin_LINE()) {
  return convladder::emulator::sync_threads(line, predicate != 0);
}
__forceinline__ void __syncthreads(int line = __builtin_LINE()) { __syncthreads_count(0, line); }
__forceinline__ int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
  return __syncthreads_count(predicate, line) > 0;
}
__forceinline__ int __syncthreads_and(int predicate, int line = __builtin_LINE()) {
  return __syncthreads_count(predicate == 0, line) == 0;
}

// Atomics are sequentially consistent here, and they are the only safe way between blocks.
__forceinline__ void __threadfence() { asm volatile("" ::: "memory"); }
__forceinline__ void __threadfence_block() { __threadfence(); }
[[noreturn]] __forceinline__ void __trap() { convladder::emulator::trap("calls __trap()"); }

__forceinline__ unsigned __activemask() { return convladder::emulator::active_mask(); }
__forceinline__ unsigned __ballot_sync(unsigned mask, int predicate) {
  return convladder::emulator::ballot(mask, predicate != 0);
}
__forceinline__ void __syncwarp(unsigned mask = ~0U) { __ballot_sync(mask, 0); }
__forceinline__ int __any_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
__forceinline__ int __all_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate == 0) == 0;
}

namespace convladder::emulator {

template <class T>
union Word {
  static_assert(sizeof(T) <= sizeof(uint64_t), "this instruction takes at most 8 bytes");
  uint64_t bits;
  T value;
};

template <class T>
__forceinline__ uint64_t to_bits(T value) {
  Word<T> word{0};
  word.value = value;
  return word.bits;
}

template <class T>
__forceinline__ T from_bits(uint64_t bits) {
  return Word<T>{bits}.value;
}

template <class T>
__forceinline__ T value_of_lane(unsigned mask, T value, int lane) {
  return from_bits<T>(shuffle(mask, to_bits(value), lane));
}

}  // namespace convladder::emulator

// A shuffle works within segments of `width` lanes. A lane with no source keeps its own value.
template <class T>
__forceinline__ T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  const int segment = convladder::emulator::lane_id() & -width;
  return convladder::emulator::value_of_lane(mask, value, segment + (source & (width - 1)));
}
template <class T>
__forceinline__ T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = convladder::emulator::lane_id();
  const int step = static_cast<int>(delta % 32);
  return convladder::emulator::value_of_lane(mask, value,
                                             lane % width >= step ? lane - step : lane);
}
template <class T>
__forceinline__ T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = convladder::emulator::lane_id();
  const int step = static_cast<int>(delta % 32);
  return convladder::emulator::value_of_lane(mask, value,
                                             lane % width + step < width ? lane + step : lane);
}
template <class T>
__forceinline__ T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  const int lane = convladder::emulator::lane_id();
  const int source = lane ^ (flip & 31);
  return convladder::emulator::value_of_lane(mask, value,
                                             source / width <= lane / width ? source : lane);
}

// There are no caches to give hints to.
#define EMULATOR_LOAD(name)               \
  template <class T>                      \
  __forceinline__ T name(const T* from) { \
    return *from;                         \
  }
#define EMULATOR_STORE(name)                  \
  template <class T, class U>                 \
  __forceinline__ void name(T* to, U value) { \
    *to = value;                              \
  }
EMULATOR_LOAD(__ldg)
EMULATOR_LOAD(__ldca)
EMULATOR_LOAD(__ldcg)
EMULATOR_LOAD(__ldcs)
EMULATOR_LOAD(__ldcv)
EMULATOR_LOAD(__ldlu)
EMULATOR_STORE(__stcg)
EMULATOR_STORE(__stcs)
EMULATOR_STORE(__stwb)
EMULATOR_STORE(__stwt)
#undef EMULATOR_LOAD
#undef EMULATOR_STORE

__forceinline__ std::size_t __cvta_generic_to_shared(const void* pointer) {
  return convladder::emulator::shared_address(pointer);
}
__forceinline__ void* __cvta_shared_to_generic(std::size_t address) {
  return convladder::emulator::shared_pointer(static_cast<uint32_t>(address));
}

// Without loops, which the instrumented build would pay for at every product.
__forceinline__ int __dp4a(int a, int b, int sum) {
  return sum + int8_t(a) * int8_t(b) + int8_t(a >> 8) * int8_t(b >> 8) +
         int8_t(a >> 16) * int8_t(b >> 16) + (a >> 24) * (b >> 24);
}
__forceinline__ unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return sum + (a & 255) * (b & 255) + (a >> 8 & 255) * (b >> 8 & 255) +
         (a >> 16 & 255) * (b >> 16 & 255) + (a >> 24) * (b >> 24);
}
__forceinline__ int __dp4a(char4 a, char4 b, int sum) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
__forceinline__ unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
__forceinline__ int __dp2a_lo(int a, int b, int sum) {
  return sum + int16_t(a) * int8_t(b) + (a >> 16) * int8_t(b >> 8);
}
__forceinline__ int __dp2a_hi(int a, int b, int sum) { return __dp2a_lo(a, b >> 16, sum); }

// Each of the selector's four low nibbles picks one of the eight bytes.
__forceinline__ unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i)
    result |= unsigned{uint8_t(bytes >> 8 * (selector >> 4 * i & 7))} << 8 * i;
  return result;
}
__forceinline__ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}
__forceinline__ unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> (shift & 31));
}
__forceinline__ unsigned __brev(unsigned x) {
  x = (x & 0x55555555U) << 1 | (x >> 1 & 0x55555555U);
  x = (x & 0x33333333U) << 2 | (x >> 2 & 0x33333333U);
  return __builtin_bswap32((x & 0x0F0F0F0FU) << 4 | (x >> 4 & 0x0F0F0F0FU));
}
__forceinline__ int __popc(unsigned x) { return __builtin_popcount(x); }
__forceinline__ int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__forceinline__ int __ffs(int x) { return __builtin_ffs(x); }
__forceinline__ int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
__forceinline__ int __mulhi(int a, int b) { return static_cast<int>(int64_t{a} * b >> 32); }
__forceinline__ unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(uint64_t{a} * b >> 32);
}
__forceinline__ int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
__forceinline__ unsigned __umul24(unsigned a, unsigned b) { return (a << 8 >> 8) * (b << 8 >> 8); }
