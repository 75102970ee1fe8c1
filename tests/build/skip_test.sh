#!/usr/bin/env bash
# Tests of SKIP in tests/catch.hpp: ctest takes exit code 77, and only that, for a skip.
# shellcheck source=tests/build/harness.sh
source "$(dirname "$0")/harness.sh"

test_a_skip_is_no_pass_and_hides_no_failure() {
  local program=${CONVLADDER_TEST_BUILD:-$checkout/build}/tests/build_tests
  expect_exit 77 "$program" "a skip alone"
  expect_in "$out" "SKIPPED: for 1 reason"
  expect_exit 1 "$program" "a skip after a failure"
}

run_test "$@"
