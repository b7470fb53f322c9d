// costly-division: the GPU has no divider, so a division that the compiler
// cannot simplify takes ten to thirty instructions.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {
namespace {

/// By value: the same for every thread of the grid, and in every iteration.
std::vector<bool> findFixed(const Dataflow &data) {
  using enum SpecialRegister;
  std::vector<bool> fixed(data.code.size());
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    const auto name = static_cast<SpecialRegister>(each.immediate);
    if (each.op == Op::Register)
      fixed[id] = (name >= BlockSizeX && name <= BlockSizeZ) ||
                  (name >= GridSizeX && name <= GridSizeZ);
    else
      fixed[id] = each.op != Op::Phi && each.op != Op::Parameter &&
                  each.op != Op::Atomic &&
                  std::ranges::all_of(
                      each.operands, [&](ValueId from) { return fixed[from]; });
  }
  return fixed;
}

enum class Way : std::uint8_t { None, MagicNumber, Reciprocal, Approximation };

Way wayAround(const Dataflow &data, const std::vector<bool> &fixed,
              ValueId id) {
  const Instruction &each = data.code[id];
  const bool whole = each.op >= Op::UDiv && each.op <= Op::SRem;
  if ((!whole && each.op != Op::FDiv) || each.has(Free) ||
      each.has(Approximate))
    return Way::None;
  const ValueId divisor = each.operands[1];
  const std::uint32_t loop = data.flow.blocks[data.flow.blockOf[id]].loop;
  const bool known =
      fixed[divisor] ||
      (loop != kNone && !data.inLoop(divisor, data.flow.loops[loop]));
  if (whole)
    return known && data.code[divisor].op != Op::Constant ? Way::MagicNumber
                                                          : Way::None;
  return known                  ? Way::Reciprocal
         : each.type.bits == 32 ? Way::Approximation
                                : Way::None;
}

void replace(Instruction &each, Way way) {
  if (way == Way::Reciprocal) {
    each.op = Op::FMul;
  } else if (way == Way::Approximation) {
    each.flags |= Approximate | Flushing;
  } else {
    // The product's high half, a shift, and one more step for a remainder.
    each.size = (each.type.bits > 32 ? 7 : 2) + (each.op >= Op::URem ? 1 : 0);
    each.op = Op::Work;
    each.immediate = static_cast<int>(WorkKind::Multiply);
  }
}

} // namespace

Finding findCostlyDivision(const Inspection &at) {
  // A division is at most this many instructions.
  constexpr double kLongest = 40;
  const Dataflow &data = at.plan.data;
  const std::vector<bool> fixed = findFixed(data);
  Blame blame(at);
  double divisions = 0;
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (wayAround(data, fixed, id) != Way::None) {
      blame.add(id, at.issued(data.flow.blockOf[id]));
      divisions += at.issued(data.flow.blockOf[id]);
    }
  if (blame.empty() ||
      kLongest * divisions < (kLeastSpeedUp - 1) * at.features.warpInstructions)
    return std::nullopt;
  WhatIf whatIf(at);
  whatIf.rewrite([&](Function &code) {
    for (ValueId id = 0; id < code.size(); ++id)
      if (const Way way = wayAround(data, fixed, id); way != Way::None)
        replace(code[id], way);
  });
  const Way way = wayAround(data, fixed, blame.worst());
  return blame.advise(
      way == Way::MagicNumber
          ? "an integer is divided by a value that the compiler does not know"
      : way == Way::Reciprocal
          ? "a division by a value that does not change is worked out in full"
          : "a float division is rounded exactly",
      way == Way::MagicNumber
          ? "make the divisor a constant, take the coordinates from a 2-D or "
            "3-D grid, or multiply by a precomputed inverse"
      : way == Way::Reciprocal
          ? "multiply by its reciprocal, if the last bit may differ"
          : "use __fdividef or fast math, if the last two bits may differ",
      whatIf.speedUp());
}

} // namespace gpufeat
