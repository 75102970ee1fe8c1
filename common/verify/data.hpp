// Seeded test data. A value depends only on the seed and its index, so any machine can repeat it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "conv/dtype.hpp"

namespace convladder {

enum class Data {
  kLab,   // Integers in -2..2: sums are exact in any order.
  kWide,  // The whole int8 range, or normally distributed fp16 values.
};

constexpr std::string_view name_of(Data data) { return data == Data::kLab ? "lab" : "wide"; }

enum class Operand { kInput, kFilter };

void generate(std::span<std::byte> tensor, DType dtype, Data data, uint64_t seed, Operand operand);

}  // namespace convladder
