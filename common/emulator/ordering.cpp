#include "emulator/ordering.hpp"

#include <algorithm>

#include "emulator/warp.hpp"

namespace convladder::emulator {
namespace {

void raise_to(std::vector<uint32_t>& times, const std::vector<uint32_t>& others) {
  for (std::size_t i = 0; i < others.size(); ++i) times[i] = std::max(times[i], others[i]);
}

}  // namespace

void Ordering::reset(int threads) {
  *this = {};
  known_.resize(threads);
}

void Ordering::join(int first_warp, int warps, uint32_t lanes) {
  Signal signal;
  for (int warp = first_warp; warp < first_warp + warps; ++warp) {
    for (const int lane : LanesOf{lanes}) release(warp * kLanes + lane, signal);
  }
  const Knowledge all = signal.publish();
  for (int warp = first_warp; warp < first_warp + warps; ++warp) {
    for (const int lane : LanesOf{lanes}) known_[warp * kLanes + lane] = all;
  }
}

void Ordering::release(int thread, Signal& signal) {
  signal.times.resize(known_.size());
  if (known_[thread] && known_[thread] != signal.last_merged) {
    signal.last_merged = known_[thread];
    raise_to(signal.times, *known_[thread]);
  }
  signal.times[thread] = now_++;
}

void Ordering::acquire(int thread, const Knowledge& news) {
  Knowledge& known = known_[thread];
  if (!news) return;
  if (known != last_merge_.known || news != last_merge_.news) {
    std::vector<uint32_t> times = *news;
    if (known) raise_to(times, *known);
    last_merge_ = {known, news, std::make_shared<const std::vector<uint32_t>>(std::move(times))};
  }
  known = last_merge_.result;
}

}  // namespace convladder::emulator
