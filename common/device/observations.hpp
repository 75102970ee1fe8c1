// What a device saw while kernels ran. Only the emulator sees anything.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace convladder {

struct Finding {
  std::string kind;      // "race", "out_of_bounds", "misaligned", "uninitialized", "barrier"...
  std::string message;   // One line, with the file, line, block and thread.
  bool warning = false;  // Anything but a warning makes the row `wrong`.
};

struct Observations {
  std::map<std::string, double> counters;
  std::vector<Finding> findings;
  // Text for people, by topic: the worst source lines, a lane-to-bank map.
  std::map<std::string, std::string> details;
};

}  // namespace convladder
