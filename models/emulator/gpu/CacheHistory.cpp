#include "models/emulator/gpu/CacheHistory.h"

#include "models/kernel/features/Reuse.h"

namespace gpufeat::emulator {
namespace {

constexpr std::size_t kMostStretches = 256;

double bytesOf(const Extent &extent) {
  return extent.low > extent.high
             ? 0
             : static_cast<double>(extent.high - extent.low + 1);
}

double overlapOf(const Extent &one, const Extent &other) {
  return bytesOf(
      {std::max(one.low, other.low), std::min(one.high, other.high)});
}

/// Ascending, with those joined that overlap.
std::vector<Extent> unite(const Footprint &footprint) {
  std::vector<Extent> all = footprint.read, united;
  all.insert(all.end(), footprint.written.begin(), footprint.written.end());
  std::ranges::sort(all, {}, &Extent::low);
  for (const Extent &each : all)
    if (united.empty() || each.low > united.back().high)
      united.push_back(each);
    else
      united.back().add(each);
  return united;
}

} // namespace

Footprint footprintOf(const TouchedAllocations &touched) {
  Footprint footprint;
  for (const auto &[allocation, use] : touched)
    for (const auto &[list, extent] : {std::pair{&footprint.read, use.read},
                                       {&footprint.written, use.written}})
      if (extent.sectors() > 0 && list->size() < kMostStretches)
        list->push_back(extent);
  return footprint;
}

double CacheHistory::visit(const Footprint &footprint, double bytes) {
  const std::vector<Extent> own = unite(footprint);
  double spanned = 0, read = 0, found = 0, foreign = 0;
  for (const Extent &each : own)
    spanned += bytesOf(each);
  for (const Extent &each : footprint.read)
    read += bytesOf(each);
  bytes = std::min(bytes, spanned);
  const double kept = 1 - evictionChance(bytes, capacityBytes);
  std::deque<Stretch> next;
  for (const Extent &each : own)
    next.push_back({each, bytes / spanned});
  for (const auto &[extent, density] : stretches) {
    const double held =
        foreign == 0 ? 1
        : kept > 0 ? (1 - evictionChance(foreign + bytes, capacityBytes)) / kept
                   : 0;
    for (const Extent &each : footprint.read)
      found += held * overlapOf(each, extent);
    // What the launch does not touch of it stays, in pieces.
    Word from = extent.low;
    const auto keep = [&](Word end) {
      if (from < end && next.size() < kMostStretches) {
        next.push_back({{from, end - 1}, density});
        foreign += density * bytesOf(next.back().extent);
      }
    };
    for (const Extent &each : own)
      if (overlapOf(each, extent) > 0) {
        keep(each.low);
        from = each.high + 1;
      }
    keep(extent.high + 1);
    if (evictionChance(foreign, capacityBytes) == 1)
      break;
  }
  stretches = std::move(next);
  return read > 0 ? std::max(0.0, 1 - found / read) : 0;
}

} // namespace gpufeat::emulator
