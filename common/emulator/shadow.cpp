#include "emulator/shadow.hpp"

#include <bit>
#include <utility>

#include "emulator/warp.hpp"

namespace convladder::emulator {

void Shadow::split_cells(int shift) {
  std::vector<Cell> finer(cells_.size() << (shift_ - shift));
  for (std::size_t i = 0; i < finer.size(); ++i) finer[i] = cells_[i >> (shift_ - shift)];
  cells_ = std::move(finer);
  shift_ = shift;
}

Hazards Shadow::touch(std::size_t array_bytes, std::size_t offset, std::size_t bytes,
                      const Stamp& stamp, const Ordering& ordering) {
  if (const int shift = std::countr_zero(offset | bytes); shift < shift_) split_cells(shift);
  if (cells_.empty()) cells_.resize((array_bytes >> shift_) + 1);

  const auto is_behind = [&](const Stamp& earlier) {
    return ordering.is_behind(stamp.thread, earlier.thread, earlier.time);
  };
  Hazards hazards;
  for (std::size_t i = offset >> shift_; i < (offset + bytes) >> shift_; ++i) {
    auto& [write, reads] = cells_[i];
    if (stamp.use == Use::kCopyEnd) {
      write = stamp;
      continue;
    }
    const bool both_atomic = stamp.use == Use::kAtomic && write.use == Use::kAtomic;
    if (write.use == Use::kCopyStart || !(both_atomic || is_behind(write))) hazards.rival = write;
    if (stamp.use == Use::kRead || stamp.use == Use::kAtomic) hazards.unwritten |= write.time == 0;

    if (stamp.use == Use::kRead) {
      if (reads[0].thread / kLanes != stamp.thread / kLanes) reads[2] = reads[0];
      if (reads[0].thread != stamp.thread) reads[1] = reads[0];
      reads[0] = stamp;
    } else {
      for (const Stamp& read : reads) {
        if (!is_behind(read)) hazards.rival = read;
      }
      write = stamp;
    }
  }
  return hazards;
}

}  // namespace convladder::emulator
