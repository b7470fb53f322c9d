// Chooses the iterations that are run in place of a loop's skipped ones.
//
// The skipped iterations are sorted into strata by what the loop's guards say.
// Each stratum is cut into equal stretches, and one iteration stands for each.
#include "models/kernel/execute/LoopRun.h"

#include <cmath>
#include <numeric>

namespace gpufeat {
namespace {

constexpr Word kLongestPeriod = 1024;
constexpr double kGoldenStep = 0.381966;
/// In nodes, some milliseconds' worth: a launch then makes no more wide
/// searches.
constexpr std::uint64_t kMaxWideSearchWork = 400'000;

} // namespace

/// After how many iterations the counters that start over all repeat; 1 where
/// there are none, or too seldom to follow.
unsigned Executor::periodOf(const LoopRun &run) {
  Word period = 1;
  for (const ValueId id : run.shape.restarts)
    if (const Word own = value(plan.data.code[id].operands[1]).data[0];
        own != 0 && own <= kLongestPeriod &&
        std::lcm(period, own) <= kLongestPeriod)
      period = std::lcm(period, own);
  return period * (steps - run.stepsBefore) / run.done < effort.maxSteps / 8
             ? period
             : 1;
}

/// For each node of the loop's guards, the range of its value over the running
/// threads, and that of its step.
std::vector<std::array<Interval, 2>> Executor::leavesOf(const LoopRun &run) {
  const Mask &running = pending(run.loop.header);
  const auto overThreads = [&](bool differ, auto valueOf) {
    const unsigned first = *SetBits{running.warps};
    Interval range = valueOf(first, *SetBits{running.lanes[first]});
    for (const unsigned warp : SetBits{differ ? running.warps : 0})
      for (const unsigned lane : SetBits{running.lanes[warp]})
        range = range.hull(valueOf(warp, lane));
    return range;
  };
  std::vector<std::array<Interval, 2>> leaves;
  for (const Guards::Node &node : plan.guards[run.number].nodes) {
    auto &[start, step] = leaves.emplace_back();
    if (node.kind != Guards::Node::Fixed && node.kind != Guards::Node::Moving)
      continue;
    const Type type = plan.data.code[node.value].type;
    const Lanes &now = value(node.value);
    start = overThreads(now.shape != Lanes::Uniform,
                        [&](unsigned warp, unsigned lane) {
                          return Interval::of(now.warp(warp)[lane], type);
                        });
    if (node.kind == Guards::Node::Fixed)
      continue;
    const PerThread<Word> &strides =
        run.strides[std::ranges::lower_bound(run.shape.inductions, node.value) -
                    run.shape.inductions.begin()];
    step = overThreads(
        std::ranges::adjacent_find(strides.values, std::not_equal_to()) !=
            strides.values.end(),
        [&](unsigned warp, unsigned lane) {
          return Interval::of(strides[warp * kWarpSize + lane],
                              type.kind == Type::Float ? Type::real(64) : type);
        });
  }
  return leaves;
}

const Strata &Executor::stratifyIterations(const LoopRun &run, double span) {
  const Guards &guards = plan.guards[run.number];
  SortedLoop &known = sortedLoops[run.number];
  const auto leaves = leavesOf(run);
  if (known.span == span && known.leaves == leaves)
    return known.strata;
  const LeafRange leafRange = [&](std::uint32_t node, const Cuboid &place) {
    const auto &[start, step] = leaves[node];
    const long double first = place.first[0], last = place.last[0];
    return Interval::wrapped(
        start.low + std::min(first * step.low, last * step.low),
        start.high + std::max(first * step.high, last * step.high),
        plan.data.code[guards.nodes[node].value].type);
  };
  const Cuboid whole{.last = {static_cast<std::uint64_t>(span) - 1}};
  Strata strata =
      stratify(plan.data, guards, {&whole, 1}, leafRange, kNarrowSearch);
  if (strata.isCoarse() && wideSearchWork < kMaxWideSearchWork) {
    strata = stratify(plan.data, guards, {&whole, 1}, leafRange, kWideSearch);
    wideSearchWork += strata.work;
  } else {
    coarseLoops[run.number] = coarseLoops[run.number] || strata.isCoarse();
    steps += strata.work / 8;
  }
  known = {span, leaves, std::move(strata)};
  return known.strata;
}

std::vector<Executor::StandIn> Executor::chooseStandIns(const LoopRun &run,
                                                        double span,
                                                        unsigned wanted,
                                                        bool ragged) {
  std::vector<StandIn> standIns;
  // Such a counter moves on only in iterations that are run, so that as many
  // as its period meet each of its values once.
  const unsigned period = ragged ? 1 : periodOf(run);
  if (span <= std::max(wanted, period))
    return standIns;
  const Strata &strata = stratifyIterations(run, span);
  std::optional<std::uint64_t> &possible = skippedOutcomes[run.number];
  possible = possible.value_or(0) | strata.possible;
  const double fewest = strata.all.size() > 1 && !overThorough() ? 2 : 1;
  for (const Stratum &stratum : strata.all) {
    const double own = std::min(
        std::ceil(stratum.weight),
        period * std::ceil(std::max(fewest, std::round(wanted * stratum.weight /
                                                       span)) /
                           period));
    for (unsigned sample = 0; sample < own; ++sample) {
      // Off the middle of its stretch, so as not to fall in step with a period.
      const double place =
          run.loop.innermost ? std::fmod(0.5 + sample * kGoldenStep, 1) : 0.5;
      const auto [piece, within] = stratum.pieceAt(
          (sample + (own < stratum.weight ? place : 0.5)) / own);
      standIns.push_back({static_cast<double>(piece->place.first[0]) +
                              std::floor(within * piece->place.volume()),
                          stratum.weight / own});
    }
  }
  std::ranges::sort(standIns, {}, &StandIn::iteration);
  return standIns;
}

} // namespace gpufeat
