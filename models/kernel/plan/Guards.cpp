#include "models/kernel/plan/Guards.h"

#include "models/kernel/plan/Trends.h"

#include <algorithm>
#include <set>

namespace gpufeat {
namespace {

/// These bound the cost of judging the guards once.
constexpr std::size_t kMaxGuards = 32, kMaxNodes = 400;
constexpr unsigned kMaxNodeDepth = 64;
/// Code without a loop is costly from so many instructions on.
constexpr ValueId kCostlyInstructions = 128;

class GuardFinder {
public:
  /// `loop` is kNone for the grid.
  GuardFinder(const Dataflow &data, const std::vector<LoopShape> &loops,
              const Dependence &dependence,
              const std::vector<BlockId> &dominators, std::uint32_t loop)
      : data(data), loops(loops), dependence(dependence),
        dominators(dominators), loop(loop),
        trends(data, loops, dependence, loop) {}

  Guards run() {
    const ControlFlow &flow = data.flow;
    const BlockId end =
        loop == kNone ? data.entries[1] : flow.loops[loop].latch + 1;
    const BlockId first = loop == kNone ? 0 : flow.loops[loop].header;
    bool calls = false;
    for (ValueId id = flow.blocks[first].begin; id < flow.blocks[end - 1].end;
         ++id) {
      const Op op = data.code[id].op;
      calls |= op == Op::Call;
      if ((op == Op::Branch && !isOwnExit(id)) ||
          (op == Op::Select && dependence.bounds[id]))
        addGuard(id);
    }
    for (BlockId block = first; block < end; ++block)
      findUnevenWork(block, true);
    for (BlockId block = std::max(end, data.entries[1]);
         calls && block < flow.blocks.size(); ++block)
      findUnevenWork(block, false);
    if (loop != kNone && loops[loop].leavesEarly)
      for (const ValueId exit : loops[loop].exits)
        addExit(exit);
    return std::move(found);
  }

private:
  using Node = Guards::Node;

  bool isOwnExit(ValueId branch) const {
    return loop != kNone &&
           std::ranges::binary_search(loops[loop].exits, branch);
  }

  Guards::Outer outerOf(BlockId block) const {
    for (BlockId at = block; dominators[at] != kNone; at = dominators[at])
      if (const auto outer = branches.find(dominators[at]);
          outer != branches.end() &&
          data.flow.blocks[at].predecessors.size() == 1)
        return {outer->second,
                data.flow.blocks[outer->first].successors[0] == at};
    return {};
  }

  void addGuard(ValueId id) {
    if (found.guards.size() == kMaxGuards || found.nodes.size() > kMaxNodes)
      return;
    const std::size_t before = found.nodes.size();
    const std::uint32_t condition = nodeOf(data.code[id].operands[0], 0);
    if (!moves[condition]) {
      for (const Node &unused : std::span(found.nodes).subspan(before))
        numbers.erase({unused.value, kNone});
      found.nodes.resize(before);
      moves.resize(before);
      return;
    }
    const BlockId block = data.flow.blockOf[id];
    found.guards.push_back({condition, id, outerOf(block)});
    if (data.code[id].op == Op::Branch)
      branches[block] = found.guards.size() - 1;
  }

  /// Whether the node has one value for all threads of a block or an iteration.
  bool isExact(std::uint32_t node) const {
    std::vector<bool> needed(node + 1);
    needed[node] = true;
    for (std::uint32_t at = node + 1; at-- > 0;) {
      if (needed[at] && found.nodes[at].kind == Node::Unknowable)
        return false;
      for (const std::uint32_t operand : found.nodes[at].operands)
        needed[operand] = needed[operand] || needed[at];
    }
    return !dependence.perThread[found.nodes[node].value];
  }

  bool leadsToCostlyCode(BlockId block) const {
    const ControlFlow &flow = data.flow;
    const BlockId join =
        std::min<BlockId>(dependence.joins[block], flow.blocks.size());
    const auto next = std::ranges::upper_bound(flow.loops, block, {},
                                               &ControlFlow::Loop::header);
    return (next != flow.loops.end() && next->header < join) ||
           flow.blocks[join - 1].end - flow.blocks[block].end >=
               kCostlyInstructions ||
           std::any_of(data.code.begin() + flow.blocks[block].end,
                       data.code.begin() + flow.blocks[join - 1].end,
                       [](const auto &each) { return each.op == Op::Call; });
  }

  /// Nodes do not reach into a callee, so only one's `own` blocks get any.
  void findUnevenWork(BlockId block, bool own) {
    const std::uint32_t around = data.flow.blocks[block].loop;
    if (data.flow.isHeader(block) && around != loop)
      for (const LoopShape::Limit &limit : loops[around].limits)
        addLength(around, limit.compare, own);
    const ValueId id = data.flow.blocks[block].end - 1;
    if (data.code[id].op != Op::Branch || dependence.taint[id] != 0 ||
        (around != kNone &&
         std::ranges::binary_search(loops[around].exits, id)) ||
        !leadsToCostlyCode(block) ||
        !trends.of(data.code[id].operands[0]).uneven)
      return;
    found.isUneven = true;
    if (const auto guard = branches.find(block);
        guard == branches.end() ||
        !isExact(found.guards[guard->second].condition))
      found.opaqueBranches.push_back(block);
  }

  void addLength(std::uint32_t inner, ValueId limit, bool own) {
    if (dependence.taint[limit] != 0)
      return;
    const auto &sides = data.code[limit].operands;
    const Trend a = trends.of(sides[0]), b = trends.of(sides[1]), both = a | b;
    if (a.isRemainder || b.isRemainder || !both.moves ||
        !(both.uneven || both.bends))
      return;
    found.isUneven |= both.uneven;
    bool exact = false;
    if (own && found.nodes.size() <= 2 * kMaxNodes) {
      entered = inner;
      Guards::Length length{.from = nodeOf(sides[0], 0),
                            .to = nodeOf(sides[1], 0),
                            .limit = limit,
                            .outer = outerOf(data.flow.loops[inner].header),
                            .onlyBends = !both.uneven};
      entered = kNone;
      for (const ValueId phi : loops[inner].inductions)
        if (numbers.contains({phi, inner}) && stepOf(data, phi) != kNone)
          length.step = nodeOf(stepOf(data, phi), 0);
      const std::array parts{length.from, length.to,
                             length.step == kNone ? length.to : length.step};
      exact = std::ranges::all_of(parts, [&](auto at) { return isExact(at); });
      if (std::ranges::none_of(parts, [&](std::uint32_t at) {
            return found.nodes[at].kind == Node::Unknowable;
          }))
        found.lengths.push_back(length);
    }
    if (both.uneven && !exact)
      found.opaqueLoops.push_back(inner);
  }

  /// Whether each thread iterates on floats of its own until they pass a bound,
  /// as in a fractal. Most that ever leave such a loop do so early.
  bool testsEscape(ValueId condition) const {
    std::set<ValueId> seen;
    for (std::vector<ValueId> pending{condition};
         !pending.empty() && seen.size() < kMaxNodes;) {
      const ValueId id = pending.back();
      pending.pop_back();
      const Instruction &each = data.code[id];
      if (!data.inLoop(id, data.flow.loops[loop]) || !seen.insert(id).second)
        continue;
      if (each.type.kind == Type::Float && dependence.perThread[id] &&
          each.op == Op::Phi && data.flow.isHeader(data.flow.blockOf[id]))
        return true;
      pending.insert(pending.end(), each.operands.begin(), each.operands.end());
    }
    return false;
  }

  void addExit(ValueId id) {
    const Instruction &branch = data.code[id];
    if (dependence.taint[id] == 0 && !loops[loop].waits &&
        !loops[loop].counts && !loops[loop].limits.empty() &&
        !testsEscape(branch.operands[0]))
      found.exits.push_back({nodeOf(branch.operands[0], 0),
                             !data.flow.loops[loop].contains(branch.immediate),
                             outerOf(data.flow.blockOf[id])});
  }

  Node::Kind kindOf(ValueId id) const {
    const Instruction &each = data.code[id];
    if (loop != kNone && !data.inLoop(id, data.flow.loops[loop]))
      return Node::Fixed;
    if (loop != kNone && std::ranges::binary_search(loops[loop].inductions, id))
      return Node::Moving;
    if (isPreset(each))
      return isBlockId(each) ? Node::Moving : Node::Fixed;
    // The host may have said what a variable or a struct holds.
    if (const ValueId load = data.loadOf(id);
        loop == kNone && load != kNone &&
        data.code[data.code[load].operands[0]].op < Op::Register)
      return Node::Fixed;
    if (each.op == Op::Load && each.type.bits != 0 &&
        dependence.taint[id] == 0 && data.contentsOf(id) == kNone &&
        data.rootOf(id) != kNone)
      return Node::Lookup;
    const bool computes = each.op == Op::Phi
                              ? !data.flow.isHeader(data.flow.blockOf[id])
                              : each.op >= Op::Copy && each.op <= Op::Convert;
    return computes && each.type != Type::real(16) ? Node::Computed
                                                   : Node::Unknowable;
  }

  std::uint32_t nodeOf(ValueId id, unsigned depth) {
    const bool isInside =
        entered != kNone && data.inLoop(id, data.flow.loops[entered]);
    const std::pair key{id, isInside ? entered : kNone};
    if (const auto known = numbers.find(key); known != numbers.end())
      return known->second;
    if (isInside && std::ranges::binary_search(loops[entered].inductions, id))
      return numbers[key] = nodeOf(data.code[id].operands.front(), depth);
    Node node{depth == kMaxNodeDepth ? Node::Unknowable : kindOf(id), id};
    bool moving = node.kind == Node::Moving;
    if (node.kind == Node::Computed || node.kind == Node::Lookup) {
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
    return numbers[key] = found.nodes.size() - 1;
  }

  const Dataflow &data;
  const std::vector<LoopShape> &loops;
  const Dependence &dependence;
  const std::vector<BlockId> &dominators;
  std::uint32_t loop;
  Trends trends;
  Guards found;
  std::vector<bool> moves; ///< By node.
  /// While set, nodes are for the first iteration of this inner loop.
  std::uint32_t entered = kNone;
  /// By value, and by `entered` for a value in that loop.
  std::map<std::pair<ValueId, std::uint32_t>, std::uint32_t> numbers;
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
