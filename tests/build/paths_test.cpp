#include "conv/paths.hpp"

#include "catch.hpp"

namespace convladder {

TEST_CASE("the sources are found from the build tree") {
  CHECK(std::filesystem::exists(paths::common() / "device/module_entry.cpp"));
  CHECK_FALSE(paths::installed());
}

}  // namespace convladder
