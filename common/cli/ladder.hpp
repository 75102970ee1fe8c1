// What the program does when it is given no subcommand.
#pragma once

#include <filesystem>

#include "conv/error.hpp"

namespace convladder {

// The log of the whole ladder on the first card that has been recorded; empty if none has.
std::filesystem::path recorded_ladder();

// Runs every numbered step and draws the main chart. With no GPU the steps run in the emulator,
// and the chart shows their counters beside recorded times.
ExitCode run_and_chart();

}  // namespace convladder
