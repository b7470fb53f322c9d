// Follows the thread and block ids through a kernel's arithmetic.
#include "models/analyses/tune/ShapeUse.h"

#include <algorithm>
#include <optional>

namespace gpufeat {
namespace {

using enum SpecialRegister;

/// Beside the registers' bits: the result of an atomic or a vote.
constexpr std::uint32_t kTicket = 1U << static_cast<unsigned>(Count);

std::vector<std::uint32_t> spreadRegisters(const Dataflow &data) {
  std::vector<std::uint32_t> registers(data.nodes);
  std::vector<ValueId> changed;
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (const Op op = data.code[id].op;
        op == Op::Register || op == Op::Ballot ||
        (op == Op::Atomic && !data.users[id].empty())) {
      registers[id] =
          op == Op::Register ? 1U << data.code[id].immediate : kTicket;
      changed.push_back(id);
    }
  while (!changed.empty()) {
    const ValueId id = changed.back();
    changed.pop_back();
    for (const ValueId user : data.users[id])
      if ((registers[id] & ~registers[user]) != 0) {
        registers[user] |= registers[id];
        changed.push_back(user);
      }
  }
  return registers;
}

/// A value as far as one axis goes: one of its registers, or a sum.
struct Form {
  enum Kind : std::uint8_t { Sum, Block, BlockSize, GridSize };

  Kind kind = Sum;
  /// The multiple of threadIdx less that of blockIdx * blockDim. Where it is
  /// zero, the value depends on the thread's position alone.
  std::uint64_t excess = 0;

  bool isPlain() const { return kind == Sum && excess == 0; }
};

/// Empty where the instruction is no step toward a position.
std::optional<Form> formOf(const Function &code, const std::vector<Form> &forms,
                           const Instruction &each, unsigned axis) {
  if (each.op == Op::Register) {
    const auto first = static_cast<SpecialRegister>(each.immediate - axis);
    return first == ThreadX      ? Form{Form::Sum, 1}
           : first == BlockX     ? Form{Form::Block}
           : first == BlockSizeX ? Form{Form::BlockSize}
           : first == GridSizeX  ? Form{Form::GridSize}
                                 : Form{};
  }
  if (each.op == Op::Copy || each.op == Op::SignExtend)
    return each.type.bits >= 32 ? std::optional(forms[each.operands[0]])
                                : std::nullopt;
  if (each.operands.size() != 2)
    return std::nullopt;
  const Form &a = forms[each.operands[0]], &b = forms[each.operands[1]];
  if (const auto [low, high] = std::minmax(a.kind, b.kind); high != Form::Sum) {
    if (each.op == Op::Mul && low == Form::Block && high == Form::BlockSize)
      return Form{Form::Sum, ~std::uint64_t{0}};
    if (each.op == Op::Mul && low == Form::BlockSize && high == Form::GridSize)
      return Form{};
    return std::nullopt;
  }
  const Instruction &second = code[each.operands[1]];
  if (each.op == Op::Add || each.op == Op::Index)
    return Form{Form::Sum,
                a.excess +
                    b.excess * (each.op == Op::Add ? 1 : each.immediate)};
  if (each.op == Op::Sub)
    return Form{Form::Sum, a.excess - b.excess};
  if (each.op == Op::Mul && second.op == Op::Constant)
    return Form{Form::Sum, a.excess * second.immediate};
  if (each.op == Op::Shl && second.op == Op::Constant)
    return Form{Form::Sum, a.excess << (second.immediate & 63)};
  return std::nullopt;
}

bool knowsOnlyPosition(const Function &code, unsigned axis) {
  std::vector<Form> forms(code.size());
  std::vector<ValueId> others;
  for (ValueId id = 0; id < code.size(); ++id)
    if (const auto form = formOf(code, forms, code[id], axis))
      forms[id] = *form;
    else
      others.push_back(id);
  return std::ranges::all_of(others, [&](ValueId id) {
    return std::ranges::all_of(code[id].operands, [&](ValueId operand) {
      return forms[operand].isPlain();
    });
  });
}

bool isCooperation(const Dataflow &data, ValueId id) {
  const Instruction &each = data.code[id];
  const auto work = static_cast<WorkKind>(each.immediate);
  const auto name = static_cast<SpecialRegister>(each.immediate);
  return each.op == Op::Barrier || each.op == Op::Shuffle ||
         each.op == Op::Ballot ||
         (each.op == Op::Work &&
          (work == WorkKind::Exchange || work == WorkKind::Tensor)) ||
         (each.op == Op::Register && (name == Lane || name == Warp)) ||
         (each.op == Op::Variable && data.origins[id].space == Space::Shared);
}

} // namespace

ShapeUse::ShapeUse(const Program &program, const Plan &plan)
    : registers(spreadRegisters(plan.data)) {
  const Function &code = plan.data.code;
  for (ValueId id = 0; id < code.size(); ++id) {
    const Instruction &each = code[id];
    cooperates |= isCooperation(plan.data, id);
    queues |= each.op == Op::Store && plan.data.spaceOf(id) == Space::Shared &&
              (registers[each.operands[0]] & kTicket) != 0;
    addsReals |=
        each.type.kind == Type::Float &&
        (each.op == Op::FAdd || each.op == Op::Fma || each.op == Op::Atomic);
    if (each.op == Op::Fence &&
        static_cast<FenceScope>(each.immediate) != FenceScope::Block)
      obstacle = "its blocks hand data to each other";
  }
  for (const std::string &callee : program.unseenCallees)
    if (callee != "vprintf" && !callee.starts_with("__assert"))
      obstacle = "it calls " + callee + ", whose code is not in the report";

  for (unsigned axis = 0; axis < axes.size(); ++axis) {
    const auto anywhere = [&](SpecialRegister name) {
      return std::ranges::any_of(code, [&](const Instruction &each) {
        return each.op == Op::Register &&
               each.immediate == static_cast<unsigned>(name) + axis;
      });
    };
    const auto scales = [&](ValueId block, ValueId size) {
      return reads(block, BlockX, axis) && !reads(block, ThreadX, axis) &&
             reads(size, BlockSizeX, axis) && !reads(size, ThreadX, axis);
    };
    Axis &own = axes[axis];
    own.free = anywhere(ThreadX) && anywhere(BlockSizeX);
    own.readsGrid = anywhere(GridSizeX);
    own.tiles = std::ranges::any_of(code, [&](const Instruction &each) {
      return each.op == Op::Mul &&
             (scales(each.operands[0], each.operands[1]) ||
              scales(each.operands[1], each.operands[0]));
    });
    own.byPosition = own.tiles && knowsOnlyPosition(code, axis);
    if (own.tiles && own.readsGrid)
      findStrides(plan, axis);
  }
}

/// Every global address that differs along the axis must come from a counter
/// that steps by the grid's size, and from no id besides.
void ShapeUse::findStrides(const Plan &plan, unsigned axis) {
  const Dataflow &data = plan.data;
  std::vector<bool> counters(data.nodes), fromThread(data.nodes);
  for (const LoopShape &loop : plan.loops)
    for (const ValueId phi : loop.inductions)
      counters[phi] = reads(phi, GridSizeX, axis) &&
                      reads(phi, BlockSizeX, axis) &&
                      reads(phi, BlockX, axis) &&
                      !reads(data.code[phi].operands.front(), GridSizeX, axis);
  std::vector<ValueId> pending;
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (data.code[id].op == Op::Register && reads(id, BlockX, axis))
      pending.push_back(id);
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (!fromThread[id] && !counters[id])
      pending.insert(pending.end(), data.users[id].begin(),
                     data.users[id].end());
    fromThread[id] = !counters[id];
  }
  axes[axis].sumsUp = std::ranges::any_of(plan.steps.accesses, [&](ValueId id) {
    const Instruction &each = data.code[id];
    return each.op != Op::Load && each.op != Op::Texture &&
           data.spaceOf(id) != Space::Local &&
           (fromThread[id] || !reads(each.operands[0], GridSizeX, axis));
  });
  axes[axis].strides =
      std::ranges::count(counters, true) > 0 &&
      std::ranges::none_of(plan.steps.accesses, [&](ValueId id) {
        const ValueId address = data.code[id].operands[0];
        // One result for each block is for the trial to judge.
        return fromThread[address] && reads(address, ThreadX, axis) &&
               data.spaceOf(id) != Space::Shared;
      });
}

} // namespace gpufeat
