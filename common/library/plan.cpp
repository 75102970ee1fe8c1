#include "library/plan.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "conv/needs.hpp"
#include "library/cost.hpp"
#include "library/kernels.hpp"

namespace convladder::library {
namespace {

// One way to launch a step: its tile, if it has a choice, and how long its busiest part would work.
struct Option {
  std::string tile;
  double busy_ns;
  std::function<void(const Problem<void>&)> kernel;
};

struct Candidate {
  std::string name;
  Step plain;
  Step fused;
  std::function<std::vector<Option>(const Work&, const Kernel&)> options;
  double residual_output_ns = kResidualByPieceNs;
  Rounding rounding = Rounding::kDirect;
};

// A step that picks its own tile.
template <class... Parameters>
auto one_option(double (*busy_ns)(const Work&, Parameters...), Parameters... parameters) {
  return [=](const Work& work, const Kernel& kernel) {
    return std::vector<Option>{{"", busy_ns(work, parameters...), kernel.run}};
  };
}

// A detour with several tilings. busy_ns() is found in the namespace of its Tiling, and
// run(problem, tiling, fused) calls the detour.
template <class Tiling, class Run>
auto every_tiling(std::vector<Tiling> (*tilings)(const Shape&, int, const Card&), Run run) {
  return [=](const Work& work, const Kernel& kernel) {
    std::vector<Option> options;
    for (const Tiling tiling : tilings(work.shape, work.element_bytes, work.card)) {
      const auto launcher = [=, dtype = kernel.dtype,
                             fused = work.ending.fused()](const Problem<void>& problem) {
        dtype == DType::kFp16 ? run(typed<__half>(problem), tiling, fused)
                              : run(typed<int8_t>(problem), tiling, fused);
      };
      options.push_back({" " + tiling.name(),
                         busy_ns(work.shape, work.element_bytes, work.card, tiling), launcher});
    }
    return options;
  };
}

constexpr auto kRunFewChannels = [](const auto& problem, few_channels::Tiling tiling, bool fuse) {
  fuse ? fused::few_channels::run_fused(problem, tiling) : run_with(problem, tiling);
};
constexpr auto kRunSplitK = [](const auto& problem, split_k::Tiling tiling, bool fuse) {
  fuse ? fused::split_k::run_fused(problem, tiling) : run_with(problem, tiling);
};
constexpr auto kRunSquares = [](const auto& problem, square_patches::Tiling tiling, bool fuse) {
  fuse ? fused::square_patches::run_fused(problem, tiling) : run_with(problem, tiling);
};

// The slowdowns against step 09 are about those of the ladder. Step 03 needs no padding and takes
// every shape, but has only the plain ending.
const std::vector<Candidate>& candidates() {
  static const std::vector<Candidate> all{
      {"03_tiling", describe_03_tiling(), {}, one_option(tiled_ns, 60.0)},
      {"07_dp4a", describe_07_dp4a(), fused::describe_07_dp4a(), one_option(tiled_ns, 7.0)},
      {"08_wmma", describe_08_wmma(), fused::describe_08_wmma(), one_option(tiled_ns, 1.7)},
      {"09_mma_ptx", describe_09_mma_ptx(), fused::describe_09_mma_ptx(),
       one_option(tiled_ns, 1.0)},
      {"10_wgmma_tma", describe_10_wgmma_tma(), fused::describe_10_wgmma_tma(),
       one_option(persistent_ns, false), kResidualByTileNs},
      {"11_halo_reuse", describe_11_halo_reuse(), fused::describe_11_halo_reuse(),
       one_option(persistent_ns, true), kResidualByTileNs},
      {"12_winograd_1d", describe_12_winograd_1d(), fused::describe_12_winograd_1d(),
       one_option(winograd_ns), kResidualByTileNs, Rounding::kWinograd},
      {"few_channels", describe_few_channels(), fused::describe_few_channels(),
       every_tiling(few_channels::tilings, kRunFewChannels)},
      {"split_k", describe_split_k(), fused::describe_split_k(),
       every_tiling(split_k::tilings, kRunSplitK)},
      {"square_patches", describe_square_patches(), fused::describe_square_patches(),
       every_tiling(square_patches::tilings, kRunSquares)}};
  return all;
}

// Calls visit(candidate, kernel, repacking) for each kernel and each way to give it its padding.
template <class Visit>
void for_each_repacking(const Shape& shape, DType dtype, Rounding rounding, Ending ending,
                        Visit visit) {
  for (const Candidate& candidate : candidates()) {
    if (candidate.rounding > rounding) continue;
    for (const Kernel& kernel : (ending.fused() ? candidate.fused : candidate.plain).kernels) {
      if (kernel.dtype != dtype || !kernel.variant.empty()) continue;
      for (const Repacking& repacking : repackings(shape, dtype, ending, kernel.needs))
        visit(candidate, kernel, repacking);
    }
  }
}

std::size_t workspace_bytes(const Kernel& kernel, const Repacking& repacking) {
  const auto own_bytes = kernel.needs.workspace_bytes;
  return repacking.workspace_bytes() + (own_bytes != nullptr ? own_bytes(repacking.padded) : 0);
}

}  // namespace

void Plan::run(const Problem<void>& problem, const EndingValues& values) const {
  current_ending = repacking.pad(values, problem.workspace);
  const Problem<void> padded = repacking.pad(problem);
  kernel(padded);
  repacking.unpad(padded, problem);
}

std::vector<Plan> plans_for(const Shape& shape, DType dtype, const Card& card, Rounding rounding,
                            Ending ending) {
  std::vector<Plan> plans;
  for_each_repacking(
      shape, dtype, rounding, ending,
      [&](const Candidate& candidate, const Kernel& kernel, const Repacking& repacking) {
        const Needs& needs = kernel.needs;
        if (!unmet_need(needs, card).empty()) return;
        if (needs.rule != nullptr && !needs.rule(repacking.padded, card).empty()) return;
        const Work work{repacking.padded, size_of(dtype), card, ending};
        const double copies_ns =
            copy_ns(repacking.operand_bytes()) + copy_ns(repacking.output_bytes()) +
            copy_ns(repacking.term_bytes()) + copy_ns(repacking.residual_bytes());
        const double waiting_ns = residual_ns(work, candidate.residual_output_ns);
        for (const Option& option : candidate.options(work, kernel)) {
          plans.push_back({candidate.name + option.tile + repacking.note(),
                           copies_ns + estimate_ns(work, option.busy_ns + waiting_ns),
                           workspace_bytes(kernel, repacking), repacking, option.kernel});
        }
      });
  std::ranges::sort(plans, {},
                    [](const Plan& plan) { return std::tie(plan.estimate_ns, plan.name); });
  return plans;
}

std::size_t most_workspace_bytes(const Shape& shape, DType dtype, Rounding rounding) {
  std::size_t most = 0;
  for_each_repacking(shape, dtype, rounding, {},
                     [&](const Candidate&, const Kernel& kernel, const Repacking& repacking) {
                       most = std::max(most, workspace_bytes(kernel, repacking));
                     });
  return most;
}

const Kernel& winograd_kernel() {
  return std::ranges::find(candidates(), Rounding::kWinograd, &Candidate::rounding)
      ->plain.kernels.front();
}

}  // namespace convladder::library
