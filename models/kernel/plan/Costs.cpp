#include "models/kernel/plan/Costs.h"

#include "models/kernel/plan/Matching.h"
#include "models/kernel/plan/Schedule.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using enum MachineKind;

/// ptxas predicates a conditional block up to this size instead of branching.
constexpr double kMaxPredicatedInstructions = 7;
/// It unrolls counted loops up to this size four times.
constexpr double kMaxUnrolledInstructions = 32, kUnrollFactor = 4;
/// The stack pointer and the descriptor for global memory.
constexpr double kPrologueInstructions = 2;

void addInstruction(const Dataflow &data, ValueId id, const Selected &selected,
                    BlockCost &cost) {
  for (const auto &[kind, count] : selected.shares)
    cost.mix[kind] += count;
  const Instruction &each = data.code[id];
  if (each.op == Op::Fence) {
    const auto scope = static_cast<FenceScope>(each.immediate);
    cost.fences += scope == FenceScope::Block ? 0 : 1;
    cost.systemFences += scope == FenceScope::System ? 1 : 0;
  }
  // A division of doubles tests its result with one FP32 multiply-add.
  cost.fp32Flops += each.op == Op::FDiv && each.type.bits == 64 &&
                            selected.shares[1].count > 5
                        ? 2
                        : 0;
  const MachineKind kind = selected.shares[0].kind;
  (kind == Tensor         ? cost.tensorFlops
   : kind == Half         ? cost.halfFlops
   : each.type.bits == 64 ? cost.fp64Flops
                          : cost.fp32Flops) += selected.flops;
}

void predicateShortBlocks(const Dataflow &data, std::vector<Selected> &selected,
                          Costs &costs) {
  const ControlFlow &flow = data.flow;
  for (BlockId block = 0; block < flow.blocks.size(); ++block) {
    const auto &sides = flow.blocks[block].successors;
    if (sides.size() != 2)
      continue;
    const auto isShort = [&](BlockId side) {
      const Mix &mix = costs.blocks[side].mix;
      return flow.blocks[side].predecessors.size() == 1 &&
             flow.blocks[side].successors.size() == 1 &&
             flow.blocks[side].loop == flow.blocks[block].loop &&
             mix.total() <= kMaxPredicatedInstructions &&
             mix[Call] + mix[Barrier] == 0;
    };
    const auto after = [&](BlockId side) {
      return isShort(side) ? flow.blocks[side].successors[0] : side;
    };
    const auto exits = [&](BlockId side) {
      return flow.blocks[side].successors.empty() &&
             costs.blocks[side].mix.total() <= 1;
    };
    if (exits(sides[0]) || exits(sides[1])) {
      selected[flow.blocks[block].end - 1].depth = 0;
      costs.blocks[block].mix[Branch] -= 1;
      costs.blocks[block].mix[Exit] += 1;
    } else if (after(sides[0]) == after(sides[1]) && after(sides[0]) > block) {
      selected[flow.blocks[block].end - 1] = {};
      costs.blocks[block].mix[Branch] -= 1;
      for (const BlockId side : sides)
        if (side != after(side))
          costs.blocks[side].issuedWith = block;
    }
  }
}

/// Stands in for the machine code where that is missing or was not recognised.
void guessUnrolling(const Dataflow &data, const ControlFlow::Loop &loop,
                    const LoopShape &shape, Costs &costs) {
  BlockCost &cost = costs.blocks[loop.header];
  const auto hasFixedStep = [&](ValueId phi) {
    const Instruction &step = data.code[data.code[phi].operands.back()];
    return step.op == Op::Add && data.code[step.operands[1]].op == Op::Constant;
  };
  if (loop.header != loop.latch || shape.leavesEarly ||
      std::ranges::none_of(shape.inductions, hasFixedStep) ||
      cost.mix.total() > kMaxUnrolledInstructions ||
      data.code[data.flow.blocks[loop.latch].end - 1].has(NoUnroll))
    return;
  constexpr double kSaved = 1 - 1 / kUnrollFactor;
  cost.unroll = kUnrollFactor;
  cost.mix[Branch] /= kUnrollFactor;
  cost.mix[Integer] -= kSaved * std::min(2.0, cost.mix[Integer]);
  if (cost.mix[GlobalStore] + cost.mix[Barrier] + cost.mix[Atomic] > 0)
    return;
  cost.cycles /= 2;
  for (BlockCost::Round &round : cost.rounds)
    round.exposure /= kUnrollFactor;
}

/// Where the machine code waits more often than was estimated, it has issued a
/// round's loads in several parts.
void numberRounds(const Dataflow &data, Costs &costs) {
  costs.roundOf.assign(data.code.size(), kNone);
  std::uint32_t number = 0;
  for (BlockCost &cost : costs.blocks) {
    std::vector<BlockCost::Round> rounds;
    for (const BlockCost::Round &whole : cost.rounds) {
      const std::size_t loads = whole.loads.size();
      const auto parts = static_cast<std::size_t>(std::clamp<double>(
          std::round(whole.exposure), 1, static_cast<double>(loads)));
      for (std::size_t part = 0; part < parts; ++part, ++number) {
        BlockCost::Round &round = rounds.emplace_back();
        round.exposure = whole.exposure / static_cast<double>(parts);
        for (std::size_t load = part * loads / parts;
             load < (part + 1) * loads / parts; ++load)
          costs.roundOf[round.loads.emplace_back(whole.loads[load])] = number;
      }
    }
    cost.rounds = std::move(rounds);
  }
}

} // namespace

Costs findCosts(const Dataflow &data, const std::vector<LoopShape> &loops,
                const Program &program) {
  std::vector<Selected> selected = selectInstructions(data);
  Costs costs{std::vector<BlockCost>(data.flow.blocks.size())};
  costs.blocks[0].mix[Uniform] = kPrologueInstructions;
  for (ValueId id = 0; id < data.code.size(); ++id) {
    // An argument is read where it is first needed.
    const auto users = data.users[id];
    const bool late = data.code[id].op == Op::Argument && !users.empty() &&
                      users[0] < data.code.size();
    BlockId block = data.flow.blockOf[late ? users[0] : id];
    while (late && data.flow.blocks[block].loop != kNone)
      block = data.flow.loops[data.flow.blocks[block].loop].header - 1;
    addInstruction(data, id, selected[id], costs.blocks[block]);
  }
  predicateShortBlocks(data, selected, costs);
  scheduleBlocks(data, selected, costs);
  for (BlockCost &cost : costs.blocks) {
    cost.rolledMix = cost.mix;
    cost.rolledCycles = cost.cycles;
  }
  const std::vector<Part> parts = findParts(data, costs);
  const std::vector<Region> regions = findRegions(program);
  if (program.machineOrigins.empty())
    matchByResemblance(data, parts, regions, costs);
  else
    matchByOrigins(data, program, selected, parts, regions, costs);
  for (std::size_t loop = 0; loop < loops.size(); ++loop)
    if (!costs.blocks[data.flow.loops[loop].header].matched)
      guessUnrolling(data, data.flow.loops[loop], loops[loop], costs);
  numberRounds(data, costs);
  return costs;
}

} // namespace gpufeat
