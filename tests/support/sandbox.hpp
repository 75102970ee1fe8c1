// A directory that a test may write in, and a way to run the program there.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "conv/paths.hpp"
#include "conv/process.hpp"

namespace convladder::testing {

class Sandbox {
 public:
  Sandbox() {
    std::string name = (std::filesystem::temp_directory_path() / "convladder-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
  }
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  // Runs convladder in the directory.
  [[nodiscard]] ProcessResult run(std::vector<std::string> arguments,
                                  const std::map<std::string, std::string>& environment = {}) const {
    arguments.insert(arguments.begin(), paths::program().string());
    return run_process(arguments, {.directory = path_, .environment = environment});
  }

 private:
  std::filesystem::path path_;
};

}  // namespace convladder::testing
