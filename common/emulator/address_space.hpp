// The memory that a block may touch, and what to say about an address outside it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "emulator/instructions.hpp"
#include "emulator/machine.hpp"
#include "emulator/module_image.hpp"

namespace convladder::emulator {

enum class Space : uint8_t { kShared, kGlobal };

// A shared array, the dynamic shared memory, or an allocation in global memory.
struct Region {
  [[nodiscard]] bool holds(uintptr_t address, std::size_t count) const {
    return address - start() < bytes && count <= bytes - (address - start());
  }
  [[nodiscard]] uintptr_t start() const { return reinterpret_cast<uintptr_t>(data); }

  std::byte* data;
  std::size_t bytes;
  Space space;
  std::string name;
  int number = 0;               // Its place among the regions.
  uint32_t shared_address = 0;  // 0 until the kernel asks for it.
};

// Shared memory starts out as this, and so does the target of a copy that is still on its way. It
// is NaN in every floating-point type.
constexpr std::byte kPoison{0xFF};

class AddressSpace {
 public:
  // Call it on the host thread that will run the blocks.
  void prepare(const Launch& launch, const Machine& machine, const ModuleImage& image);
  void poison_shared();

  // The region that holds all of these bytes, or null.
  const Region* find(uintptr_t address, std::size_t bytes) {
    for (const int number : recent_) {
      if (regions_[number].holds(address, bytes)) return &regions_[number];
    }
    return search(address, bytes);
  }

  // Kernel arguments, built-in variables, constants and __device__ variables.
  [[nodiscard]] bool is_static(uintptr_t address) const;

  // "at byte 4096 of `tile`, which has 4096 bytes of shared memory".
  [[nodiscard]] std::string describe(uintptr_t address) const;

  uint32_t shared_address(uintptr_t address);
  [[nodiscard]] std::byte* shared_pointer(uint32_t address) const;

 private:
  const Region* search(uintptr_t address, std::size_t bytes);
  void add_region(std::byte* data, std::size_t bytes, Space space, std::string name);
  [[nodiscard]] const Region& nearest(uintptr_t address) const;

  const Launch* launch_ = nullptr;
  const ModuleImage* image_ = nullptr;
  std::byte* storage_ = nullptr;  // Of the module's thread-local variables.
  std::vector<Region> regions_;   // The dynamic shared memory comes first.
  std::vector<int> declared_;     // The shared regions that belong to this kernel.
  std::array<int, 2> recent_ = {};
  uint32_t next_shared_address_ = 0;
};

}  // namespace convladder::emulator
