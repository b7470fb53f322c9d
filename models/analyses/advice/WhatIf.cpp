// Edits the counts that features are read from, and runs the model on them.
#include "models/analyses/advice/WhatIf.h"

#include "models/base/Error.h"
#include "models/kernel/plan/Schedule.h"

namespace gpufeat {
namespace {

/// Without the machine code, but predicated as `real` is.
Costs estimateCosts(const Dataflow &data, const Costs &real) {
  const std::vector<Selected> selected = selectInstructions(data);
  Costs costs{std::vector<BlockCost>(real.blocks.size())};
  for (BlockId block = 0; block < real.blocks.size(); ++block)
    costs.blocks[block].issuedWith = real.blocks[block].issuedWith;
  for (ValueId id = 0; id < data.code.size(); ++id)
    for (const auto &[kind, count] : selected[id].shares)
      costs.blocks[data.flow.blockOf[id]].mix[kind] += count;
  scheduleBlocks(data, selected, costs);
  return costs;
}

void moveAlike(Mix &real, const Mix &before, const Mix &after) {
  // What ptxas added beyond the estimate came with all instructions alike.
  const double kept =
      before.total() > 0 ? std::min(1.0, after.total() / before.total()) : 1;
  for (unsigned kind = 0; kind < kMachineKinds; ++kind) {
    double &count = real.counts[kind];
    const double was = before.counts[kind], now = after.counts[kind];
    count = count >= was ? now + kept * (count - was)
            : now < was  ? count * now / was
                         : count + now - was;
  }
}

void moveAlike(BlockCost &real, const BlockCost &before,
               const BlockCost &after) {
  moveAlike(real.mix, before.mix, after.mix);
  moveAlike(real.rolledMix, before.mix, after.mix);
  if (before.cycles > 0) {
    real.cycles *= after.cycles / before.cycles;
    real.rolledCycles *= after.cycles / before.cycles;
  }
  if (after.rounds.size() >= before.rounds.size())
    return;
  double exposure = 0;
  for (const BlockCost::Round &round : real.rounds)
    exposure += round.exposure / static_cast<double>(before.rounds.size());
  real.rounds = after.rounds;
  // ptxas may have joined some rounds already, but none beyond one.
  for (BlockCost::Round &round : real.rounds)
    round.exposure =
        std::min(exposure * static_cast<double>(before.rounds.size()) /
                     static_cast<double>(after.rounds.size()),
                 std::max(exposure, 1 / real.unroll));
}

} // namespace

WhatIf::WhatIf(const Inspection &original)
    : launch{original.launch.grid, original.launch.block,
             original.launch.dynamicSharedBytes},
      evidence(original.evidence), costs(original.plan.costs),
      original(original) {}

double WhatIf::speedUp() const {
  return original.timeUs / original.timeWith(extractFeatures(
                               original.kernel, original.plan, launch,
                               original.device, evidence, costs));
}

void WhatIf::rewrite(const std::function<void(Function &)> &edit) {
  Dataflow data = original.plan.data;
  const Costs before = estimateCosts(data, costs);
  edit(data.code);
  const Costs after = estimateCosts(data, costs);
  for (BlockId block = 0; block < costs.blocks.size(); ++block)
    moveAlike(costs.blocks[block], before.blocks[block], after.blocks[block]);
}

void WhatIf::scaleAccess(std::size_t access, double factor) {
  AccessCounts &counts = execution.accesses[access];
  counts.add(AccessCounts(counts), factor - 1);
  Traffic::Access &path = traffic.accesses[access];
  path.l1Misses = std::min(path.l1Misses, counts.sectors);
  path.l2Sectors = std::min(path.l2Sectors, counts.sectors);
}

void WhatIf::setDramTraffic(std::size_t access, const ByGranule &first,
                            const ByGranule &again) {
  const Plan &plan = original.plan;
  const bool stores =
      plan.data.code[plan.steps.accesses[access]].op == Op::Store;
  Traffic::Access &path = traffic.accesses[access];
  const auto replace = [](ByGranule &sum, ByGranule &part,
                          const ByGranule &by) {
    for (unsigned granule = 0; granule < kGranules; ++granule)
      sum[granule] = std::max(0.0, sum[granule] - part[granule] + by[granule]);
    part = by;
  };
  replace(stores ? traffic.written : traffic.read, path.first, first);
  replace(stores ? traffic.writtenAgain : traffic.readAgain, path.again, again);
}

bool WhatIf::findRoom(unsigned registers, std::uint64_t sharedBytes) {
  const Kernel outline{
      .resources = Resources{.registers = registers,
                             .stackBytes = evidence.occupancy.stackBytes}};
  launch.dynamicSharedBytes = sharedBytes;
  try {
    evidence.occupancy = findOccupancy(outline, launch, original.device);
  } catch (const Error &) {
    return false;
  }
  return true;
}

bool WhatIf::setResources(unsigned registers, std::uint64_t sharedBytes) {
  const unsigned blocksBefore = evidence.occupancy.blocksPerSm;
  if (!findRoom(registers, sharedBytes))
    return false;
  // More blocks leave each other less of the caches.
  if (evidence.occupancy.blocksPerSm != blocksBefore)
    traffic = findTraffic(original.plan, execution, launch, evidence.occupancy,
                          original.device);
  return true;
}

bool WhatIf::setGeometry(std::uint64_t blocks, std::uint64_t threads) {
  launch.grid = {blocks};
  launch.block = {threads};
  return findRoom(evidence.occupancy.registers,
                  static_cast<std::uint64_t>(original.features.sharedBytes));
}

} // namespace gpufeat
