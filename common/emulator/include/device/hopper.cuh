// The emulator's twin of device/hopper.cuh, which says what each wrapper does.
#pragma once

#include <cstdint>
#include <type_traits>

#include "device/ptx.cuh"
#include "device/tensor_map.cuh"
#include "emulator/hopper_instructions.hpp"

namespace convladder::ptx {

struct Mbarrier {
  uint64_t state;  // Unused: the emulator keeps the state, by this address.
};

__forceinline__ void mbarrier_init(Mbarrier* barrier, int arrivals) {
  emulator::mbarrier_init(barrier, arrivals);
}
__forceinline__ void mbarrier_arrive(Mbarrier* barrier) { emulator::mbarrier_arrive(barrier, 0); }
__forceinline__ void mbarrier_arrive_expect(Mbarrier* barrier, int bytes) {
  emulator::mbarrier_arrive(barrier, bytes);
}
__forceinline__ void mbarrier_wait(Mbarrier* barrier, int parity) {
  emulator::mbarrier_wait(barrier, parity);
}

__forceinline__ void tma_load(void* shared, const TensorMap* map, Mbarrier* barrier, int i0, int i1,
                              int i2, int i3, int i4) {
  if (map->tiled.data == nullptr) emulator::trap("calls tma_load() without a tiled map");
  const int corner[] = {i0, i1, i2, i3, i4};
  emulator::tma_load(shared, map->tiled, barrier, corner);
}

__forceinline__ void tma_load_im2col(void* shared, const TensorMap* map, Mbarrier* barrier,
                                     int image, int row, int column, int channel, int down,
                                     int right) {
  if (map->im2col.data == nullptr) emulator::trap("calls tma_load_im2col() without an im2col map");
  emulator::tma_load(shared, map->im2col, barrier, {image, row, column, channel, down, right});
}

__forceinline__ void stmatrix(void* row, const uint32_t (&words)[4]) {
  emulator::stmatrix(row, words);
}

template <int kRowBytes>
__forceinline__ uint64_t wgmma_descriptor(const void* start) {
  static_assert(kRowBytes == 64 || kRowBytes == 128, "a row is one swizzle wide");
  constexpr uint64_t kEightRows = 8 * kRowBytes / 16;
  constexpr uint64_t kSwizzle = kRowBytes == 128 ? 1 : 2;
  return (shared_address(start) >> 4) | (kEightRows << 32) | (kSwizzle << 62);
}

template <class Sum, int kCount>
  requires((std::is_same_v<Sum, float> || std::is_same_v<Sum, int32_t>) && kCount % 16 == 0 &&
           kCount <= 128)
__forceinline__ void wgmma(Sum (&sums)[kCount], uint64_t a, uint64_t b, bool add) {
  emulator::wgmma(sums, 2 * kCount, std::is_same_v<Sum, float>, a, b, add);
}
__forceinline__ void wgmma_commit() { emulator::wgmma_commit(); }
template <int kPending>
__forceinline__ void wgmma_wait() {
  emulator::wgmma_wait(kPending);
}

// These manage registers and the order in which the card's units see memory. A CPU has no need.
__forceinline__ void fence_async() {}
__forceinline__ void wgmma_fence() {}
template <class Sum, int kCount>
__forceinline__ void wgmma_settle(Sum (& /*sums*/)[kCount]) {}
template <int kRegisters>
__forceinline__ void shrink_registers() {}
template <int kRegisters>
__forceinline__ void grow_registers() {}

}  // namespace convladder::ptx
