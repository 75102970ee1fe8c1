// Atomics on global and shared memory.
#pragma once

#include <type_traits>

#include "device_functions.h"

// `result` gives the new value from the `old` one and the operands.
#define EMULATOR_ATOMIC(name, result)                                                      \
  template <class T>                                                                       \
  __forceinline__ T name(T* address, std::type_identity_t<T> first,                        \
                         std::type_identity_t<T> second = {}) {                            \
    using namespace convladder::emulator;                                                  \
    const auto update = [](uint64_t old_bits, uint64_t first_bits, uint64_t second_bits) { \
      [[maybe_unused]] const T old = from_bits<T>(old_bits);                               \
      [[maybe_unused]] const T x = from_bits<T>(first_bits);                               \
      [[maybe_unused]] const T y = from_bits<T>(second_bits);                              \
      return to_bits<T>(result);                                                           \
    };                                                                                     \
    return from_bits<T>(                                                                   \
        atomic_update(address, sizeof(T), update, to_bits(first), to_bits(second)));       \
  }

EMULATOR_ATOMIC(atomicAdd, old + x)
EMULATOR_ATOMIC(atomicSub, old - x)
EMULATOR_ATOMIC(atomicExch, x)
EMULATOR_ATOMIC(atomicMin, x < old ? x : old)
EMULATOR_ATOMIC(atomicMax, x > old ? x : old)
EMULATOR_ATOMIC(atomicInc, old >= x ? 0 : old + 1)
EMULATOR_ATOMIC(atomicDec, old == 0 || old > x ? x : old - 1)
EMULATOR_ATOMIC(atomicCAS, old == x ? y : old)
EMULATOR_ATOMIC(atomicAnd, old& x)
EMULATOR_ATOMIC(atomicOr, old | x)
EMULATOR_ATOMIC(atomicXor, old ^ x)
#undef EMULATOR_ATOMIC
