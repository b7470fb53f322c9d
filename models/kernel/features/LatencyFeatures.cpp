// Features of the time that a block's slowest warp takes on its own.
#include "models/kernel/features/Extractor.h"

#include <cmath>

namespace gpufeat {

using enum MachineKind;

void Extractor::addLatency() {
  double slowestBlock = 0, slowestWarp = 0, meanWarp = 0, rounds = 0;
  for (BlockId block = 0; block < execution.warps.size(); ++block) {
    if (execution.warps[block] == 0)
      continue;
    const BlockCost &cost = costs.blocks[block];
    const double times = execution.slowestWarp[block];
    const double own =
        std::lerp(cost.cycles, cost.rolledCycles, rolledShare(block));
    const double passes = passesPerIteration(block);
    double cycles = own, tailCycles = own;
    f.latencyCycles += times * own;
    f.warpBarriers += times * cost.mix[Barrier];
    for (const BlockCost::Round &round : cost.rounds) {
      // A round lasts as long as its slowest load.
      Traffic::Access slowest{.leading = 0};
      double tailPastL1 = 0;
      for (const ValueId load : round.loads) {
        const std::uint32_t access = plan.steps.accessNumbers[load];
        const Traffic::Access &path = traffic.accesses[access];
        const double made = std::min(1.0, execution.accesses[access].requests /
                                              execution.warps[block]);
        slowest.leading += made * path.leading;
        slowest.pastL1 += (1 - slowest.pastL1) * made * path.pastL1;
        // A few lanes that go on alone miss less often than a whole warp.
        const double ofTail =
            execution.tailLanes[block] *
            ratio(path.l1Misses, execution.accesses[access].lanes);
        tailPastL1 += (1 - tailPastL1) * made * std::min(path.pastL1, ofTail);
        slowest.firstFromDram +=
            (1 - slowest.firstFromDram) * made * path.firstFromDram;
        slowest.againFromDram +=
            (1 - slowest.againFromDram) * made * path.againFromDram;
      }
      // Iterations that ptxas merged into one round miss together.
      const double exposure = std::min(std::max(1.0, round.exposure),
                                       round.exposure * cost.unroll * passes);
      const double merged = std::clamp(1 / exposure, 1.0, 1 / passes);
      const auto waits = [&](double chance) {
        return exposure *
               std::min(1.0, merged * std::min(chance, slowest.leading));
      };
      f.l2Waits += times * waits(slowest.pastL1);
      f.firstDramWaits +=
          times * waits(slowest.firstFromDram * (1 - slowest.againFromDram));
      f.repeatDramWaits += times * waits(slowest.againFromDram);
      cycles += waits(slowest.pastL1) * device.l2LatencyCycles;
      tailCycles += waits(tailPastL1) * device.l2LatencyCycles;
      rounds += execution.warps[block] * exposure;
    }
    slowestWarp += times * cycles;
    // A sample of blocks seldom holds the true tail, so it is left as it is.
    const double tail =
        execution.isObserved
            ? std::max(0.0, execution.slowestBlock[block] - times)
            : 0;
    slowestBlock +=
        execution.slowestBlock[block] * cycles - tail * (cycles - tailCycles);
    meanWarp += execution.warps[block] * cycles / warps();
    f.cyclesPerInstruction += execution.warps[block] * own / f.warpInstructions;
  }
  f.sleepNs = execution.sleepNs;
  f.latencyImbalance = std::max(1.0, ratio(slowestBlock, slowestWarp));
  f.warpImbalance = std::max(1.0, ratio(slowestWarp, meanWarp));
  f.loadsPerWait = ratio(f.globalLoadRequests, rounds);
}

} // namespace gpufeat
