// wgmma with both operands in shared memory, as device/hopper.cuh describes it.
#include <fmt/core.h>

#include "emulator/block.hpp"
#include "emulator/hopper_instructions.hpp"
#include "emulator/product.hpp"
#include "emulator/swizzle.hpp"

namespace convladder::emulator {
namespace {

constexpr int kRows = 64;
constexpr int kMostColumns = 256;
constexpr int kWarps = 4;
constexpr int kWarpgroupThreads = kWarps * kLanes;

// Calls take(row, depth, value) for each element of the operand that a descriptor points at.
template <class Sum, class Take>
void read_operand(Block& block, Site site, uint64_t descriptor, int rows, Take take) {
  constexpr uint64_t kField = 0x3FFF;  // Each counts 16 bytes.
  constexpr int kPerChunk = kDepth<Sum> * kChunkBytes / kDepthBytes;
  const int id = block.thread().id / kWarpgroupThreads * kWarpgroupThreads;
  const auto start = static_cast<uint32_t>((descriptor & kField) * kChunkBytes);
  const auto eight_rows = static_cast<uint32_t>((descriptor >> 32 & kField) * kChunkBytes);
  const int row_bytes = 256 >> (descriptor >> 62);
  if (row_bytes == 256) {
    block.fail(id, {FaultKind::kTrap, site,
                    "gives wgmma a descriptor without a swizzle, which the emulator lacks"});
  }

  const std::byte* const base = block.memory().shared_pointer(start);
  for (int row = 0; row < rows; ++row) {
    for (int chunk = 0; chunk < kDepthBytes / kChunkBytes; ++chunk) {
      const uint32_t address =
          start + row / 8 * eight_rows + row % 8 * row_bytes + chunk * kChunkBytes;
      const std::byte* data =
          base + static_cast<std::ptrdiff_t>(swizzle(address, row_bytes) - start);
      const Region& region = block.locate(id, site, data, kChunkBytes, 1, Space::kShared, "reads");
      if (Inspector* inspector = block.inspector()) {
        inspector->use_shared(id, site, region, data, kChunkBytes, Use::kRead);
      }
      for (int i = 0; i < kPerChunk; ++i) take(row, chunk * kPerChunk + i, operand<Sum>(data, i));
    }
  }
}

// Does the operation at `index` in the queue of each of the warpgroup's threads.
template <class Sum>
void multiply(Block& block, int first_thread, std::size_t index) {
  constexpr int kCount = kDepth<Sum>;
  const Wgmma& shared = block.thread().wgmmas[index];
  const int columns = shared.columns;
  std::array<float, kRows * kCount> a;
  std::array<float, kCount * kMostColumns> b;
  read_operand<Sum>(block, shared.site, shared.a, kRows,
                    [&](int row, int depth, float value) { a[row * kCount + depth] = value; });
  read_operand<Sum>(block, shared.site, shared.b, columns,
                    [&](int row, int depth, float value) { b[depth * columns + row] = value; });
  if (block.inspector() != nullptr) {
    const int bytes = (kRows + columns) * kDepthBytes;
    block.record().count_bulk(shared.site, Access::kSharedLoad, bytes, bytes / kWavefrontBytes);
  }

  // Four lanes share a row, and each has two neighbours among every eight columns.
  constexpr int kRun = 32;
  for (int row = 0; row < kRows; ++row) {
    const int first_lane = first_thread + row / 16 * kLanes + row % 8 * 4;
    for (int column = 0; column < columns; column += kRun) {
      const auto products = row_times_columns<kCount, kRun>(&a[row * kCount], &b[column], columns);
      for (int t = 0; t < 4; ++t) {
        Sum* const sums = static_cast<Sum*>(block.thread(first_lane + t).wgmmas[index].sums) +
                          column / 2 + row / 8 % 2 * 2;
        for (int i = 0; i < kRun / 8; ++i) {
          for (int e = 0; e < 2; ++e) {
            if (!shared.add) sums[4 * i + e] = 0;
            accumulate(sums[4 * i + e], products[8 * i + 2 * t + e]);
          }
        }
      }
    }
  }
}

void check_agreement(Block& block, Site site, int first_thread, int pending_groups) {
  const Groups<Wgmma>& own = block.thread().wgmmas;
  for (int id = first_thread; id < first_thread + kWarpgroupThreads; ++id) {
    const Groups<Wgmma>& other = block.thread(id).wgmmas;
    bool same = other.due(pending_groups) == own.due(pending_groups);
    for (std::size_t i = 0; same && i < own.due(pending_groups); ++i) {
      same = other[i].a == own[i].a && other[i].b == own[i].b &&
             other[i].columns == own[i].columns && other[i].add == own[i].add;
    }
    if (same) continue;
    block.fail(id, {FaultKind::kBarrier, site,
                    fmt::format("has started other wgmmas than {} of the same warpgroup",
                                block.name_of(block.thread().id))});
  }
}

}  // namespace

void wgmma(void* sums, int columns, bool half, uint64_t a, uint64_t b, bool add) {
  Block::current().thread().wgmmas.add({CALL_SITE, sums, columns, half, add, a, b});
}

void wgmma_commit() { Block::current().thread().wgmmas.commit(); }

void wgmma_wait(int pending_groups) {
  Block& block = Block::current();
  if (!block.meet_warpgroup(CALL_SITE, "wgmma_wait()")) return;
  block.need_card(CALL_SITE, "wgmma", 90, true);
  const int first_thread = block.thread().id / kWarpgroupThreads * kWarpgroupThreads;
  check_agreement(block, CALL_SITE, first_thread, pending_groups);

  const Groups<Wgmma>& own = block.thread().wgmmas;
  for (std::size_t i = 0; i < own.due(pending_groups); ++i) {
    if (own[i].half) {
      multiply<float>(block, first_thread, i);
    } else {
      multiply<int32_t>(block, first_thread, i);
    }
  }
  for (int id = first_thread; id < first_thread + kWarpgroupThreads; ++id) {
    block.thread(id).wgmmas.drop_due(pending_groups);
  }
  if (Inspector* inspector = block.inspector()) {
    inspector->ordering().join(first_thread / kLanes, kWarps, kAllLanes);
  }
}

}  // namespace convladder::emulator
