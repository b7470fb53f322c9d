// small-grid: the launch has too few blocks or threads to occupy the GPU,
// though its work could be divided further.
#include "models/analyses/advice/Checks.h"

#include <cmath>

namespace gpufeat {
namespace {

/// Whether all that a loop does with a value is to fold more into it.
bool isReduction(const Dataflow &data, const ControlFlow::Loop &loop,
                 ValueId phi) {
  std::set<ValueId> seen{phi};
  std::vector<ValueId> pending{phi};
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const ValueId user : data.users[value]) {
      if (user >= data.code.size() || !data.inLoop(user, loop))
        continue;
      const Instruction &each = data.code[user];
      const bool folds = each.op == Op::Phi || each.op == Op::Add ||
                         each.op == Op::FAdd || each.op == Op::FMin ||
                         each.op == Op::FMax ||
                         (each.op >= Op::UMin && each.op <= Op::SMax) ||
                         each.op == Op::Compare || each.op == Op::Select ||
                         (each.op == Op::FSub && each.operands[1] != value) ||
                         (each.op == Op::Fma && each.operands[0] != value &&
                          each.operands[1] != value);
      // A sum may be kept in memory; a running sum is a result of its own.
      if (each.op == Op::Store ? data.inLoop(each.operands[0], loop) : !folds)
        return false;
      if (each.op != Op::Store && seen.insert(user).second)
        pending.push_back(user);
    }
  }
  return true;
}

/// Whether other threads could take some of a loop's iterations.
bool isDivisible(const Inspection &at, std::uint32_t number) {
  const Dataflow &data = at.plan.data;
  const ControlFlow::Loop &loop = data.flow.loops[number];
  const LoopShape &shape = at.plan.loops[number];
  if (shape.limits.empty() || shape.leavesEarly || shape.counts)
    return false;
  const ValueId first = data.flow.blocks[loop.header].begin;
  for (ValueId phi = first; data.code[phi].op == Op::Phi; ++phi)
    if (std::ranges::count(shape.inductions, phi) == 0 &&
        !isReduction(data, loop, phi))
      return false;
  // Steps that follow from each other meet at a barrier, or in memory.
  std::map<std::pair<Space, std::uint32_t>,
           std::set<std::pair<ValueId, std::int64_t>>>
      read, written;
  for (ValueId id = first; id < data.flow.blocks[loop.latch].end; ++id) {
    const Instruction &each = data.code[id];
    if (each.op == Op::Barrier || each.op == Op::Fence)
      return false;
    if (each.op != Op::Load && each.op != Op::Store)
      continue;
    const AccessCounts &counts =
        at.execution.accesses[at.plan.steps.accessNumbers[id]];
    (each.op == Op::Load ? read
                         : written)[{counts.space, counts.space == Space::Global
                                                       ? counts.region
                                                       : data.rootOf(id)}]
        .emplace(each.operands[0], each.immediate);
  }
  return std::ranges::all_of(written, [&](const auto &stores) {
    const Space space = stores.first.first;
    return read[stores.first].empty() || space == Space::Unknown ||
           (space == Space::Global && read[stores.first] == stores.second);
  });
}

/// `parts` threads share the iterations that one had. The rest each repeats.
Finding divideLoops(const Inspection &at) {
  constexpr double kFewestIterations = 2;
  const ControlFlow &flow = at.plan.data.flow;
  const Execution &run = at.execution;
  std::vector<double> trips(flow.blocks.size(), 0);
  Blame blame(at);
  for (std::uint32_t number = 0; number < flow.loops.size(); ++number) {
    const ControlFlow::Loop &loop = flow.loops[number];
    const double turns = run.slowestWarp[loop.header];
    if (loop.parent != kNone || turns == 0 || !isDivisible(at, number))
      continue;
    std::fill(&trips[loop.header], &trips[loop.latch] + 1, turns);
    blame.add(flow.blocks[loop.latch].end - 1, turns);
  }
  const double parts = std::floor(std::min(
      1 / at.features.waves, std::ranges::max(trips) / kFewestIterations));
  WhatIf whatIf(at);
  const auto blocks = static_cast<std::uint64_t>(at.features.blocks * parts);
  if (parts < 2 || !whatIf.setGeometry(blocks, at.launch.block.volume()))
    return std::nullopt;
  for (BlockId block = 0; block < trips.size(); ++block) {
    const double division = std::clamp(trips[block], 1.0, parts);
    whatIf.execution.slowestWarp[block] /= division;
    whatIf.execution.slowestBlock[block] /= division;
    if (trips[block] == 0) {
      whatIf.execution.warps[block] *= parts;
      whatIf.execution.lanes[block] *= parts;
    }
  }
  for (const Inspection::Access &access : at.accessesTo(Space::Global))
    if (access.instruction.op == Op::Atomic &&
        trips[flow.blockOf[access.id]] == 0)
      whatIf.scaleAccess(access.number, parts);
  const unsigned line = blame.advise("", "", 1).location.line;
  return Advice{.remedy = fmt::format(
                    "divide {} among more threads, for about {} blocks",
                    line == 0 ? "its longest loop"
                              : fmt::format("the loop at line {}", line),
                    blocks),
                .speedUp = whatIf.speedUp()};
}

/// Threads that do not cooperate can be dealt out in smaller blocks.
Finding shrinkBlocks(const Inspection &at) {
  const std::uint64_t warps = at.evidence.occupancy.warpsPerBlock;
  const std::uint64_t parts = std::bit_floor(
      std::min(warps, at.device.multiprocessors / at.launch.grid.volume()));
  WhatIf whatIf(at);
  if (parts < 2 || warps % parts != 0 || at.features.barriers > 0 ||
      !whatIf.setGeometry(at.launch.grid.volume() * parts,
                          warps / parts * kWarpSize))
    return std::nullopt;
  return Advice{.remedy = fmt::format("use blocks of {} threads",
                                      whatIf.launch.block.volume()),
                .speedUp = whatIf.speedUp()};
}

} // namespace

Finding findSmallGrid(const Inspection &at) {
  if (at.features.waves > 0.5 || isFleeting(at))
    return std::nullopt;
  Finding best = shrinkBlocks(at);
  if (Finding divided = divideLoops(at);
      divided && (!best || divided->speedUp > kLeastSpeedUp * best->speedUp))
    best = std::move(divided);
  if (!best)
    return best;
  best->location = placeOfLaunch(at.answer);
  best->fault =
      fmt::format("the grid has {:.0f} block{}, where the GPU's {} "
                  "multiprocessors hold "
                  "{:.0f}",
                  at.features.blocks, at.features.blocks == 1 ? "" : "s",
                  at.device.multiprocessors,
                  at.features.blocksPerSm * at.device.multiprocessors);
  return best;
}

} // namespace gpufeat
