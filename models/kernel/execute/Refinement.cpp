// Most launches are even, and their first sample stands. Where work is uneven,
// the samples' own spread says whether there were enough. But a few samples can
// also agree by chance, so work that sorting could not locate is always looked
// at more closely.
#include "models/kernel/execute/Refinement.h"

namespace gpufeat {
namespace {

/// Each run is so many times denser than the last.
constexpr unsigned kDensityStep = 4, kTrustedDensity = 64, kMostDensity = 1024;
/// At this standard error, 99 samples in 100 are within a tenth.
constexpr double kAcceptedError = 0.035;
/// A branch is rare if fewer warps than this take its side.
constexpr double kRareShare = 0.5;

bool hasOpaqueWork(const Plan &plan, const Guards &guards,
                   const Execution &execution) {
  const ControlFlow &flow = plan.data.flow;
  const auto isRare = [&](BlockId branch) {
    return std::ranges::any_of(
        flow.blocks[branch].successors, [&](BlockId side) {
          return execution.warps[side] > 0 &&
                 execution.warps[side] < kRareShare * execution.warps[branch];
        });
  };
  return std::ranges::any_of(guards.opaqueBranches, isRare) ||
         std::ranges::any_of(guards.opaqueLoops, [&](std::uint32_t loop) {
           return execution.warps[flow.loops[loop].header] > 0;
         });
}

} // namespace

/// The blocks may all have the same stand-ins, so their errors do not cancel.
void findLoopError(const GridSample &sample, Execution &execution) {
  double cycles = 0, deviation = 0, largest = 0;
  for (const auto &[index, block] : sample.blocks) {
    double variance = 0;
    for (const auto &[loop, own] : block.trace.loopVariances) {
      variance += own;
      if (const double part = block.weight * std::sqrt(own); part > largest) {
        largest = part;
        execution.unevenLoop = loop;
      }
    }
    cycles += block.weight * block.trace.cycles;
    deviation += block.weight * std::sqrt(variance);
  }
  execution.loopError = deviation / std::max(cycles, 1.0);
}

std::uint32_t findUnboundedLoop(const Plan &plan, const GridSample &sample,
                                const Execution &execution) {
  constexpr double kFarLonger = 256;
  const Guards &guards = plan.guards.back();
  const double longest = sample.longestLeftOut();
  for (const std::uint32_t number : guards.opaqueLoops) {
    const ControlFlow::Loop &loop = plan.data.flow.loops[number];
    const bool hasBound =
        std::ranges::any_of(guards.lengths, [&](const Guards::Length &length) {
          return plan.data.inLoop(length.limit, loop);
        });
    if (longest >
        (hasBound
             ? kFarLonger * (execution.slowestBlock[loop.header] + kWarpSize)
             : 0))
      return number;
  }
  return kNone;
}

std::optional<Effort> refinedEffort(const Plan &plan, const Executor &executor,
                                    const Execution &execution, Effort effort) {
  if (effort.exhaustive || execution.truncated ||
      effort.density >= kMostDensity || executor.steps > effort.maxSteps / 2)
    return std::nullopt;
  bool doubtful = execution.loopError > kAcceptedError;
  for (std::size_t level = 0; level < plan.guards.size(); ++level) {
    const Guards &guards = plan.guards[level];
    const bool isGrid = level == plan.loops.size();
    if (!guards.isUneven || (!isGrid && !executor.skippedOutcomes[level]))
      continue;
    doubtful |= !execution.unreached.empty() ||
                (isGrid ? execution.standardError > kAcceptedError
                        : executor.coarseLoops[level]) ||
                (effort.density < kTrustedDensity &&
                 hasOpaqueWork(plan, guards, execution));
  }
  if (!doubtful)
    return std::nullopt;
  effort.density *= kDensityStep;
  for (std::uint64_t *budget : {&effort.thoroughSteps, &effort.samplingSteps})
    *budget = std::min(*budget * kDensityStep, effort.maxSteps / 2);
  return effort;
}

} // namespace gpufeat
