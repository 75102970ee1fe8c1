// Runs the threads of one block as fibers on one host thread.
//
// A warp runs until none of its lanes can, and then the next one does. A lane runs until it has to
// wait. So threads drift as far apart as the kernel's barriers let them, the same way every time.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "emulator/address_space.hpp"
#include "emulator/fiber.hpp"
#include "emulator/in_flight.hpp"
#include "emulator/inspector.hpp"
#include "emulator/instructions.hpp"
#include "emulator/machine.hpp"
#include "emulator/record.hpp"
#include "emulator/warp.hpp"

// The place in the kernel from which the current function was called.
#define CALL_SITE __builtin_return_address(0)

namespace convladder::emulator {

struct Thread {
  explicit Thread(int id) : id(id), fiber(id) {}

  [[nodiscard]] int warp() const { return id / kLanes; }
  [[nodiscard]] int lane() const { return id % kLanes; }

  int id;
  Fiber fiber;
  Extent index = {};

  // Where it waits, and in what: the address of the name identifies the instruction.
  Site site = nullptr;
  const char* instruction = nullptr;
  uint32_t partners = 0;     // The lanes that it is to meet there, until it has.
  void* operands = nullptr;  // What it brings.

  Groups<AsyncCopy> copies;
  Groups<Wgmma> wgmmas;
};

// What the hooks need on every access, kept where they reach it fastest.
struct Running {
  Block* block;
  Inspector* inspector;  // Null unless instrumented kernel code is running.
  uintptr_t stack_bottom;
  Site last_basic_block;
};

extern __thread Running running __attribute__((tls_model("initial-exec")));

class Block {
 public:
  // The block of the kernel that is calling. Throws Error if the caller is host code.
  static Block& current() {
    if (running.block == nullptr)
      throw Error(ExitCode::kWrong, "host code called a device function");
    return *running.block;
  }

  void prepare(const Launch& launch, const Machine& machine, const ModuleImage& image);
  // Returns false if a fault stopped it. Passes on what the kernel throws.
  bool run(int64_t number);

  [[nodiscard]] int64_t number() const { return number_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const Machine& machine() const { return *machine_; }
  Thread& thread() { return *thread_; }
  Thread& thread(int id) { return *threads_[id]; }
  [[nodiscard]] uint32_t live_lanes(int warp) const { return live_[warp]; }
  AddressSpace& memory() { return memory_; }
  Record& record() { return record_; }
  Inspector* inspector() { return machine_->inspects() ? &inspector_ : nullptr; }
  std::unordered_map<const void*, MbarrierState>& mbarriers() { return mbarriers_; }

  // The running thread sleeps until another wakes it.
  void wait(Site site, const char* instruction);
  void wake(int id) { ready_[id / kLanes] |= lane_bit(id % kLanes); }
  // It lets the other lanes of its warp run first.
  void pause();

  int sync_threads(Site site, bool predicate);

  // Waits for the living `lanes` of this warp. One of them is returned the set that met, and does
  // the instruction's work for all before any other runs again. The others are returned 0.
  uint32_t meet(Site site, const char* instruction, uint32_t lanes, void* operands);
  // The same for a whole warp, or four.
  bool meet_warp(Site site, const char* instruction, void* operands);
  bool meet_warpgroup(Site site, const char* instruction);

  template <class Operands>
  Operands& operands(int lane) {
    return *static_cast<Operands*>(thread(thread_->warp() * kLanes + lane).operands);
  }

  // "thread (3, 1)".
  [[nodiscard]] std::string name_of(int id) const;
  // A fault's text goes on from "block 0, thread 5".
  void report(int id, Fault fault);
  // Reports a fault that would stop the card, and ends the launch.
  [[noreturn]] void fail(int id, Fault fault);
  void need_card(Site site, const char* instruction, int min_arch, bool hopper = false);

  // The region of an access. Fails unless it is in bounds, in the right space and aligned.
  const Region& locate(int id, Site site, const void* address, std::size_t bytes, int alignment,
                       Space space, const char* verb);

 private:
  static constexpr int kWarpgroupWarps = 4;

  struct Barrier {
    int arrived = 0;
    int votes = 0;
    int first_thread = 0;
  };

  static void thread_main();
  bool run_warp(int warp);
  void suspend();
  void leave();
  void release_barrier();
  void report_deadlock();

  const Launch* launch_ = nullptr;
  const Machine* machine_ = nullptr;
  int size_ = 0;
  int64_t number_ = 0;
  Extent index_ = {};
  std::vector<std::unique_ptr<Thread>> threads_;  // Kept from launch to launch, for their stacks.
  Thread* thread_ = nullptr;

  int live_count_ = 0;
  std::array<uint32_t, kMaxWarps> live_ = {};
  std::array<uint32_t, kMaxWarps> ready_ = {};
  std::array<uint32_t, kMaxWarps> meeting_ = {};
  std::array<int, kMaxWarps / kWarpgroupWarps> warpgroup_arrivals_ = {};
  Barrier barrier_;
  int last_votes_ = 0;
  std::unordered_map<const void*, MbarrierState> mbarriers_;

  bool stopped_ = false;
  std::exception_ptr thrown_;
  AddressSpace memory_;
  Record record_;
  Inspector inspector_{*this};
};

}  // namespace convladder::emulator
