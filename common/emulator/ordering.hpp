// Which accesses of one thread are certain to come before those of another, by vector clocks.
//
// Time advances whenever a thread signals. A thread knows, for each other thread, a time up to
// which that one's accesses are behind it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace convladder::emulator {

// Threads that leave a barrier together share one vector.
using Knowledge = std::shared_ptr<const std::vector<uint32_t>>;

// What the threads that have arrived at a barrier know between them.
struct Signal {
  [[nodiscard]] Knowledge publish() const {
    return std::make_shared<const std::vector<uint32_t>>(times);
  }

  std::vector<uint32_t> times;
  Knowledge last_merged;
};

class Ordering {
 public:
  void reset(int threads);

  [[nodiscard]] uint32_t now() const { return now_; }

  // Is what `other` did at `time` behind `thread`?
  [[nodiscard]] bool is_behind(int thread, int other, uint32_t time) const {
    return time <= settled_ || other == thread ||
           (known_[thread] && time <= (*known_[thread])[other]);
  }

  // A barrier of the whole block, which needs no vectors.
  void settle() { settled_ = now_++; }
  // A barrier of some lanes of one warp, or of several warps in a row.
  void join(int first_warp, int warps, uint32_t lanes);

  void release(int thread, Signal& signal);
  void acquire(int thread, const Knowledge& news);

 private:
  struct Merge {
    Knowledge known;
    Knowledge news;
    Knowledge result;
  };

  uint32_t now_ = 1;
  uint32_t settled_ = 0;
  std::vector<Knowledge> known_;
  Merge last_merge_;
};

}  // namespace convladder::emulator
