#include "models/kernel/execute/Totals.h"

namespace gpufeat {

Totals::Totals(const Plan &plan, double gridBlocks, std::size_t regions)
    : plan(plan), gridBlocks(gridBlocks) {
  for (auto *counts : {&execution.warps, &execution.lanes, &execution.divergent,
                       &execution.slowestWarp, &execution.slowestBlock})
    counts->resize(plan.data.flow.blocks.size());
  ofSlowest.resize(plan.data.flow.blocks.size());
  execution.accesses.resize(plan.steps.accesses.size());
  execution.regions.resize(regions);
}

void Totals::addControl(const Trace &trace, double weight, double work) {
  constexpr double kRoundCycles = 300;
  const std::size_t blocks = trace.lanes.size(),
                    warps = trace.executions.size() / blocks;
  std::array<double, kMaxWarps> cycles{};
  for (std::size_t block = 0; block < blocks; ++block) {
    if (trace.lanes[block] == 0)
      continue;
    const double *runs = &trace.executions[block * warps];
    execution.warps[block] += weight * std::reduce(runs, runs + warps);
    execution.lanes[block] += weight * trace.lanes[block];
    execution.divergent[block] += weight * trace.divergent[block];
    const BlockCost &cost = plan.costs.blocks[block];
    double each = cost.cycles;
    for (const BlockCost::Round &round : cost.rounds)
      each += kRoundCycles * round.exposure;
    for (std::size_t warp = 0; warp < warps; ++warp)
      cycles[warp] += each * runs[warp];
  }
  const std::size_t slowest = std::ranges::max_element(cycles) - cycles.begin();
  const bool isSlowestBlock = cycles[slowest] > slowestCycles;
  slowestCycles = std::max(slowestCycles, cycles[slowest]);
  for (std::size_t block = 0; block < blocks; ++block) {
    const double runs = trace.executions[block * warps + slowest];
    execution.slowestWarp[block] += weight / gridBlocks * runs;
    if (!isSlowestBlock)
      continue;
    execution.slowestBlock[block] = runs;
    const double *all = &trace.executions[block * warps];
    ofSlowest[block] = {std::reduce(all, all + warps), trace.lanes[block]};
  }
  execution.sleepNs += weight / gridBlocks * std::ranges::max(trace.sleptNs);
  execution.truncated |= trace.truncated;
  mostWork = std::max(mostWork, work);
  meanWork += weight * work / gridBlocks;
}

void Totals::addControl(const Totals &other) {
  for (const auto counts : {&Execution::warps, &Execution::lanes,
                            &Execution::divergent, &Execution::slowestWarp})
    std::ranges::transform(execution.*counts, other.execution.*counts,
                           (execution.*counts).begin(), std::plus());
  if (other.slowestCycles > slowestCycles) {
    slowestCycles = other.slowestCycles;
    execution.slowestBlock = other.execution.slowestBlock;
    ofSlowest = other.ofSlowest;
  }
  execution.sleepNs += other.execution.sleepNs;
  mostWork = std::max(mostWork, other.mostWork);
  meanWork += other.meanWork;
}

void Totals::addMemory(const Trace &trace, double weight) {
  for (std::size_t access = 0; access < trace.accesses.size(); ++access)
    execution.accesses[access].add(trace.accesses[access], weight);
  for (std::size_t index = 0; index < execution.regions.size(); ++index) {
    Execution::Region &region = execution.regions[index];
    const Extent &read = trace.read[index], &written = trace.written[index];
    region.ascending &= read.sectors() == 0 || read.high >= region.read.high;
    region.writesAscending &=
        written.sectors() == 0 || written.high >= region.written.high;
    region.read.add(read);
    region.written.add(written);
    region.blockReadSectors += weight * read.sectors();
    region.blockWrittenSectors += weight * written.sectors();
  }
}

Execution Totals::finish() {
  execution.imbalance = meanWork > 0 ? mostWork / meanWork : 1;
  for (std::size_t block = 0; block < ofSlowest.size(); ++block) {
    const double runs = ofSlowest[block].warps -
                        execution.warps[block] / gridBlocks,
                 lanes = ofSlowest[block].lanes -
                         execution.lanes[block] / gridBlocks;
    execution.tailLanes.push_back(
        runs >= 1 ? std::clamp<double>(lanes / runs, 1, kWarpSize) : kWarpSize);
  }
  for (Execution::Region &region : execution.regions) {
    region.blockReadSectors /= gridBlocks;
    region.blockWrittenSectors /= gridBlocks;
  }
  execution.guessed.resize(plan.data.code.size());
  execution.hintedBranches.resize(plan.data.flow.blocks.size());
  for (auto *byLoop : {&execution.endless, &execution.estimatedLengths,
                       &execution.coarseLoops, &execution.hintedLoops})
    byLoop->resize(plan.loops.size());
  return std::move(execution);
}

double instructionsOf(const Plan &plan, const Trace &trace) {
  const std::size_t warps = trace.executions.size() / trace.lanes.size();
  double sum = 0;
  for (std::size_t block = 0; block < trace.lanes.size(); ++block)
    if (trace.lanes[block] > 0)
      sum += plan.costs.blocks[block].mix.total() *
             std::reduce(&trace.executions[block * warps],
                         &trace.executions[block * warps] + warps);
  return sum;
}

std::optional<std::uint64_t> neighbourOf(std::uint64_t index, const Dim3 &grid,
                                         unsigned axis) {
  const std::uint64_t size = std::array{grid.x, grid.y, grid.z}[axis],
                      stride = std::array<std::uint64_t, 3>{
                          1, grid.x, grid.x * grid.y}[axis];
  if (size == 1)
    return std::nullopt;
  return index / stride % size > 0 ? index - stride : index + stride;
}

} // namespace gpufeat
