// The two data types, and the wider type that each one's sums use.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace convladder {

enum class DType { kFp16, kInt8 };

constexpr std::string_view name_of(DType dtype) { return dtype == DType::kFp16 ? "fp16" : "int8"; }
constexpr int size_of(DType dtype) { return dtype == DType::kFp16 ? 2 : 1; }

// T is int8_t, or a 16-bit float: CUDA's `half` in a kernel, `Fp16` on the host.
template <class T>
constexpr DType kDTypeOf = sizeof(T) == 2 ? DType::kFp16 : DType::kInt8;

// A sum goes back to T by a plain cast, which rounds once (fp16) or wraps (int8).
template <class T>
using Sum = std::conditional_t<kDTypeOf<T> == DType::kFp16, float, int32_t>;

}  // namespace convladder
