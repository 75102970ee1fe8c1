#include "emulator/block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "emulator/built_in.hpp"

namespace convladder::emulator {

__thread Extent threadIdx __attribute__((tls_model("initial-exec")));
__thread Extent blockIdx __attribute__((tls_model("initial-exec")));
__thread Extent blockDim __attribute__((tls_model("initial-exec")));
__thread Extent gridDim __attribute__((tls_model("initial-exec")));
__thread Running running __attribute__((tls_model("initial-exec")));

namespace {

Extent index_in(Extent size, int64_t number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

}  // namespace

void Block::prepare(const Launch& launch, const Machine& machine, const ModuleImage& image) {
  launch_ = &launch;
  machine_ = &machine;
  size_ = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
  for (int id = static_cast<int>(threads_.size()); id < size_; ++id) {
    threads_.push_back(std::make_unique<Thread>(id));
  }
  for (int id = 0; id < size_; ++id) thread(id).index = index_in(launch.block, id);
  blockDim = launch.block;
  gridDim = launch.grid;
  record_ = {};
  memory_.prepare(launch, machine, image);
  inspector_.prepare(image);
}

bool Block::run(int64_t number) {
  number_ = number;
  blockIdx = index_ = index_in(launch_->grid, number);
  live_ = meeting_ = {};
  for (int id = 0; id < size_; ++id) {
    Thread& fresh = thread(id);
    fresh.fiber.restart(thread_main);
    fresh.partners = 0;
    fresh.instruction = nullptr;
    fresh.copies.clear();
    fresh.wgmmas.clear();
    live_[fresh.warp()] |= lane_bit(fresh.lane());
  }
  ready_ = live_;
  live_count_ = size_;
  warpgroup_arrivals_ = {};
  barrier_ = {};
  mbarriers_.clear();
  stopped_ = false;
  memory_.poison_shared();
  if (inspector() != nullptr) inspector_.start_block();

  while (live_count_ > 0 && !stopped_) {
    bool moved = false;
    for (int warp = 0; warp * kLanes < size_; ++warp) moved |= run_warp(warp);
    if (moved) continue;
    if (barrier_.arrived == live_count_) {  // To the card, a thread that has ended is present.
      release_barrier();
    } else {
      report_deadlock();
    }
  }
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  return !stopped_;
}

bool Block::run_warp(int warp) {
  if (ready_[warp] == 0) return false;
  Inspector* const watching = inspector();
  while (ready_[warp] != 0) {
    for (const int lane : LanesOf{ready_[warp]}) {
      if (stopped_) return true;
      ready_[warp] &= ~lane_bit(lane);
      thread_ = &thread(warp * kLanes + lane);
      threadIdx = thread_->index;
      running = {this, watching, thread_->fiber.stack_bottom(), nullptr};
      thread_->fiber.resume();
      running = {};
      if (watching != nullptr) watching->end_turn();
    }
    if (watching != nullptr) watching->fold(ready_[warp]);
  }
  return true;
}

void Block::thread_main() {
  Block& block = *running.block;
  try {
    block.launch_->call(block.launch_->arguments);
  } catch (...) {
    block.thrown_ = std::current_exception();
    block.stopped_ = true;
  }
  block.leave();
}

void Block::leave() {
  const int warp = thread_->warp();
  live_[warp] &= ~lane_bit(thread_->lane());
  ready_[warp] |= meeting_[warp];  // They look again at who is missing.
  --live_count_;
}

void Block::suspend() {
  const Site last_basic_block = running.last_basic_block;
  thread_->fiber.suspend();
  running.last_basic_block = last_basic_block;
}

void Block::wait(Site site, const char* instruction) {
  thread_->site = site;
  thread_->instruction = instruction;
  suspend();
}

void Block::pause() {
  wake(thread_->id);
  suspend();
}

int Block::sync_threads(Site site, bool predicate) {
  thread_->site = site;
  if (barrier_.arrived++ == 0) barrier_.first_thread = thread_->id;
  barrier_.votes += static_cast<int>(predicate);
  // Only instrumented code is sure to have one site for each barrier in the source.
  const Site first_site = thread(barrier_.first_thread).site;
  if (site != first_site && inspector() != nullptr) {
    report(thread_->id,
           {FaultKind::kBarrier,
            site,
            fmt::format("waits at this barrier, but {} never reaches it and waits at @",
                        name_of(barrier_.first_thread)),
            {first_site}});
  }
  wait(site, "__syncthreads()");
  return last_votes_;
}

void Block::release_barrier() {
  if (inspector() != nullptr) {
    ++record_.barriers;
    inspector_.ordering().settle();
    if (live_count_ < size_) {
      int gone = 0;
      while ((live_[gone / kLanes] & lane_bit(gone % kLanes)) != 0) ++gone;
      report(gone,
             {FaultKind::kBarrier, thread(barrier_.first_thread).site,
              fmt::format("ends without reaching this barrier, which {} of {} threads wait at",
                          live_count_, size_)});
    }
  }
  last_votes_ = std::exchange(barrier_, {}).votes;
  ready_ = live_;
}

uint32_t Block::meet(Site site, const char* instruction, uint32_t lanes, void* operands) {
  Thread& self = *thread_;
  const int warp = self.warp();
  if ((lanes & lane_bit(self.lane())) == 0) {
    fail(self.id, {FaultKind::kBarrier, site,
                   fmt::format("calls {} with a mask that leaves out its own lane", instruction)});
  }
  self.instruction = instruction;
  self.partners = lanes;
  self.operands = operands;
  meeting_[warp] |= lane_bit(self.lane());

  const auto all_here = [&](uint32_t group) {
    if ((group & ~meeting_[warp]) != 0) return false;
    bool agreed = true;
    for (const int lane : LanesOf{group}) {
      const Thread& other = thread(warp * kLanes + lane);
      agreed &= other.instruction == instruction && other.partners == lanes;
    }
    return agreed;
  };
  while (!all_here(lanes & live_[warp])) {
    wait(site, instruction);
    if (self.partners == 0) return 0;
  }

  const uint32_t group = lanes & live_[warp];
  for (const int lane : LanesOf{group}) thread(warp * kLanes + lane).partners = 0;
  meeting_[warp] &= ~group;
  ready_[warp] |= group & ~lane_bit(self.lane());
  if (inspector() != nullptr) inspector_.ordering().join(warp, 1, group);
  return group;
}

bool Block::meet_warp(Site site, const char* instruction, void* operands) {
  const uint32_t group = meet(site, instruction, kAllLanes, operands);
  if (group != 0 && group != kAllLanes) {
    fail(thread_->id, {FaultKind::kBarrier, site,
                       fmt::format("calls {}, which needs all 32 lanes, but only {} reach it",
                                   instruction, std::popcount(group))});
  }
  return group != 0;
}

bool Block::meet_warpgroup(Site site, const char* instruction) {
  const int warpgroup = thread_->warp() / kWarpgroupWarps;
  if (++warpgroup_arrivals_[warpgroup] < kWarpgroupWarps * kLanes) {
    wait(site, instruction);
    return false;
  }
  warpgroup_arrivals_[warpgroup] = 0;
  const int first_warp = warpgroup * kWarpgroupWarps;
  std::fill_n(&ready_[first_warp], kWarpgroupWarps, kAllLanes);
  ready_[thread_->warp()] &= ~lane_bit(thread_->lane());
  if (inspector() != nullptr) inspector_.ordering().join(first_warp, kWarpgroupWarps, kAllLanes);
  return true;
}

}  // namespace convladder::emulator
