#include "measure/catalogue.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "conv/error.hpp"
#include "formats/log.hpp"
#include "formats/source_text.hpp"
#include "system/paths.hpp"

namespace convladder {
namespace {

namespace fs = std::filesystem;
using Entries = std::vector<Entry>;

constexpr std::string_view kDigits = "0123456789";

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_numbered(const Entry& entry) {
  return entry.name.find_first_not_of(kDigits) == 2 && entry.name[2] == '_';
}

// A hand-in for the lab declares no step. It includes the lab's header instead.
bool is_hand_in(const fs::path& source) {
  try {
    const std::string text = read_source(source);
    return includes_lab_header(text) && code_only(text).find("describe_step") == std::string::npos;
  } catch (const Error&) {
    return false;  // Its build will say why it cannot be read.
  }
}

bool is_loose_step(const fs::path& source) {
  const std::string text = read_source(source);
  return !includes_lab_header(text) && code_only(text).find("describe_step") != std::string::npos;
}

void append(Entries& entries, const Entries& more) {
  entries.insert(entries.end(), more.begin(), more.end());
}

std::vector<fs::path> sorted_contents(const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(folder, absent), {});
  std::erase_if(paths, [](const fs::path& path) { return path.filename().native()[0] == '.'; });
  std::ranges::sort(paths);
  return paths;
}

// Every directory in `folder` that holds STEM.cu or STEM.cpp.
Entries entries_in(const fs::path& folder, Kind kind, const std::string& stem = "conv") {
  Entries entries;
  for (const fs::path& directory : sorted_contents(folder)) {
    fs::path source = directory / (stem + ".cu");
    if (!is_file(source)) source.replace_extension(".cpp");
    if (is_file(source)) entries.push_back({directory.filename(), kind, source});
  }
  return entries;
}

// The kernels in a step's "parts" or "variants".
Entries files_in(const Entry& step, const char* folder) {
  Entries files;
  if (step.kind != Kind::kStep && step.kind != Kind::kDetour && step.kind != Kind::kUser) return {};
  for (const fs::path& file : sorted_contents(step.source.parent_path() / folder)) {
    if (file.extension() == ".cu") files.push_back({step.name, step.kind, file, file.stem()});
  }
  return files;
}

Entry find_file(std::string_view name) {
  if (!is_file(name)) throw Error(ExitCode::kBadInput, fmt::format("no file {}", name));
  for (const Entry& step : catalogue()) {
    for (const Entry& file : files_of(step)) {
      if (fs::equivalent(file.source, name)) return file;
    }
  }
  if (is_loose_step(name)) {
    throw Error(ExitCode::kBadInput,
                fmt::format("{} is a step, and a file on its own is taken for a lab submission. "
                            "Save it as {}, and give that NAME.",
                            name, (user_steps_directory() / "NAME/conv.cu").string()));
  }
  return {std::string(name), Kind::kSubmission, name};
}

Entry find_entry(std::string_view name) {
  while (name.size() > 1 && name.ends_with('/')) name.remove_suffix(1);
  if (name.ends_with(".cu")) return find_file(name);

  const std::string number = fmt::format("{:0>2}_", name);
  const bool is_number = !name.empty() && name.find_first_not_of(kDigits) == std::string_view::npos;
  Entries entries = catalogue();
  append(entries, yardsticks());
  std::vector<std::string> names;
  for (const Entry& entry : entries) {
    std::error_code ignored;
    if (entry.name == name || (is_number && entry.name.starts_with(number)) ||
        fs::equivalent(entry.source.parent_path(), name, ignored) ||
        fs::equivalent(entry.source, name, ignored)) {
      return entry;
    }
    names.push_back(entry.name);
  }
  throw Error(ExitCode::kBadInput,
              fmt::format("no step is named '{}'.\nUse a number, or one of: {}", name,
                          fmt::join(names, ", ")));
}

// What a detour that this build leaves out said of itself when it was recorded.
Description as_recorded(const Entry& entry) {
  Description description;
  for (const fs::path& card : sorted_contents(paths::recorded_logs())) {
    if (!description.dtypes.empty() || !is_file(card / "detours.json")) continue;
    for (const Row& row : read_log(card / "detours.json").results) {
      if (row.label() != entry.label() || row.status != Status::kOk) continue;
      description = {row.idea, row.builds_on, row.counter, description.dtypes};
      for (const DType dtype : kDTypes) {
        const bool is_new = std::ranges::count(description.dtypes, dtype) == 0;
        if (is_new && row.dtype == name_of(dtype)) description.dtypes.push_back(dtype);
      }
    }
  }
  return description;
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array kNames{"step",       "detour",  "user",  "yardstick",
                              "submission", "library", "warmup"};
  return kNames.at(static_cast<int>(kind));
}

fs::path user_steps_directory() {
  const char* chosen = std::getenv("CONVLADDER_USER_STEPS");
  if (chosen != nullptr && *chosen != '\0') return fs::absolute(chosen);
  return paths::installed() ? fs::absolute("steps") : paths::steps();
}

Entries catalogue() {
  Entries entries = entries_in(paths::steps(), Kind::kStep);
  std::erase_if(entries, [](const Entry& entry) { return !is_numbered(entry); });
  append(entries, entries_in(paths::steps() / "detours", Kind::kDetour));
  if (const fs::path source = paths::common() / "library/auto.cu"; is_file(source)) {
    entries.push_back({"auto", Kind::kLibrary, source});
  }
  for (Entry entry : entries_in(user_steps_directory(), Kind::kUser)) {
    if (is_hand_in(entry.source)) entry.kind = Kind::kSubmission;
    if (!is_numbered(entry)) entries.push_back(entry);
  }
  return entries;
}

Entries yardsticks() {
  Entries built;
  for (const char* name : {"cudnn", "cutlass"}) {
    const Entry entry{name, Kind::kYardstick, {}};
    if (is_file(module_path(entry, Backend::kGpu))) built.push_back(entry);
  }
  return built;
}

Entries warmups() {
  Entries entries = entries_in(paths::steps() / "warmup", Kind::kWarmup, "warmup");
  append(entries, entries_in(user_steps_directory(), Kind::kUser, "warmup"));
  return entries;
}

Entries parts_of(const Entry& step) {
  Entries parts = files_in(step, "parts");
  parts.push_back(step);
  return parts;
}

Entries files_of(const Entry& step) {
  Entries files = parts_of(step);
  append(files, files_in(step, "variants"));
  return files;
}

std::optional<Entry> parent_of(const Entry& entry) {
  Entry step = entry.part.empty() ? entry : find_entry(entry.name);
  const Entries parts = parts_of(step);
  const auto self = std::ranges::find(parts, entry.part, &Entry::part);
  if (self == parts.end()) return step;
  if (self != parts.begin()) return *(self - 1);
  const std::string builds_on = describe(step).builds_on;
  return builds_on.empty() ? std::nullopt : std::optional(find_entry(builds_on));
}

std::vector<Selection> variants_of(const Entry& step, const Description& description) {
  std::vector<Selection> variants;
  for (const Entry& file : files_in(step, "variants")) variants.push_back({file, file.part});
  for (const std::string& name : description.variants) variants.push_back({step, name});
  std::ranges::sort(variants, {}, &Selection::variant);
  return variants;
}

Selection find_step(std::string_view text) {
  const std::size_t colon = text.ends_with(".cu") ? std::string_view::npos : text.rfind(':');
  const Entry entry = find_entry(text.substr(0, colon));
  if (!entry.part.empty()) return {entry, entry.part};
  if (colon == std::string_view::npos) return {entry, {}};

  const std::string variant(text.substr(colon + 1));
  for (const Entry& file : files_of(entry)) {
    if (file.part == variant) return {file, variant};
  }
  // A user's step cannot be asked for its kernels until it is built.
  if (entry.kind != Kind::kUser) require_variant({entry, variant}, describe(entry));
  return {entry, variant};
}

void require_variant(const Selection& selection, const Description& description) {
  const std::string wanted = selection.variant.value_or("");
  if (wanted == selection.entry.part) return;
  std::vector<std::string> names = description.variants;
  if (std::ranges::count(names, wanted) > 0) return;
  for (const Entry& file : files_of(selection.entry)) {
    if (!file.part.empty()) names.push_back(file.part);
  }
  if (names.empty()) names.emplace_back("none");
  throw Error(ExitCode::kBadInput,
              fmt::format("{} has no part or variant '{}'; it has {}", selection.entry.name, wanted,
                          fmt::join(names, ", ")));
}

fs::path module_path(const Entry& entry, Backend backend) {
  std::string name = entry.part.empty() ? entry.name : entry.name + "/" + entry.part;
  if (entry.kind == Kind::kWarmup) name = "warmup/" + name;
  return paths::modules(device_name(entry.runs_on_cpu() ? Backend::kCpu : backend)) /
         (name + ".so");
}

Description describe(const Entry& entry) {
  if (entry.kind == Kind::kSubmission) {
    return {.idea = "a one-file submission for the lab", .dtypes = {DType::kFp16, DType::kInt8}};
  }
  if (entry.kind == Kind::kUser || entry.kind == Kind::kYardstick) return {};
  for (const Backend backend : {Backend::kGpu, Backend::kEmulator}) {
    if (const fs::path module = module_path(entry, backend); is_file(module)) {
      return describe_module(module);
    }
  }
  return as_recorded(entry);
}

}  // namespace convladder
