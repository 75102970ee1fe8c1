// Who last wrote and read each part of a shared array, for finding races and unwritten reads.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulator/ordering.hpp"
#include "emulator/source_lines.hpp"

namespace convladder::emulator {

enum class Use : uint8_t {
  kRead,
  kWrite,
  kAtomic,
  kCopyStart,  // An asynchronous copy: until its end, nobody may touch the target.
  kCopyEnd,
};

struct Stamp {
  Site site = nullptr;
  uint32_t time = 0;  // 0: never.
  int16_t thread = 0;
  Use use = Use::kRead;
};

struct Hazards {
  bool unwritten = false;
  Stamp rival = {};  // An earlier access that nothing orders before this one, if its time is not 0.
};

class Shadow {
 public:
  void clear() { cells_.clear(); }

  // Notes an access to part of an array of `array_bytes`.
  Hazards touch(std::size_t array_bytes, std::size_t offset, std::size_t bytes, const Stamp& stamp,
                const Ordering& ordering);

 private:
  // Three readers are enough to find one that is not the writer, or not in the writer's warp.
  struct Cell {
    Stamp write;
    std::array<Stamp, 3> reads;  // The latest, the latest by another thread, and by another warp.
  };

  void split_cells(int shift);

  // A cell covers 2^shift_ bytes: as many as the narrowest access so far.
  int shift_ = 4;
  std::vector<Cell> cells_;
};

}  // namespace convladder::emulator
