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

Executor::Leaves Executor::leavesOf(const LoopRun &run, const Mask &threads) {
  const auto overThreads = [&](bool differ, auto valueOf) {
    const unsigned first = *SetBits{threads.warps};
    Interval range = valueOf(first, *SetBits{threads.lanes[first]});
    for (const unsigned warp : SetBits{differ ? threads.warps : 0})
      for (const unsigned lane : SetBits{threads.lanes[warp]})
        range = range.hull(valueOf(warp, lane));
    return range;
  };
  Leaves leaves;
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
        strides.values.size() > 1, [&](unsigned warp, unsigned lane) {
          return Interval::of(strides[warp * kWarpSize + lane],
                              type.kind == Type::Float ? Type::real(64) : type);
        });
  }
  return leaves;
}

GuardRanges Executor::rangesOf(const LoopRun &run, const Leaves &leaves) const {
  const Guards &guards = plan.guards[run.number];
  return {plan.data, guards, memory,
          [&](std::uint32_t node, const Cuboid &place) {
            const auto &[start, step] = leaves[node];
            const long double first = place.first[0], last = place.last[0];
            return Interval::wrapped(
                start.low + std::min(first * step.low, last * step.low),
                start.high + std::max(first * step.high, last * step.high),
                plan.data.code[guards.nodes[node].value].type);
          }};
}

const Strata &Executor::stratifyIterations(const LoopRun &run, double span) {
  SortedLoop &known = sortedLoops[run.number];
  const Leaves leaves = leavesOf(run, pending(run.loop.header));
  if (known.span == span && known.leaves == leaves)
    return known.strata;
  const Cuboid whole{.last = {static_cast<std::uint64_t>(span) - 1}};
  Strata strata = stratify(rangesOf(run, leaves), {&whole, 1}, kNarrowSearch);
  if (strata.isCoarse() &&
      wideSearchWork < kMaxWideSearchWork * searchFactor(effort)) {
    strata = stratify(rangesOf(run, leaves), {&whole, 1},
                      kWideSearch * searchFactor(effort));
    wideSearchWork += strata.work;
  } else {
    coarseLoops[run.number] = coarseLoops[run.number] || strata.isCoarse();
    steps += strata.work / 8;
  }
  if (strata.missedLength != kNone)
    missedLengths.insert(strata.missedLength);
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
  const Guards &guards = plan.guards[run.number];
  const double density =
      guards.isOpaque() || strata.byLength ? effort.density : 1;
  const bool atRandom = density > 1 || strata.byLength;
  const double fewest =
      atRandom || (strata.all.size() > 1 && !overThorough()) ? 2 : 1;
  for (std::size_t number = 0; number < strata.all.size(); ++number) {
    const Stratum &stratum = strata.all[number];
    const double own = std::min(
        std::ceil(stratum.weight),
        period * std::ceil(density *
                           std::max(fewest, std::round(wanted * stratum.weight /
                                                       span)) /
                           period));
    for (unsigned sample = 0; sample < own; ++sample) {
      // Off the middle of its stretch, so as not to fall in step with a period.
      const double place =
          atRandom
              ? unitInterval(scramble(Word{visits} << 32 | standIns.size()))
          : run.loop.innermost ? std::fmod(0.5 + sample * kGoldenStep, 1)
                               : 0.5;
      const auto [piece, within] = stratum.pieceAt(
          (sample + (own < stratum.weight ? place : 0.5)) / own);
      standIns.push_back({static_cast<double>(piece->place.first[0]) +
                              std::floor(within * piece->place.volume()),
                          stratum.weight / own, number});
    }
  }
  std::ranges::sort(standIns, {}, &StandIn::iteration);
  return standIns;
}

/// From how the stand-ins of each stratum differ, and from how well its weight
/// is known.
void Executor::addVariance(const LoopRun &run,
                           std::span<const StandIn> standIns) {
  const std::vector<Stratum> &strata = sortedLoops[run.number].strata.all;
  std::vector<std::vector<double>> cycles(strata.size());
  double sum = 0, iterations = 0, variance = 0;
  for (const StandIn &each : standIns) {
    // A recursive call may have sorted the loop anew.
    if (each.stratum >= strata.size())
      return;
    cycles[each.stratum].push_back(each.cycles);
    sum += each.weight * each.cycles;
    iterations += each.weight;
  }
  for (std::size_t number = 0; number < strata.size(); ++number)
    if (const std::vector<double> &own = cycles[number]; !own.empty())
      variance += varianceOfSum(own, strata[number].weight) +
                  strata[number].weightVariance *
                      std::pow(own.front() - sum / iterations, 2);
  trace.loopVariances[run.number] += weight * weight * variance;
}

} // namespace gpufeat
