// Barriers, votes, shuffles, atomics and cp.async.
#include <algorithm>
#include <atomic>

#include "emulator/block.hpp"

namespace convladder::emulator {
namespace {

using Update = uint64_t (*)(uint64_t, uint64_t, uint64_t);

// Blocks run in parallel, so global memory needs a real atomic.
template <class Word>
uint64_t update_word(void* address, Update update, uint64_t first, uint64_t second) {
  const std::atomic_ref<Word> word(*static_cast<Word*>(address));
  Word old = word.load();
  while (!word.compare_exchange_weak(old, static_cast<Word>(update(old, first, second)))) {
  }
  return old;
}

}  // namespace

int sync_threads(int line, bool predicate) {
  Block& block = Block::current();
  if (line == block.machine().skipped_barrier()) return static_cast<int>(predicate);
  return block.sync_threads(CALL_SITE, predicate);
}

int lane_id() { return Block::current().thread().lane(); }

// The lanes that have stopped at this very call by the time each has had one more turn.
uint32_t active_mask() {
  static constexpr const char* kName = "__activemask()";
  Block& block = Block::current();
  Thread& self = block.thread();
  uint32_t mask = 0;
  self.site = CALL_SITE;
  self.instruction = kName;
  self.operands = &mask;
  block.pause();
  if (mask != 0) return mask;

  for (const int lane : LanesOf{block.live_lanes(self.warp())}) {
    Thread& other = block.thread(self.warp() * kLanes + lane);
    if (other.instruction != kName || other.site != self.site) continue;
    other.instruction = nullptr;
    mask |= lane_bit(lane);
  }
  for (const int lane : LanesOf{mask}) block.operands<uint32_t>(lane) = mask;
  return mask;
}

uint32_t ballot(uint32_t mask, bool predicate) {
  Block& block = Block::current();
  auto vote = static_cast<uint32_t>(predicate);
  const uint32_t group = block.meet(CALL_SITE, "__syncwarp() or a vote", mask, &vote);
  uint32_t votes = 0;
  for (const int lane : LanesOf{group}) votes |= block.operands<uint32_t>(lane) << lane;
  for (const int lane : LanesOf{group}) block.operands<uint32_t>(lane) = votes;
  return vote;
}

uint64_t shuffle(uint32_t mask, uint64_t value, int source_lane) {
  struct Operands {
    uint64_t value;
    int source_lane;
    uint64_t result;
  };
  Block& block = Block::current();
  Operands own{value, source_lane, ~uint64_t{0}};  // A lane that is not there gives poison.
  const uint32_t group = block.meet(CALL_SITE, "a shuffle", mask, &own);
  for (const int lane : LanesOf{group}) {
    auto& asker = block.operands<Operands>(lane);
    if ((group & lane_bit(asker.source_lane)) == 0) continue;
    asker.result = block.operands<Operands>(asker.source_lane).value;
  }
  return own.result;
}

uint64_t atomic_update(void* address, int bytes, Update update, uint64_t first, uint64_t second) {
  Inspector* const inspector = running.inspector;
  if (inspector != nullptr) inspector->access(CALL_SITE, address, bytes, Use::kAtomic, true);
  const Running kernel = running;
  running.inspector = nullptr;  // `update` is instrumented, but is no part of the kernel.
  uint64_t old = 0;
  if (bytes == 2) old = update_word<uint16_t>(address, update, first, second);
  if (bytes == 4) old = update_word<uint32_t>(address, update, first, second);
  if (bytes == 8) old = update_word<uint64_t>(address, update, first, second);
  running = kernel;
  return old;
}

void cp_async(void* shared, const void* global, int bytes, int source_bytes) {
  const Site site = CALL_SITE;
  Block& block = Block::current();
  Thread& self = block.thread();
  block.need_card(site, "cp.async", 80);
  const Region& target =
      block.locate(self.id, site, shared, bytes, bytes, Space::kShared, "writes");
  if (source_bytes > 0) {
    block.locate(self.id, site, global, source_bytes, bytes, Space::kGlobal, "reads");
  }
  if (Inspector* inspector = block.inspector()) {
    inspector->use_shared(self.id, site, target, shared, bytes, Use::kCopyStart);
    const auto count = [&](Access access, const void* address) {
      inspector->trace().add_access(self.lane(), site, 0, access, bytes,
                                    reinterpret_cast<uintptr_t>(address));
    };
    if (source_bytes > 0) count(Access::kGlobalCopy, global);
    count(Access::kSharedStore, shared);
  }
  auto* const to = static_cast<std::byte*>(shared);
  std::fill_n(to, bytes, kPoison);
  self.copies.add({site, to, static_cast<const std::byte*>(global), bytes, source_bytes});
}

void cp_async_commit() { Block::current().thread().copies.commit(); }

void cp_async_wait(int pending_groups) {
  Block& block = Block::current();
  Thread& self = block.thread();
  for (std::size_t i = 0; i < self.copies.due(pending_groups); ++i) {
    const auto [site, to, from, bytes, source_bytes] = self.copies[i];
    if (Inspector* inspector = block.inspector()) {
      const Region& target = block.locate(self.id, site, to, bytes, 1, Space::kShared, "writes");
      inspector->use_shared(self.id, site, target, to, bytes, Use::kCopyEnd);
    }
    std::fill(std::copy_n(from, source_bytes, to), to + bytes, std::byte{0});
  }
  self.copies.drop_due(pending_groups);
}

}  // namespace convladder::emulator
