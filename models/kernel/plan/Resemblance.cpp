// Recognises the program's loops and functions in the machine code by the work
// that ptxas cannot add or remove: memory traffic and floating point. A machine
// loop that has k times the work was unrolled k times.
//
// This serves where there is no line table: the plugin reads the cubin of the
// build itself, and a second run of ptxas would slow every compile.
#include "models/kernel/plan/Matching.h"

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
/// Beyond this many pairs, matching is left out.
constexpr std::size_t kMaxPairs = 100'000;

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

struct Candidate : Match {
  double distance = 1;
};

/// The code around a loop also holds what ptxas peeled off it, left over from
/// unrolling it, or made of it by unrolling it whole.
Candidate matchWithCopies(const std::vector<Part> &parts, const Part &part,
                          const Region &real) {
  Candidate best{{&real, part.estimate}, distance(part.estimate, real, 1)};
  for (const std::size_t child : part.children) {
    const Region before = best.estimate;
    for (const double copies : {1, 2, 3, 4, 5, 6, 7, 8, 12, 15, 16, 32}) {
      Region estimate = before;
      estimate.add(parts[child].estimate, copies);
      const double found = distance(estimate, real, 1);
      if (found > best.distance + kTieDistance)
        break;
      if (found < best.distance - kCopyGain)
        best = {{&real, estimate}, found};
    }
  }
  return best;
}

Match findMatch(const std::vector<Part> &parts, const Part &part,
                const std::vector<Region> &regions,
                const std::vector<bool> &claimed, bool isKernel) {
  std::vector<Candidate> matches;
  for (const Region &real : regions) {
    if (real.isLoop != part.estimate.isLoop ||
        isKernel != (&real == regions.data()))
      continue;
    matches.push_back(matchWithCopies(parts, part, real));
    for (const double unroll : {2, 4, 8, 16})
      if (part.mayUnroll && part.estimate.innermost && real.innermost)
        if (const double found = distance(part.estimate, real, unroll);
            found < kMaxDistance)
          matches.push_back({{&real, part.estimate, unroll}, found});
  }
  if (matches.empty() || part.estimate.mix.total() == 0)
    return {};
  for (Candidate &match : matches)
    match.distance +=
        claimed[match.real - regions.data()] ? kClaimedDistance : 0;
  const Candidate &closest =
      *std::ranges::min_element(matches, {}, &Candidate::distance);
  const Candidate *best = &closest;
  for (const Candidate &match : matches)
    if (match.real != closest.real && match.unroll > best->unroll &&
        match.distance < closest.distance + kTieDistance)
      best = &match;
  // The kernel's own code can be no other, however much it differs.
  return closest.distance < (isKernel ? 2 : 1) * kMaxDistance ? *best
                                                              : Candidate{};
}

} // namespace

void matchByResemblance(const Dataflow &data, const std::vector<Part> &parts,
                        const std::vector<Region> &regions, Costs &costs) {
  std::vector<bool> claimed(regions.size());
  if (regions.size() * parts.size() > kMaxPairs)
    return;
  for (std::size_t number = 0; number < parts.size(); ++number)
    if (const Match match = findMatch(parts, parts[number], regions, claimed,
                                      number == data.flow.loops.size());
        match.real) {
      correctCosts(parts[number], match, costs);
      claimed[match.real - regions.data()] = true;
    }
}

} // namespace gpufeat
