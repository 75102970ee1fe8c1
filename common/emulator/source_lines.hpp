// Turns places in a kernel's machine code into lines of its source.
#pragma once

#include <map>
#include <set>
#include <string>

namespace convladder::emulator {

// A place in a kernel: the return address of a call that it makes there.
using Site = const void*;

struct SourceLine {
  std::string file;  // The module and an offset, if it has no line table or addr2line is missing.
  int line = 0;

  // "03_tiling/conv.cu:42".
  [[nodiscard]] std::string label() const;
  // The code on that line; "" if the file cannot be read.
  [[nodiscard]] std::string text() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm inside the defaulted comparison.
  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

// Code that was inlined from the project's headers is put down to the line that called it.
std::map<Site, SourceLine> find_source_lines(const std::set<Site>& sites);

}  // namespace convladder::emulator
