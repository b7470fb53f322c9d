// The counts are read off the code that ptxas makes for each operation.
#include "models/kernel/plan/Selection.h"

#include "models/kernel/plan/Pipeline.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace gpufeat {
namespace {

using enum MachineKind;
using Shares = std::initializer_list<Selected::Share>;

/// A sequence in which this share of the instructions wait for the one before.
Selected chain(Shares shares, float dependent = 1, float flops = 0) {
  Selected selected{.flops = flops};
  std::ranges::copy(shares, selected.shares.begin());
  for (const auto &[kind, count] : shares)
    selected.depth += dependent * count * pipeline::latencyCycles(kind);
  return selected;
}

Selected side(MachineKind kind, float count, float flops = 0) {
  return chain({{kind, count}}, count > 0 ? 1 / count : 0, flops);
}

class Selector {
public:
  explicit Selector(const Dataflow &data)
      : data(data), code(data.code), selected(code.size()), fused(code.size()) {
  }

  std::vector<Selected> run() {
    for (ValueId id = 0; id < code.size(); ++id)
      if (!code[id].has(Free))
        selected[id] = select(id);
    return std::move(selected);
  }

private:
  bool isConstant(ValueId id) const { return code[id].op == Op::Constant; }
  bool isPowerOfTwo(ValueId id) const {
    return isConstant(id) &&
           std::has_single_bit(static_cast<std::uint64_t>(code[id].immediate));
  }
  /// Fits a 32-bit register, whatever its type.
  bool isNarrow(ValueId id) const {
    const Instruction &each = code[id];
    return each.type.bits <= 32 || each.op == Op::Constant ||
           ((each.op == Op::Copy || each.op == Op::SignExtend) &&
            code[each.operands[0]].type.bits <= 32);
  }
  template <class Test> bool allUsers(ValueId id, Test test) const {
    return std::ranges::all_of(data.users[id], [&](ValueId user) {
      return user < code.size() && test(code[user]);
    });
  }

  /// Takes an operand's instruction into this one, where it is of a given kind
  /// and serves nothing else.
  ValueId fuse(ValueId id, std::initializer_list<Op> kinds) {
    for (const ValueId operand : code[id].operands)
      if (std::ranges::find(kinds, code[operand].op) != kinds.end() &&
          data.users[operand].size() == 1 && !fused[operand] &&
          data.flow.blockOf[operand] == data.flow.blockOf[id]) {
        fused[id] = true;
        selected[operand] = {};
        return operand;
      }
    return kNone;
  }

  Selected addition(ValueId id, float words) {
    const Instruction &each = code[id];
    if (each.type == Type::pointer() && data.users[id].empty())
      return {};
    for (const ValueId operand : each.operands)
      if (code[operand].op == Op::Mul && data.users[operand].size() == 1 &&
          data.flow.blockOf[operand] == data.flow.blockOf[id]) {
        fused[id] = true;
        return std::exchange(selected[operand], {});
      }
    fuse(id, {Op::Shl, Op::Add, Op::Sub});
    return side(Integer, words);
  }

  Selected division(ValueId id) {
    const Instruction &each = code[id];
    const ValueId divisor = each.operands[1];
    const bool isSigned = each.op == Op::SDiv || each.op == Op::SRem;
    const bool remainder = each.op == Op::URem || each.op == Op::SRem;
    const bool wide = each.type.bits > 32;
    if (isPowerOfTwo(divisor))
      return chain({{Integer, wide ? 6.F : 3.F}});
    if (isConstant(divisor))
      return chain({{Multiply, (wide ? 5.F : 1.F) + (remainder ? 1.F : 0.F)},
                    {Integer, (wide ? 4.F : 1.F) + (isSigned ? 1.F : 0.F)}});
    // A 64-bit division first tests whether a 32-bit one will do.
    const float extra = (isSigned && !wide ? 5.F : 0.F) + (wide ? 7.F : 0.F);
    if (!divisions.emplace(each.operands[0], divisor).second && !wide)
      return chain({{Multiply, 1}, {Integer, 1}});
    const bool known = !reciprocals.insert(divisor).second;
    const std::uint32_t loop = data.flow.blocks[data.flow.blockOf[id]].loop;
    const bool hoisted =
        loop != kNone && !data.inLoop(divisor, data.flow.loops[loop]);
    if (!wide && (known || hoisted))
      return chain({{Multiply, 4}, {Integer, 5 + extra}}, 0.7F);
    return chain({{Special, 3}, {Multiply, 8}, {Integer, 7 + extra}}, 0.7F);
  }

  Selected integer(ValueId id) {
    const Instruction &each = code[id];
    const float words = each.type.bits > 32 ? 2 : 1;
    switch (each.op) {
    case Op::Add:
    case Op::Sub:
      return addition(id, words);
    case Op::Mul:
      return words == 1 ||
                     (isNarrow(each.operands[0]) && isNarrow(each.operands[1]))
                 ? side(Multiply, 1)
                 : chain({{Multiply, 3}, {Integer, 1}}, 0.7F);
    case Op::UMulHigh:
    case Op::SMulHigh:
      return words == 1 ? side(Multiply, 2)
                        : chain({{Multiply, 5}, {Integer, 3}}, 0.7F);
    case Op::UDiv:
    case Op::SDiv:
    case Op::URem:
    case Op::SRem:
      return division(id);
    case Op::Index: {
      const Space space = data.origins[id].space;
      if (space != Space::Global && space != Space::Unknown)
        return side(Multiply, 1);
      return isNarrow(each.operands[1]) ? side(Multiply, 1)
                                        : chain({{Integer, 2}});
    }
    case Op::SignExtend:
      return side(Integer, allUsers(id,
                                    [](const Instruction &user) {
                                      return user.op == Op::Index ||
                                             user.op == Op::Mul;
                                    })
                               ? 0
                               : 1);
    case Op::And:
    case Op::Or:
    case Op::Xor:
      if (each.type.bits == 1)
        return side(Integer, fuse(id, {Op::Compare}) == kNone ? 0.5F : 1);
      fuse(id, {Op::And, Op::Or, Op::Xor});
      return side(Integer, isConstant(each.operands[1]) ? 1 : words);
    case Op::PopCount:
    case Op::Reverse:
      return side(Special, words);
    case Op::LeadingZeros:
      return chain({{Special, 1}, {Integer, 2 * words - 1}});
    case Op::UMin:
    case Op::UMax:
    case Op::SMin:
    case Op::SMax:
      return side(Integer, words * words);
    default:
      return side(Integer, words);
    }
  }

  Selected math(const Instruction &each) const {
    using enum MathFunction;
    const auto function = static_cast<MathFunction>(each.immediate);
    const bool wide = each.type.bits == 64;
    if (function == Negate || function == Absolute || function == Saturate)
      return {};
    if (function == Round)
      return chain({{Special, 1}, {Integer, 1}, {wide ? Fp64 : Fp32, 1}}, 1, 1);
    if (function < Reciprocal)
      return side(Special, 1);
    if (function == Sine || function == Cosine)
      return chain({{Special, 1}, {Fp32, 1}}, 1, 1);
    if (each.has(Approximate) && each.has(Flushing))
      return side(Special, 1);
    if (wide) {
      const float steps = function == Root ? 8 : 5;
      return chain({{Special, 1}, {Fp64, steps}, {Integer, 4}, {Other, 3}},
                   0.7F, function == Root ? 13 : 10);
    }
    if (each.has(Approximate) || function > Root)
      return function == Tanh ? side(Special, 1)
                              : chain({{Special, 1}, {Fp32, 2}, {Integer, 1}});
    return chain({{Special, 1},
                  {Fp32, function == Root ? 4.F : 3.F},
                  {Integer, 3},
                  {Other, 3}},
                 0.7F, function == Root ? 6 : 5);
  }

  Selected real(ValueId id) {
    const Instruction &each = code[id];
    const bool wide = each.type.bits == 64;
    const MachineKind pipe = wide ? Fp64 : each.type.bits == 16 ? Half : Fp32;
    const auto contracts = [](const Instruction &user) {
      return (user.op == Op::FAdd || user.op == Op::FSub) &&
             user.has(Contractible);
    };
    switch (each.op) {
    case Op::FAdd:
    case Op::FSub:
      // The product stays as well where anything but a sum needs it.
      for (const ValueId operand : each.operands)
        if (contracts(each) && code[operand].op == Op::FMul &&
            code[operand].has(Contractible)) {
          if (++absorbed[operand] == data.users[operand].size())
            selected[operand] = {};
          return side(pipe, 1, 2);
        }
      return side(pipe, 1, 1);
    case Op::FMul:
      return side(pipe, 1, 1);
    case Op::Fma:
      return side(pipe, 1, 2);
    case Op::FMin:
    case Op::FMax:
      return wide ? chain({{Fp64, 1}, {Integer, 4}}, 0.7F) : side(Integer, 1);
    case Op::FDiv:
      if (each.has(Approximate) && !wide)
        return chain({{Special, 1}, {Fp32, each.has(Flushing) ? 1.F : 3.F}}, 1,
                     1);
      if (isConstant(each.operands[0]) &&
          code[each.operands[0]].immediate ==
              (wide ? 0x3ffLL << 52 : 0x7fLL << 23))
        return math({.type = each.type,
                     .immediate = static_cast<int>(MathFunction::Reciprocal)});
      return wide ? chain({{Special, 1}, {Fp64, 8}, {Integer, 5}, {Other, 3}},
                          0.75F, 17)
                  : chain({{Special, 2}, {Fp32, 5}, {Other, 3}}, 0.65F, 10);
    default:
      return math(each);
    }
  }

  Selected access(ValueId id) const {
    const Instruction &each = code[id];
    const bool loads = each.op == Op::Load;
    if (each.op == Op::Texture)
      return side(Texture, 1);
    switch (data.spaceOf(id)) {
    case Space::Constant:
      // A fixed address becomes an operand of the instruction that uses it.
      return code[each.operands[0]].op == Op::Variable ? side(Uniform, 0.5F)
                                                       : side(ConstantLoad, 1);
    case Space::Local:
      return side(loads ? LocalLoad : LocalStore, 1);
    case Space::Shared:
      if (each.op != Op::Atomic)
        return side(loads ? SharedLoad : SharedStore, 1);
      // Floats are added in a compare-and-swap loop.
      return each.type.kind == Type::Float
                 ? chain(
                       {{SharedLoad, 1}, {Atomic, 1}, {Integer, 2}, {Other, 3}})
                 : side(Atomic, 1);
    default:
      return side(each.op == Op::Atomic ? Atomic
                  : loads               ? GlobalLoad
                                        : GlobalStore,
                  1);
    }
  }

  static Selected work(const Instruction &each) {
    constexpr float kTensorInstructionFlops = 4096;
    const auto size = static_cast<float>(each.size);
    const float halves = each.type.bits == 32 ? 2 : 1;
    switch (static_cast<WorkKind>(each.immediate)) {
    case WorkKind::Multiply:
      return side(Multiply, size);
    case WorkKind::Half:
      return side(Half, size, halves * size);
    case WorkKind::HalfFma:
      return side(Half, size, 2 * halves * size);
    case WorkKind::Fp32:
      return chain({{Fp32, size}}, 1, size);
    case WorkKind::Special:
      return side(Special, size);
    case WorkKind::Exchange:
      return side(Shuffle, size);
    case WorkKind::Tensor:
      return side(Tensor, size / kTensorInstructionFlops, size);
    case WorkKind::External:
      return side(Call, size);
    case WorkKind::Unmodelled:
    case WorkKind::Expect:
    case WorkKind::Sleep:
      return side(Other, 1);
    default:
      return side(Integer, size);
    }
  }

  Selected conversion(const Instruction &each) const {
    const Type from = code[each.operands[0]].type;
    if (from == Type::real(16) && each.type == Type::real(32))
      return side(Half, 1);
    const bool quick = from == Type::integer(32) && each.type == Type::real(32);
    return side(quick ? Integer : Special, 1);
  }

  Selected select(ValueId id) {
    const Instruction &each = code[id];
    switch (each.op) {
    case Op::Constant:
    case Op::ArgumentAddress:
    case Op::Variable:
    case Op::Parameter:
    case Op::Phi:
    case Op::Part:
    case Op::Copy:
    case Op::Jump:
      return {};
    case Op::Argument:
      return side(Uniform,
                  data.users[id].empty() || each.type.bits == 0 ? 0 : 1);
    case Op::Register:
      return side(ConstantLoad, 1);
    case Op::Work:
      return work(each);
    case Op::Convert:
      return conversion(each);
    case Op::Compare: {
      const Type type = code[each.operands[0]].type;
      return type == Type::real(64)
                 ? side(Fp64, 1)
                 : chain({{Integer, type.bits > 32 ? 2.F : 1.F}});
    }
    case Op::Shuffle:
      return side(Shuffle, 1);
    case Op::Ballot:
      return side(Integer, 1);
    case Op::Barrier:
      return side(Barrier, 1);
    case Op::Fence:
      return side(Other, 4);
    case Op::Wait:
      return side(Other, 1);
    case Op::Call:
      return chain({{Call, 1},
                    {Integer, 1.F + static_cast<float>(each.operands.size())}},
                   0);
    case Op::Branch:
      return side(Branch, 1);
    case Op::Return:
      return side(Exit, 1);
    default:
      return isAccess(each.op)                            ? access(id)
             : each.op >= Op::FAdd && each.op <= Op::Math ? real(id)
                                                          : integer(id);
    }
  }

  const Dataflow &data;
  const Function &code;
  std::vector<Selected> selected;
  std::vector<bool> fused;
  std::vector<std::uint32_t> absorbed = std::vector<std::uint32_t>(code.size());
  std::set<std::pair<ValueId, ValueId>> divisions;
  std::set<ValueId> reciprocals;
};

} // namespace

std::vector<Selected> selectInstructions(const Dataflow &data) {
  return Selector(data).run();
}

} // namespace gpufeat
