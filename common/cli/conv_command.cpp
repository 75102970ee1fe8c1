// `conv`: runs a step on a user's own tensors, from .npy files to a .npy file.

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "bench/runner.hpp"
#include "cli/command.hpp"
#include "cli/run_options.hpp"
#include "conv/files.hpp"
#include "conv/full_conv.hpp"
#include "conv/npy.hpp"
#include "conv/user_tensors.hpp"

namespace convladder {
namespace {

struct ConvRequest {
  std::string step;
  std::string input;
  std::string filter;
  std::string bias;
  std::string output;
  AxisOrder order = AxisOrder::kChannelsLast;
  std::string device;
  ConvOptions options;
};

void note(const std::string& text) { fmt::print(stderr, "note: {}\n", text); }

UserTensors read_tensors(const ConvRequest& request) {
  NamedArray input{request.input, read_npy(request.input)};
  NamedArray filter{request.filter, read_npy(request.filter)};
  std::optional<NamedArray> bias;
  if (!request.bias.empty()) bias = {request.bias, read_npy(request.bias)};
  return adopt_tensors(std::move(input), std::move(filter), std::move(bias), request.order);
}

void require_ok(const Row& row) {
  if (row.status == Status::kOk) return;
  const char* verdict = row.status == Status::kSkipped ? "cannot run this case" : "failed";
  throw Error(exit_code_of({&row, 1}), fmt::format("{} {}: {}", row.label(), verdict, row.reason));
}

ExitCode convolve_files(const ConvRequest& request) {
  const Selection selection = find_step(request.step);
  require_writable(request.output);
  const UserTensors tensors = read_tensors(request);
  const ConvPlan plan = plan_convolution(tensors, request.options);
  for (const std::string& text : tensors.notes) note(text);

  const Backend backend = selection.entry.runs_on_cpu() && request.device != "gpu"
                              ? Backend::kCpu
                              : choose_backend(request.device);
  const Case test{.shape = {"", plan.group}, .dtype = tensors.dtype};
  const Job job = make_job(selection, backend, test);

  // Verify first. Test data has an exact answer, where the user's floats have only a likely range.
  Runner runner({.timed = false});
  Row row = runner.run({&job, 1}, test).front();
  require_ok(row);

  const auto run_step = [&](const Array& input, const Array& filter, Array& output) {
    row = runner.convolve(job, plan.group, tensors.dtype, input.bytes, filter.bytes, output.bytes);
    require_ok(row);
  };
  const Array output = to_user_layout(full_convolution(tensors, plan, run_step), tensors);
  if (!row.note.empty()) note(row.note);
  if (const std::size_t count = count_not_finite(output); count > 0) {
    note(fmt::format("{} outputs overflowed fp16, which ends at 65504. Scale the values down.",
                     count));
  }

  write_npy(request.output, output);
  fmt::print(stderr, "Wrote {}: {} {}, by {} on the {}.\n", request.output, name_of(tensors.dtype),
             tuple_text(output.dims), row.label(), row.device);
  return ExitCode::kOk;
}

PaddingMode padding_mode_named(const std::string& name) {
  if (name == "reflect") return PaddingMode::kReflect;
  if (name == "replicate") return PaddingMode::kReplicate;
  return name == "circular" ? PaddingMode::kCircular : PaddingMode::kZeros;
}

Action declare(Options& options) {
  const auto& step =
      options.text("--step", "A step or detour: its name or number, or NAME:variant");
  const auto& input = options.text("--input", "The input, a .npy file");
  const auto& filter = options.text("--filter", "The filters, a .npy file");
  const auto& output = options.text("--output", "The .npy file to write");
  const auto& bias = options.text("--bias", "A .npy file with one value for each filter");
  const auto& layout =
      options.choice("--layout", "nhwc: N×H×W×C and K×R×S×C. nchw: PyTorch's N×C×H×W and K×C×R×S",
                     {"nhwc", "nchw"}, "nhwc");
  const auto& stride = options.text("--stride", "H[,W]", "1");
  const auto& dilation = options.text("--dilation", "H[,W]", "1");
  const auto& pad = options.text("--pad", "same, valid, P, H,W or T,L,B,R", "same");
  const auto& mode = options.choice("--padding-mode", "What the padding holds",
                                    {"zeros", "reflect", "replicate", "circular"}, "zeros");
  const auto& groups = options.integer("--groups", "Split the channels and the filters into groups",
                                       1, 1, INT32_MAX);
  const auto& device =
      options.choice("--device", "Default: the GPU if there is one", {"gpu", "emulator"});
  for (const char* name : {"--step", "--input", "--filter", "--output"}) options.require(name);

  return [&] {
    return convolve_files({
        .step = step,
        .input = input,
        .filter = filter,
        .bias = bias,
        .output = output,
        .order = layout == "nchw" ? AxisOrder::kChannelsFirst : AxisOrder::kChannelsLast,
        .device = device,
        .options = {stride, dilation, pad, static_cast<int>(groups), padding_mode_named(mode)},
    });
  };
}

const Command kConv("conv", "Run a step on your own tensors, in .npy files", declare);

}  // namespace
}  // namespace convladder
