// Says on standard error what long work is doing.
#pragma once

#include <chrono>
#include <string>

namespace convladder {

// A terminal gets one line that is rewritten, and erased at the end. A file gets a line every few
// seconds, so quick work prints nothing.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void show(const std::string& doing);

  // Call before anything else is printed.
  void erase() const;

 private:
  bool terminal_;
  std::chrono::steady_clock::time_point last_line_ = std::chrono::steady_clock::now();
};

}  // namespace convladder
