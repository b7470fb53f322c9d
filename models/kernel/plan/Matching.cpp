// A region of machine code gives the real totals of a part of the program. The
// estimates of the part's blocks only say how to spread those totals over them.
#include "models/kernel/plan/Matching.h"

#include <algorithm>

namespace gpufeat {
namespace {

using enum MachineKind;

/// Up to this factor, more instructions of a kind are where that kind is.
constexpr double kMaxGrowth = 2;
/// Moves and constant loads also come with instructions of other kinds.
constexpr double kOverheadSpread = 0.25;
/// A small local array that ptxas keeps in registers is indexed by selection.
constexpr double kSelectsPerLocalAccess = 10;

bool isOverhead(unsigned kind) {
  const auto named = static_cast<MachineKind>(kind);
  return named == Integer || named == Multiply || named == Uniform;
}

/// How much of a region's integer work to expect with this mix.
double overheadOf(const Mix &mix, double localShare) {
  return mix[Integer] + mix[Multiply] + mix[Uniform] +
         kOverheadSpread * mix.total() +
         kSelectsPerLocalAccess * (1 - localShare) *
             (mix[LocalLoad] + mix[LocalStore]);
}

} // namespace

std::vector<Part> findParts(const Dataflow &data, const Costs &costs) {
  const ControlFlow &flow = data.flow;
  std::vector<Part> parts(flow.loops.size() + data.entries.size() - 1);
  for (BlockId block = 0, function = 0; block < flow.blocks.size(); ++block) {
    function += block == data.entries[function + 1] ? 1 : 0;
    const std::uint32_t loop = flow.blocks[block].loop;
    Part &part = parts[loop == kNone ? flow.loops.size() + function : loop];
    const BlockCost &cost = costs.blocks[block];
    part.blocks.push_back(block);
    part.estimate.mix.add(cost.mix);
    part.estimate.words.add(cost.mix);
    part.estimate.cycles += cost.cycles;
    part.estimate.rounds += static_cast<double>(cost.rounds.size());
    for (ValueId id = flow.blocks[block].begin; id < flow.blocks[block].end;
         ++id) {
      const Instruction &each = data.code[id];
      if ((each.op != Op::Load && each.op != Op::Store) || each.has(Free) ||
          each.size <= 4 || data.spaceOf(id) == Space::Constant)
        continue;
      const Space space = data.spaceOf(id);
      const bool loads = each.op == Op::Load;
      const MachineKind kind =
          space == Space::Shared  ? (loads ? SharedLoad : SharedStore)
          : space == Space::Local ? (loads ? LocalLoad : LocalStore)
                                  : (loads ? GlobalLoad : GlobalStore);
      part.estimate.words[kind] += each.size / 4.0 - 1;
    }
    if (loop != kNone) {
      part.estimate.isLoop = true;
      part.estimate.innermost = flow.loops[loop].innermost;
      part.mayUnroll = !data.code[flow.blocks[block].end - 1].has(NoUnroll);
    }
  }
  for (std::size_t loop = 0; loop < flow.loops.size(); ++loop) {
    const ControlFlow::Loop &child = flow.loops[loop];
    const std::size_t function =
        std::ranges::upper_bound(data.entries, child.header) -
        data.entries.begin() - 1;
    if (child.innermost)
      parts[child.parent == kNone ? flow.loops.size() + function : child.parent]
          .children.push_back(loop);
  }
  return parts;
}

void correctCosts(const Part &part, const Match &match, Costs &costs) {
  const Region &estimate = match.estimate, &real = *match.real;
  const double unroll = match.unroll;
  const auto ratio = [&](double found, double estimated) {
    return estimated > 0 ? found / unroll / estimated : 0;
  };
  for (const BlockId block : part.blocks) {
    BlockCost &cost = costs.blocks[block];
    // What the estimate lacks is spread over the blocks by their size; integer
    // work mostly by where there is integer work.
    const double share = cost.mix.total() / estimate.mix.total();
    cost.localShare = std::min(
        1.0, ratio(real.words[LocalLoad] + real.words[LocalStore],
                   estimate.words[LocalLoad] + estimate.words[LocalStore]));
    const double overheadShare = overheadOf(cost.mix, cost.localShare) /
                                 overheadOf(estimate.mix, cost.localShare);
    const auto surplus = [&](MachineKind kind) {
      return share *
             std::max(0.0, real.words[kind] / unroll - estimate.words[kind]);
    };
    cost.spillLoadWords = surplus(LocalLoad);
    cost.spillStoreWords = surplus(LocalStore);
    cost.sharedLoadShare =
        std::min(1.0, ratio(real.mix[SharedLoad], estimate.mix[SharedLoad]));

    for (unsigned kind = 0; kind < kMachineKinds; ++kind) {
      const double found = real.mix.counts[kind],
                   estimated = estimate.mix.counts[kind];
      double &count = cost.mix.counts[kind];
      count = isOverhead(kind) ? overheadShare * found / unroll
              : estimated > 0
                  ? count * std::min(kMaxGrowth, ratio(found, estimated)) +
                        share * std::max(0.0, found / unroll -
                                                  kMaxGrowth * estimated)
                  : share * found / unroll;
    }
    cost.cycles *= ratio(real.cycles, estimate.cycles);
    for (BlockCost::Round &round : cost.rounds)
      round.exposure *= ratio(real.rounds, estimate.rounds);
    cost.wideMultiplies = real.mix[Multiply] > 0
                              ? real.words[Multiply] / real.mix[Multiply] - 1
                              : 0;
    cost.adjacentStores = real.adjacentStores;
    cost.unroll = unroll;
    cost.matched = true;
  }
}

} // namespace gpufeat
