#include "emulator/address_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "conv/divisor.hpp"
#include "emulator/built_in.hpp"

namespace convladder::emulator {
namespace {

// A shared address and its pointer agree in their low bits, which swizzling reads.
constexpr int kSharedAlignment = 1024;

uintptr_t distance(const Region& region, uintptr_t address) {
  if (address < region.start()) return region.start() - address;
  return address - region.start() - std::min(address - region.start(), region.bytes);
}

}  // namespace

void AddressSpace::add_region(std::byte* data, std::size_t bytes, Space space, std::string name) {
  regions_.push_back({data, bytes, space, std::move(name), static_cast<int>(regions_.size())});
}

void AddressSpace::prepare(const Launch& launch, const Machine& machine, const ModuleImage& image) {
  launch_ = &launch;
  image_ = &image;
  regions_.clear();
  recent_ = {};
  declared_ = {0};
  next_shared_address_ = kSharedAlignment;
  add_region(static_cast<std::byte*>(launch.dynamic_shared()), launch.shared_bytes, Space::kShared,
             "the dynamic array");

  storage_ = image.thread_storage();
  for (const SharedArray& array : image.shared_arrays()) {
    if (image.declares(launch.kernel, array))
      declared_.push_back(static_cast<int>(regions_.size()));
    add_region(storage_ + array.offset, array.bytes, Space::kShared, array.name);
  }
  for (const Allocation& allocation : machine.allocations()) {
    add_region(allocation.data, allocation.bytes, Space::kGlobal, "a tensor");
  }
}

void AddressSpace::poison_shared() {
  for (const int number : declared_) {
    std::fill_n(regions_[number].data, regions_[number].bytes, kPoison);
  }
}

const Region* AddressSpace::search(uintptr_t address, std::size_t bytes) {
  for (const Region& region : regions_) {
    if (!region.holds(address, bytes)) continue;
    recent_ = {region.number, recent_[0]};
    return &region;
  }
  return nullptr;
}

bool AddressSpace::is_static(uintptr_t address) const {
  const auto within = [&](const void* start, std::size_t bytes) {
    return address - reinterpret_cast<uintptr_t>(start) < bytes;
  };
  return image_->contains(address) || within(launch_->arguments, launch_->argument_bytes) ||
         std::ranges::any_of(image_->guard_offsets(),
                             [&](std::size_t offset) { return within(storage_ + offset, 1); }) ||
         std::ranges::any_of(
             std::array{&threadIdx, &blockIdx, &blockDim, &gridDim},
             [&](const Extent* variable) { return within(variable, sizeof(Extent)); });
}

const Region& AddressSpace::nearest(uintptr_t address) const {
  return *std::ranges::min_element(regions_, {},
                                   [&](const Region& region) { return distance(region, address); });
}

std::string AddressSpace::describe(uintptr_t address) const {
  constexpr uintptr_t kNear = uintptr_t{32} << 20;
  const Region& region = nearest(address);
  if (distance(region, address) > kNear) {
    return address < kNear ? "through a null pointer" : "far from every tensor and shared array";
  }
  return fmt::format("at byte {} of {} ({} bytes of {} memory)",
                     static_cast<intptr_t>(address - region.start()), region.name, region.bytes,
                     region.space == Space::kShared ? "shared" : "global");
}

// Regions get their addresses in the order in which the kernel first asks.
uint32_t AddressSpace::shared_address(uintptr_t address) {
  const Region* found = find(address, 1);
  Region& region = regions_[(found != nullptr ? *found : nearest(address)).number];
  if (region.space != Space::kShared) return 0;
  if (region.shared_address == 0) {
    region.shared_address = next_shared_address_;
    next_shared_address_ += round_up(static_cast<int>(region.bytes), kSharedAlignment);
  }
  return region.shared_address + static_cast<uint32_t>(address - region.start());
}

std::byte* AddressSpace::shared_pointer(uint32_t address) const {
  const Region* below = nullptr;
  for (const Region& region : regions_) {
    if (region.shared_address == 0 || region.shared_address > address) continue;
    if (below == nullptr || region.shared_address > below->shared_address) below = &region;
  }
  return below == nullptr ? nullptr : below->data + (address - below->shared_address);
}

}  // namespace convladder::emulator
