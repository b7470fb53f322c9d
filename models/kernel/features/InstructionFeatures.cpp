// Features that count instructions and flops.
#include "models/kernel/features/Extractor.h"

#include <cmath>

namespace gpufeat {

using enum MachineKind;

constexpr double kInstructionCacheBytes = 32 * 1024;

/// For an unrolled loop, the passes through a body for each iteration:
/// between
/// one over the factor, in a long loop, and one, in a single iteration.
double Extractor::passesPerIteration(BlockId block) const {
  const double unroll = costs.blocks[block].unroll;
  if (unroll == 1)
    return 1;
  const BlockId header =
      plan.data.flow.loops[plan.data.flow.blocks[block].loop].header;
  const BlockId entry = plan.data.flow.blocks[header].predecessors.front();
  const double trips = std::max(
      1.0, std::round(ratio(execution.warps[header], execution.warps[entry])));
  return (std::floor(trips / unroll) +
          std::popcount(static_cast<unsigned>(std::fmod(trips, unroll)))) /
         trips;
}

/// How far a block's cost is from the unrolled toward the rolled.
double Extractor::rolledShare(BlockId block) const {
  const double unroll = costs.blocks[block].unroll;
  return unroll == 1 ? 0
                     : (passesPerIteration(block) * unroll - 1) / (unroll - 1);
}

void Extractor::addInstructions() {
  Mix mix;
  double matched = 0;
  for (BlockId block = 0; block < execution.warps.size(); ++block) {
    const BlockCost &cost = costs.blocks[block];
    const BlockId issuer = cost.issuedWith == kNone ? block : cost.issuedWith;
    const double issued = execution.warps[issuer],
                 lanes = execution.lanes[block];
    f.codeInstructions += cost.mix.total();
    if (issued == 0)
      continue;
    f.hotInstructions += cost.mix.total();
    const double rolled = rolledShare(block);
    mix.add(cost.mix, issued * (1 - rolled));
    mix.add(cost.rolledMix, issued * rolled);
    matched += cost.matched ? issued * cost.mix.total() : 0;
    f.threadInstructions +=
        execution.lanes[issuer] *
        std::lerp(cost.mix.total(), cost.rolledMix.total(), rolled);
    f.wideMultiplies += issued * cost.mix[Multiply] * cost.wideMultiplies;
    spilledBytes += 4 * cost.spillStoreWords;
    f.fp32Flops += lanes * cost.fp32Flops;
    f.fp64Flops += lanes * cost.fp64Flops;
    f.halfFlops += lanes * cost.halfFlops;
    f.tensorFlops += execution.warps[block] * cost.tensorFlops;
    f.divergentBranches += execution.divergent[block];
    f.localLines += issued * (cost.spillLoadWords + cost.spillStoreWords);
    localLoadSectors += issued * cost.spillLoadWords * 4;
    f.localStoreSectors += issued * cost.spillStoreWords * 4;
    f.fences += execution.warps[block] * cost.fences;
    f.systemFences += execution.warps[block] * cost.systemFences;
  }
  if (kernel.resources)
    f.codeInstructions = kernel.resources->codeInstructions;
  f.warpInstructions = mix.total();
  f.fmaInstructions = mix[Fp32] + mix[Multiply] + mix[Half];
  f.multiplyInstructions = mix[Multiply];
  f.halfInstructions = mix[Half];
  f.aluInstructions = mix[Integer];
  f.fp64Instructions = mix[Fp64];
  f.xuInstructions = mix[Special];
  f.tensorInstructions = mix[Tensor];
  f.branchInstructions = mix[Branch] + mix[Call];
  f.shuffles = mix[Shuffle];
  f.barriers = mix[Barrier];
  f.localRequests = mix[LocalLoad] + mix[LocalStore];
  f.lsuInstructions = mix[GlobalLoad] + mix[GlobalStore] + mix[SharedLoad] +
                      mix[SharedStore] + f.localRequests + mix[Atomic] +
                      mix[Shuffle] + mix[Barrier] + warps();
  const auto idReads =
      std::ranges::count_if(plan.steps.frames[0].presets, [&](ValueId id) {
        return plan.data.code[id].op == Op::Register &&
               plan.dependence.perThread[id];
      });
  f.sharedWavefronts =
      f.shuffles + f.barriers + static_cast<double>(idReads) * warps();
  f.codePressure =
      f.hotInstructions * kInstructionBytes / kInstructionCacheBytes;
  f.laneUse = ratio(f.threadInstructions, kWarpSize * f.warpInstructions);
  f.instructionsPerWarp = f.warpInstructions / warps();
  f.fmaShare = ratio(f.fmaInstructions, f.warpInstructions);
  f.aluShare = ratio(f.aluInstructions, f.warpInstructions);
  f.lsuShare = ratio(f.lsuInstructions, f.warpInstructions);
  f.barrierShare = ratio(f.barriers, f.warpInstructions);
  f.branchShare = ratio(f.branchInstructions, f.warpInstructions);
  f.divergentShare = ratio(f.divergentBranches, f.warpInstructions);
  f.matchedShare = ratio(matched, f.warpInstructions);
}

} // namespace gpufeat
