// double-precision: a kernel whose data are floats computes in double, as a
// literal like 0.5 or a call of pow makes it.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {
namespace {

constexpr Type kDouble = Type::real(64), kFloat = Type::real(32);

/// Doubles in the user's memory, or a sum that is kept in one, are meant. The
/// math library keeps tables of them, too.
bool isMeant(const Inspection &at, ValueId id) {
  const Dataflow &data = at.plan.data;
  const Instruction &each = data.code[id];
  if (each.op == Op::Phi)
    return each.type == kDouble && data.flow.isHeader(data.flow.blockOf[id]);
  if (each.op == Op::Store || each.op == Op::Atomic)
    return data.spaceOf(id) != Space::Local &&
           std::ranges::any_of(each.operands, [&](ValueId operand) {
             return data.code[operand].type == kDouble;
           });
  if (each.type != kDouble || data.loadOf(id) == kNone)
    return false;
  const ValueId root = data.rootOf(data.loadOf(id));
  return root == kNone || data.code[root].op == Op::Argument;
}

bool widens(const Function &code, const Instruction &each) {
  return each.op == Op::Convert && each.type == kDouble &&
         code[each.operands[0]].type == kFloat;
}

bool narrows(const Function &code, const Instruction &each) {
  return each.op == Op::Convert && each.type == kFloat &&
         code[each.operands[0]].type == kDouble;
}

} // namespace

Finding findDoublePrecision(const Inspection &at) {
  if (at.features.fp64Instructions == 0)
    return std::nullopt;
  const Dataflow &data = at.plan.data;
  Blame blame(at);
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const double warps = at.issued(data.flow.blockOf[id]);
    if (warps > 0 && isMeant(at, id))
      return std::nullopt;
    if (widens(data.code, data.code[id]) || narrows(data.code, data.code[id]))
      blame.add(id, warps);
  }
  if (blame.empty())
    return std::nullopt;
  WhatIf whatIf(at);
  whatIf.rewrite([&](Function &code) {
    for (Instruction &each : code) {
      if (widens(data.code, each) || narrows(data.code, each))
        each.op = Op::Copy;
      if (each.type == kDouble)
        each.type = kFloat;
    }
  });
  return blame.advise(
      "floats are converted to double and back, though all the data are floats",
      "write literals as 0.5f, and use float parameters and functions such as "
      "sqrtf",
      whatIf.speedUp());
}

} // namespace gpufeat
