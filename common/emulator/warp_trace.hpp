// Puts the accesses of a warp's lanes, which ran one after another, back into instructions.
//
// Each lane lists its accesses and its backward jumps. Replaying the lists with "the lowest code
// address goes first" is how a warp reconverges: a lane that skipped an `if` waits at the end of
// the loop body, and one that left a loop waits behind it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulator/record.hpp"
#include "emulator/request.hpp"

namespace convladder::emulator {

class WarpTrace {
 public:
  // All sites lie within 4 GiB above `code`.
  void reset(const std::byte* code);

  // A copy that is too wide for one instruction has several `piece`s at one site.
  void add_access(int lane, Site site, int piece, Access access, int bytes, uintptr_t address) {
    const unsigned what = (piece & kMaxPiece) << 16 | static_cast<unsigned>(access) << 8 | bytes;
    lanes_[lane].push_back({key(site, what), address});
  }

  // Returns true if the lane should now let the others catch up.
  bool add_backward_jump(int lane, Site from) {
    std::vector<Event>& events = lanes_[lane];
    if (!events.empty() && events.back().key == key(from, kJump)) {
      ++events.back().value;
      return false;
    }
    events.push_back({key(from, kJump), 1});
    return events.size() >= kEnoughEvents;
  }

  // Counts and forgets every instruction that none of the `running` lanes can still join.
  void fold(uint32_t running, Record& record, int64_t block_number);

 private:
  static constexpr std::size_t kEnoughEvents = 256;
  static constexpr unsigned kMaxPiece = 0xFFFF;
  static constexpr unsigned kJump = 0xFFFFFFFF;

  struct Event {
    uint64_t key;     // The site, then what happens there.
    uintptr_t value;  // An address, or how many times in a row the jump was taken.
  };

  [[nodiscard]] uint64_t key(Site site, unsigned what) const {
    return static_cast<uint64_t>(static_cast<const std::byte*>(site) - code_) << 32 | what;
  }

  const std::byte* code_ = nullptr;
  std::array<std::vector<Event>, kLanes> lanes_;
};

}  // namespace convladder::emulator
