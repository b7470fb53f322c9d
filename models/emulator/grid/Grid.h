// Computes a launch, on all cores.
#pragma once

#include "models/emulator/grid/Code.h"
#include "models/kernel/execute/Execution.h"

namespace gpufeat::emulator {

struct GridRequest {
  const Kernel &kernel;
  const Code &code;
  const Launch &launch;
  /// Its clock, its sizes and its `memory.device`. The rest is set for each
  /// block.
  BlockState block;
  std::uint64_t residentBlocks = 0; ///< As many as the GPU would hold at once.
  unsigned threads = 0;             ///< Of the host; 0 for all.
  /// Set to have it observed: what its arguments and variables point into.
  std::optional<std::span<Allocation *const>> observed;
  /// Called often, from any thread. The launch is given up once it gives false.
  std::function<bool()> mayGoOn;
};

struct GridResult {
  bool isFinished = false;
  bool wasWaiting = false; ///< When it was given up.
  bool hasSideEffects = false;
  std::optional<Fault> fault;
  TouchedAllocations touched;
  std::string printed;
  std::optional<Execution> execution;
};

GridResult computeGrid(const GridRequest &request);

} // namespace gpufeat::emulator
