// What a kernel asks of the emulator: the functions behind the stand-ins for CUDA's headers.
//
// Each finds its place in the kernel from its return address, so wrappers are always inlined.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace convladder::emulator {

struct Extent {
  unsigned x;
  unsigned y;
  unsigned z;
};

struct Launch {
  const void* kernel;
  Extent grid;
  Extent block;
  std::size_t shared_bytes;
  void (*call)(const void* arguments);  // Runs the kernel for one thread.
  const void* arguments;
  std::size_t argument_bytes;
  void* (*dynamic_shared)();  // The calling host thread's buffer, which is part of the module.
};

// Every __shared__ array starts on a multiple of this. The gaps are what shows an overrun.
constexpr std::size_t kSharedArraySpacing = 65536;

// On the host. run_grid() returns when the kernel has ended, and throws Error if it cannot.
void run_grid(const Launch& launch);
void* allocate_global(std::size_t bytes);
void release_global(void* memory);

[[noreturn]] void trap(const char* why);

// The 32-bit addresses of shared memory.
uint32_t shared_address(const void* pointer);
void* shared_pointer(uint32_t address);

// Block-wide. sync_threads() returns how many threads passed a true predicate.
int sync_threads(int line, bool predicate);

// Warp-wide.
int lane_id();
uint32_t active_mask();
uint32_t ballot(uint32_t mask, bool predicate);
uint64_t shuffle(uint32_t mask, uint64_t value, int source_lane);

// Replaces the value at `address`, of 2, 4 or 8 bytes, by update(old, operands). Returns the old.
uint64_t atomic_update(void* address, int bytes, uint64_t (*update)(uint64_t, uint64_t, uint64_t),
                       uint64_t first, uint64_t second);

// Ampere's copies. Of the `bytes` written, the first `source_bytes` are read and the rest are zero.
void cp_async(void* shared, const void* global, int bytes, int source_bytes);
void cp_async_commit();
void cp_async_wait(int pending_groups);

// Four matrices of 8 rows × 16 bytes.
void ldmatrix(uint32_t* words, const void* row);
void stmatrix(void* row, const uint32_t* words);

// mma.sync on 16×8 sums with 32 bytes of depth: fp16 into float, int8 into int32_t.
void mma(float* sums, const uint32_t* a, uint32_t b0, uint32_t b1);
void mma(int32_t* sums, const uint32_t* a, uint32_t b0, uint32_t b1);

enum class Element : uint8_t { kHalf, kFloat, kInt8, kUint8, kInt32 };
enum class Operand : uint8_t { kA, kB, kSums };

// The type of a WMMA fragment. The product is m×n with a depth of 16.
struct FragmentType {
  Operand operand;
  Element element;
  uint8_t m;
  uint8_t slots;  // Elements per lane.
};

void wmma_load(void* fragment, FragmentType type, const void* memory, unsigned stride,
               bool row_major);
void wmma_store(void* memory, const void* fragment, FragmentType type, unsigned stride,
                bool row_major);
void wmma_multiply(void* d, FragmentType d_type, const void* a, FragmentType a_type, const void* b,
                   FragmentType b_type, const void* c, FragmentType c_type, bool saturate);

}  // namespace convladder::emulator
#pragma GCC visibility pop
