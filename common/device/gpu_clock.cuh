// One timing sample on the GPU, the same for steps, yardsticks and their searches.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>

#include "device/check.cuh"

namespace convladder {

// Memory on the card, freed when it goes out of scope.
using GpuMemory = std::unique_ptr<void, decltype(&cudaFree)>;

inline GpuMemory allocate_on_gpu(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating GPU memory", ExitCode::kBadInput);
  return {memory, cudaFree};
}

inline int gpu_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0), "asking about the GPU", ExitCode::kMissing);
  return value;
}

// Holds the stream until the host has queued a whole sample, so that the host's time to launch
// stays out of it. It gives up in the end, in case the work itself waits for the stream.
template <long long kPatienceCycles>
__global__ void hold_stream(const volatile int* open) {
  const long long start = clock64();
  while (*open == 0 && clock64() - start < kPatienceCycles) continue;
}

class GpuClock {
 public:
  GpuClock() {
    int* flag = nullptr;
    check(cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped), "making the timer's gate");
    open_.reset(flag);
  }

  double time_once(const std::function<void()>& work) {
    {
      // A profiler or sanitizer runs each launch to its end, so a gate only makes it wait.
      const bool gated = misses_ < kMissesBeforeGivingUp;
      const Gate gate(open_.get(), gated);
      if (gated) misses_ = cudaStreamQuery(nullptr) == cudaErrorNotReady ? 0 : misses_ + 1;
      cudaGetLastError();  // "Not ready" is no error of the launch that follows.
      check(cudaMemsetAsync(flush_.get(), 0, flush_bytes_), "flushing the L2 cache");
      check(cudaEventRecord(start_.get()), "starting the timer");
      work();
      check(cudaEventRecord(stop_.get()), "the kernel faulted");
    }
    check(cudaDeviceSynchronize(), "the kernel faulted");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the timer");
    return milliseconds * 1e3;
  }

 private:
  static constexpr int kMissesBeforeGivingUp = 2;

  using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

  class Gate {
   public:
    Gate(volatile int* open, bool hold) : open_(open) {
      *open_ = 0;
      if (hold) hold_stream<400'000'000><<<1, 1>>>(open_);
    }
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate() { *open_ = 1; }

   private:
    volatile int* open_;
  };

  static Event make_event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "making a timer event");
    return {event, cudaEventDestroy};
  }

  // Five times the cache, since its replacement is not strictly oldest first.
  std::size_t flush_bytes_ = std::max(5 * gpu_attribute(cudaDevAttrL2CacheSize), 64 << 20);
  GpuMemory flush_ = allocate_on_gpu(flush_bytes_);
  std::unique_ptr<int, decltype(&cudaFreeHost)> open_{nullptr, cudaFreeHost};
  Event start_ = make_event();
  Event stop_ = make_event();
  int misses_ = 0;  // Gates in a row that had given up before the sample was queued.
};

}  // namespace convladder
