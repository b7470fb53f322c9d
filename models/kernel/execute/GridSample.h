// Chooses the thread blocks that are run, and how many each stands for.
#pragma once

#include "models/kernel/execute/Executor.h"
#include <cmath>

namespace gpufeat {

class GridSample {
public:
  struct Block {
    Trace trace;
    double work = 0; ///< In instructions and sectors.
    double weight = 0;
  };

  /// Runs the sample.
  GridSample(const Program &program, const Plan &plan, const Dim3 &grid,
             const Effort &effort, Executor &executor);

  /// Runs the block, if that is not yet done. It then has no weight.
  Block &visit(std::uint64_t index);
  Dim3 position(std::uint64_t index) const {
    return {index % grid.x, index / grid.x % grid.y, index / grid.x / grid.y};
  }

  std::map<std::uint64_t, Block> blocks; ///< By index in the grid.
  /// The share of the extents that the sample can be expected to have seen.
  double coverage = 1;
  /// The standard error of the grid's work, as a share of it.
  double standardError = 0;
  std::vector<ValueId> unreached; ///< As `findUnreached` gives them.

  /// The most iterations that sorting allows the uneven loops of a block that
  /// was left out. 0 where none was.
  double longestLeftOut() const;

private:
  /// The blocks that were drawn from one stratum, some perhaps twice.
  struct Draws {
    std::vector<std::uint64_t> indices;
    double least = INFINITY, most = 0, sum = 0; ///< Of their work.
    bool isWhole = false;

    double mean() const { return sum / static_cast<double>(indices.size()); }
    bool agree() const;
  };

  std::vector<Cuboid> innerBlocks() const;
  void sampleStrata(std::size_t width);
  void take(std::size_t stratum, const Coordinate &place);
  void takeAll(std::size_t stratum);
  void draw(std::size_t stratum);
  void drawMore(unsigned fewest);
  bool guardsLeaveDifferences();
  bool strataDiffer() const;
  bool mayWrapAround() const;
  double totalWork() const;
  void weigh();
  void weighBusyStart();
  void findCoverage();
  void findStandardError();

  const Program &program;
  const Plan &plan;
  Dim3 grid;
  Effort effort;
  Executor &executor;
  Strata strata;
  std::vector<Draws> draws; ///< By stratum.
};

} // namespace gpufeat
