// What a Hopper kernel asks of the emulator: mbarriers, TMA copies and wgmma.
#pragma once

#include <cstdint>

#include "device/tensor_view.hpp"

#pragma GCC visibility push(default)
namespace convladder::emulator {

// On the host. They throw Error for a view that the driver would refuse to encode.
void check_view(const TiledView& view);
void check_view(const Im2colView& view);

void mbarrier_init(const void* barrier, int arrivals);
void mbarrier_arrive(const void* barrier, int expected_bytes);
void mbarrier_wait(const void* barrier, int parity);

struct Im2colStart {
  int image;
  int row;
  int column;
  int channel;
  int down;
  int right;
};

void tma_load(void* shared, const TiledView& view, const void* barrier, const int* corner);
void tma_load(void* shared, const Im2colView& view, const void* barrier, const Im2colStart& start);

// 64 × `columns` sums, with 32 bytes of depth: fp16 into float, or else int8 into int32_t.
void wgmma(void* sums, int columns, bool half, uint64_t a, uint64_t b, bool add);
void wgmma_commit();
void wgmma_wait(int pending_groups);

}  // namespace convladder::emulator
#pragma GCC visibility pop
