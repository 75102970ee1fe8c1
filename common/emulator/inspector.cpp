#include "emulator/inspector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "emulator/block.hpp"

namespace convladder::emulator {
namespace {

constexpr std::size_t kWidestAccess = 16;

// How wide the instructions are that copy a struct. A small one that came here is not aligned to
// its size, so it moves by words.
std::size_t piece_bytes(uintptr_t address, std::size_t bytes) {
  const std::size_t widest = bytes > kWidestAccess ? kWidestAccess : kBankBytes;
  return std::size_t{1} << std::countr_zero(address | bytes | widest);
}

}  // namespace

void Inspector::prepare(const ModuleImage& image) {
  code_ = reinterpret_cast<const std::byte*>(image.base());
  shadows_.assign(image.shared_arrays().size() + 1, {});
}

void Inspector::start_block() {
  ordering_.reset(block_.size());
  trace_.reset(code_);
  for (Shadow& shadow : shadows_) shadow.clear();
  overwrite_.reset();
}

void Inspector::fold(uint32_t running_lanes) {
  trace_.fold(running_lanes, block_.record(), block_.number());
}

void Inspector::access(Site site, const void* address, std::size_t bytes, Use use, bool whole) {
  const auto place = reinterpret_cast<uintptr_t>(address);
  const Thread& thread = block_.thread();
  const Region* region = block_.memory().find(place, bytes);
  if (region == nullptr || (whole && (place & (bytes - 1)) != 0)) {
    if (block_.memory().is_static(place)) return;
    region = &block_.locate(thread.id, site, address, bytes, static_cast<int>(bytes),
                            region != nullptr ? region->space : Space::kGlobal, verb_of(use));
  }
  if (region->space == Space::kShared) use_shared(thread.id, site, *region, address, bytes, use);

  const std::size_t step = whole ? bytes : piece_bytes(place, bytes);
  int piece = 0;
  for (std::size_t done = 0; done < bytes; done += step) {
    trace_.add_access(thread.lane(), site, piece++, access_of(region->space, use),
                      static_cast<int>(step), place + done);
  }
}

void Inspector::use_shared(int thread, Site site, const Region& region, const void* address,
                           std::size_t bytes, Use use) {
  if (use != Use::kRead) end_turn();
  const auto* first = static_cast<const std::byte*>(address);
  const Stamp stamp{site, ordering_.now(), static_cast<int16_t>(thread), use};
  const Hazards hazards =
      shadows_[region.number].touch(region.bytes, first - region.data, bytes, stamp, ordering_);

  if (hazards.rival.time != 0) {
    const Race race{stamp, hazards.rival, first, bytes};
    if (use == Use::kWrite && race.rival.use == Use::kWrite && bytes <= kWidestAccess) {
      std::copy_n(first, bytes, overwrite_.emplace(Overwrite{race, {}}).before.begin());
    } else {
      report(race, false);
    }
  } else if (hazards.unwritten && !block_.record().has(FaultKind::kUninitialized, site)) {
    block_.report(thread,
                  {FaultKind::kUninitialized, site,
                   fmt::format("reads {}, which no thread has written",
                               block_.memory().describe(reinterpret_cast<uintptr_t>(first)))});
  }
}

void Inspector::judge_overwrite() {
  const auto [race, before] = *overwrite_;
  overwrite_.reset();
  report(race, std::equal(race.address, race.address + race.bytes, before.begin()));
}

void Inspector::report(const Race& race, bool harmless) {
  if (block_.record().has(FaultKind::kRace, race.access.site, race.rival.site, harmless)) return;
  const std::string rival = block_.name_of(race.rival.thread);
  std::string why =
      fmt::format("{} {} it at @ with no barrier between", rival, verb_of(race.rival.use));
  if (race.rival.use == Use::kCopyStart) {
    why = fmt::format("nobody has waited for the copy that {} starts at @", rival);
  } else if (harmless) {
    why = fmt::format("{} writes the same value at @", rival);
  }
  block_.report(race.access.thread,
                {FaultKind::kRace,
                 race.access.site,
                 fmt::format("{} {}: {}race, as {}", verb_of(race.access.use),
                             block_.memory().describe(reinterpret_cast<uintptr_t>(race.address)),
                             harmless ? "a harmless " : "a ", why),
                 {race.rival.site},
                 harmless});
}

}  // namespace convladder::emulator
