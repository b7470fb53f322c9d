#include "models/code/ptx/Simplify.h"

#include "models/code/ptx/SharedMerging.h"
#include "models/code/semantics/Builder.h"
#include "models/formats/program/ControlFlow.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace gpufeat::ptx {
namespace {

/// The value that `id` is no more than another name for, or `id` itself.
ValueId originalOf(const Function &code, const ControlFlow &flow, ValueId id) {
  const Instruction &each = code[id];
  if (each.op == Op::Copy && each.exactResult == 0) {
    const ValueId source = each.operands[0];
    if (code[source].type == each.type ||
        (each.type == Type::pointer() &&
         code[source].type == Type::integer(64)))
      return source;
    // Widened for a register, and narrowed again.
    if (code[source].op == Op::Copy || code[source].op == Op::SignExtend)
      if (const ValueId first = code[source].operands[0];
          code[first].type == each.type && code[source].exactResult == 0 &&
          code[source].type.bits >= each.type.bits)
        return first;
  }
  // A loop's phi that nothing changes. One behind a loop must stay.
  if (each.op == Op::Phi && flow.isHeader(flow.blockOf[id]) &&
      (each.operands[1] == id || each.operands[1] == each.operands[0]))
    return each.operands[0];
  return id;
}

/// A loop's phi is looked at again once its step is known.
void forwardCopies(Function &code) {
  const ControlFlow flow(code);
  std::vector<ValueId> originals(code.size());
  std::iota(originals.begin(), originals.end(), 0);
  for (int pass = 0; pass < 3; ++pass)
    for (ValueId id = 0; id < code.size(); ++id) {
      for (ValueId &operand : code[id].operands)
        while (operand != originals[operand])
          operand = originals[operand];
      if (pass < 2)
        originals[id] = originalOf(code, flow, id);
    }
}

/// By value: how many of its low bits are zero. It hopes for the best of a phi,
/// until the phi's operands say less.
std::vector<std::uint8_t> findLowZeros(const Function &code) {
  constexpr std::uint8_t kAll = 64;
  std::vector<std::uint8_t> zeros(code.size(), kAll);
  const auto zerosOf = [&](const Instruction &each) -> unsigned {
    const auto of = [&](unsigned at) -> unsigned {
      return zeros[each.operands[at]];
    };
    if (each.exactResult != 0)
      return 0;
    unsigned least = kAll;
    switch (each.op) {
    case Op::Constant:
      return std::countr_zero(static_cast<std::uint64_t>(each.immediate));
    case Op::Variable: // As ptxas places shared arrays, and as the evaluator
                       // does.
      return std::countr_zero(kWidestAccessBytes);
    case Op::Shl:
      return of(0) + (code[each.operands[1]].op == Op::Constant
                          ? code[each.operands[1]].immediate & 63
                          : 0);
    case Op::Mul:
      return of(0) + of(1);
    case Op::And:
      return std::max(of(0), of(1));
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::Phi:
    case Op::Copy:
    case Op::SignExtend:
      for (unsigned at = 0; at < each.operands.size(); ++at)
        least = std::min(least, of(at));
      return least;
    default:
      return 0;
    }
  };
  for (bool changed = true; std::exchange(changed, false);)
    for (ValueId id = 0; id < code.size(); ++id)
      if (const unsigned found = zerosOf(code[id]); found < zeros[id]) {
        zeros[id] = found;
        changed = true;
      }
  return zeros;
}

/// A compiler writes `i | 1` for `i + 1` where it knows that `i` is even. The
/// analysis of loops needs the sum back.
void restoreSums(Function &code, const std::vector<std::uint8_t> &zeros) {
  for (Instruction &each : code)
    if (each.op == Op::Or && each.type.bits > 1 &&
        code[each.operands[1]].op == Op::Constant &&
        std::cmp_less_equal(std::bit_width(static_cast<std::uint64_t>(
                                code[each.operands[1]].immediate)),
                            +zeros[each.operands[0]]))
      each.op = Op::Add;
}

bool hasEffect(const Instruction &each) {
  switch (each.op) {
  case Op::Work:
    return each.size > 0 || each.isWork(WorkKind::Unmodelled);
  case Op::Exact:
    return each.size != 0;
  case Op::Load:
    return each.has(Async) || each.has(BypassL1);
  default:
    return each.op >= Op::Store;
  }
}

void removeUnused(Function &code, std::vector<std::uint32_t> &lines) {
  std::vector<ValueId> numbers(code.size(), kNone), pending;
  std::vector<ValueId> lastExact(code.size());
  for (ValueId id = 0, exact = 0; id < code.size(); ++id) {
    lastExact[id] = exact = code[id].op == Op::Exact ? id : exact;
    if (hasEffect(code[id]))
      pending.push_back(id);
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (std::exchange(numbers[id], 0) != kNone)
      continue;
    pending.insert(pending.end(), code[id].operands.begin(),
                   code[id].operands.end());
    if (code[id].exactResult != 0)
      pending.push_back(lastExact[id]);
  }
  ValueId kept = 0;
  for (ValueId id = 0; id < code.size(); ++id)
    if (numbers[id] != kNone) {
      if (kept != id)
        code[kept] = std::move(code[id]);
      lines[kept] = lines[id];
      numbers[id] = kept++;
    }
  code.resize(kept);
  lines.resize(kept);
  for (Instruction &each : code)
    for (ValueId &operand : each.operands)
      operand = numbers[operand];
}

} // namespace

void simplify(Function &function, std::span<const Variable> variables,
              std::vector<std::uint32_t> &lines, bool isDebug) {
  forwardCopies(function);
  const std::vector<std::uint8_t> zeros = findLowZeros(function);
  restoreSums(function, zeros);
  if (!isDebug)
    mergeSharedAccesses(function, variables, lines, zeros);
  removeUnused(function, lines);
}

} // namespace gpufeat::ptx
