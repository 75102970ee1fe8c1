// Calls the Python program in plots/.
#pragma once

#include <string>
#include <vector>

#include "conv/error.hpp"

namespace convladder {

// It prints for itself. Returns its exit code; throws Error(kMissing) if there is no Python.
ExitCode run_plots(const std::vector<std::string>& arguments);

}  // namespace convladder
