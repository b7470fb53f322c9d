// Sums the traces of thread blocks up to the grid.
#pragma once

#include "models/kernel/execute/Execution.h"

namespace gpufeat {

class Totals {
public:
  Totals(const Plan &plan, double gridBlocks, std::size_t regions);

  /// Its basic blocks and its sleep. `work` is in any one unit.
  void addControl(const Trace &trace, double weight, double work);
  void addControl(const Totals &other);
  /// Its accesses. Call it in the order of the blocks.
  void addMemory(const Trace &trace, double weight);
  Execution finish();

  double meanWork = 0;

private:
  const Plan &plan;
  double gridBlocks;
  Execution execution;
  struct Runs {
    double warps = 0, lanes = 0;
  };
  std::vector<Runs> ofSlowest; ///< By basic block, in the slowest thread block.
  double slowestCycles = -1, mostWork = 0;
};

/// The warp instructions that a thread block ran.
double instructionsOf(const Plan &plan, const Trace &trace);

/// The index of the block next to this one along an axis, if it has one.
std::optional<std::uint64_t> neighbourOf(std::uint64_t index, const Dim3 &grid,
                                         unsigned axis);

/// Of blocks by index, each with its `work` and `weight`: the one that the
/// median instruction belongs to.
template <class Blocks> std::uint64_t typicalOf(const Blocks &blocks) {
  std::vector<std::tuple<double, std::uint64_t, double>> byWork;
  double rest = 0;
  for (const auto &[index, block] : blocks) {
    byWork.emplace_back(block.work, index, block.weight);
    rest += block.work * block.weight / 2;
  }
  std::ranges::sort(byWork);
  for (const auto &[work, index, weight] : byWork)
    if (rest -= work *weight; rest <= 0)
      return index;
  return std::get<1>(byWork.back());
}

} // namespace gpufeat
