#include "cli/command.hpp"

#include <utility>

namespace convladder {
namespace {

const Command*& newest_command() {
  static const Command* newest = nullptr;
  return newest;
}

}  // namespace

Command::Command(const char* name, const char* help, Action (*declare)(Options&)) noexcept
    : name(name), help(help), declare(declare), next(std::exchange(newest_command(), this)) {}

const Command* first_command() { return newest_command(); }

}  // namespace convladder
