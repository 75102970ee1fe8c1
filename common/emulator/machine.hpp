// The emulated GPU: its card, its global memory, and the record of what its kernels did.
#pragma once

#include <cstddef>
#include <list>
#include <string>

#include "device/device.hpp"
#include "emulator/mapping.hpp"
#include "emulator/record.hpp"

namespace convladder::emulator {

struct Allocation {
  Allocation(std::size_t bytes, std::size_t guard_bytes);

  Mapping pages;
  std::byte* data;
  std::size_t bytes;
};

// Kernels run on the machine that was last made or written to. One host thread drives it.
class Machine final : public Device {
 public:
  // Throws Error(kBadInput) for a card that it does not know.
  Machine(int arch, bool inspect);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() override;

  static Machine& current();

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Card card() const override { return card_; }
  [[nodiscard]] std::size_t free_bytes() const override;
  std::byte* allocate(std::size_t bytes, std::size_t guard_bytes) override;
  void release(std::byte* memory, std::size_t guard_bytes) noexcept override;
  void upload(std::byte* to, std::span<const std::byte> from) override;
  void download(std::span<std::byte> to, const std::byte* from) override;
  void fill(std::byte* to, std::size_t bytes, std::byte value) override;
  void synchronize() override {}  // A launch returns only when its kernel has ended.
  Observations take_observations() override;

  [[nodiscard]] bool inspects() const { return inspects_; }
  // The source line of a __syncthreads() that is to do nothing, or 0.
  [[nodiscard]] int skipped_barrier() const { return skipped_barrier_; }
  [[nodiscard]] const std::list<Allocation>& allocations() const { return allocations_; }
  Record& record() { return record_; }

 private:
  std::string name_;
  Card card_;
  bool inspects_;
  int skipped_barrier_;
  std::list<Allocation> allocations_;
  Record record_;
};

}  // namespace convladder::emulator
