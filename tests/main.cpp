// The main() of every test program. It exits with 1 after a failure, else with 77 after a skip.
#if CONVLADDER_CATCH_VERSION >= 3
#include <catch2/catch_session.hpp>
#include <catch2/internal/catch_test_failure_exception.hpp>
#else
#define CATCH_CONFIG_RUNNER
#endif

#include <iostream>

#include "catch.hpp"

namespace {

constexpr int kSkippedExitCode = 77;
int skip_count = 0;

}  // namespace

void convladder::testing::skip(const std::string& reason) {
  ++skip_count;
  std::cout << "SKIPPED: " << reason << '\n';
  throw Catch::TestFailureException{};  // Catch2 takes it as "this case is over", and no more.
}

// NOLINTNEXTLINE(bugprone-exception-escape): ending the program is what a stray one should do.
int main(int argc, char** argv) {
  if (Catch::Session().run(argc, argv) != 0) return 1;
  if (skip_count == 0) return 0;
  std::cout << "Of those, " << skip_count << " did not run: see SKIPPED above.\n";
  return kSkippedExitCode;
}
