// A few neighbouring values that move to or from memory in one instruction.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

namespace convladder {

// The alignment is what lets the compiler use one wide load or store, of up to 16 bytes.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  static_assert(sizeof(T) * kCount <= 16, "one instruction moves at most 16 bytes");

  __device__ __forceinline__ T& operator[](int i) { return reinterpret_cast<T*>(words)[i]; }
  __device__ __forceinline__ T operator[](int i) const {
    return reinterpret_cast<const T*>(words)[i];
  }

  // Held as whole words. As an array of T, nvcc would unpack each value into a register of its own
  // and pack them again, which doubles the time of a tensor-core kernel.
  using Word = std::conditional_t<sizeof(T) < 4 && sizeof(T) * kCount % 4 == 0, uint32_t, T>;
  Word words[sizeof(T) * kCount / sizeof(Word)];
};

// Views the kCount values at `first` as one Vector. The address must be a multiple of its size.
template <int kCount, class T>
__device__ __forceinline__ Vector<T, kCount>& vector_at(T* first) {
  return *reinterpret_cast<Vector<T, kCount>*>(first);
}

template <int kCount, class T>
__device__ __forceinline__ const Vector<T, kCount>& vector_at(const T* first) {
  return *reinterpret_cast<const Vector<T, kCount>*>(first);
}

// One vector load from tensor[index], or zeros if `real` is false.
template <int kCount, class T>
__device__ __forceinline__ Vector<T, kCount> load_or_zero(const T* tensor, unsigned index,
                                                          bool real) {
  Vector<T, kCount> result{};
  if (real) result = vector_at<kCount>(tensor + index);
  return result;
}

// Casts kCount finished sums back to T, ready for one vector store.
template <class T, int kCount, class Wide>
__device__ __forceinline__ Vector<T, kCount> narrow(const Wide* sums) {
  alignas(Vector<T, kCount>) T values[kCount];
  for (int i = 0; i < kCount; ++i) values[i] = T(sums[i]);
  return vector_at<kCount>(values);
}

}  // namespace convladder
