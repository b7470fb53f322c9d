// divergence: a warp's threads take different paths, and it runs each path with
// the others idle.
#include "models/analyses/advice/Checks.h"

#include <cmath>

namespace gpufeat {
namespace {

/// The fewest warps that could run a basic block, were the threads of each
/// thread block sorted by their path.
double packedWarps(const Inspection &at, BlockId block) {
  const Execution &run = at.execution;
  const double width = run.lanes[0] / run.warps[0];
  const double full = run.lanes[block] / width;
  const double visits = at.features.blocks * run.slowestWarp[block];
  if (visits == 0)
    return std::max(full, std::min(run.warps[block], at.features.blocks));
  // Unless every visit is alike, each leaves half a warp empty on average.
  const double each = run.lanes[block] / visits;
  const bool alike = std::abs(each - std::round(each)) < 1e-6;
  return std::max(visits, alike ? visits * std::ceil(each / width - 1e-6)
                                : full + visits / 2);
}

/// By basic block: the outermost branch that splits the warps which reach it.
std::vector<BlockId> findSplitters(const Inspection &at) {
  const Dataflow &data = at.plan.data;
  const SourceSet random = guessedSources(at, /*withRows=*/true);
  std::vector<BlockId> splitters(data.flow.blocks.size(), kNone);
  for (BlockId block = 0; block < splitters.size(); ++block) {
    const ValueId branch = data.flow.blocks[block].end - 1;
    const std::uint32_t loop = data.flow.blocks[block].loop;
    const bool leaves =
        loop != kNone && std::ranges::count(at.plan.loops[loop].exits, branch);
    // A bounds check splits few warps, or each once in a whole loop.
    if (at.execution.divergent[block] <
            at.execution.warps[block] / (leaves ? 32 : 4) ||
        at.execution.divergent[block] == 0 ||
        (at.plan.dependence.taint[branch] & random) != 0)
      continue;
    const BlockId end =
        leaves ? data.flow.loops[loop].latch + 1
               : std::min(at.plan.dependence.joins[block],
                          *std::ranges::upper_bound(data.entries, block));
    for (BlockId inside = leaves ? data.flow.loops[loop].header : block + 1;
         inside < end; ++inside)
      if (splitters[inside] == kNone ||
          at.execution.divergent[block] >
              4 * at.execution.divergent[splitters[inside]])
        splitters[inside] = block;
  }
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (const Instruction &call = data.code[id];
        call.op == Op::Call && splitters[data.flow.blockOf[id]] != kNone)
      std::replace(&splitters[data.entries[call.immediate]],
                   splitters.data() + data.entries[call.immediate + 1], kNone,
                   BlockId{splitters[data.flow.blockOf[id]]});
  return splitters;
}

} // namespace

Finding findDivergence(const Inspection &at) {
  if (at.features.divergentBranches == 0)
    return std::nullopt;
  const ControlFlow &flow = at.plan.data.flow;
  const Execution &run = at.execution;
  const std::vector<BlockId> splitters = findSplitters(at);
  std::vector<double> factors(splitters.size(), 1);
  Blame blame(at);
  double lanes = 0, warps = 0;
  for (BlockId block = 0; block < splitters.size(); ++block) {
    if (splitters[block] == kNone || run.warps[block] == 0)
      continue;
    factors[block] = std::min(1.0, packedWarps(at, block) / run.warps[block]);
    const double size = at.plan.costs.blocks[block].mix.total();
    blame.add(flow.blocks[splitters[block]].end - 1,
              (1 - factors[block]) * run.warps[block] * size);
    lanes += run.lanes[block] * size;
    warps += run.warps[block] * size;
  }
  if (blame.empty())
    return std::nullopt;
  WhatIf whatIf(at);
  for (BlockId block = 0; block < splitters.size(); ++block) {
    whatIf.execution.warps[block] *= factors[block];
    if (factors[block] < 1)
      whatIf.execution.divergent[block] =
          whatIf.execution.divergent[splitters[block]] = 0;
  }
  for (std::size_t access = 0; access < run.accesses.size(); ++access) {
    AccessCounts &counts = whatIf.execution.accesses[access];
    counts.requests *= factors[flow.blockOf[at.plan.steps.accesses[access]]];
  }
  const ValueId worst = blame.worst();
  const std::uint32_t loop = flow.blocks[flow.blockOf[worst]].loop;
  const bool leaves =
      loop != kNone && std::ranges::count(at.plan.loops[loop].exits, worst);
  return blame.advise(
      fmt::format("{}, and {:.0f} of its 32 threads are active there",
                  leaves ? "the loop's length differs within a warp"
                         : "the branch splits a warp",
                  lanes / warps),
      leaves ? "give a warp items of like length, or let it share each item"
             : "let neighbouring threads take the same path",
      whatIf.speedUp());
}

} // namespace gpufeat
