// contended-atomics: many threads update the same few addresses, one after
// another.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {
namespace {

/// A warp's lanes are combined in five steps of a shuffle and an addition.
void addWarpReduction(const Inspection &at, ValueId id, WhatIf &whatIf) {
  constexpr double kSteps = 5;
  BlockCost &cost = whatIf.costs.blocks[at.plan.data.flow.blockOf[id]];
  // In a loop, each thread first keeps a sum of its own.
  const double each =
      std::min(1.0, at.execution.warps[0] /
                        at.execution.warps[at.plan.data.flow.blockOf[id]]);
  for (Mix *mix : {&cost.mix, &cost.rolledMix}) {
    (*mix)[MachineKind::Shuffle] += kSteps * each;
    (*mix)[MachineKind::Integer] += kSteps * each;
  }
}

} // namespace

Finding findContendedAtomics(const Inspection &at) {
  // Combining must save at least this factor of the updates.
  constexpr double kLeastSaving = 4;
  if (at.features.atomicRequests + at.features.sharedAtomicPasses +
          at.features.sharedSwapPasses ==
      0)
    return std::nullopt;
  WhatIf whatIf(at);
  Blame blame(at);
  for (const auto &[number, id, each, counts, path] :
       at.accessesTo(Space::Global)) {
    // Afterwards a block updates each line that it reaches once.
    const double span = at.execution.regions[counts.region].blockReadSectors *
                        kSectorBytes / kLineBytes;
    const double updates =
        at.features.blocks * std::clamp(span, 1.0, path.targetLines);
    if (each.op != Op::Atomic || counts.collisions < kLeastSaving * updates)
      continue;
    blame.add(id, counts.collisions / path.targetLines);
    whatIf.scaleAccess(number, std::min(1.0, updates / counts.lines));
    AccessCounts &combined = whatIf.execution.accesses[number];
    combined.collisions = combined.lines;
    if (counts.sameAddress > 2 * counts.requests)
      addWarpReduction(at, id, whatIf);
  }
  for (const auto &[number, id, each, counts, path] :
       at.accessesTo(Space::Shared)) {
    if (each.op != Op::Atomic ||
        counts.sameAddress < 2 * kLeastSaving * counts.requests)
      continue;
    blame.add(id, counts.sameAddress / at.device.multiprocessors);
    AccessCounts &combined = whatIf.execution.accesses[number];
    combined.wavefronts = combined.sameAddress = counts.requests;
    addWarpReduction(at, id, whatIf);
  }
  if (blame.empty())
    return std::nullopt;
  const ValueId worst = blame.worst();
  const AccessCounts &counts =
      at.execution.accesses[at.plan.steps.accessNumbers[worst]];
  return blame.advise(
      fmt::format("{:.0f} atomic updates queue at a few addresses of {}",
                  counts.lanes, quoteTarget(at, worst, "one buffer")),
      counts.space == Space::Shared
          ? "combine a warp's values with shuffles, and update once a warp"
          : "combine a block's values first, in registers or shared memory, "
            "and update once a block",
      whatIf.speedUp());
}

} // namespace gpufeat
