// The part of Block that checks for faults and words them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "emulator/block.hpp"

namespace convladder::emulator {

std::string Block::name_of(int id) const {
  return "thread " + index_text(threads_[id]->index, launch_->block);
}

void Block::report(int id, Fault fault) {
  fault.block_number = number_;
  fault.who = fmt::format("block {}, {}", index_text(index_, launch_->grid), name_of(id));
  record_.add(std::move(fault));
}

void Block::fail(int id, Fault fault) {
  fault.fatal = true;
  report(id, std::move(fault));
  stopped_ = true;
  suspend();
  std::abort();  // A stopped block resumes nobody.
}

void Block::need_card(Site site, const char* instruction, int min_arch, bool hopper) {
  const Card card = machine_->card();
  if (card.arch >= min_arch && (card.hopper || !hopper)) return;
  fail(thread_->id, {FaultKind::kTrap, site,
                     fmt::format("uses {}, which sm_{} does not have", instruction, card.arch)});
}

const Region& Block::locate(int id, Site site, const void* address, std::size_t bytes,
                            int alignment, Space space, const char* verb) {
  const auto place = reinterpret_cast<uintptr_t>(address);
  const Region* region = memory_.find(place, bytes);
  const auto access = [&] {
    return fmt::format("{} {} byte{} {}", verb, bytes, bytes == 1 ? "" : "s",
                       memory_.describe(place));
  };
  if (region == nullptr) fail(id, {FaultKind::kOutOfBounds, site, access() + ": out of bounds"});
  if (region->space != space) {
    fail(id, {FaultKind::kOutOfBounds, site,
              access() + ": this instruction takes the other kind of memory"});
  }
  if (place % alignment != 0) {
    fail(id, {FaultKind::kMisaligned, site,
              fmt::format("{}: misaligned, the address must be a multiple of {}", access(),
                          alignment)});
  }
  return *region;
}

void Block::report_deadlock() {
  std::vector<const Thread*> waits;  // The first thread at each place.
  for (int id = 0; id < size_; ++id) {
    const Thread& stuck = thread(id);
    if ((live_[stuck.warp()] & lane_bit(stuck.lane())) == 0) continue;
    if (std::ranges::count(waits, stuck.site, &Thread::site) == 0) waits.push_back(&stuck);
  }
  Fault fault{FaultKind::kDeadlock, waits[0]->site,
              fmt::format("waits in {} for ever: deadlock", waits[0]->instruction)};
  for (std::size_t i = 1; i < waits.size(); ++i) {
    fault.text +=
        fmt::format("; {} waits in {} at @", name_of(waits[i]->id), waits[i]->instruction);
    fault.others.push_back(waits[i]->site);
  }
  fault.fatal = true;
  report(waits[0]->id, std::move(fault));
  stopped_ = true;
}

}  // namespace convladder::emulator
