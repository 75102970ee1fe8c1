// The one error type, which carries the exit code that the program ends with.
#pragma once

#include <stdexcept>
#include <string>

namespace convladder {

enum class ExitCode {
  kOk = 0,        // Everything that ran is right.
  kWrong = 1,     // A kernel is wrong or faulty.
  kBadInput = 2,  // Bad input, or no named step can run this case.
  kMissing = 3,   // The machine lacks something.
};

// Visible across modules, so that the harness can catch what a step throws.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

}  // namespace convladder
