#include "models/kernel/plan/Dataflow.h"

#include "models/base/Error.h"

#include <algorithm>
#include <numeric>

namespace gpufeat {
namespace {

using Edges = std::vector<std::pair<ValueId, ValueId>>;

void turnIntoArgument(Instruction &instruction, const Instruction &from,
                      std::int64_t offset) {
  instruction.op = Op::Argument;
  instruction.immediate = from.immediate;
  instruction.size = offset;
  instruction.operands.clear();
}

/// Leaves an `Exact` without operands, and goes past the copies that were made
/// only to take its results.
void passOverExact(Instruction &each, const Function &code) {
  if (each.op == Op::Exact)
    each = {.location = each.location};
  for (ValueId &operand : each.operands)
    if (operand < code.size() && code[operand].op == Op::Copy &&
        code[operand].exactResult != 0 &&
        code[code[operand].operands[0]].type == code[operand].type)
      operand = code[operand].operands[0];
}

Function concatenate(const Program &program, Purpose purpose,
                     std::vector<BlockId> &entries) {
  Function code;
  BlockId blocks = 0;
  for (const Function &function : program.functions) {
    const ValueId first = code.size();
    const BlockId entry = entries.emplace_back(blocks);
    for (const Instruction &original : function) {
      Instruction &each = code.emplace_back(original);
      for (ValueId &operand : each.operands)
        operand += first;
      blocks += isTerminator(each.op) ? 1 : 0;
      if (each.op == Op::Jump || each.op == Op::Branch) {
        each.immediate += entry;
        each.size += entry;
      } else if ((each.op == Op::Load && !each.has(Sized)) ||
                 each.op == Op::Part) {
        const Instruction &from = code[each.operands[0]];
        if (from.op ==
            (each.op == Op::Load ? Op::ArgumentAddress : Op::Argument))
          turnIntoArgument(each, from,
                           from.size +
                               static_cast<std::uint32_t>(each.immediate));
      }
    }
  }
  entries.push_back(blocks);
  for (Instruction &each : code)
    if (purpose == Purpose::Predict)
      passOverExact(each, code);
  return code;
}

/// Operands, with parameters tied to calls and results to returns.
Edges valueEdges(const Dataflow &data) {
  const std::size_t functions = data.entries.size() - 1;
  std::vector<std::vector<ValueId>> calls(functions), returns(functions);
  std::vector<std::uint32_t> functionOf(data.code.size());
  for (ValueId id = 0, function = 0; id < data.code.size(); ++id) {
    function += data.flow.blockOf[id] == data.entries[function + 1] ? 1 : 0;
    functionOf[id] = function;
    if (data.code[id].op == Op::Call)
      calls[data.code[id].immediate].push_back(id);
    else if (data.code[id].op == Op::Return)
      returns[function].push_back(id);
  }
  Edges edges;
  edges.reserve(2 * data.code.size());
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    const auto tie = [&](const std::vector<ValueId> &suppliers) {
      for (const ValueId supplier : suppliers)
        if (const auto &operands = data.code[supplier].operands;
            static_cast<std::uint64_t>(each.immediate) < operands.size())
          edges.emplace_back(id, operands[each.immediate]);
      if (edges.size() > 8 * kMaxProgramInstructions)
        throw Error("the kernel's calls pass too many values to follow");
    };
    if (each.op == Op::Parameter)
      tie(calls[functionOf[id]]);
    else if (each.op == Op::Part && data.code[each.operands[0]].op == Op::Call)
      tie(returns[data.code[each.operands[0]].immediate]);
    else if (each.op != Op::Call && each.op != Op::Return)
      for (const ValueId operand : each.operands)
        edges.emplace_back(id, operand);
  }
  return edges;
}

bool carriesPointer(const Dataflow &data, ValueId user, ValueId value) {
  const Instruction &each = data.code[user];
  switch (each.op) {
  case Op::Phi:
  case Op::Parameter:
  case Op::Copy:
  case Op::Add:
  case Op::And:
  case Op::Or:
  case Op::Xor:
    return true;
  case Op::Part:
    return data.loadOf(user) == kNone;
  case Op::Select:
    return each.operands[0] != value;
  case Op::Sub:
    return each.operands[0] == value && !data.origins[each.operands[1]].pointer;
  case Op::Index:
  case Op::Shuffle:
    return each.operands[0] == value;
  default:
    return false;
  }
}

} // namespace

Adjacency::Adjacency(std::size_t size,
                     std::span<const std::pair<ValueId, ValueId>> edges,
                     bool reversed)
    : starts(size + 2), targets(edges.size()) {
  for (const auto &[from, to] : edges)
    ++starts[(reversed ? to : from) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const auto &[from, to] : edges)
    targets[starts[(reversed ? to : from) + 1]++] = reversed ? from : to;
}

Dataflow::Dataflow(const Program &program, Purpose purpose)
    : code(concatenate(program, purpose, entries)), flow(code),
      nodes(code.size()) {
  Edges edges = valueEdges(*this);
  users = Adjacency(nodes, edges, true);
  findOrigins(program);

  // Every array of dynamic shared memory is the same memory.
  const std::uint32_t dynamicShared = nodes++;
  for (const Variable &variable : program.variables) {
    const bool shared = variable.space == Space::Shared;
    contentsByVariable.push_back(shared && variable.bytes == 0 ? dynamicShared
                                 : shared || variable.space == Space::Local
                                     ? nodes++
                                     : kNone);
  }
  // So are variables that one pointer may lead to.
  const auto contentsBehind = [&](ValueId pointer) {
    const ValueId root = origins[pointer].root;
    return root != kNone && code[root].op == Op::Variable
               ? contentsByVariable[code[root].immediate]
               : kNone;
  };
  for (const auto &[user, value] : edges)
    if (const ValueId kept = contentsBehind(user),
        other = contentsBehind(value);
        kept != other && kept != kNone && other != kNone &&
        carriesPointer(*this, user, value))
      std::ranges::replace(contentsByVariable, other, kept);
  for (ValueId id = 0; id < code.size(); ++id) {
    const Op op = code[id].op;
    const ValueId contents = isAccess(op) ? contentsOf(id) : kNone;
    if (contents == kNone)
      continue;
    if (op != Op::Store)
      edges.emplace_back(id, contents);
    if (op != Op::Load)
      edges.emplace_back(contents, id);
  }
  inputs = Adjacency(nodes, edges, false);
  users = Adjacency(nodes, edges, true);
}

void Dataflow::findOrigins(const Program &program) {
  origins.resize(code.size());
  std::vector<ValueId> changed;
  for (ValueId id = 0; id < code.size(); ++id) {
    const Instruction &each = code[id];
    if (each.op == Op::Variable)
      origins[id] = {id, program.variables[each.immediate].space, true};
    else if (each.op == Op::ArgumentAddress)
      origins[id] = {id, Space::Constant, true};
    else if (each.type.kind == Type::Pointer && each.op == Op::Argument)
      origins[id] = {id, Space::Global, true};
    else if (each.type.kind == Type::Pointer && loadOf(id) != kNone)
      origins[id] = {kNone, Space::Unknown, true};
    else
      continue;
    changed.push_back(id);
  }
  const auto sameRoot = [&](ValueId left, ValueId right) {
    if (left == kNone || right == kNone || code[left].op != code[right].op)
      return false;
    // Such variables come to share their contents, so either will do.
    const Space space = origins[left].space;
    return (space == origins[right].space &&
            (space == Space::Shared || space == Space::Local)) ||
           (code[left].immediate == code[right].immediate &&
            code[left].size == code[right].size);
  };
  while (!changed.empty()) {
    const ValueId id = changed.back();
    changed.pop_back();
    for (const ValueId user : users[id]) {
      if (!carriesPointer(*this, user, id))
        continue;
      Origin merged = origins[user].pointer ? origins[user] : origins[id];
      if (!sameRoot(merged.root, origins[id].root))
        merged.root = kNone;
      if (merged.space != origins[id].space)
        merged.space = Space::Unknown;
      if (merged != origins[user]) {
        origins[user] = merged;
        changed.push_back(user);
      }
    }
  }
}

ValueId Dataflow::loadOf(ValueId id) const {
  const ValueId whole = code[id].op == Op::Part ? code[id].operands[0] : id;
  return code[whole].op == Op::Load ? whole : kNone;
}

Space Dataflow::spaceOf(ValueId access) const {
  if (code[access].op == Op::Texture || code[access].has(Tiled))
    return Space::Global;
  return code[access].has(InShared) ? Space::Shared
                                    : origins[code[access].operands[0]].space;
}

ValueId Dataflow::contentsOf(ValueId access) const {
  const ValueId root = rootOf(access);
  return root != kNone && code[root].op == Op::Variable
             ? contentsByVariable[code[root].immediate]
             : kNone;
}

bool Dataflow::isDriversMemory(ValueId access) const {
  constexpr std::size_t kMaxInstructions = 16;
  const Instruction &each = code[access];
  if ((each.op != Op::Atomic && !each.has(BypassL1)) || each.has(InShared))
    return false;
  std::vector<ValueId> parts{each.operands[0]};
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const Instruction &part = code[parts[at]];
    if (at == kMaxInstructions ||
        (part.op != Op::Constant && (part.op < Op::Copy || part.op > Op::Xor)))
      return false;
    parts.insert(parts.end(), part.operands.begin(), part.operands.end());
  }
  return true;
}

} // namespace gpufeat
