#include "models/kernel/plan/Trends.h"

#include <algorithm>
#include <bit>

namespace gpufeat {
namespace {

constexpr unsigned kMaxTrendDepth = 200;
/// No compiler unrolls a loop of unknown length further than this.
constexpr std::uint64_t kMostUnrolled = 16;

Trend unevenIf(bool holds, Trend trend) {
  trend.uneven |= holds;
  return trend;
}

/// Whether the mask only clears low bits, which rounds a number down.
bool roundsDown(std::uint64_t mask) {
  constexpr int kFewestKept = 16;
  return mask != 0 &&
         std::countr_one(mask >> std::countr_zero(mask)) >= kFewestKept;
}

} // namespace

bool isBlockId(const Instruction &each) {
  const auto name = static_cast<SpecialRegister>(each.immediate);
  return each.op == Op::Register && name >= SpecialRegister::BlockX &&
         name <= SpecialRegister::BlockZ;
}

ValueId stepOf(const Dataflow &data, ValueId induction) {
  const Instruction &next = data.code[data.code[induction].operands.back()];
  const ControlFlow::Loop &loop =
      data.flow.loops[data.flow.blocks[data.flow.blockOf[induction]].loop];
  if (next.op == Op::Add || next.op == Op::Sub || next.op == Op::FAdd)
    for (const ValueId operand : next.operands)
      if (!data.inLoop(operand, loop))
        return operand;
  return kNone;
}

Trend Trends::of(ValueId id, unsigned depth) {
  const bool isCode = id < data.code.size();
  if (isCode && isPreset(data.code[id]) && data.code[id].op != Op::Parameter)
    return {.moves = loop == kNone && isBlockId(data.code[id])};
  // What precedes a loop is fixed in it. Its callees follow it.
  if (isCode && loop != kNone &&
      data.flow.blockOf[id] < data.flow.loops[loop].header)
    return {};
  // A cycle adds nothing to itself.
  const auto [entry, isNew] = known.try_emplace(id);
  if (!isNew || depth == kMaxTrendDepth)
    return entry->second;
  if (isCode && data.code[id].op == Op::Phi &&
      data.flow.isHeader(data.flow.blockOf[id]))
    return entry->second = ofHeaderPhi(id, depth + 1);
  return entry->second = ofComputed(id, depth + 1);
}

Trend Trends::ofHeaderPhi(ValueId id, unsigned depth) {
  const std::uint32_t own = data.flow.blocks[data.flow.blockOf[id]].loop;
  const bool steps = std::ranges::binary_search(loops[own].inductions, id);
  if (own == loop)
    return {.moves = true, .uneven = !steps};
  const auto &operands = data.code[id].operands;
  const Trend start = of(operands.front(), depth) | Trend{.inner = true};
  const ValueId change = steps ? stepOf(data, id) : operands.back();
  const Trend step = change == kNone ? Trend() : of(change, depth);
  // A length is inversely proportional to its step.
  return unevenIf(step.moves || (!steps && start.moves), start | step);
}

Trend Trends::ofComputed(ValueId id, unsigned depth) {
  Trend all;
  for (const ValueId input : data.inputs[id])
    all = all | of(input, depth);
  if (id >= data.code.size() || !all.moves)
    return all;
  const Instruction &each = data.code[id];
  if (each.operands.empty())
    return all;
  const Trend a = of(each.operands[0], depth),
              b = of(each.operands[each.operands.size() > 1], depth);
  const Instruction &last = data.code[each.operands.back()];
  const auto constant = last.op == Op::Constant
                            ? last.immediate & each.type.mask()
                            : std::uint64_t{0};
  if (each.type.bits == 1 && each.op != Op::Compare && !isAccess(each.op))
    return all;
  switch (each.op) {
  case Op::Copy:
  case Op::SignExtend:
  case Op::Convert:
    return a;
  case Op::Phi:
  case Op::Part:
  case Op::Call:
  case Op::Return:
  case Op::Store:
  case Op::Shuffle:
  case Op::Index:
  case Op::Add:
  case Op::Sub:
  case Op::FAdd:
  case Op::FSub:
  case Op::UMin:
  case Op::SMin:
  case Op::FMin:
    return all;
  case Op::UMax:
  case Op::SMax:
  case Op::FMax:
    return all | Trend{.bends = true};
  case Op::Compare: {
    // Two counters meet in every iteration, but `3 * i == 7 * j` in few.
    const bool equality =
        ((each.immediate & Less) != 0) == ((each.immediate & Greater) != 0);
    return unevenIf(equality && all.inner && !a.isRemainder &&
                        std::ranges::any_of(each.operands,
                                            [&](ValueId side) {
                                              return !dependence.bounds[side] &&
                                                     !isPreset(data.code[side]);
                                            }),
                    all);
  }
  case Op::Mul:
  case Op::FMul:
  case Op::Fma:
    return unevenIf(((a.moves || a.inner) && (b.moves || b.inner)) ||
                        a.isRemainder || b.isRemainder,
                    all);
  case Op::Shl:
  case Op::LShr:
  case Op::AShr:
  case Op::UDiv:
  case Op::SDiv:
  case Op::FDiv:
  case Op::Or:
    return unevenIf(
        a.isRemainder || (b.moves && (each.op != Op::Or || a.moves)), all);
  case Op::Xor:
    return unevenIf(constant != each.type.mask(), all);
  case Op::And:
    all.isRemainder = constant != 0 && constant < kMostUnrolled;
    return unevenIf(!all.isRemainder && !roundsDown(constant), all);
  default:
    return unevenIf(true, all);
  }
}

} // namespace gpufeat
