// One wrapper per Hopper PTX instruction.
//
// On any target but sm_90a each wrapper compiles to a trap that never runs: the harness skips the
// step.
#pragma once

#include <cstdint>

#include "device/ptx.cuh"
#include "device/tensor_map.cuh"

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define HOPPER_PTX(...) __trap()
#else
#define HOPPER_PTX(...) asm volatile(__VA_ARGS__)
#endif

namespace convladder::ptx {

// True in one lane of a warp, all of whose lanes must ask. Unlike `lane() == 0`, this tells the
// compiler that one lane runs what follows, so it does not wrap each TMA copy in a loop over lanes.
__device__ __forceinline__ bool elect_one() {
  uint32_t elected = 0;
  HOPPER_PTX("{.reg .pred one; elect.sync _|one, -1; selp.b32 %0, 1, 0, one;}" : "=r"(elected));
  return elected != 0;
}

// A barrier in shared memory that works in phases. A phase ends when the set number of threads has
// arrived and every expected byte has landed; then the next one begins.
struct Mbarrier {
  uint64_t state;
};

__device__ __forceinline__ void mbarrier_init(Mbarrier* barrier, int arrivals) {
  HOPPER_PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)),
             "r"(arrivals) : "memory");
}

__device__ __forceinline__ void mbarrier_arrive(Mbarrier* barrier) {
  HOPPER_PTX("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

// Arrives, and makes this phase wait for `bytes` of TMA copies too.
__device__ __forceinline__ void mbarrier_arrive_expect(Mbarrier* barrier, int bytes) {
  HOPPER_PTX(
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
      "r"(bytes) : "memory");
}

// Waits until the phase of this parity has ended. On a new barrier, parity 1 counts as ended.
__device__ __forceinline__ void mbarrier_wait(Mbarrier* barrier, int parity) {
  HOPPER_PTX(
      "{.reg .pred ended; again:"
      "mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
      "@!ended bra again;}" ::"r"(shared_address(barrier)),
      "r"(parity) : "memory");
}

// Makes this thread's writes to shared memory visible to TMA and wgmma.
__device__ __forceinline__ void fence_async() {
  HOPPER_PTX("fence.proxy.async.shared::cta;" :: : "memory");
}

// Starts a copy of the box whose first element is at (i0 ... i4) of a tiled map.
__device__ __forceinline__ void tma_load(void* shared, const TensorMap* map, Mbarrier* barrier,
                                         int i0, int i1, int i2, int i3, int i4) {
  HOPPER_PTX(
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(shared_address(shared)),
      "l"(map), "r"(shared_address(barrier)), "r"(i0), "r"(i1), "r"(i2), "r"(i3),
      "r"(i4) : "memory");
}

// Starts a copy through an im2col map. It walks the map's frame from (image, row, column), and at
// each position reads the pixel that lies `down` and `right` of it, from `channel` on.
__device__ __forceinline__ void tma_load_im2col(void* shared, const TensorMap* map,
                                                Mbarrier* barrier, int image, int row, int column,
                                                int channel, int down, int right) {
  HOPPER_PTX(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(shared_address(shared)),
      "l"(map), "r"(shared_address(barrier)), "r"(channel), "r"(column), "r"(row), "r"(image),
      "h"(static_cast<uint16_t>(right)), "h"(static_cast<uint16_t>(down)) : "memory");
}

// A warpgroup gives up registers, or takes the ones that another gave up.
template <int kRegisters>
__device__ __forceinline__ void shrink_registers() {
  HOPPER_PTX("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
__device__ __forceinline__ void grow_registers() {
  HOPPER_PTX("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

// The mirror of ldmatrix: the same rows and the same words, moving the other way.
__device__ __forceinline__ void stmatrix(void* row, const uint32_t (&words)[4]) {
  HOPPER_PTX(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
      "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]) : "memory");
}

// Tells wgmma where an operand lies: rows of kRowBytes, one after another, swizzled as TMA wrote
// them. The swizzle follows from each address's own bits, so `start` may be in any row, and at any
// multiple of 32 bytes within it. The low bits count 16 bytes: adding to them moves the start.
// Rows come in groups of eight, and each group starts `group_pitch` rows after the one before.
template <int kRowBytes>
__device__ __forceinline__ uint64_t wgmma_descriptor(const void* start, unsigned group_pitch = 8) {
  static_assert(kRowBytes == 64 || kRowBytes == 128, "a row is one swizzle wide");
  const uint64_t group_step = group_pitch * kRowBytes / 16;
  constexpr uint64_t kSwizzle = kRowBytes == 128 ? 1 : 2;
  return (shared_address(start) >> 4) | (group_step << 32) | (kSwizzle << 62);
}

// Comes before the first wgmma of a batch: earlier register accesses are done.
__device__ __forceinline__ void wgmma_fence() {
  HOPPER_PTX("wgmma.fence.sync.aligned;" :: : "memory");
}

// Closes a batch: all the wgmmas that this warpgroup has started since the last commit.
__device__ __forceinline__ void wgmma_commit() {
  HOPPER_PTX("wgmma.commit_group.sync.aligned;" :: : "memory");
}

// Waits until all but the newest kPending batches are done.
template <int kPending>
__device__ __forceinline__ void wgmma_wait() {
  HOPPER_PTX("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// No instruction. The compiler does not know that wgmma_wait changes the sums; this keeps it from
// reading them any earlier.
template <int kCount>
__device__ __forceinline__ void wgmma_settle(float (&sums)[kCount]) {
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

template <int kCount>
__device__ __forceinline__ void wgmma_settle(int32_t (&sums)[kCount]) {
  for (int32_t& sum : sums) asm volatile("" : "+r"(sum)::"memory");
}

// PTX wants every register of the sums spelled out.
#define SUMS_4(kind, i) kind(sums[i]), kind(sums[(i) + 1]), kind(sums[(i) + 2]), kind(sums[(i) + 3])
#define SUMS_16(kind, i) \
  SUMS_4(kind, i), SUMS_4(kind, (i) + 4), SUMS_4(kind, (i) + 8), SUMS_4(kind, (i) + 12)
#define SUMS_32(kind, i) SUMS_16(kind, i), SUMS_16(kind, (i) + 16)
#define FIRST_32                                                           \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SECOND_32                                                                    \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

// Four warps start (64 rows × 32 bytes of A) · (N rows × 32 bytes of B)ᵀ, where N is twice the
// length of `sums`. The result is added to the sums, or replaces them if `add` is false. Lane l of
// warp w holds in sums[4i + 2h + e] row 16w + 8h + l / 4, column 8i + 2·(l % 4) + e.
__device__ __forceinline__ void wgmma(float (&sums)[32], uint64_t a, uint64_t b, bool add) {
  HOPPER_PTX(
      "{.reg .pred add; setp.ne.b32 add, %34, 0;"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
      "{" FIRST_32 "}, %32, %33, add, 1, 1, 0, 0;}" : SUMS_32("+f", 0) : "l"(a),
      "l"(b), "r"(static_cast<int>(add)));
}

__device__ __forceinline__ void wgmma(float (&sums)[64], uint64_t a, uint64_t b, bool add) {
  HOPPER_PTX(
      "{.reg .pred add; setp.ne.b32 add, %66, 0;"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{" FIRST_32 ", " SECOND_32 "}, %64, %65, add, 1, 1, 0, 0;}" : SUMS_32("+f", 0),
      SUMS_32("+f", 32) : "l"(a), "l"(b), "r"(static_cast<int>(add)));
}

__device__ __forceinline__ void wgmma(int32_t (&sums)[32], uint64_t a, uint64_t b, bool add) {
  HOPPER_PTX(
      "{.reg .pred add; setp.ne.b32 add, %34, 0;"
      "wgmma.mma_async.sync.aligned.m64n64k32.s32.s8.s8 "
      "{" FIRST_32 "}, %32, %33, add;}" : SUMS_32("+r", 0) : "l"(a),
      "l"(b), "r"(static_cast<int>(add)));
}

__device__ __forceinline__ void wgmma(int32_t (&sums)[64], uint64_t a, uint64_t b, bool add) {
  HOPPER_PTX(
      "{.reg .pred add; setp.ne.b32 add, %66, 0;"
      "wgmma.mma_async.sync.aligned.m64n128k32.s32.s8.s8 "
      "{" FIRST_32 ", " SECOND_32 "}, %64, %65, add;}" : SUMS_32("+r", 0),
      SUMS_32("+r", 32) : "l"(a), "l"(b), "r"(static_cast<int>(add)));
}

#undef SUMS_4
#undef SUMS_16
#undef SUMS_32
#undef FIRST_32
#undef SECOND_32

}  // namespace convladder::ptx
