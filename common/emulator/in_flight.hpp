// Asynchronous work that has been started and not yet waited for.
//
// The emulator does such work as late as the rules allow, at the wait, so that a kernel which
// waits too little computes with poison.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulator/ordering.hpp"
#include "emulator/source_lines.hpp"

namespace convladder::emulator {

// A thread's operations, which it closes into groups and waits for by the group.
template <class Operation>
class Groups {
 public:
  void add(const Operation& operation) { operations_.push_back(operation); }
  void commit() { ends_.push_back(operations_.size()); }
  const Operation& operator[](std::size_t i) const { return operations_[i]; }

  // The number of operations in all but the newest `pending` groups.
  [[nodiscard]] std::size_t due(std::size_t pending) const {
    return ends_.size() > pending ? ends_[ends_.size() - pending - 1] : 0;
  }

  void drop_due(std::size_t pending) {
    if (ends_.size() <= pending) return;
    const std::size_t count = due(pending);
    operations_.erase(operations_.begin(), operations_.begin() + count);
    ends_.erase(ends_.begin(), ends_.end() - static_cast<std::ptrdiff_t>(pending));
    for (std::size_t& end : ends_) end -= count;
  }

  void clear() {
    operations_.clear();
    ends_.clear();
  }

 private:
  std::vector<Operation> operations_;
  std::vector<std::size_t> ends_;
};

struct AsyncCopy {
  Site site;
  std::byte* to;
  const std::byte* from;
  int bytes;
  int source_bytes;
};

struct Wgmma {
  Site site;
  void* sums;
  int columns;
  bool half;
  bool add;
  uint64_t a;
  uint64_t b;
};

struct TmaCopy {
  Site site;
  int thread;
  std::byte* to;
  std::vector<std::byte> data;  // Already swizzled.
};

struct MbarrierState {
  int arrivals = 0;          // In each phase.
  int missing_arrivals = 0;  // In this one.
  int64_t missing_bytes = 0;
  int parity = 0;  // Of the phase that has not ended.
  std::vector<TmaCopy> copies;
  std::vector<int> waiters;
  Signal signal;
  Knowledge ended;  // What was known when the last phase ended.
};

}  // namespace convladder::emulator
