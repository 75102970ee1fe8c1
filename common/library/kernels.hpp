// The steps under the names that the files in kernels/ give them, so that they can share a program.
#pragma once

#include "../../steps/detours/few_channels/tiles.hpp"
#include "../../steps/detours/split_k/tiles.hpp"
#include "../../steps/detours/square_patches/tiles.hpp"
#include "conv/step.hpp"

namespace convladder {

Step describe_03_tiling();
Step describe_07_dp4a();
Step describe_08_wmma();
Step describe_09_mma_ptx();
Step describe_10_wgmma_tma();
Step describe_11_halo_reuse();
Step describe_12_winograd_1d();
Step describe_few_channels();
Step describe_split_k();
Step describe_square_patches();

// The same, with the fused ending.
namespace fused {

Step describe_07_dp4a();
Step describe_08_wmma();
Step describe_09_mma_ptx();
Step describe_10_wgmma_tma();
Step describe_11_halo_reuse();
Step describe_12_winograd_1d();
Step describe_few_channels();
Step describe_split_k();
Step describe_square_patches();

// A detour's two forms share its tiles, and each has a run_with() of its own.
namespace few_channels {
using namespace convladder::few_channels;
template <class T>
void run_fused(const Problem<T>& problem, Tiling tiling);
}  // namespace few_channels

namespace split_k {
using namespace convladder::split_k;
template <class T>
void run_fused(const Problem<T>& problem, Tiling tiling);
}  // namespace split_k

namespace square_patches {
using namespace convladder::square_patches;
template <class T>
void run_fused(const Problem<T>& problem, Tiling tiling);
}  // namespace square_patches

}  // namespace fused
}  // namespace convladder
