#include "models/kernel/plan/Guards.h"

#include <algorithm>
#include <map>

namespace gpufeat {
namespace {

/// These bound the cost of judging the guards once.
constexpr std::size_t kMaxGuards = 32, kMaxNodes = 400;
constexpr unsigned kMaxNodeDepth = 64;

class GuardFinder {
public:
  /// `loop` is kNone for the grid.
  GuardFinder(const Dataflow &data, const std::vector<LoopShape> &loops,
              const Dependence &dependence,
              const std::vector<BlockId> &dominators, std::uint32_t loop)
      : data(data), loops(loops), dependence(dependence),
        dominators(dominators), loop(loop) {}

  Guards run() {
    const ControlFlow &flow = data.flow;
    const BlockId end =
        loop == kNone ? data.entries[1] : flow.loops[loop].latch + 1;
    for (BlockId block = loop == kNone ? 0 : flow.loops[loop].header;
         block < end; ++block)
      for (ValueId id = flow.blocks[block].begin; id < flow.blocks[block].end;
           ++id)
        if (const Op op = data.code[id].op;
            (op == Op::Branch && !isOwnExit(id)) ||
            (op == Op::Select && dependence.bounds[id]))
          consider(id, block);
    return std::move(found);
  }

private:
  using Node = Guards::Node;

  bool isOwnExit(ValueId branch) const {
    return loop != kNone &&
           std::ranges::binary_search(loops[loop].exits, branch);
  }

  void consider(ValueId id, BlockId block) {
    if (found.guards.size() == kMaxGuards || found.nodes.size() > kMaxNodes)
      return;
    const std::size_t before = found.nodes.size();
    const std::uint32_t condition = nodeOf(data.code[id].operands[0], 0);
    if (!moves[condition]) {
      for (const Node &unused : std::span(found.nodes).subspan(before))
        numbers.erase(unused.value);
      found.nodes.resize(before);
      moves.resize(before);
      return;
    }
    Guards::Guard guard{condition, block, data.code[id].op == Op::Branch};
    for (BlockId at = block; dominators[at] != kNone && guard.outer == kNone;
         at = dominators[at])
      if (const auto outer = branches.find(dominators[at]);
          outer != branches.end() &&
          data.flow.blocks[at].predecessors.size() == 1) {
        guard.outer = outer->second;
        guard.outerSide = data.flow.blocks[outer->first].successors[0] == at;
      }
    if (guard.isBranch)
      branches[block] = found.guards.size();
    found.guards.push_back(guard);
  }

  Node::Kind kindOf(ValueId id) const {
    const Instruction &each = data.code[id];
    if (loop != kNone && !data.inLoop(id, data.flow.loops[loop]))
      return Node::Fixed;
    if (loop != kNone && std::ranges::binary_search(loops[loop].inductions, id))
      return Node::Moving;
    if (isPreset(each)) {
      const auto name = static_cast<SpecialRegister>(each.immediate);
      return each.op == Op::Register && name >= SpecialRegister::BlockX &&
                     name <= SpecialRegister::BlockZ
                 ? Node::Moving
                 : Node::Fixed;
    }
    // The host may have said what a variable or a struct holds.
    if (const ValueId load = data.loadOf(id);
        loop == kNone && load != kNone &&
        data.code[data.code[load].operands[0]].op < Op::Register)
      return Node::Fixed;
    const bool computes = each.op == Op::Phi
                              ? !data.flow.isHeader(data.flow.blockOf[id])
                              : each.op >= Op::Copy && each.op <= Op::Convert;
    return computes && each.type != Type::real(16) ? Node::Computed
                                                   : Node::Unknowable;
  }

  std::uint32_t nodeOf(ValueId id, unsigned depth) {
    if (const auto known = numbers.find(id); known != numbers.end())
      return known->second;
    Node node{depth == kMaxNodeDepth ? Node::Unknowable : kindOf(id), id};
    bool moving = node.kind == Node::Moving;
    if (node.kind == Node::Computed) {
      bool unknowable = false;
      for (const ValueId operand : data.code[id].operands) {
        const std::uint32_t part =
            node.operands.emplace_back(nodeOf(operand, depth + 1));
        moving |= moves[part];
        unknowable |= found.nodes[part].kind == Node::Unknowable;
      }
      // Logic can still be settled by its other operand.
      if (unknowable &&
          (data.code[id].type.bits != 1 || data.code[id].op == Op::Compare)) {
        node = {Node::Unknowable, id};
        moving = false;
      }
    }
    moves.push_back(moving);
    found.nodes.push_back(std::move(node));
    return numbers[id] = found.nodes.size() - 1;
  }

  const Dataflow &data;
  const std::vector<LoopShape> &loops;
  const Dependence &dependence;
  const std::vector<BlockId> &dominators;
  std::uint32_t loop;
  Guards found;
  std::vector<bool> moves; ///< By node.
  std::map<ValueId, std::uint32_t> numbers;
  std::map<BlockId, std::uint32_t> branches; ///< The guards that are branches.
};

/// By block: the last block that every path to it passes; kNone for an entry.
/// Blocks stand in topological order, but for the jumps back to a loop's
/// header, which change nothing.
std::vector<BlockId> findDominators(const ControlFlow &flow) {
  std::vector<BlockId> dominators(flow.blocks.size(), kNone);
  for (BlockId block = 0; block < flow.blocks.size(); ++block)
    for (BlockId from : flow.blocks[block].predecessors) {
      if (from >= block)
        continue;
      BlockId &common = dominators[block];
      while (common != kNone && from != kNone && from != common)
        from > common ? from = dominators[from] : common = dominators[common];
      common = from;
    }
  return dominators;
}

} // namespace

std::vector<Guards> findGuards(const Dataflow &data,
                               const std::vector<LoopShape> &loops,
                               const Dependence &dependence) {
  const std::vector<BlockId> dominators = findDominators(data.flow);
  std::vector<Guards> all;
  for (std::uint32_t loop = 0; loop <= loops.size(); ++loop)
    all.push_back(GuardFinder(data, loops, dependence, dominators,
                              loop == loops.size() ? kNone : loop)
                      .run());
  return all;
}

} // namespace gpufeat
