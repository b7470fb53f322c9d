#include "models/kernel/execute/Execution.h"

#include "models/base/Error.h"
#include "models/kernel/execute/GridSample.h"
#include "models/kernel/execute/LineHints.h"
#include "models/kernel/execute/Observation.h"
#include "models/kernel/execute/Refinement.h"
#include "models/kernel/execute/Totals.h"

#include <cassert>
#include <cmath>
#include <map>
#include <utility>

namespace gpufeat {
namespace {

/// Far beyond any run, and it keeps all products of counts finite.
constexpr double kMaxWork = 1e30;

Execution sumUp(const Plan &plan, const Dim3 &grid, const Effort &effort,
                const Memory &memory, const GridSample &drawn) {
  const auto blocks = static_cast<double>(grid.volume());
  Totals totals(plan, blocks, memory.regionCount());
  [[maybe_unused]] double weights = 0;
  for (const auto &[index, sample] : drawn.blocks) {
    totals.addControl(sample.trace, sample.weight, sample.work);
    totals.addMemory(sample.trace, sample.weight);
    weights += sample.weight;
  }
  if (!(totals.meanWork < kMaxWork))
    throw Error("a block runs more instructions than the limit of {}",
                kMaxWork);
  assert(std::abs(weights / blocks - 1) < 1e-6 &&
         "the samples stand for the grid");
  Execution execution = totals.finish();
  for (std::size_t index = 0; index < execution.regions.size(); ++index) {
    execution.regions[index].space = memory.region(index).space;
    execution.regions[index].placement = memory.region(index).placement;
  }
  for (const auto &[index, sample] : drawn.blocks)
    if (effort.notesSamples)
      execution.samples.push_back({drawn.position(index), sample.weight,
                                   sample.work, sample.trace.loopSamples});
  execution.coverage = drawn.coverage;
  execution.standardError = drawn.standardError;
  execution.unreached = drawn.unreached;
  findLoopError(drawn, execution);
  execution.unboundedLoop = findUnboundedLoop(plan, drawn, execution);
  return execution;
}

void addGuesses(const Executor &executor, Execution &execution) {
  execution.guessed = executor.memory.guessed;
  execution.endless = executor.endless;
  execution.coarseLoops = executor.coarseLoops;
  execution.unmappedCopies = executor.tensors.unmapped;
  execution.estimatedLengths = executor.estimatedLengths;
  std::transform(
      executor.memory.hintedTrips.begin(), executor.memory.hintedTrips.end(),
      execution.hintedLoops.begin(), [](double trips) { return trips > 0; });
  std::transform(executor.probabilities.begin(), executor.probabilities.end(),
                 execution.hintedBranches.begin(),
                 [](double probability) { return probability >= 0; });
  execution.indexRange = static_cast<double>(executor.memory.indexRange);
  execution.rowLength = executor.memory.rowLength(kNone);
}

Execution runOn(Executor &executor, const Program &program, const Plan &plan,
                const Launch &launch, const Effort &effort) {
  applyLineHints(program, plan, launch.hints, executor);
  GridSample sample(program, plan, launch.grid, effort, executor);
  Execution execution =
      sumUp(plan, launch.grid, effort, executor.memory, sample);
  addGuesses(executor, execution);
  const std::uint64_t typical = typicalOf(sample.blocks);
  execution.typical = std::move(sample.blocks[typical].trace);
  for (unsigned axis = 0; axis < 3 && !execution.typical.touches.empty();
       ++axis)
    if (const auto next = neighbourOf(typical, launch.grid, axis))
      execution.neighbours[axis] = std::move(sample.visit(*next).trace);
  return execution;
}

} // namespace

Execution execute(const Kernel &kernel, const Plan &plan, const Launch &launch,
                  const Effort &effort) {
  assert(launch.grid.volume() > 0 && launch.block.volume() > 0 &&
         launch.block.volume() <= kMaxWarps * kWarpSize &&
         "the GPU would refuse it");
  if (launch.hints.observation)
    if (auto seen = loadObservation(*launch.hints.observation, plan, launch))
      return std::move(*seen);
  Executor first(kernel, plan, launch, effort);
  if (launch.hints.trips.empty())
    first.memory.checkSpans(kernel);
  Execution execution = runOn(first, *kernel.program, plan, launch, effort);
  const auto runAgain = [&](Executor &executor, const Effort &with) {
    executor.tensors.adopt(first.tensors);
    return runOn(executor, *kernel.program, plan, launch, with);
  };
  if (!first.tensors.empty()) {
    Executor second(kernel, plan, launch, effort);
    execution = runAgain(second, effort);
  }
  for (auto more = refinedEffort(plan, first, execution, effort); more;) {
    Executor denser(kernel, plan, launch, *more);
    Execution refined = runAgain(denser, *more);
    if (refined.truncated)
      break;
    execution = std::move(refined);
    more = refinedEffort(plan, denser, execution, *more);
  }
  return execution;
}

} // namespace gpufeat
