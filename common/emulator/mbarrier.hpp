// The part of an mbarrier that TMA copies use.
#pragma once

#include "emulator/block.hpp"

namespace convladder::emulator {

// The copy lands when a thread next waits on the barrier, and counts towards its expected bytes.
void attach_copy(Block& block, const void* barrier, TmaCopy copy);

}  // namespace convladder::emulator
