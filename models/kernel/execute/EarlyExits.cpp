// Finds the iteration in which a loop is left before its limit, as by
// `if (i % 101 == 100 && i % 7 == 3) break`, without running those before it.
//
// The exits are judged for a whole stretch of iterations. One in which none can
// be taken is passed over; any other is halved, and its first half comes first.
#include "models/kernel/execute/LoopRun.h"

namespace gpufeat {
namespace {

/// In nodes, for a launch: some tens of milliseconds.
constexpr std::uint64_t kMaxExitSearchWork = 2'000'000;

struct FirstExit {
  std::uint64_t iteration = 0;
  bool isCertain = false; ///< Otherwise it is the first that is not ruled out.
};

/// Among the next `count` iterations. None is certain once `work` is spent.
std::optional<FirstExit> firstExit(GuardRanges &ranges, std::uint64_t count,
                                   std::uint64_t work) {
  std::vector<Cuboid> stretches;
  if (count > 0)
    stretches.push_back({.last = {count - 1}});
  while (!stretches.empty()) {
    Cuboid stretch = stretches.back();
    stretches.pop_back();
    ranges.judge(stretch);
    bool may = false, must = false;
    for (const auto &[condition, leavesIf, outer] : ranges.guards.exits)
      if (const Interval &truth = ranges.values[condition];
          mayReach(ranges.outcomes, outer) &&
          (leavesIf ? truth.high != 0 : truth.low == 0)) {
        may = true;
        must |= truth.isPoint();
      }
    if (!may)
      continue;
    if (stretch.size(0) == 1 || ranges.work() > work)
      return FirstExit{stretch.first[0], must && stretch.size(0) == 1};
    const std::uint64_t middle = stretch.first[0] + stretch.size(0) / 2;
    stretches.push_back({{middle}, stretch.last});
    stretches.push_back({stretch.first, {middle - 1}});
  }
  return std::nullopt;
}

} // namespace

bool Executor::findEarlyExits(LoopRun &run) {
  if (plan.guards[run.number].exits.empty() || run.hintedTrips > 0)
    return true;
  measureStrides(run);
  // In their last iteration they leave anyway.
  const auto search = [&](const Mask &threads, double remaining) {
    const Leaves leaves = leavesOf(run, threads);
    GuardRanges ranges = rangesOf(run, leaves);
    const auto found = firstExit(
        ranges, static_cast<std::uint64_t>(remaining) - 1,
        kMaxExitSearchWork - std::min(exitSearchWork, kMaxExitSearchWork));
    exitSearchWork += ranges.work();
    return found;
  };
  std::vector<double> &remaining = run.remaining.values;
  const Mask &running = pending(run.loop.header);
  const auto together = search(running, mostRemaining(run));
  if (!together)
    return true;
  if (together->isCertain) {
    for (double &left : remaining)
      left = std::min(left, static_cast<double>(together->iteration + 1));
    return true;
  }
  std::vector<double> own(std::size_t{warps} * kWarpSize, 1);
  for (const unsigned warp : SetBits{running.warps})
    for (const unsigned lane : SetBits{running.lanes[warp]}) {
      const unsigned thread = warp * kWarpSize + lane;
      Mask alone;
      alone.add(warp, 1U << lane);
      const auto found = search(alone, run.remaining[thread]);
      if (found && !found->isCertain)
        return false;
      own[thread] = found ? static_cast<double>(found->iteration + 1)
                          : run.remaining[thread];
    }
  remaining = std::move(own);
  return true;
}

} // namespace gpufeat
