// A launch: refused where the card would refuse it, and else its blocks run in parallel.
#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <exception>
#include <memory>

#include "emulator/block.hpp"

namespace convladder::emulator {
namespace {

// Each may map 1024 stacks with their guards, and Linux gives a process 65,530 mappings.
constexpr int kMostHostThreads = 24;
constexpr std::size_t kStaticSharedLimit = std::size_t{48} * 1024;

int64_t volume(Extent size) { return int64_t{size.x} * size.y * size.z; }

bool fits(Extent size, Extent limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

[[noreturn]] void refuse(const std::string& why) {
  throw Error(ExitCode::kWrong, "the launch failed: " + why);
}

void check_launch(const Launch& launch, const Card& card, const ModuleImage& image) {
  const auto [grid, block] = std::pair(launch.grid, launch.block);
  if (!fits(block, {kMaxThreads, kMaxThreads, 64}) || volume(block) > kMaxThreads) {
    refuse(
        fmt::format("a block of {}×{}×{} threads; it must have 1 to 1024, and at most 64 along z",
                    block.x, block.y, block.z));
  }
  if (!fits(grid, {INT_MAX, 65535, 65535})) {
    refuse(fmt::format("a grid of {}×{}×{} blocks; none may be 0, and y and z end at 65,535",
                       grid.x, grid.y, grid.z));
  }
  if (const int bound = image.launch_bound(launch.kernel); bound > 0 && volume(block) > bound) {
    refuse(fmt::format("a block of {} threads, but the kernel has __launch_bounds__({})",
                       volume(block), bound));
  }

  std::size_t static_bytes = 0;
  for (const SharedArray& array : image.shared_arrays()) {
    if (image.declares(launch.kernel, array)) static_bytes += array.bytes;
  }
  if (static_bytes > kStaticSharedLimit) {
    refuse(fmt::format("{} bytes of __shared__ arrays; above {} they must be dynamic", static_bytes,
                       kStaticSharedLimit));
  }
  if (launch.shared_bytes > card.shared_bytes - static_bytes) {
    throw Error(ExitCode::kBadInput,
                fmt::format("needs {} bytes of shared memory; this card has {}",
                            launch.shared_bytes + static_bytes, card.shared_bytes));
  }
}

Block& block_of_this_thread() {
  thread_local const auto block = std::make_unique<Block>();
  return *block;
}

}  // namespace

void run_grid(const Launch& launch) {
  Machine& machine = Machine::current();
  const ModuleImage& image = ModuleImage::of(launch.kernel);
  check_launch(launch, machine.card(), image);

  // Blocks start in order and each runs to its end, so the lowest faulty one is always found.
  const int64_t blocks = volume(launch.grid);
  std::atomic<int64_t> next = 0;
  std::exception_ptr thrown;
  Record record;
#pragma omp parallel num_threads(std::min(omp_get_max_threads(), kMostHostThreads)) if (blocks > 1)
  try {
    int64_t number = next++;
    if (number < blocks) {
      Block& block = block_of_this_thread();
      block.prepare(launch, machine, image);
      for (; number < blocks; number = next++) {
        if (!block.run(number)) next = blocks;
      }
#pragma omp critical
      record.add(block.record());
    }
  } catch (...) {
    next = blocks;
#pragma omp critical
    thrown = std::current_exception();
  }
  if (thrown) std::rethrow_exception(thrown);

  const Record fatal = record.cut_at_first_fatal_fault();
  machine.record().add(record);
  if (!fatal.faults.empty()) throw Error(ExitCode::kWrong, findings_of(fatal).front().message);
}

void trap(const char* why) {
  Block& block = Block::current();
  block.fail(block.thread().id, {FaultKind::kTrap, CALL_SITE, why});
}

uint32_t shared_address(const void* pointer) {
  return Block::current().memory().shared_address(reinterpret_cast<uintptr_t>(pointer));
}

void* shared_pointer(uint32_t address) { return Block::current().memory().shared_pointer(address); }

}  // namespace convladder::emulator
