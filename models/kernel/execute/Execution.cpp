#include "models/kernel/execute/Execution.h"

#include "models/base/Error.h"

#include <cassert>
#include <cmath>
#include <map>
#include <utility>

namespace gpufeat {
namespace {

/// Blocks are sampled until this many agree, or up to the most where they
/// differ.
constexpr unsigned kAgreeingSamples = 3, kMaxSamples = 96;
/// Blocks whose work differs by less than this share agree.
constexpr double kAgreement = 0.01;
/// Far beyond any run, and it keeps all products of counts finite.
constexpr double kMaxWork = 1e30;

bool matches(const LineHint &hint, const SourceLocation &location) {
  return hint.line == location.line && location.file.ends_with(hint.file);
}

/// Whether a branch's first side is where the source's condition holds, which
/// the optimiser may have inverted. That is the side that leaves a loop; else
/// the one with code, or without it after a bare jump; else the earlier one.
bool isConditionsSide(const Program &program, const Plan &plan, BlockId block) {
  const auto &[code, flow] = std::tie(plan.data.code, plan.data.flow);
  const BlockId join = plan.dependence.joins[block];
  const auto rank = [&](BlockId side) {
    const ControlFlow::Block &next = flow.blocks[side];
    const bool onlyLeaves =
        next.end - next.begin == 1 &&
        (next.successors.empty() || next.successors == std::vector{join});
    return std::tuple(next.loop == flow.blocks[block].loop ||
                          flow.isHeader(side),
                      code[flow.blocks[block].end - 1].has(EarlyExit)
                          ? side != join && !onlyLeaves
                          : side == join,
                      program.locations[code[next.begin].location].line);
  };
  const auto &sides = flow.blocks[block].successors;
  return rank(sides[0]) <= rank(sides[1]);
}

void applyLineHints(const Program &program, const Plan &plan,
                    const Hints &hints, Executor &executor) {
  const Dataflow &data = plan.data;
  const auto locationOf = [&](ValueId id) -> const SourceLocation & {
    return program.locations[data.code[id].location];
  };
  for (const LineHint &hint : hints.trips)
    for (std::size_t loop = 0; loop < plan.loops.size(); ++loop)
      if (matches(hint,
                  locationOf(data.flow.blocks[data.flow.loops[loop].latch].end -
                             1)))
        executor.memory.hintedTrips[loop] = std::max(hint.value, 1e-3);
  for (const LineHint &hint : hints.probabilities)
    for (BlockId block = 0; block < data.flow.blocks.size(); ++block) {
      const ValueId id = data.flow.blocks[block].end - 1;
      if (plan.dependence.taint[id] == 0 || !matches(hint, locationOf(id)))
        continue;
      executor.probabilities[block] =
          isConditionsSide(program, plan, block) ? hint.value : 1 - hint.value;
    }
}

class Sampler {
public:
  Sampler(const Kernel &kernel, const Plan &plan, const Launch &launch,
          const Effort &effort)
      : plan(plan), grid(launch.grid), effort(effort),
        executor(kernel, plan, launch, effort) {
    applyLineHints(*kernel.program, plan, launch.hints, executor);
  }

  Tensors &tensors() { return executor.tensors; }

  Execution run() {
    const std::uint64_t blocks = grid.volume();
    // The first and last are often unlike the rest, so each stands for itself.
    visit(0).counted = true;
    visit(blocks - 1).counted = true;
    const std::uint64_t inner = blocks - samples.size();
    const std::uint64_t stepsEach = executor.steps / samples.size() + 1;
    const bool all = effort.exhaustive || inner <= kAgreeingSamples ||
                     (inner <= kMaxSamples && !agree() &&
                      inner * stepsEach < effort.samplingSteps);
    std::uint64_t taken = 0;
    for (unsigned index = 0; all ? index < inner : wantsMore(index, taken);
         ++index) {
      Sample &sample = visit(all ? index + 1 : scattered(index));
      taken += std::exchange(sample.counted, true) ? 0 : 1;
    }
    for (auto &[index, sample] : samples)
      sample.weight =
          index == 0 || index == blocks - 1
              ? 1
              : static_cast<double>(inner) / static_cast<double>(taken);
    if (!all)
      weighBusyStart(inner);
    Execution execution = sum();
    const bool endsWork =
        2 * std::min(samples[0].work, samples[blocks - 1].work) > meanWork;
    execution.coverage = all || endsWork ? 1
                                         : static_cast<double>(taken) /
                                               static_cast<double>(taken + 1);
    addTypical(execution);
    return execution;
  }

private:
  struct Sample {
    Trace trace;
    double work = 0, weight = 0;
    bool counted = false;
  };

  Dim3 position(std::uint64_t index) const {
    return {index % grid.x, index / grid.x % grid.y, index / grid.x / grid.y};
  }

  /// Any number of these is spread evenly over the grid.
  std::uint64_t scattered(unsigned index) const {
    const auto along = [&](std::uint64_t size, double step) {
      return static_cast<std::uint64_t>(std::fmod(0.5 + index * step, 1) *
                                        static_cast<double>(size));
    };
    const std::uint64_t block = along(grid.x, 0.6180339887) +
                                grid.x * (along(grid.y, 0.4142135624) +
                                          grid.y * along(grid.z, 0.7320508076));
    return std::clamp<std::uint64_t>(block, 1, grid.volume() - 2);
  }

  Sample &visit(std::uint64_t index) {
    const auto [entry, isNew] = samples.try_emplace(index);
    Sample &sample = entry->second;
    if (!isNew)
      return sample;
    sample.trace = executor.run(position(index));
    const std::size_t warps =
        sample.trace.executions.size() / sample.trace.lanes.size();
    for (std::size_t block = 0; block < sample.trace.lanes.size(); ++block)
      if (sample.trace.lanes[block] > 0)
        sample.work +=
            plan.costs.blocks[block].mix.total() *
            std::reduce(&sample.trace.executions[block * warps],
                        &sample.trace.executions[block * warps] + warps);
    for (const AccessCounts &access : sample.trace.accesses)
      sample.work += access.sectors;
    leastWork = std::min(leastWork, sample.work);
    mostWork = std::max(mostWork, sample.work);
    return sample;
  }

  /// A grid far larger than its problem is busy only at its start, which the
  /// samples miss. The first block then stands for all up to where that ends.
  void weighBusyStart(std::uint64_t inner) {
    double idleWork = 0;
    for (const auto &[index, sample] : samples)
      idleWork = std::max(idleWork, index == 0 ? 0 : sample.work);
    std::uint64_t busy = 0, idle = std::next(samples.begin())->first;
    while (samples[0].work > 2 * idleWork && idle - busy > 1) {
      const std::uint64_t probe = std::min(2 * busy + 1, (busy + idle) / 2);
      (2 * visit(probe).work > samples[0].work ? busy : idle) = probe;
    }
    for (auto &[index, sample] : samples)
      if (index != 0 && index != inner + 1)
        sample.weight *= 1 - static_cast<double>(busy) / inner;
    samples[0].weight += static_cast<double>(busy);
  }

  bool agree() const { return mostWork <= (1 + kAgreement) * leastWork; }

  bool wantsMore(unsigned index, std::uint64_t taken) const {
    if (taken == 0)
      return true;
    const bool agreeing = agree();
    // Where blocks differ, a few more are worth several times the budget.
    const std::uint64_t budget =
        effort.samplingSteps *
        (!agreeing && taken < kAgreeingSamples + 1 ? 8 : 1);
    return executor.steps < budget &&
           index < (agreeing ? kAgreeingSamples : kMaxSamples);
  }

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
        execution.samples.push_back(
            {position(index), sample.weight, sample.work, trace.loopSamples});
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
    }
    execution.guessed = executor.memory.guessed;
    execution.endless = executor.endless;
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
    const Dim3 at = position(typical);
    const std::array<std::array<std::uint64_t, 3>, 3> axes{
        {{at.x, grid.x, 1},
         {at.y, grid.y, grid.x},
         {at.z, grid.z, grid.x * grid.y}}};
    for (std::size_t axis = 0;
         axis < axes.size() && !samples[typical].trace.touches.empty(); ++axis)
      if (const auto [coordinate, size, stride] = axes[axis]; size > 1)
        execution.neighbours[axis] = std::move(
            visit(coordinate > 0 ? typical - stride : typical + stride).trace);
    execution.typical = std::move(samples[typical].trace);
  }

  const Plan &plan;
  Dim3 grid;
  Effort effort;
  Executor executor;
  std::map<std::uint64_t, Sample> samples;
  double meanWork = 0, leastWork = INFINITY, mostWork = 0;
};

} // namespace

Execution execute(const Kernel &kernel, const Plan &plan, const Launch &launch,
                  const Effort &effort) {
  assert(launch.grid.volume() > 0 && launch.block.volume() > 0 &&
         launch.block.volume() <= kMaxWarps * kWarpSize &&
         "the GPU would refuse it");
  Sampler first(kernel, plan, launch, effort);
  Execution execution = first.run();
  if (first.tensors().empty())
    return execution;
  Sampler second(kernel, plan, launch, effort);
  second.tensors().adopt(first.tensors());
  return second.run();
}

} // namespace gpufeat
