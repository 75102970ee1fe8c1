#include "emulator/mbarrier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "emulator/hopper_instructions.hpp"

namespace convladder::emulator {
namespace {

constexpr int kMostCount = (1 << 20) - 1;  // Of arrivals, and of bytes.
constexpr int kBarrierBytes = 8;

MbarrierState& state_of(Block& block, Site site, const void* barrier) {
  const auto found = block.mbarriers().find(barrier);
  if (found == block.mbarriers().end()) {
    block.fail(block.thread().id,
               {FaultKind::kUninitialized, site,
                fmt::format("uses an mbarrier {} that nobody has initialised",
                            block.memory().describe(reinterpret_cast<uintptr_t>(barrier)))});
  }
  return found->second;
}

void wake_waiters(Block& block, MbarrierState& state) {
  for (const int id : state.waiters) block.wake(id);
  state.waiters.clear();
}

void end_phase_if_complete(Block& block, MbarrierState& state) {
  if (state.missing_arrivals != 0 || state.missing_bytes != 0) return;
  state.missing_arrivals = state.arrivals;
  state.parity ^= 1;
  if (block.inspector() != nullptr) state.ended = state.signal.publish();
  wake_waiters(block, state);
}

void land_copy(Block& block, MbarrierState& state) {
  const auto [site, thread, to, data] = std::move(state.copies.front());
  state.copies.erase(state.copies.begin());
  if (Inspector* inspector = block.inspector()) {
    const Region& region = block.locate(thread, site, to, data.size(), 1, Space::kShared, "writes");
    inspector->use_shared(thread, site, region, to, data.size(), Use::kCopyEnd);
    inspector->ordering().release(thread, state.signal);
  }
  std::ranges::copy(data, to);
  state.missing_bytes -= static_cast<int64_t>(data.size());
  end_phase_if_complete(block, state);
}

}  // namespace

void attach_copy(Block& block, const void* barrier, TmaCopy copy) {
  MbarrierState& state = state_of(block, copy.site, barrier);
  state.copies.push_back(std::move(copy));
  wake_waiters(block, state);
}

void mbarrier_init(const void* barrier, int arrivals) {
  Block& block = Block::current();
  const int id = block.thread().id;
  block.need_card(CALL_SITE, "Hopper's mbarrier", 90, true);
  block.locate(id, CALL_SITE, barrier, kBarrierBytes, kBarrierBytes, Space::kShared, "writes");
  if (arrivals < 1 || arrivals > kMostCount) {
    block.fail(id, {FaultKind::kTrap, CALL_SITE,
                    fmt::format("sets up an mbarrier for {} arrivals", arrivals)});
  }
  MbarrierState& state = block.mbarriers()[barrier] = {};
  state.arrivals = state.missing_arrivals = arrivals;
}

void mbarrier_arrive(const void* barrier, int expected_bytes) {
  Block& block = Block::current();
  const int id = block.thread().id;
  MbarrierState& state = state_of(block, CALL_SITE, barrier);
  while (state.missing_arrivals == 0 && !state.copies.empty()) land_copy(block, state);
  if (state.missing_arrivals == 0 || expected_bytes < 0 || expected_bytes > kMostCount) {
    block.fail(id,
               {FaultKind::kBarrier, CALL_SITE,
                fmt::format("arrives with {} bytes at an mbarrier whose phase lacks {} arrivals "
                            "and {} bytes",
                            expected_bytes, state.missing_arrivals, state.missing_bytes)});
  }
  if (Inspector* inspector = block.inspector()) inspector->ordering().release(id, state.signal);
  state.missing_bytes += expected_bytes;
  --state.missing_arrivals;
  end_phase_if_complete(block, state);
}

void mbarrier_wait(const void* barrier, int parity) {
  Block& block = Block::current();
  const int id = block.thread().id;
  MbarrierState& state = state_of(block, CALL_SITE, barrier);
  while (state.parity == (parity & 1)) {
    if (state.copies.empty()) {
      state.waiters.push_back(id);
      block.wait(CALL_SITE, "mbarrier_wait()");
    } else {
      land_copy(block, state);
    }
  }
  if (Inspector* inspector = block.inspector()) inspector->ordering().acquire(id, state.ended);
}

}  // namespace convladder::emulator
