// bank-conflicts: a warp's threads reach different words in one bank of shared
// memory, and take turns.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {

namespace {

/// Padding must keep the array's widest access aligned, and the copy engine
/// lays a tile out without any.
std::string remedyFor(const Inspection &at, ValueId worst) {
  const Dataflow &data = at.plan.data;
  unsigned widest = 0;
  for (const ValueId id : at.plan.steps.accesses)
    if (data.spaceOf(id) == Space::Shared &&
        (data.contentsOf(id) == data.contentsOf(worst) ||
         data.contentsOf(id) == kNone)) {
      if (data.code[id].has(Bulk))
        return "XOR-swizzle the tile, as a tensor map's swizzle mode does";
      widest = std::max(widest, data.code[id].size);
    }
  if (widest > std::max<unsigned>(sizeof(float), data.code[worst].size) ||
      widest > sizeof(double))
    return fmt::format("pad each row by {} bytes, or XOR-swizzle it", widest);
  return fmt::format(
      "pad each row by {}, or let neighbouring threads take neighbouring words",
      widest == sizeof(double) ? "8 bytes"
      : widest < sizeof(float) ? "4 bytes"
                               : "one element");
}

} // namespace

Finding findBankConflicts(const Inspection &at) {
  // Some requests conflict and others do not, where rows are not whole warps.
  constexpr double kLeastWays = 1.5;

  const SourceSet random = guessedSources(at, /*withRows=*/false);
  std::optional<WhatIf> whatIf;
  Blame blame(at);
  for (const auto &[number, id, each, counts, path] :
       at.accessesTo(Space::Shared)) {
    const double passes = leastPasses(each) * counts.requests;
    if (each.op == Op::Atomic || counts.wavefronts < kLeastWays * passes ||
        (at.plan.dependence.taint[each.operands[0]] & random) != 0)
      continue;
    blame.add(id, counts.wavefronts - passes);
    if (!whatIf)
      whatIf.emplace(at);
    whatIf->execution.accesses[number].wavefronts = passes;
  }
  if (blame.empty())
    return std::nullopt;
  const ValueId worst = blame.worst();
  const Instruction &each = at.plan.data.code[worst];
  const AccessCounts &counts =
      at.execution.accesses[at.plan.steps.accessNumbers[worst]];
  return blame.advise(
      fmt::format("a warp's {} {} is a {:.0f}-way bank conflict",
                  each.op == Op::Store ? "store to" : "load from",
                  quoteTarget(at, worst, "shared memory"),
                  counts.wavefronts / counts.requests / leastPasses(each)),
      remedyFor(at, worst), whatIf->speedUp());
}

} // namespace gpufeat
