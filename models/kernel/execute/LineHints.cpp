#include "models/kernel/execute/LineHints.h"

namespace gpufeat {
namespace {

bool matches(const LineHint &hint, const SourceLocation &location) {
  return hint.line == location.line && location.file.ends_with(hint.file);
}

/// Whether a branch's first side is where the source's condition holds, which
/// the optimiser may have inverted. That is the side that leaves a loop; else
/// the one with code, or without it after a bare jump; else the earlier one.
bool isConditionsSide(const Program &program, const Plan &plan, BlockId block) {
  const auto &[code, flow] = std::tie(plan.data.code, plan.data.flow);
  const BlockId join = plan.dependence.joins[block];
  const auto rank = [&](BlockId side) {
    const ControlFlow::Block &next = flow.blocks[side];
    const bool onlyLeaves =
        next.end - next.begin == 1 &&
        (next.successors.empty() || next.successors == std::vector{join});
    return std::tuple(next.loop == flow.blocks[block].loop ||
                          flow.isHeader(side),
                      code[flow.blocks[block].end - 1].has(EarlyExit)
                          ? side != join && !onlyLeaves
                          : side == join,
                      program.locations[code[next.begin].location].line);
  };
  const auto &sides = flow.blocks[block].successors;
  return rank(sides[0]) <= rank(sides[1]);
}

} // namespace

void applyLineHints(const Program &program, const Plan &plan,
                    const Hints &hints, Executor &executor) {
  const Dataflow &data = plan.data;
  const auto locationOf = [&](ValueId id) -> const SourceLocation & {
    return program.locations[data.code[id].location];
  };
  for (const LineHint &hint : hints.trips)
    for (std::size_t loop = 0; loop < plan.loops.size(); ++loop)
      if (matches(hint,
                  locationOf(data.flow.blocks[data.flow.loops[loop].latch].end -
                             1)))
        executor.memory.hintedTrips[loop] = std::max(hint.value, 1e-3);
  for (const LineHint &hint : hints.probabilities)
    for (BlockId block = 0; block < data.flow.blocks.size(); ++block) {
      const ValueId id = data.flow.blocks[block].end - 1;
      if (plan.dependence.taint[id] == 0 || !matches(hint, locationOf(id)))
        continue;
      executor.probabilities[block] =
          isConditionsSide(program, plan, block) ? hint.value : 1 - hint.value;
    }
}

} // namespace gpufeat
