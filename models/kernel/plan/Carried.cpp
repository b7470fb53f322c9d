// Follows branches back to the phis that they depend on, and tells which of
// those only ever have something added to them.
#include "models/kernel/plan/Carried.h"

#include <algorithm>
#include <map>

namespace gpufeat {
namespace {

constexpr std::uint32_t kSeveral = kNone - 1;
/// A sum is followed through this many instructions of its loop.
constexpr std::size_t kMaxSumInstructions = 256;

/// By value: the label of the seeds that depend on it, kSeveral or kNone. What
/// only chooses the place that is read does not count.
std::vector<std::uint32_t>
labelInputs(const Dataflow &data,
            std::vector<std::pair<ValueId, std::uint32_t>> pending) {
  std::vector<std::uint32_t> labels(data.nodes, kNone);
  while (!pending.empty()) {
    const auto [id, label] = pending.back();
    pending.pop_back();
    if (labels[id] == label || labels[id] == kSeveral)
      continue;
    labels[id] = labels[id] == kNone ? label : kSeveral;
    const bool accesses = id < data.code.size() && isAccess(data.code[id].op);
    for (const ValueId input : data.inputs[id])
      if (!accesses || input != data.code[id].operands[0])
        pending.emplace_back(input, labels[id]);
  }
  return labels;
}

/// What also shrinks, as the depth of a stack does, has no trend to go by.
class SumFinder {
public:
  SumFinder(const Dataflow &data, const ControlFlow::Loop &loop, ValueId phi)
      : data(data), loop(loop), known{{phi, true}} {}

  bool growsFromPhi(ValueId id) {
    if (const auto found = known.find(id); found != known.end())
      return found->second;
    if (!data.inLoop(id, loop) || known.size() == kMaxSumInstructions)
      return false;
    // An inner loop's phi is met again on the way round that loop.
    known[id] = data.code[id].op == Op::Phi;
    const bool result = grows(id);
    return known[id] = result;
  }

private:
  bool grows(ValueId id) {
    const auto &operands = data.code[id].operands;
    switch (data.code[id].op) {
    case Op::Phi:
      return data.flow.blockOf[id] != loop.header &&
             std::ranges::all_of(operands, [&](ValueId operand) {
               return growsFromPhi(operand);
             });
    case Op::Select:
      return growsFromPhi(operands[1]) && growsFromPhi(operands[2]);
    case Op::Copy:
    case Op::SignExtend:
      return growsFromPhi(operands[0]);
    case Op::Fma:
      return growsFromPhi(operands[2]);
    case Op::Add:
    case Op::FAdd:
      return !isNegative(data.code[operands[1]]) &&
             growsFromPhi(operands[0]) != growsFromPhi(operands[1]);
    default:
      return false;
    }
  }

  static bool isNegative(const Instruction &each) {
    return each.op == Op::Constant &&
           (each.immediate & each.type.mask()) > each.type.mask() / 2;
  }

  const Dataflow &data;
  const ControlFlow::Loop &loop;
  std::map<ValueId, bool> known;
};

void findTables(const Dataflow &data, const Dependence &dependence,
                std::vector<LoopShape> &loops) {
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (const std::uint32_t loop = data.flow.blocks[data.flow.blockOf[id]].loop;
        loop != kNone && data.code[id].op == Op::Store &&
        dependence.inSlice[id] && dependence.taint[id] == 0)
      loops[loop].fillsTable = true;
}

/// The branches, not on data, that decide whether a loop runs.
std::vector<std::pair<ValueId, std::uint32_t>>
findLoopGuards(const Dataflow &data, const Dependence &dependence,
               const std::vector<LoopShape> &loops) {
  const ControlFlow &flow = data.flow;
  std::vector<std::pair<ValueId, std::uint32_t>> guards;
  for (BlockId block = 0; block < flow.blocks.size(); ++block) {
    const auto &[begin, end, predecessors, successors, loop] =
        flow.blocks[block];
    const auto next = std::ranges::upper_bound(flow.loops, block, {},
                                               &ControlFlow::Loop::header);
    if (successors.size() > 1 && loop != kNone &&
        dependence.taint[end - 1] == 0 && next != flow.loops.end() &&
        next->header < dependence.joins[block] &&
        !std::ranges::binary_search(loops[loop].exits, end - 1))
      guards.emplace_back(end - 1, kSeveral);
  }
  return guards;
}

} // namespace

void findCarriedValues(const Dataflow &data, const Dependence &dependence,
                       std::vector<LoopShape> &loops) {
  if (loops.empty())
    return;
  findTables(data, dependence, loops);
  std::vector<std::pair<ValueId, std::uint32_t>> exits, branches;
  for (std::uint32_t number = 0; number < loops.size(); ++number)
    for (const ValueId exit : loops[number].exits)
      if (dependence.taint[exit] == 0)
        exits.emplace_back(exit, number);
  for (const ControlFlow::Block &block : data.flow.blocks)
    if (block.successors.size() > 1)
      branches.emplace_back(block.end - 1, kSeveral);
  const auto endedLoop = labelInputs(data, std::move(exits)),
             branch = labelInputs(data, std::move(branches)),
             guard = labelInputs(data, findLoopGuards(data, dependence, loops));

  for (std::uint32_t number = 0; number < loops.size(); ++number) {
    const ControlFlow::Loop &loop = data.flow.loops[number];
    LoopShape &shape = loops[number];
    for (ValueId phi = data.flow.blocks[loop.header].begin;
         data.code[phi].op == Op::Phi; ++phi) {
      if (!dependence.inSlice[phi] || branch[phi] == kNone ||
          std::ranges::binary_search(shape.inductions, phi))
        continue;
      const bool setsLength =
          endedLoop[phi] != kNone && endedLoop[phi] != number;
      shape.setsLength |= setsLength;
      shape.keepsSchedule |=
          !setsLength && !loop.innermost && guard[phi] != kNone;
      // Floats are data, whose made-up values are chosen to stay moderate.
      if ((setsLength || data.code[phi].type.kind == Type::Integer) &&
          SumFinder(data, loop, phi)
              .growsFromPhi(data.code[phi].operands.back()))
        shape.sums.push_back(phi);
    }
  }
}

} // namespace gpufeat
