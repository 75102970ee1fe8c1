// Stands in for CUDA's header: nvcuda::wmma on fp16 and 8-bit integers, in all three shapes.
#pragma once

#include <type_traits>

#include "cuda_fp16.h"
#include "emulator/instructions.hpp"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace detail {

using convladder::emulator::Element;
using convladder::emulator::FragmentType;
using convladder::emulator::Operand;

template <class Use, int kM, int kN, int kK, class T, class Layout>
constexpr FragmentType fragment_type() {
  using std::is_same_v;
  constexpr bool kSums = is_same_v<Use, accumulator>;
  static_assert(kK == 16 && kM * kN == 256 && kM >= 8 && kM <= 32,
                "the emulator's WMMA shapes are 16×16×16, 32×8×16 and 8×32×16");
  static_assert(
      is_same_v<T, half> || (kSums ? is_same_v<T, float> || is_same_v<T, int>
                                   : is_same_v<T, signed char> || is_same_v<T, unsigned char>),
      "the emulator's WMMA takes half or 8-bit operands, and half, float or int sums");
  static_assert(kSums == is_same_v<Layout, void>, "operands have a layout, and sums have none");

  FragmentType type{Operand::kSums, Element::kHalf, kM, 8};
  if (is_same_v<T, float>) type.element = Element::kFloat;
  if (is_same_v<T, int>) type.element = Element::kInt32;
  if (is_same_v<T, signed char>) type.element = Element::kInt8;
  if (is_same_v<T, unsigned char>) type.element = Element::kUint8;
  if (kSums) return type;
  type.operand = is_same_v<Use, matrix_a> ? Operand::kA : Operand::kB;
  type.slots = is_same_v<T, half> ? 16 : (is_same_v<Use, matrix_a> ? kM : kN) / 2;
  return type;
}

}  // namespace detail

template <class Use, int kM, int kN, int kK, class T, class Layout = void>
struct fragment {
  static constexpr detail::FragmentType kType = detail::fragment_type<Use, kM, kN, kK, T, Layout>();
  enum { num_elements = kType.slots, num_storage_elements = num_elements };
  using element_type = T;
  using storage_element_type = T;

  T x[num_elements];
};

template <class Use, int kM, int kN, int kK, class T, class Layout>
__forceinline__ void fill_fragment(fragment<Use, kM, kN, kK, T, Layout>& target,
                                   const std::type_identity_t<T>& value) {
  for (T& slot : target.x) slot = value;
}

template <class Use, int kM, int kN, int kK, class T, class Layout>
  requires(!std::is_same_v<Use, accumulator>)
__forceinline__ void load_matrix_sync(fragment<Use, kM, kN, kK, T, Layout>& target,
                                      const std::type_identity_t<T>* memory, unsigned stride) {
  convladder::emulator::wmma_load(target.x, target.kType, memory, stride,
                                  std::is_same_v<Layout, row_major>);
}

template <int kM, int kN, int kK, class T>
__forceinline__ void load_matrix_sync(fragment<accumulator, kM, kN, kK, T>& target,
                                      const std::type_identity_t<T>* memory, unsigned stride,
                                      layout_t layout) {
  convladder::emulator::wmma_load(target.x, target.kType, memory, stride, layout == mem_row_major);
}

template <int kM, int kN, int kK, class T>
__forceinline__ void store_matrix_sync(std::type_identity_t<T>* memory,
                                       const fragment<accumulator, kM, kN, kK, T>& source,
                                       unsigned stride, layout_t layout) {
  convladder::emulator::wmma_store(memory, source.x, source.kType, stride, layout == mem_row_major);
}

template <int kM, int kN, int kK, class D, class T, class LayoutA, class LayoutB, class C>
  requires(std::is_integral_v<T> == std::is_integral_v<D> &&
           std::is_integral_v<T> == std::is_integral_v<C>)
__forceinline__ void mma_sync(fragment<accumulator, kM, kN, kK, D>& d,
                              const fragment<matrix_a, kM, kN, kK, T, LayoutA>& a,
                              const fragment<matrix_b, kM, kN, kK, T, LayoutB>& b,
                              const fragment<accumulator, kM, kN, kK, C>& c,
                              bool saturate = false) {
  convladder::emulator::wmma_multiply(d.x, d.kType, a.x, a.kType, b.x, b.kType, c.x, c.kType,
                                      saturate);
}

}  // namespace nvcuda::wmma
