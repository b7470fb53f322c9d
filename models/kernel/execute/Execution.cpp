#include "models/kernel/execute/Execution.h"

#include "models/base/Error.h"
#include "models/kernel/execute/GridSample.h"
#include "models/kernel/execute/LineHints.h"

#include <cassert>
#include <cmath>
#include <map>
#include <utility>

namespace gpufeat {
namespace {

/// Far beyond any run, and it keeps all products of counts finite.
constexpr double kMaxWork = 1e30;

/// Sums a sample of thread blocks up to the grid.
class Summary {
public:
  Summary(const Plan &plan, const Dim3 &grid, const Effort &effort,
          const Executor &executor, GridSample &sample)
      : plan(plan), grid(grid), effort(effort), executor(executor),
        drawn(sample), samples(sample.blocks) {}

  Execution run() {
    Execution execution = sum();
    execution.coverage = drawn.coverage;
    execution.standardError = drawn.standardError;
    execution.unreached = drawn.unreached;
    addTypical(execution);
    return execution;
  }

private:
  using Sample = GridSample::Block;

  /// Adds how often the slowest warp of a thread block runs each basic block.
  double addSlowestWarp(const Trace &trace, double weight,
                        std::vector<double> &sum) const {
    const std::size_t blocks = trace.lanes.size(),
                      warps = trace.executions.size() / blocks;
    constexpr double kRoundCycles = 300;
    std::array<double, kMaxWarps> cycles{};
    for (std::size_t block = 0; block < blocks; ++block) {
      if (trace.lanes[block] == 0)
        continue;
      const BlockCost &cost = plan.costs.blocks[block];
      double each = cost.cycles;
      for (const BlockCost::Round &round : cost.rounds)
        each += kRoundCycles * round.exposure;
      for (std::size_t warp = 0; warp < warps; ++warp)
        cycles[warp] += each * trace.executions[block * warps + warp];
    }
    const std::size_t slowest =
        std::ranges::max_element(cycles) - cycles.begin();
    for (std::size_t block = 0; block < blocks; ++block)
      sum[block] += weight * trace.executions[block * warps + slowest];
    return cycles[slowest];
  }

  void addRegions(const Sample &sample, Execution &execution,
                  std::vector<double> &users) const {
    for (std::size_t index = 0; index < execution.regions.size(); ++index) {
      Execution::Region &region = execution.regions[index];
      const Extent &read = sample.trace.read[index],
                   &written = sample.trace.written[index];
      if (read.sectors() + written.sectors() == 0)
        continue;
      // Samples come in the order of their blocks.
      const Word highest = region.read.high;
      region.ascending &= read.sectors() == 0 || read.high >= highest;
      region.writesAscending &=
          written.sectors() == 0 || written.high >= region.written.high;
      region.read.add(read);
      region.written.add(written);
      region.blockReadSectors += sample.weight * read.sectors();
      region.blockWrittenSectors += sample.weight * written.sectors();
      users[index] += sample.weight;
    }
  }

  Execution sum() {
    const std::size_t blocks = plan.data.flow.blocks.size();
    const auto total = static_cast<double>(grid.volume());
    Execution execution;
    for (auto *counts :
         {&execution.warps, &execution.lanes, &execution.divergent,
          &execution.slowestWarp, &execution.slowestBlock})
      counts->resize(blocks);
    execution.accesses.resize(plan.steps.accesses.size());
    execution.regions.resize(executor.memory.regionCount());
    std::vector<double> users(execution.regions.size());
    const Trace *slowest = nullptr;
    double slowestCycles = -1;
    [[maybe_unused]] double weights = 0;
    for (const auto &[index, sample] : samples) {
      const Trace &trace = sample.trace;
      const std::size_t warps = trace.executions.size() / blocks;
      for (std::size_t block = 0; block < blocks; ++block) {
        execution.warps[block] +=
            sample.weight *
            std::reduce(&trace.executions[block * warps],
                        &trace.executions[block * warps] + warps);
        execution.lanes[block] += sample.weight * trace.lanes[block];
        execution.divergent[block] += sample.weight * trace.divergent[block];
      }
      for (std::size_t access = 0; access < trace.accesses.size(); ++access)
        execution.accesses[access].add(trace.accesses[access], sample.weight);
      if (const double cycles = addSlowestWarp(trace, sample.weight / total,
                                               execution.slowestWarp);
          cycles > slowestCycles) {
        slowestCycles = cycles;
        slowest = &trace;
      }
      addRegions(sample, execution, users);
      execution.sleepNs +=
          sample.weight / total * std::ranges::max(trace.sleptNs);
      execution.truncated |= trace.truncated;
      weights += sample.weight;
      if (effort.notesSamples)
        execution.samples.push_back({drawn.position(index), sample.weight,
                                     sample.work, trace.loopSamples});
      mostWork = std::max(mostWork, sample.work);
      meanWork += sample.weight * sample.work / total;
    }
    if (!(meanWork < kMaxWork))
      throw Error("a block runs more instructions than the limit of {}",
                  kMaxWork);
    assert(std::abs(weights / total - 1) < 1e-6 &&
           "the samples stand for the grid");
    addSlowestWarp(*slowest, 1, execution.slowestBlock);
    execution.imbalance = meanWork > 0 ? mostWork / meanWork : 1;
    for (std::size_t index = 0; index < users.size(); ++index) {
      execution.regions[index].blockReadSectors /= total;
      execution.regions[index].blockWrittenSectors /= total;
      execution.regions[index].space = executor.memory.region(index).space;
      execution.regions[index].placement =
          executor.memory.region(index).placement;
    }
    execution.guessed = executor.memory.guessed;
    execution.endless = executor.endless;
    execution.coarseLoops = executor.coarseLoops;
    execution.unmappedCopies = executor.tensors.unmapped;
    execution.estimatedLengths = executor.estimatedLengths;
    for (const double trips : executor.memory.hintedTrips)
      execution.hintedLoops.push_back(trips > 0);
    for (const double probability : executor.probabilities)
      execution.hintedBranches.push_back(probability >= 0);
    execution.indexRange = static_cast<double>(executor.memory.indexRange);
    execution.rowLength = executor.memory.rowLength(kNone);
    return execution;
  }

  /// The typical block is the one that the median instruction belongs to.
  void addTypical(Execution &execution) {
    std::vector<std::pair<double, std::uint64_t>> byWork;
    for (const auto &[index, sample] : samples)
      byWork.emplace_back(sample.work, index);
    std::ranges::sort(byWork);
    double rest = meanWork * static_cast<double>(grid.volume()) / 2;
    std::uint64_t typical = byWork.back().second;
    for (const auto &[work, index] : byWork) {
      rest -= work * samples[index].weight;
      if (rest <= 0) {
        typical = index;
        break;
      }
    }
    const Dim3 at = drawn.position(typical);
    const std::array<std::array<std::uint64_t, 3>, 3> axes{
        {{at.x, grid.x, 1},
         {at.y, grid.y, grid.x},
         {at.z, grid.z, grid.x * grid.y}}};
    for (std::size_t axis = 0;
         axis < axes.size() && !samples[typical].trace.touches.empty(); ++axis)
      if (const auto [coordinate, size, stride] = axes[axis]; size > 1)
        execution.neighbours[axis] = std::move(
            drawn.visit(coordinate > 0 ? typical - stride : typical + stride)
                .trace);
    execution.typical = std::move(samples[typical].trace);
  }

  const Plan &plan;
  Dim3 grid;
  Effort effort;
  const Executor &executor;
  GridSample &drawn;
  std::map<std::uint64_t, Sample> &samples;
  double meanWork = 0, mostWork = 0;
};

Execution runOn(Executor &executor, const Program &program, const Plan &plan,
                const Launch &launch, const Effort &effort) {
  applyLineHints(program, plan, launch.hints, executor);
  GridSample sample(program, plan, launch.grid, effort, executor);
  return Summary(plan, launch.grid, effort, executor, sample).run();
}

} // namespace

Execution execute(const Kernel &kernel, const Plan &plan, const Launch &launch,
                  const Effort &effort) {
  assert(launch.grid.volume() > 0 && launch.block.volume() > 0 &&
         launch.block.volume() <= kMaxWarps * kWarpSize &&
         "the GPU would refuse it");
  Executor first(kernel, plan, launch, effort);
  if (launch.hints.trips.empty())
    first.memory.checkSpans(kernel);
  Execution execution = runOn(first, *kernel.program, plan, launch, effort);
  if (first.tensors.empty())
    return execution;
  Executor second(kernel, plan, launch, effort);
  second.tensors.adopt(first.tensors);
  return runOn(second, *kernel.program, plan, launch, effort);
}

} // namespace gpufeat
