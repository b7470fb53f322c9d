// Recognises the program's loops and functions in the machine code by the work
// that ptxas cannot add or remove: memory traffic and floating point. A machine
// loop that has k times the work was unrolled k times.
#include "models/kernel/plan/Regions.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using enum MachineKind;

/// How much a difference in each kind tells against a match.
constexpr std::array<std::pair<MachineKind, double>, 13> kEvidence{
    {{GlobalLoad, 4},
     {GlobalStore, 4},
     {SharedLoad, 2},
     {SharedStore, 2},
     {Atomic, 4},
     {Texture, 4},
     {Shuffle, 3},
     {Barrier, 4},
     {Tensor, 2},
     {Special, 1.5},
     {Fp32, 1},
     {Fp64, 1},
     {Half, 0.3}}};
/// Integer work is the weakest evidence, since it is what is to be corrected.
constexpr double kIntegerEvidence = 0.15;
constexpr double kMaxDistance = 0.2;
/// Of matches this close to the best, the most unrolled is the main loop.
constexpr double kTieDistance = 0.06;
/// Two loops are seldom the same code, so one that is taken seems further.
constexpr double kClaimedDistance = 0.1;
/// A copy of an inner loop must bring the match this much closer.
constexpr double kCopyGain = 0.01;
/// Up to this factor, more instructions of a kind are where that kind is.
constexpr double kMaxGrowth = 2;
/// Moves and constant loads also come with instructions of other kinds.
constexpr double kOverheadSpread = 0.25;
/// A small local array that ptxas keeps in registers is indexed by selection.
constexpr double kSelectsPerLocalAccess = 10;
/// Beyond this many pairs, matching is left out.
constexpr std::size_t kMaxPairs = 100'000;

struct Part {
  Region estimate;
  std::vector<BlockId> blocks;
  bool mayUnroll = false;
  std::vector<std::size_t> children; ///< Its innermost loops.
};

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

double distance(const Region &estimate, const Region &real, double unroll) {
  double difference = 0, sum = 0;
  const auto weigh = [&](double estimated, double found, double weight) {
    difference += weight * std::abs(unroll * estimated - found);
    sum += weight * (unroll * estimated + found);
  };
  for (const auto &[kind, weight] : kEvidence)
    weigh(estimate.words[kind], real.words[kind], weight);
  weigh(estimate.words[Integer] + estimate.words[Multiply] +
            estimate.words[Uniform],
        real.mix[Integer] + real.mix[Multiply] + real.mix[Uniform],
        kIntegerEvidence);
  return sum > 0 ? difference / sum : 1;
}

void addCopies(Region &estimate, const Region &child, double copies) {
  estimate.mix.add(child.mix, copies);
  estimate.words.add(child.words, copies);
  estimate.cycles += copies * child.cycles;
  estimate.rounds += copies * child.rounds;
}

struct Match {
  const Region *real = nullptr;
  Region estimate;
  double unroll = 1, distance = 1;
};

/// The code around a loop also holds what ptxas peeled off it, left over from
/// unrolling it, or made of it by unrolling it whole.
Match matchWithCopies(const std::vector<Part> &parts, const Part &part,
                      const Region &real) {
  Match best{&real, part.estimate, 1, distance(part.estimate, real, 1)};
  for (const std::size_t child : part.children) {
    const Region before = best.estimate;
    for (const double copies : {1, 2, 3, 4, 5, 6, 7, 8, 12, 15, 16, 32}) {
      Region estimate = before;
      addCopies(estimate, parts[child].estimate, copies);
      const double found = distance(estimate, real, 1);
      if (found > best.distance + kTieDistance)
        break;
      if (found < best.distance - kCopyGain)
        best = {&real, estimate, 1, found};
    }
  }
  return best;
}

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

void correct(const Part &part, const Match &match, Costs &costs) {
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

Match findMatch(const std::vector<Part> &parts, const Part &part,
                const std::vector<Region> &regions,
                const std::vector<bool> &claimed, bool isKernel) {
  std::vector<Match> matches;
  for (const Region &real : regions) {
    if (real.isLoop != part.estimate.isLoop ||
        isKernel != (&real == regions.data()))
      continue;
    matches.push_back(matchWithCopies(parts, part, real));
    for (const double unroll : {2, 4, 8, 16})
      if (part.mayUnroll && part.estimate.innermost && real.innermost)
        if (const double found = distance(part.estimate, real, unroll);
            found < kMaxDistance)
          matches.push_back({&real, part.estimate, unroll, found});
  }
  if (matches.empty() || part.estimate.mix.total() == 0)
    return {};
  for (Match &match : matches)
    match.distance +=
        claimed[match.real - regions.data()] ? kClaimedDistance : 0;
  const Match &closest =
      *std::ranges::min_element(matches, {}, &Match::distance);
  const Match *best = &closest;
  for (const Match &match : matches)
    if (match.real != closest.real && match.unroll > best->unroll &&
        match.distance < closest.distance + kTieDistance)
      best = &match;
  // The kernel's own code can be no other, however much it differs.
  return closest.distance < (isKernel ? 2 : 1) * kMaxDistance ? *best : Match{};
}

} // namespace

std::vector<bool> matchRegions(const Dataflow &data, const MachineCode &code,
                               Costs &costs) {
  const std::vector<Region> regions = findRegions(code);
  const std::vector<Part> parts = findParts(data, costs);
  std::vector<bool> matched(parts.size()), claimed(regions.size());
  if (regions.size() * parts.size() > kMaxPairs)
    return matched;
  for (std::size_t number = 0; number < parts.size(); ++number)
    if (const Match match = findMatch(parts, parts[number], regions, claimed,
                                      number == data.flow.loops.size());
        match.real) {
      correct(parts[number], match, costs);
      matched[number] = claimed[match.real - regions.data()] = true;
    }
  return matched;
}

} // namespace gpufeat
