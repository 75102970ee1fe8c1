#include "cli/progress.hpp"

#include <unistd.h>

#include <cstdio>

namespace convladder {

Progress::Progress() : terminal_(::isatty(STDERR_FILENO) != 0) {}

void Progress::show(const std::string& doing) {
  constexpr auto kPeriod = std::chrono::seconds(3);
  const auto now = std::chrono::steady_clock::now();
  if (terminal_) {
    // With wrapping turned off, so that a long line can be erased too.
    std::fprintf(stderr, "\r\033[K\033[?7l%s\033[?7h", doing.c_str());
  } else if (now - last_line_ >= kPeriod) {
    std::fprintf(stderr, "%s\n", doing.c_str());
    last_line_ = now;
  }
}

void Progress::erase() const {
  if (terminal_) std::fputs("\r\033[K", stderr);
}

}  // namespace convladder
