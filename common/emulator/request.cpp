#include "emulator/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "conv/divisor.hpp"

namespace convladder::emulator {
namespace {

Cost count_sectors(const Request& request, uint32_t lanes) {
  std::array<uintptr_t, kLanes> sorted{};
  int count = 0;
  for (const int lane : LanesOf{lanes}) sorted[count++] = request.addresses[lane];
  if (!std::is_sorted(sorted.begin(), sorted.begin() + count)) {
    std::sort(sorted.begin(), sorted.begin() + count);
  }
  int sectors = 1;
  int places = 1;
  for (int i = 1; i < count; ++i) {
    sectors += static_cast<int>(sorted[i] / kSectorBytes != sorted[i - 1] / kSectorBytes);
    places += static_cast<int>(sorted[i] != sorted[i - 1]);
  }
  return {sectors, std::min(sectors, ceil_div(places * request.bytes, kSectorBytes))};
}

// Does every lane use the same address as lane ^ `distance`, where both take part?
bool lanes_pair_up(const Request& request, int distance) {
  bool paired = true;
  for (const int lane : LanesOf{request.lanes}) {
    const int partner = lane ^ distance;
    paired &= (request.lanes & lane_bit(partner)) == 0 ||
              request.addresses[lane] == request.addresses[partner];
  }
  return paired;
}

// A wavefront moves 128 bytes, so 8-byte accesses are served by half warps and 16-byte ones by
// quarter warps. A load whose neighbouring lanes ask for the same data needs half as many phases.
int lanes_per_phase(const Request& request) {
  if (request.bytes <= kBankBytes) return kLanes;
  const bool paired = request.access == Access::kSharedLoad &&
                      (lanes_pair_up(request, 1) || lanes_pair_up(request, 2));
  return kWavefrontBytes / request.bytes * (paired ? 2 : 1);
}

uint32_t phase_lanes(const Request& request, int first, int count) {
  return request.lanes & (kAllLanes >> (kLanes - count) << first);
}

// Calls serve(lane, wavefront) for each lane of one phase, and returns the number of wavefronts.
// A bank serves one word in each, to all the lanes that want it.
template <class Serve>
int schedule(const Request& request, uint32_t lanes, Serve serve) {
  const int shift = std::countr_zero(static_cast<unsigned>(std::max(request.bytes, kBankBytes)));
  std::array<uint8_t, kBanks> depth{};
  std::array<std::array<uintptr_t, kLanes>, kBanks> queues;  // Filled up to `depth`.
  int wavefronts = 0;
  for (const int lane : LanesOf{lanes}) {
    const uintptr_t word = request.addresses[lane] >> shift << shift;
    const std::size_t bank = word / kBankBytes % kBanks;
    int turn = 0;
    while (turn < depth[bank] && queues[bank][turn] != word) ++turn;
    if (turn == depth[bank]) queues[bank][depth[bank]++] = word;
    serve(lane, turn);
    wavefronts = std::max(wavefronts, turn + 1);
  }
  return wavefronts;
}

int count_wavefronts(const Request& request, uint32_t lanes) {
  return schedule(request, lanes, [](int /*lane*/, int /*wavefront*/) {});
}

// A copy's data arrives a cache line at a time, and its zeros apart. Each arrival is a store.
uint32_t first_arrival(const Request& request, uint32_t lanes) {
  const uint32_t copying = lanes & request.copying_lanes;
  if (copying == 0) return lanes;
  const uintptr_t line = request.source_lines[std::countr_zero(copying)];
  uint32_t together = 0;
  for (const int lane : LanesOf{copying}) {
    if (request.source_lines[lane] == line) together |= lane_bit(lane);
  }
  return together;
}

}  // namespace

// A copy goes past the L1 cache, so one of its phases cannot use a sector that another has fetched.
Cost cost_of(const Request& request) {
  const bool shared = is_shared(request.access);
  if (!shared && request.access != Access::kGlobalCopy)
    return count_sectors(request, request.lanes);
  const int width = lanes_per_phase(request);
  Cost total;
  for (int first = 0; first < kLanes; first += width) {
    for (uint32_t rest = phase_lanes(request, first, width); rest != 0;) {
      const uint32_t lanes = shared ? first_arrival(request, rest) : rest;
      const Cost cost =
          shared ? Cost{count_wavefronts(request, lanes), 1} : count_sectors(request, lanes);
      total.actual += cost.actual;
      total.ideal += cost.ideal;
      rest &= ~lanes;
    }
  }
  return total;
}

std::string draw_banks(const Request& request) {
  constexpr int kMostRows = 8;
  const int width = lanes_per_phase(request);
  int first = 0;
  for (int other = width; other < kLanes; other += width) {
    if (count_wavefronts(request, phase_lanes(request, other, width)) >
        count_wavefronts(request, phase_lanes(request, first, width))) {
      first = other;
    }
  }

  std::vector<std::array<std::string, kBanks>> cells(kLanes);
  const int rows = schedule(request, phase_lanes(request, first, width), [&](int lane, int row) {
    for (int byte = 0; byte < request.bytes; byte += kBankBytes) {
      std::string& cell = cells[row][(request.addresses[lane] + byte) / kBankBytes % kBanks];
      if (cell.empty()) cell = std::to_string(lane);
    }
  });

  std::string picture = fmt::format(
      "Lanes {}-{} {} {} bytes each. A row is a wavefront, a cell the first lane that it serves.\n",
      first, first + width - 1, request.access == Access::kSharedLoad ? "load" : "store",
      request.bytes);
  picture += "bank";
  for (int bank = 0; bank < kBanks; ++bank) picture += fmt::format("{:3}", bank);
  for (int row = 0; row < std::min(rows, kMostRows); ++row) {
    picture += fmt::format("\n{:3}:", row + 1);
    for (const std::string& cell : cells[row])
      picture += fmt::format("{:>3}", cell.empty() ? "." : cell);
  }
  if (rows > kMostRows) picture += fmt::format("\n     and {} more wavefronts", rows - kMostRows);
  return picture;
}

}  // namespace convladder::emulator
