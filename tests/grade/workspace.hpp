// A scratch directory in which a test uses the program as a student or a teacher would.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "bench/log.hpp"
#include "conv/process.hpp"

namespace convladder::testing {

// Small enough for the emulator to run at once, and deep enough for some int8 sums to wrap.
inline const std::string kTinyShape = "--shape=n=1,h=6,w=6,c=128,k=32";

std::filesystem::path sample(const std::string& name);

// Waits up to two minutes for a file with this extension to appear in the directory.
void wait_for_file(const std::filesystem::path& directory, const std::string& extension);

class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] std::filesystem::path operator/(const std::filesystem::path& name) const {
    return directory_ / name;
  }

  // Copies a sample to `to` in this directory.
  void hand_in(const std::string& name, const std::filesystem::path& to) const;

  [[nodiscard]] std::vector<std::string> command(std::vector<std::string> arguments) const;
  [[nodiscard]] ProcessOptions options() const;
  [[nodiscard]] ProcessResult run(const std::vector<std::string>& arguments) const;

  // The row of log.json here, for a file or step whose name ends in `name`.
  [[nodiscard]] Row row(const std::string& name, const std::string& dtype = "int8") const;

  std::map<std::string, std::string> environment;

 private:
  std::filesystem::path directory_;
};

}  // namespace convladder::testing
