// `plot`: figures and tables from logs.
#include "cli/command.hpp"
#include "cli/plots.hpp"

namespace convladder {
namespace {

const Command kPlot("plot", "Draw figures and tables from logs", [](Options& options) -> Action {
  const auto& logs = options.list("LOG", "Logs that run, inspect, profile or grade wrote");
  const auto& out = options.text("--out", "The directory to write to", "out/figures");
  const auto& format = options.text("--format", "The image formats", "png,svg,pdf");
  const bool& main_only = options.flag("--main", "Draw only the main chart");
  options.require("LOG");
  return [&] {
    std::vector<std::string> arguments{"plot", "--out=" + out};
    if (options.given("--format")) arguments.push_back("--format=" + format);
    if (main_only) arguments.emplace_back("--main");
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), logs.begin(), logs.end());
    return run_plots(arguments);
  };
});

}  // namespace
}  // namespace convladder
