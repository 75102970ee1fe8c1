// nvcuda::wmma, with the lane layout of sm_80 and later.
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "conv/fp16.hpp"
#include "emulator/block.hpp"
#include "emulator/product.hpp"

namespace convladder::emulator {
namespace {

constexpr int kWmmaDepth = 16;
constexpr int kSums = 256;  // m · n, in all three shapes.
constexpr int kMostElements = 32 * kWmmaDepth;

// A fragment's matrix, and which of its elements each lane holds.
struct Matrix {
  explicit Matrix(FragmentType type)
      : type(type),
        rows(type.operand == Operand::kB ? kWmmaDepth : type.m),
        columns(type.operand == Operand::kA ? kWmmaDepth : kSums / type.m),
        bytes(type.element == Element::kHalf                                       ? 2
              : type.element == Element::kFloat || type.element == Element::kInt32 ? 4
                                                                                   : 1),
        held(rows * columns / kLanes) {}

  // Row-major. Lane 4g + t has neighbouring elements in line g of a few tiles of 8 lines. An fp16
  // operand has more slots than `held`, which repeat the first ones.
  [[nodiscard]] int element(int lane, int slot) const {
    const int g = lane / 4;
    const int t = lane % 4;
    const int i = slot & (held - 1);
    if (type.operand == Operand::kSums) {
      const int across = 2 * t + i % 2;
      if (type.m == 8) return across * columns + g + i / 2 * 8;
      if (type.m == 32) return (g + i / 2 * 8) * columns + across;
      return (g + i / 2 % 2 * 8) * columns + across + i / 4 * 8;
    }
    const int lines = type.operand == Operand::kA ? rows : columns;
    int line = g + i / 4 * 8;
    int depth = 4 * t + i % 4;
    if (bytes == 2 && (lines == 32 || (lines == 16 && type.operand == Operand::kA))) {
      line = g + i / 2 % 2 * 8 + i / 8 * 16;
      depth = 2 * t + i % 2 + i / 4 % 2 * 8;
    } else if (bytes == 2) {
      depth = 2 * t + i % 2 + i / 2 % 2 * 8;
    }
    return type.operand == Operand::kA ? line * columns + depth : depth * columns + line;
  }

  FragmentType type;
  int rows;
  int columns;
  int bytes;  // Of an element.
  int held;   // Different elements per lane.
};

// Matrix::element() for every lane and slot, worked out once.
using LaneMap = std::array<std::array<uint16_t, 16>, kLanes>;

const LaneMap& lane_map(const Matrix& matrix) {
  constexpr int kElementTypes = 5;
  constexpr int kShapes = 3;
  static const auto maps = [] {
    std::array<LaneMap, 3 * kElementTypes * kShapes> all{};
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Matrix each({static_cast<Operand>(i / kShapes / kElementTypes),
                         static_cast<Element>(i / kShapes % kElementTypes),
                         static_cast<uint8_t>(8 << i % kShapes), 0});
      for (int lane = 0; lane < kLanes; ++lane) {
        for (int slot = 0; slot < 16; ++slot) all[i][lane][slot] = each.element(lane, slot);
      }
    }
    return all;
  }();
  const auto [operand, element, m, slots] = matrix.type;
  return maps[(static_cast<int>(operand) * kElementTypes + static_cast<int>(element)) * kShapes +
              m / 16];
}

struct Move {
  std::byte* fragment;
  std::byte* memory;
  unsigned stride;
  bool row_major;
};

// A warp moves a fragment 8 lines at a time, 4 lanes to a line, as ldmatrix does.
void count_move(Block& block, Site site, const Matrix& matrix, const Move& move, Access access) {
  const int lines = move.row_major ? matrix.rows : matrix.columns;
  const int line_bytes = matrix.rows * matrix.columns / lines * matrix.bytes;
  Request request{access, std::min(matrix.bytes == 4 ? 8 : 4, line_bytes / 4), kAllLanes};
  for (int line = 0; line < lines; line += 8) {
    for (int byte = 0; byte < line_bytes; byte += 4 * request.bytes) {
      for (int lane = 0; lane < kLanes; ++lane) {
        request.addresses[lane] = reinterpret_cast<uintptr_t>(move.memory) + byte +
                                  uintptr_t{move.stride} * matrix.bytes * (line + lane / 4) +
                                  static_cast<uintptr_t>(lane % 4 * request.bytes);
      }
      block.record().count(site, request, block.number());
    }
  }
}

void check_move(Block& block, Site site, const Matrix& matrix, const Move& move, Use use) {
  const int first = block.thread().warp() * kLanes;
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto& other = block.operands<Move>(lane);
    if (other.memory == move.memory && other.stride == move.stride) continue;
    block.fail(first + lane, {FaultKind::kTrap, site,
                              "gives WMMA another pointer or stride than the rest of its warp"});
  }

  const auto place = reinterpret_cast<uintptr_t>(move.memory);
  const Region* found = block.memory().find(place, 1);
  if (found == nullptr && block.memory().is_static(place)) return;
  const Space space = found != nullptr ? found->space : Space::kGlobal;
  const int lines = move.row_major ? matrix.rows : matrix.columns;
  const int line_bytes = matrix.rows * matrix.columns / lines * matrix.bytes;
  Inspector* const inspector = block.inspector();
  for (int line = 0; line < lines; ++line) {
    const std::byte* start = move.memory + std::size_t{move.stride} * matrix.bytes * line;
    const Region& region =
        block.locate(first, site, start, line_bytes, std::min(line_bytes, 16), space, verb_of(use));
    if (inspector != nullptr && space == Space::kShared) {
      inspector->use_shared(first, site, region, start, line_bytes, use);
    }
  }
  if (inspector == nullptr) return;

  inspector->ordering().join(first / kLanes, 1, kAllLanes);
  count_move(block, site, matrix, move, access_of(space, use));
  if (place % 32 != 0 && !block.record().has(FaultKind::kMisaligned, site, nullptr, true)) {
    block.report(first, {FaultKind::kMisaligned,
                         site,
                         fmt::format("points WMMA {}: today's cards accept that, but CUDA asks for "
                                     "a multiple of 32",
                                     block.memory().describe(place)),
                         {},
                         true});
  }
}

template <class Word>
void copy_elements(Block& block, const Matrix& matrix, const Move& move, Use use) {
  const LaneMap& map = lane_map(matrix);
  const int shift = std::countr_zero(static_cast<unsigned>(matrix.columns));
  const std::size_t row_step = move.row_major ? move.stride : 1;
  const std::size_t column_step = move.row_major ? 1 : move.stride;
  auto* const memory = reinterpret_cast<Word*>(move.memory);
  for (int lane = 0; lane < kLanes; ++lane) {
    auto* const slots = reinterpret_cast<Word*>(block.operands<Move>(lane).fragment);
    for (int slot = 0; slot < matrix.type.slots; ++slot) {
      const int element = map[lane][slot];
      Word& stored =
          memory[(element >> shift) * row_step + (element & (matrix.columns - 1)) * column_step];
      if (use == Use::kRead) {
        slots[slot] = stored;
      } else {
        stored = slots[slot];
      }
    }
  }
}

void move_fragment(Site site, const char* instruction, FragmentType type, Move own, Use use) {
  Block& block = Block::current();
  if (!block.meet_warp(site, instruction, &own)) return;
  const Matrix matrix(type);
  if (matrix.bytes == 1) block.need_card(site, "WMMA on 8-bit integers", 72);
  check_move(block, site, matrix, own, use);
  if (matrix.bytes == 1) copy_elements<uint8_t>(block, matrix, own, use);
  if (matrix.bytes == 2) copy_elements<uint16_t>(block, matrix, own, use);
  if (matrix.bytes == 4) copy_elements<uint32_t>(block, matrix, own, use);
}

float value_of(Element element, const void* slots, int slot) {
  if (element == Element::kHalf) return operand<float>(slots, slot);
  if (element == Element::kInt8) return operand<int32_t>(slots, slot);
  if (element == Element::kUint8) return static_cast<const uint8_t*>(slots)[slot];
  return static_cast<const float*>(slots)[slot];
}

struct Fragments {
  void* d;
  const void* a;
  const void* b;
  const void* c;
};

std::array<float, kMostElements> collect(Block& block, FragmentType type,
                                         const void* Fragments::* which) {
  const Matrix matrix(type);
  const LaneMap& map = lane_map(matrix);
  std::array<float, kMostElements> values;
  for (int lane = 0; lane < kLanes; ++lane) {
    const void* slots = block.operands<Fragments>(lane).*which;
    for (int slot = 0; slot < matrix.held; ++slot) {
      values[map[lane][slot]] = value_of(type.element, slots, slot);
    }
  }
  return values;
}

}  // namespace

void wmma_load(void* fragment, FragmentType type, const void* memory, unsigned stride,
               bool row_major) {
  const Move own{static_cast<std::byte*>(fragment),
                 static_cast<std::byte*>(const_cast<void*>(memory)), stride, row_major};
  move_fragment(CALL_SITE, "load_matrix_sync()", type, own, Use::kRead);
}

void wmma_store(void* memory, const void* fragment, FragmentType type, unsigned stride,
                bool row_major) {
  const Move own{static_cast<std::byte*>(const_cast<void*>(fragment)),
                 static_cast<std::byte*>(memory), stride, row_major};
  move_fragment(CALL_SITE, "store_matrix_sync()", type, own, Use::kWrite);
}

void wmma_multiply(void* d, FragmentType d_type, const void* a, FragmentType a_type, const void* b,
                   FragmentType b_type, const void* c, FragmentType c_type, bool saturate) {
  Block& block = Block::current();
  Fragments own{d, a, b, c};
  if (!block.meet_warp(CALL_SITE, "mma_sync()", &own)) return;

  const auto left = collect(block, a_type, &Fragments::a);
  const auto right = collect(block, b_type, &Fragments::b);
  const Matrix sums(d_type);
  std::array<float, kSums> products;
  for (int i = 0; i < kSums; i += 8) {
    const auto eight = row_times_columns<kWmmaDepth, 8>(&left[i / sums.columns * kWmmaDepth],
                                                        &right[i % sums.columns], sums.columns);
    std::ranges::copy(eight, &products[i]);
  }

  const LaneMap& map = lane_map(sums);
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto& held = block.operands<Fragments>(lane);
    for (int slot = 0; slot < sums.held; ++slot) {
      const float product = products[map[lane][slot]];
      if (d_type.element == Element::kInt32) {
        const int64_t sum =
            static_cast<const int32_t*>(held.c)[slot] + static_cast<int64_t>(product);
        static_cast<int32_t*>(held.d)[slot] =
            static_cast<int32_t>(saturate ? std::clamp<int64_t>(sum, INT_MIN, INT_MAX) : sum);
      } else if (d_type.element == Element::kFloat) {
        static_cast<float*>(held.d)[slot] = value_of(c_type.element, held.c, slot) + product;
      } else {
        static_cast<Fp16*>(held.d)[slot] = Fp16(value_of(c_type.element, held.c, slot) + product);
      }
    }
  }
}

}  // namespace convladder::emulator
