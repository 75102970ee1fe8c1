// A stack on which one CUDA thread runs, and the switch between it and the scheduler.
#pragma once

#include <cstddef>
#include <cstdint>

#if CONVLADDER_HAS_BOOST_CONTEXT
#include <boost/context/fiber.hpp>
#include <memory>
#include <utility>
#else
#include <ucontext.h>
#endif

#include "emulator/mapping.hpp"

namespace convladder::emulator {

// A fiber whose kernel faulted is dropped where it stands, never unwound: a kernel owns nothing.
class Fiber {
 public:
  static constexpr std::size_t kStackBytes = 9 * Mapping::kPage;  // CUDA allows a thread 512 KiB.

  // If all stacks began at the same place in a page, they would share a few cache sets.
  explicit Fiber(int number) : usable_bytes_(kStackBytes - std::size_t{320} * (number % 64)) {}
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() {}  // It must not destroy the union's member.

  [[nodiscard]] uintptr_t stack_bottom() const {
    return reinterpret_cast<uintptr_t>(stack_.data());
  }

#if CONVLADDER_HAS_BOOST_CONTEXT
  // The next resume() calls `body` from the start.
  void restart(void (*body)()) {
    std::construct_at(&other_side_, std::allocator_arg, OwnStack{this},
                      [this, body](boost::context::fiber&& scheduler) {
                        other_side_ = std::move(scheduler);
                        body();
                        return std::move(other_side_);
                      });
  }
  void resume() {
    boost::context::fiber suspended = std::move(other_side_).resume();
    other_side_.swap(suspended);
  }
  void suspend() { resume(); }
#else
  // Without Boost: the C library's switch, which is about ten times slower.
  void restart(void (*body)()) {
    getcontext(&own_);
    own_.uc_stack.ss_sp = stack_.data();
    own_.uc_stack.ss_size = usable_bytes_;
    own_.uc_link = &scheduler_;
    makecontext(&own_, body, 0);
  }
  void resume() { swapcontext(&scheduler_, &own_); }
  void suspend() { swapcontext(&own_, &scheduler_); }
#endif

 private:
  Mapping stack_{kStackBytes, Mapping::kPage};
  std::size_t usable_bytes_;

#if CONVLADDER_HAS_BOOST_CONTEXT
  struct OwnStack {
    [[nodiscard]] boost::context::stack_context allocate() const {
      boost::context::stack_context stack;
      stack.size = fiber->usable_bytes_;
      stack.sp = fiber->stack_.data() + stack.size;
      return stack;
    }
    void deallocate(boost::context::stack_context& /*stack*/) const noexcept {}

    Fiber* fiber;
  };

  union {
    boost::context::fiber other_side_;  // Whichever of the two is not running.
  };
#else
  ucontext_t own_{};
  ucontext_t scheduler_{};
#endif
};

}  // namespace convladder::emulator
