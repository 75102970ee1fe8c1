// The functions that g++ calls from instrumented kernels, in place of the sanitizers' own.
//
// -fsanitize=thread puts a call before each load and store, -fsanitize-coverage one in each basic
// block, and the linker's --wrap redirects memcpy and memset. A module's host code calls them too.
#include <cstring>

#include "emulator/block.hpp"

namespace convladder::emulator {
namespace {

inline void on_access(Site site, const void* address, std::size_t bytes, Use use, bool whole) {
  if (reinterpret_cast<uintptr_t>(address) - running.stack_bottom < Fiber::kStackBytes) return;
  if (running.inspector != nullptr && bytes > 0) {
    running.inspector->access(site, address, bytes, use, whole);
  }
}

__attribute__((noinline)) void on_backward_jump(Site from) {
  Block& block = *running.block;
  if (running.inspector->trace().add_backward_jump(block.thread().lane(), from)) block.pause();
}

}  // namespace

#define ACCESS_HOOKS(bytes)                                  \
  void __tsan_read##bytes(void* address) {                   \
    on_access(CALL_SITE, address, bytes, Use::kRead, true);  \
  }                                                          \
  void __tsan_write##bytes(void* address) {                  \
    on_access(CALL_SITE, address, bytes, Use::kWrite, true); \
  }

// The standard library's own atomics, in host code.
// NOLINTBEGIN(bugprone-macro-parentheses): `Word` is a type.
#define ATOMIC_HOOKS(bits, Word)                                                   \
  Word __tsan_atomic##bits##_load(const Word* address, int /*order*/) {            \
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);                             \
  }                                                                                \
  void __tsan_atomic##bits##_store(Word* address, Word value, int /*order*/) {     \
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                            \
  }                                                                                \
  Word __tsan_atomic##bits##_fetch_add(Word* address, Word value, int /*order*/) { \
    return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC visibility push(default)
extern "C" {

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)

void __tsan_init() {}
void __tsan_vptr_update(void* /*object*/, void* /*table*/) {}

void __tsan_read_range(void* address, std::size_t bytes) {
  on_access(CALL_SITE, address, bytes, Use::kRead, false);
}

void __tsan_write_range(void* address, std::size_t bytes) {
  on_access(CALL_SITE, address, bytes, Use::kWrite, false);
}

void* __wrap_memcpy(void* to, const void* from, std::size_t bytes) {
  on_access(CALL_SITE, from, bytes, Use::kRead, false);
  on_access(CALL_SITE, to, bytes, Use::kWrite, false);
  return std::memcpy(to, from, bytes);
}

void* __wrap_memset(void* to, int value, std::size_t bytes) {
  on_access(CALL_SITE, to, bytes, Use::kWrite, false);
  return std::memset(to, value, bytes);
}

void __sanitizer_cov_trace_pc() {
  const Site from = running.last_basic_block;
  running.last_basic_block = CALL_SITE;
  if (running.last_basic_block <= from && running.inspector != nullptr) on_backward_jump(from);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace convladder::emulator
