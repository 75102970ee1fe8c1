// What a loaded module's ELF file tells about its kernels: shared arrays and launch bounds.
//
// The stand-in for `__shared__` makes an array thread-local, since a block runs on one host
// thread. So the module's thread-local symbols are its shared arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace convladder::emulator {

struct SharedArray {
  std::string symbol;
  std::string name;    // As in the source.
  std::size_t offset;  // In the module's thread-local storage.
  std::size_t bytes;
};

class ModuleImage {
 public:
  // The module that holds this code or data. It is read once, and must stay loaded.
  static const ModuleImage& of(const void* address);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] uintptr_t base() const { return base_; }
  [[nodiscard]] bool contains(uintptr_t address) const { return address - first_ < end_ - first_; }

  // Of all its kernels.
  [[nodiscard]] const std::vector<SharedArray>& shared_arrays() const { return shared_arrays_; }
  [[nodiscard]] bool declares(const void* kernel, const SharedArray& array) const;

  // Where g++ notes that it has "constructed" an array of a class such as half.
  [[nodiscard]] const std::vector<std::size_t>& guard_offsets() const { return guard_offsets_; }

  // The calling thread's copy of the thread-local storage; null until the thread has used it.
  [[nodiscard]] std::byte* thread_storage() const;

  // The most threads that the kernel's __launch_bounds__ allows; 0 if it has none.
  [[nodiscard]] int launch_bound(const void* kernel) const;

 private:
  explicit ModuleImage(const void* address);
  void read_file();

  std::string path_;
  uintptr_t base_ = 0;  // What the loader added to the file's addresses.
  uintptr_t first_ = 0;
  uintptr_t end_ = 0;
  std::vector<SharedArray> shared_arrays_;
  std::vector<std::size_t> guard_offsets_;
  std::map<uintptr_t, std::string> functions_;
  std::vector<uintptr_t> paddings_;  // Where a run of no-ops starts in front of a function.
};

}  // namespace convladder::emulator
