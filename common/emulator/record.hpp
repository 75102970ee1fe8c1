// What happened while kernels ran, by place in the code: memory traffic and faults.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "device/observations.hpp"
#include "emulator/instructions.hpp"
#include "emulator/request.hpp"
#include "emulator/source_lines.hpp"

namespace convladder::emulator {

struct Traffic {
  void add(const Traffic& other);

  int64_t requests = 0;
  int64_t bytes = 0;
  int64_t cost = 0;  // Sectors or wavefronts.
  int64_t ideal_cost = 0;
  // The shared request with the most wavefronts beyond its ideal, and the block that first made it.
  int worst_excess = 0;
  int64_t worst_block = 0;
  Request worst = {};
};

enum class FaultKind : uint8_t {
  kOutOfBounds,
  kMisaligned,
  kDeadlock,
  kTrap,
  kRace,
  kBarrier,
  kUninitialized,
};

struct Fault {
  FaultKind kind;
  Site site;
  std::string text;  // Each '@' stands for the line of one of the `others`.
  std::vector<Site> others = {};
  bool warning = false;
  bool fatal = false;  // It ended the launch.
  int64_t block_number = 0;
  std::string who = {};  // "block 3, thread (5, 1)".
};

// "7", or "(7, 2)" in two dimensions.
std::string index_text(Extent index, Extent size);

struct Record {
  void count(Site site, const Request& request, int64_t block_number);
  // For TMA and wgmma, which move whole tiles at the ideal cost.
  void count_bulk(Site site, Access access, int64_t bytes, int64_t cost);

  // Of the faults of one kind between the same places, the lowest block's first is kept.
  [[nodiscard]] bool has(FaultKind kind, Site site, Site other = nullptr,
                         bool warning = false) const {
    return faults.contains({warning, kind, site, other});
  }
  void add(Fault fault);
  void add(const Record& other);

  // Forgets the faults of later blocks, which ran only by chance. Returns that one fault, if any.
  Record cut_at_first_fatal_fault();

  std::map<std::pair<Site, Access>, Traffic> traffic;
  std::map<std::tuple<bool, FaultKind, Site, Site>, Fault> faults;
  int64_t barriers = 0;
};

// One per kind and pair of source lines, the gravest first.
std::vector<Finding> findings_of(const Record& record);

// The findings, the counters and the worst lines.
Observations observations_of(const Record& record);

}  // namespace convladder::emulator
