#include "models/kernel/plan/Loops.h"

#include <algorithm>

namespace gpufeat {
namespace {

/// How a value changes from one iteration to the next.
enum class Change : std::uint8_t { None, Even, Other };

/// Conditions and steps are followed through this many instructions.
constexpr unsigned kMaxChain = 64;

class LoopAnalysis {
public:
  LoopAnalysis(const Dataflow &data, const ControlFlow::Loop &loop)
      : data(data), loop(loop), first(data.flow.blocks[loop.header].begin),
        changes(data.flow.blocks[loop.latch].end - first, Change::None),
        tickets(changes.size()) {}

  LoopShape run() {
    // Steps must be known to be fixed before any phi can be called even.
    classify();
    for (ValueId id = first; data.code[id].op == Op::Phi; ++id)
      if (stepsFrom(data.code[id].operands.back(), id))
        shape.inductions.push_back(id);
    classify();
    // The furthest block that an earlier one jumps to, within the loop.
    BlockId reach = loop.header;
    for (BlockId block = loop.header; block <= loop.latch; ++block) {
      inspectBranch(block, reach <= block);
      for (const BlockId next : data.flow.blocks[block].successors)
        if (loop.contains(next))
          reach = std::max(reach, next);
    }
    std::ranges::stable_sort(shape.limits, {}, &LoopShape::Limit::compare);
    return shape;
  }

private:
  Change change(ValueId id) const {
    return data.inLoop(id, loop) ? changes[id - first] : Change::None;
  }

  /// What a counter in memory gives, as a work queue's does. One thread may
  /// take it for the others, and hand it on by a shuffle or through shared
  /// memory.
  bool isTicket(ValueId id) const {
    const Instruction &each = data.code[id];
    const auto taken = [&](ValueId value) {
      return data.inLoop(value, loop) && tickets[value - first];
    };
    const auto fixed = [&](ValueId value) {
      return change(value) == Change::None;
    };
    if (each.op == Op::Atomic)
      return each.has(Counting) && each.type.kind == Type::Integer &&
             std::ranges::all_of(each.operands, fixed);
    if (each.op == Op::Phi)
      return !data.flow.isHeader(data.flow.blockOf[id]) &&
             std::ranges::any_of(each.operands, taken);
    if (each.op == Op::Shuffle || each.op == Op::Copy ||
        each.op == Op::SignExtend)
      return taken(each.operands[0]);
    const ValueId load = data.loadOf(id);
    if (load == kNone || data.contentsOf(load) == kNone ||
        !fixed(data.code[load].operands[0]))
      return false;
    return std::ranges::any_of(
        data.inputs[data.contentsOf(load)], [&](ValueId store) {
          const Instruction &other = data.code[store];
          return other.op == Op::Store && other.operands.size() == 2 &&
                 taken(other.operands[1]) &&
                 data.rootOf(store) == data.rootOf(load) &&
                 other.immediate == data.code[load].immediate;
        });
  }

  Change changeOf(ValueId id) const {
    const Instruction &each = data.code[id];
    if (each.op == Op::Phi && data.flow.blockOf[id] == loop.header)
      return std::ranges::binary_search(shape.inductions, id) ? Change::Even
                                                              : Change::Other;
    Change most = Change::None;
    unsigned changing = 0;
    for (const ValueId operand : each.operands) {
      // An inner loop's phi changes with this loop only as its start does.
      const Change own = operand < id ? change(operand) : Change::None;
      most = std::max(most, own);
      changing += own == Change::None ? 0 : 1;
    }
    switch (each.op) {
    case Op::Add:
    case Op::Sub:
    case Op::FAdd:
    case Op::FSub:
    case Op::Index:
    case Op::Copy:
    case Op::SignExtend:
      return most;
    case Op::Convert:
      return each.type.kind == Type::Float || changing == 0 ? most
                                                            : Change::Other;
    case Op::Mul:
    case Op::FMul:
      return changing > 1 ? Change::Other : most;
    case Op::Shl:
      return change(each.operands[1]) == Change::None ? most : Change::Other;
    case Op::Phi:
      return changing == 0 && each.operands.size() == 1 ? Change::None
             : changing == 0 && data.flow.isHeader(data.flow.blockOf[id])
                 ? Change::None
                 : Change::Other;
    case Op::Register:
      return Change::Even;
    case Op::Atomic:
    case Op::Call:
      return Change::Other;
    default:
      return changing == 0 ? Change::None : Change::Other;
    }
  }

  void classify() {
    for (ValueId at = 0; at < changes.size(); ++at) {
      tickets[at] = isTicket(first + at);
      changes[at] = tickets[at] ? Change::Even : changeOf(first + at);
      const Op op = data.code[first + at].op;
      shape.counts |= (op == Op::Atomic || op == Op::Register) &&
                      !isPreset(data.code[first + at]) &&
                      changes[at] == Change::Even;
      shape.waits |=
          op == Op::Load && loop.innermost && data.isDriversMemory(first + at);
    }
  }

  bool stepsFrom(ValueId value, ValueId phi) const {
    for (unsigned chain = 0; chain < kMaxChain && value != phi; ++chain) {
      const Instruction &each = data.code[value];
      const bool adds = each.op == Op::Add || each.op == Op::FAdd;
      const bool steps = adds || each.op == Op::Sub || each.op == Op::FSub ||
                         each.op == Op::Index;
      if (!data.inLoop(value, loop))
        return false;
      if (each.op == Op::Copy || each.op == Op::SignExtend ||
          (each.op == Op::Phi && sameOperands(each)) ||
          (steps && change(each.operands[1]) == Change::None))
        value = each.operands[0];
      else if (adds && change(each.operands[0]) == Change::None)
        value = each.operands[1];
      else
        return false;
    }
    return value == phi;
  }

  /// The optimiser often repeats the step on each path to the latch.
  bool sameOperands(const Instruction &phi) const {
    return !phi.operands.empty() &&
           std::ranges::all_of(phi.operands, [&](ValueId operand) {
             const Instruction &one = data.code[operand];
             const Instruction &other = data.code[phi.operands[0]];
             return operand == phi.operands[0] ||
                    (one.op == Op::Add && other.op == Op::Add &&
                     one.operands == other.operands);
           });
  }

  bool isSquareAgainst(ValueId square, ValueId bound) const {
    const Instruction &each = data.code[square];
    return each.op == Op::Mul && each.operands[0] == each.operands[1] &&
           change(each.operands[0]) == Change::Even &&
           change(bound) == Change::None;
  }

  /// Records the limits among the conditions that must all give `stay`.
  void findLimits(ValueId condition, bool stay) {
    const Instruction &each = data.code[condition];
    const auto isConstant = [&](unsigned operand, bool value) {
      const Instruction &given = data.code[each.operands[operand]];
      return given.op == Op::Constant && (given.immediate != 0) == value;
    };
    if (change(condition) == Change::None && !isAccess(each.op))
      return;
    if (each.op == Op::Compare && change(each.operands[0]) != Change::Other &&
        change(each.operands[1]) != Change::Other) {
      shape.limits.push_back({condition, stay});
      return;
    }
    if (each.op == Op::Compare &&
        (isSquareAgainst(each.operands[0], each.operands[1]) ||
         isSquareAgainst(each.operands[1], each.operands[0]))) {
      shape.limits.push_back({condition, stay, true});
      return;
    }
    if (++visited > kMaxChain) {
      shape.leavesEarly = true;
      return;
    }
    if (each.op == (stay ? Op::And : Op::Or)) {
      findLimits(each.operands[0], stay);
      findLimits(each.operands[1], stay);
    } else if (each.op == Op::Select && isConstant(stay ? 2 : 1, !stay)) {
      findLimits(each.operands[0], stay);
      findLimits(each.operands[stay ? 1 : 2], stay);
    } else if (each.op == Op::Xor && isConstant(1, true)) {
      findLimits(each.operands[0], !stay);
    } else {
      shape.leavesEarly = true;
    }
  }

  void findRestart(ValueId condition) {
    const Instruction &test = data.code[condition];
    if (test.op != Op::Compare || change(test.operands[0]) != Change::Other ||
        change(test.operands[1]) != Change::None)
      return;
    const Instruction &tested = data.code[test.operands[0]];
    if (tested.op == Op::Add && data.code[tested.operands[0]].op == Op::Phi &&
        data.code[tested.operands[1]].op == Op::Constant &&
        (test.immediate == Equal || test.immediate == (Less | Greater)))
      shape.restarts.push_back(condition);
  }

  void inspectBranch(BlockId block, bool onEveryPath) {
    const ValueId id = data.flow.blocks[block].end - 1;
    const Instruction &branch = data.code[id];
    if (branch.op != Op::Branch)
      return;
    const bool staysIfTrue = loop.contains(branch.immediate);
    if (staysIfTrue && loop.contains(branch.size)) {
      shape.varies |= change(branch.operands[0]) != Change::None;
      findRestart(branch.operands[0]);
      return;
    }
    shape.exits.push_back(id);
    const bool own = &data.flow.loops[data.flow.blocks[block].loop] == &loop;
    if (own && onEveryPath)
      findLimits(branch.operands[0], staysIfTrue);
    else
      shape.leavesEarly = true;
  }

  const Dataflow &data;
  const ControlFlow::Loop &loop;
  ValueId first;
  std::vector<Change> changes;
  std::vector<bool> tickets;
  unsigned visited = 0;
  LoopShape shape;
};

} // namespace

std::vector<LoopShape> findLoopShapes(const Dataflow &data) {
  std::vector<LoopShape> shapes;
  shapes.reserve(data.flow.loops.size());
  for (const ControlFlow::Loop &loop : data.flow.loops)
    shapes.push_back(LoopAnalysis(data, loop).run());
  return shapes;
}

} // namespace gpufeat
