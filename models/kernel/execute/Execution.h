// What a whole launch does, from a sample of its thread blocks.
#pragma once

#include "models/kernel/execute/Executor.h"

#include <optional>

namespace gpufeat {

struct Execution {
  /// Totals over the grid, by basic block.
  std::vector<double> warps, lanes, divergent;
  /// By basic block: how often the slowest warp of a thread block runs it, on
  /// average over the grid and in the slowest thread block.
  std::vector<double> slowestWarp, slowestBlock;
  /// The lanes that are active in what that block runs beyond the mean one.
  std::vector<double> tailLanes;
  /// Instructions of the busiest thread block over the mean.
  double imbalance = 1;
  std::vector<AccessCounts> accesses;
  /// How long a block's sleepiest warp sleeps, on average over the grid.
  double sleepNs = 0;
  /// The tensor copies that ran without a known tensor map.
  std::set<ValueId> unmappedCopies;

  struct Region {
    Extent read, written;
    /// The mean span of one thread block's addresses.
    double blockReadSectors = 0, blockWrittenSectors = 0;
    /// Later blocks work further on in it, instead of coming back.
    bool ascending = true, writesAscending = true;
    Space space = Space::Global;
    Placement placement = Placement::Device;
  };
  std::vector<Region> regions;
  /// The share of the extents that the sample can be expected to have seen.
  double coverage = 1;
  /// Of the sum over the thread blocks, as a share of it.
  double standardError = 0;
  /// Likewise of the sums over the iterations of uneven loops, and the loop
  /// that adds most to that.
  double loopError = 0;
  std::uint32_t unevenLoop = kNone;
  /// A loop that nothing keeps from being far longer in a block left out.
  std::uint32_t unboundedLoop = kNone;
  /// What leads to costly code or to lengths that no sample ran, though others
  /// might: branches, selects and limits.
  std::vector<ValueId> unreached;

  /// A typical thread block, and those next to it along x, y and z.
  Trace typical;
  std::array<std::optional<Trace>, 3> neighbours;

  std::vector<bool> guessed;                                ///< By value.
  std::vector<bool> endless, estimatedLengths, coarseLoops; ///< By loop.
  std::vector<bool> hintedLoops, hintedBranches;
  double indexRange = 0, rowLength = 0;
  bool truncated = false;
  /// Every block ran, on the launch's real data.
  bool isObserved = false;

  /// A thread block that was run, and counts `weight` times.
  struct BlockSample {
    Dim3 position;
    double weight = 0, work = 0; ///< The latter in instructions and sectors.
    std::map<std::uint32_t, LoopSample> loops;
  };
  std::vector<BlockSample> samples; ///< If `Effort::notesSamples`.
};

/// The launch must be one that a GPU would accept.
Execution execute(const Kernel &kernel, const Plan &plan, const Launch &launch,
                  const Effort &effort = {});

} // namespace gpufeat
