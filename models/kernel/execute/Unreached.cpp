// A side of a branch that no sample took is absent where its condition is the
// same in every block and iteration that was left out, or where a guard rules
// it out for all of those. Branches on data are `DataDependence`'s concern.
#include "models/kernel/execute/Unreached.h"

#include "models/kernel/plan/Trends.h"

#include <set>

namespace gpufeat {
namespace {

/// Straight code is costly if, taken each time, it would add so much to the
/// launch. What three samples all miss is seldom taken one time in three.
constexpr double kCostlyShare = 1;

/// The outermost of the grid and the loops that were skipped in, of those that
/// a condition depends on, as an index of `Plan::guards`.
std::uint32_t outermostLevelOf(const Plan &plan, const Executor &executor,
                               bool skipsBlocks, ValueId condition) {
  const Dataflow &data = plan.data;
  std::uint32_t level = kNone;
  std::set<ValueId> seen{condition};
  for (std::vector<ValueId> pending{condition}; !pending.empty();) {
    const ValueId id = pending.back();
    pending.pop_back();
    for (const ValueId input : data.inputs[id])
      if (seen.insert(input).second)
        pending.push_back(input);
    if (id >= data.code.size())
      continue;
    const Instruction &each = data.code[id];
    if (skipsBlocks && isBlockId(each))
      return plan.loops.size();
    if (const BlockId block = data.flow.blockOf[id];
        each.op == Op::Phi && data.flow.isHeader(block)) {
      const std::uint32_t loop = data.flow.blocks[block].loop;
      // What leaves a loop is that of its last iteration, which is always run.
      if (executor.skippedOutcomes[loop] &&
          data.inLoop(condition, data.flow.loops[loop]))
        level = std::min(level, loop);
    }
  }
  return level;
}

/// Whether a block or an iteration that was left out may take this side of a
/// branch or a select.
bool mayBeTaken(const Plan &plan, const Executor &executor,
                std::optional<std::uint64_t> ofGrid, ValueId user, bool side) {
  const std::uint32_t level = outermostLevelOf(
      plan, executor, ofGrid.has_value(), plan.data.code[user].operands[0]);
  if (level == kNone)
    return false;
  const std::vector<Guards::Guard> &guards = plan.guards[level].guards;
  const auto guard = std::ranges::find(guards, user, &Guards::Guard::user);
  const auto possible =
      level == plan.loops.size() ? ofGrid : executor.skippedOutcomes[level];
  return guard == guards.end() ||
         mayGive(possible.value_or(0), guard - guards.begin(), side);
}

} // namespace

bool touchesBuffers(const Dataflow &data, std::span<const double> warps,
                    BlockId first, BlockId end) {
  for (BlockId block = first; block < end; ++block)
    for (ValueId id = data.flow.blocks[block].begin;
         warps[block] == 0 && id < data.flow.blocks[block].end; ++id)
      if (const ValueId root =
              isAccess(data.code[id].op) ? data.rootOf(id) : kNone;
          root != kNone && data.code[root].op == Op::Argument)
        return true;
  return false;
}

std::vector<ValueId> findUnreached(const Program &program, const Plan &plan,
                                   const Executor &executor,
                                   std::span<const double> warps,
                                   std::optional<std::uint64_t> ofGrid) {
  const ControlFlow &flow = plan.data.flow;
  const auto lineOf = [&](ValueId id) {
    return program.locations[plan.data.code[id].location].line;
  };
  // Unrolling leaves copies of a loop, and the math library's rare cases stand
  // on the line of their call. So only code on lines that never ran is in
  // doubt.
  double instructions = 0;
  std::vector<bool> locationsRun(program.locations.size());
  for (BlockId block = 0; block < warps.size(); ++block) {
    instructions += warps[block] * plan.costs.blocks[block].mix.total();
    for (ValueId id = flow.blocks[block].begin;
         warps[block] > 0 && id < flow.blocks[block].end; ++id)
      if (isAccess(plan.data.code[id].op) || id + 1 == flow.blocks[block].end)
        locationsRun[plan.data.code[id].location] = true;
  }
  std::set<unsigned> linesRun;
  for (std::size_t location = 0; location < locationsRun.size(); ++location)
    if (locationsRun[location])
      linesRun.insert(program.locations[location].line);
  const auto isCopy = [&](const ControlFlow::Loop &loop) {
    bool accesses = false, allRun = true;
    for (ValueId id = flow.blocks[loop.header].begin;
         id < flow.blocks[loop.latch].end; ++id)
      if (isAccess(plan.data.code[id].op)) {
        accesses = true;
        allRun &= linesRun.contains(lineOf(id));
      }
    return (accesses && allRun) ||
           linesRun.contains(lineOf(flow.blocks[loop.latch].end - 1));
  };
  const auto isCostly = [&](BlockId branch, BlockId side) {
    double straight = 0;
    const BlockId end =
        std::min<std::size_t>(plan.dependence.joins[branch], warps.size());
    const bool isUsers = lineOf(flow.blocks[branch].end - 1) == 0 &&
                         touchesBuffers(plan.data, warps, side, end);
    for (BlockId block = side; block < end && warps[block] == 0; ++block) {
      if (flow.isHeader(block) &&
          (isUsers || !isCopy(flow.loops[flow.blocks[block].loop])))
        return true;
      if (isUsers || !linesRun.contains(lineOf(flow.blocks[block].end - 1)))
        straight += plan.costs.blocks[block].mix.total();
    }
    return straight * warps[branch] > kCostlyShare * instructions;
  };

  std::vector<ValueId> branches;
  for (BlockId block = 0; block < warps.size(); ++block) {
    const ValueId id = flow.blocks[block].end - 1;
    const auto &sides = flow.blocks[block].successors;
    if (warps[block] == 0 || sides.size() < 2 || plan.dependence.taint[id] != 0)
      continue;
    const bool side = warps[sides[0]] == 0;
    if (warps[sides[side ? 0 : 1]] == 0 &&
        isCostly(block, sides[side ? 0 : 1]) &&
        mayBeTaken(plan, executor, ofGrid, id, side))
      branches.push_back(id);
  }
  for (const auto &[select, choice] : executor.choices)
    if (!choice.taken &&
        mayBeTaken(plan, executor, ofGrid, select, choice.longSide))
      branches.push_back(select);
  branches.insert(branches.end(), executor.missedLengths.begin(),
                  executor.missedLengths.end());
  return branches;
}

} // namespace gpufeat
