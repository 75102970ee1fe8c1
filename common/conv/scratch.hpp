// A private directory under $TMPDIR, removed with its contents when it goes out of scope.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "conv/error.hpp"

namespace convladder {

class Scratch {
 public:
  Scratch() {
    const char* const chosen = std::getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::string name = parent + "/convladder-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
      throw Error(ExitCode::kMissing, "cannot write in " + parent + ": " + std::strerror(errno) +
                                          ". Set TMPDIR to a directory of your own.");
    }
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace convladder
