#include "emulator/record.hpp"

#include <fmt/core.h>

namespace convladder::emulator {

void Traffic::add(const Traffic& other) {
  requests += other.requests;
  bytes += other.bytes;
  cost += other.cost;
  ideal_cost += other.ideal_cost;
  if (std::pair(other.worst_excess, -other.worst_block) > std::pair(worst_excess, -worst_block)) {
    worst_excess = other.worst_excess;
    worst_block = other.worst_block;
    worst = other.worst;
  }
}

std::string index_text(Extent index, Extent size) {
  if (size.z > 1) return fmt::format("({}, {}, {})", index.x, index.y, index.z);
  if (size.y > 1) return fmt::format("({}, {})", index.x, index.y);
  return std::to_string(index.x);
}

void Record::count(Site site, const Request& request, int64_t block_number) {
  const Cost cost = cost_of(request);
  Traffic& total = traffic[{site, request.access}];
  ++total.requests;
  total.bytes += int64_t{request.bytes} * std::popcount(request.lanes);
  total.cost += cost.actual;
  total.ideal_cost += cost.ideal;
  if (is_shared(request.access) && cost.actual - cost.ideal > total.worst_excess) {
    total.worst_excess = cost.actual - cost.ideal;
    total.worst_block = block_number;
    total.worst = request;
  }
}

void Record::count_bulk(Site site, Access access, int64_t bytes, int64_t cost) {
  traffic[{site, access}].add({.requests = 1, .bytes = bytes, .cost = cost, .ideal_cost = cost});
}

void Record::add(Fault fault) {
  const Site other = fault.others.empty() ? nullptr : fault.others.front();
  const auto [kept, is_new] =
      faults.try_emplace({fault.warning, fault.kind, fault.site, other}, fault);
  if (!is_new && fault.block_number < kept->second.block_number) kept->second = std::move(fault);
}

void Record::add(const Record& other) {
  for (const auto& [place, more] : other.traffic) traffic[place].add(more);
  for (const auto& [key, fault] : other.faults) add(fault);
  barriers += other.barriers;
}

Record Record::cut_at_first_fatal_fault() {
  const Fault* first = nullptr;
  for (const auto& [key, fault] : faults) {
    if (fault.fatal && (first == nullptr || fault.block_number < first->block_number))
      first = &fault;
  }
  Record fatal;
  if (first == nullptr) return fatal;
  fatal.add(*first);
  std::erase_if(faults,
                [&](const auto& entry) { return entry.second.block_number > first->block_number; });
  return fatal;
}

}  // namespace convladder::emulator
