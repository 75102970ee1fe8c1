// ldmatrix, stmatrix and mma.sync, with the lane layouts that device/ptx.cuh describes.
#include <cstring>

#include "emulator/block.hpp"
#include "emulator/product.hpp"

namespace convladder::emulator {
namespace {

constexpr int kMatrices = 4;
constexpr int kRows = 8;
constexpr int kRowBytes = 16;
constexpr int kLanesPerRow = 4;

struct MatrixMove {
  std::byte* row;
  uint32_t* words;
};

void move_matrices(Block& block, Site site, Use use) {
  const int warp = block.thread().warp();
  Inspector* const inspector = block.inspector();
  for (int lane = 0; lane < kLanes; ++lane) {
    const int id = warp * kLanes + lane;
    std::byte* const row = block.operands<MatrixMove>(lane).row;
    const Region& region =
        block.locate(id, site, row, kRowBytes, kRowBytes, Space::kShared, verb_of(use));
    if (inspector != nullptr) inspector->use_shared(id, site, region, row, kRowBytes, use);
    for (int t = 0; t < kLanesPerRow; ++t) {
      uint32_t& word =
          block.operands<MatrixMove>(lane % kRows * kLanesPerRow + t).words[lane / kRows];
      std::byte* const place = row + t * sizeof(word);
      if (use == Use::kRead) {
        std::memcpy(&word, place, sizeof(word));
      } else {
        std::memcpy(place, &word, sizeof(word));
      }
    }
  }
  if (inspector == nullptr) return;

  inspector->ordering().join(warp, 1, kAllLanes);
  Request request{access_of(Space::kShared, use), kRowBytes, kAllLanes};
  for (int lane = 0; lane < kLanes; ++lane) {
    request.addresses[lane] = reinterpret_cast<uintptr_t>(block.operands<MatrixMove>(lane).row);
  }
  static_assert(kMatrices * kRows == kLanes, "a quarter warp's phase is one matrix");
  block.record().count(site, request, block.number());
}

template <class Sum>
struct MmaOperands {
  Sum* sums;
  const uint32_t* a;
  std::array<uint32_t, 2> b;
};

template <class Sum>
void multiply(Site site, MmaOperands<Sum> own) {
  Block& block = Block::current();
  if (!block.meet_warp(site, "mma.sync", &own)) return;
  block.need_card(site, "this mma.sync", 80);

  // Rows of eight words, first as the lanes hold them and then widened.
  constexpr int kWords = kDepthBytes / 4;
  constexpr int kCount = kDepth<Sum>;
  std::array<uint32_t, 2 * kRows * kWords> a_words{};
  std::array<uint32_t, kRows * kWords> b_words{};
  for (int lane = 0; lane < kLanes; ++lane) {
    const auto& held = block.operands<MmaOperands<Sum>>(lane);
    const int word = lane / kLanesPerRow * kWords + lane % kLanesPerRow;
    for (int i = 0; i < 4; ++i) a_words[word + i % 2 * kRows * kWords + i / 2 * 4] = held.a[i];
    for (int i = 0; i < 2; ++i) b_words[word + i * 4] = held.b[i];
  }
  std::array<float, 2 * kRows * kCount> a;
  std::array<float, kCount * kRows> b;
  for (int i = 0; i < 2 * kRows * kCount; ++i) a[i] = operand<Sum>(a_words.data(), i);
  for (int i = 0; i < kRows * kCount; ++i) {
    b[i % kCount * kRows + i / kCount] = operand<Sum>(b_words.data(), i);
  }

  for (int row = 0; row < 2 * kRows; ++row) {
    const auto products = row_times_columns<kCount, kRows>(&a[row * kCount], b.data(), kRows);
    for (int column = 0; column < kRows; ++column) {
      Sum* sums = block.operands<MmaOperands<Sum>>(row % kRows * kLanesPerRow + column / 2).sums;
      accumulate(sums[row / kRows * 2 + column % 2], products[column]);
    }
  }
}

}  // namespace

void ldmatrix(uint32_t* words, const void* row) {
  Block& block = Block::current();
  MatrixMove own{static_cast<std::byte*>(const_cast<void*>(row)), words};
  if (!block.meet_warp(CALL_SITE, "ldmatrix", &own)) return;
  block.need_card(CALL_SITE, "ldmatrix", 75);
  move_matrices(block, CALL_SITE, Use::kRead);
}

void stmatrix(void* row, const uint32_t* words) {
  Block& block = Block::current();
  MatrixMove own{static_cast<std::byte*>(row), const_cast<uint32_t*>(words)};
  if (!block.meet_warp(CALL_SITE, "stmatrix", &own)) return;
  block.need_card(CALL_SITE, "stmatrix", 90);
  move_matrices(block, CALL_SITE, Use::kWrite);
}

void mma(float* sums, const uint32_t* a, uint32_t b0, uint32_t b1) {
  multiply<float>(CALL_SITE, {sums, a, {b0, b1}});
}

void mma(int32_t* sums, const uint32_t* a, uint32_t b0, uint32_t b1) {
  multiply<int32_t>(CALL_SITE, {sums, a, {b0, b1}});
}

}  // namespace convladder::emulator
