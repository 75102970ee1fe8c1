#include "emulator/warp_trace.hpp"

#include <algorithm>

namespace convladder::emulator {

void WarpTrace::reset(const std::byte* code) {
  code_ = code;
  for (std::vector<Event>& events : lanes_) events.clear();
}

void WarpTrace::fold(uint32_t running, Record& record, int64_t block_number) {
  std::array<Event*, kLanes> next{};
  uint32_t unfinished = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    next[lane] = lanes_[lane].data();
    if (!lanes_[lane].empty()) unfinished |= lane_bit(lane);
  }
  const uint32_t listed = unfinished;
  const auto advance = [&](int lane) {
    if (next[lane]++ == &lanes_[lane].back()) unfinished &= ~lane_bit(lane);
  };

  Request request;
  while (unfinished != 0 && (running & ~unfinished) == 0) {
    uint64_t lowest = UINT64_MAX;
    for (const int lane : LanesOf{unfinished}) {
      if (next[lane]->key < lowest) {
        lowest = next[lane]->key;
        request.lanes = 0;
      }
      if (next[lane]->key == lowest) request.lanes |= lane_bit(lane);
      request.addresses[lane] = next[lane]->value;
    }

    if (static_cast<unsigned>(lowest) == kJump) {
      uintptr_t together = UINTPTR_MAX;
      for (const int lane : LanesOf{request.lanes})
        together = std::min(together, next[lane]->value);
      for (const int lane : LanesOf{request.lanes}) {
        next[lane]->value -= together;
        if (next[lane]->value == 0) advance(lane);
      }
    } else {
      request.access = static_cast<Access>(lowest >> 8 & 0xFF);
      request.bytes = static_cast<int>(lowest & 0xFF);
      record.count(code_ + (lowest >> 32), request, block_number);
      for (const int lane : LanesOf{request.lanes}) advance(lane);

      // The shared side of a copy comes next.
      request.copying_lanes = request.access == Access::kGlobalCopy ? request.lanes : 0;
      for (const int lane : LanesOf{request.copying_lanes}) {
        request.source_lines[lane] = request.addresses[lane] / kLineBytes;
      }
    }
  }

  for (const int lane : LanesOf{listed}) {
    std::vector<Event>& events = lanes_[lane];
    events.erase(events.begin(), events.begin() + (next[lane] - events.data()));
  }
}

}  // namespace convladder::emulator
