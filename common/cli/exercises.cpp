#include "cli/exercises.hpp"

#include <fmt/core.h>

#include "grade/exercise.hpp"
#include "grade/new_step.hpp"

namespace convladder {
namespace {

// The three are run together, so that they are timed in turn or counted alike.
grade::Attempt attempt_of(const Row& row, const Selection& exercise, const Selection& step,
                          Runner& runner) {
  if (row.status != Status::kOk || !row.shape) return {.own = row};
  const Backend backend = row.device == "gpu" ? Backend::kGpu : Backend::kInspect;
  const Case problem{.shape = *row.shape,
                     .dtype = row.dtype == name_of(DType::kFp16) ? DType::kFp16 : DType::kInt8,
                     .data = row.data == name_of(Data::kLab) ? Data::kLab : Data::kWide,
                     .seed = row.seed};
  const Selection parent = find_step(describe(step.entry).builds_on);
  const std::vector<Job> jobs = {make_job(exercise, backend, problem),
                                 make_job(step, backend, problem),
                                 make_job(parent, backend, problem)};
  const std::vector<Row> rows = runner.run(jobs, problem);
  return {.own = rows[0], .step = rows[1], .parent = rows[2]};
}

}  // namespace

ExitCode report_exercises(const RunRequest& request, const Log& log, ExitCode code) {
  if (request.once) return code;
  for (const std::string& argument : request.steps) {
    const Selection exercise = find_step(argument);
    if (exercise.entry.kind != Kind::kUser) continue;
    const std::string origin = grade::exercise_origin(exercise.entry.source.parent_path());
    if (origin.empty()) continue;

    Runner runner({.arch = request.arch == 0 ? kDefaultArch : request.arch,
                   .limits = {.seconds = static_cast<double>(request.timeout)}});
    std::vector<grade::Attempt> attempts;
    for (const Row& row : log.results) {
      if (row.label() != exercise.entry.name || row.status == Status::kSkipped) continue;
      attempts.push_back(attempt_of(row, exercise, find_step(origin), runner));
    }
    if (attempts.empty()) continue;
    const grade::ExerciseVerdict verdict = grade::judge_exercise(attempts);
    fmt::print("\nExercise {}, on {}: {}\n{}", exercise.entry.name, origin,
               verdict.solved ? "solved" : "not solved yet", verdict.text);
    if (!verdict.solved) code = ExitCode::kWrong;
  }
  return code;
}

}  // namespace convladder
