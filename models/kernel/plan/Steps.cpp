#include "models/kernel/plan/Steps.h"

#include <algorithm>
#include <map>
#include <queue>

namespace gpufeat {
namespace {

struct Lifetime {
  ValueId value, begin, end;
};

/// The evaluator has to see it, whether or not its result is needed.
bool alwaysRuns(const Instruction &each) {
  return isAccess(each.op) || each.op == Op::Call || each.op == Op::Exact ||
         each.isWork(WorkKind::Sleep);
}

/// Blocks run in the order they stand, so a lifetime is one stretch of code.
Lifetime lifetimeOf(const Dataflow &data, ValueId id, ValueId first) {
  const ControlFlow &flow = data.flow;
  const BlockId home = flow.blockOf[id];
  Lifetime life{id, isPreset(data.code[id]) ? first : id, id};
  const auto cover = [&](ValueId at) {
    life.begin = std::min(life.begin, at);
    life.end = std::max(life.end, at);
    for (std::uint32_t loop = flow.blocks[flow.blockOf[at]].loop;
         loop != kNone && !data.inLoop(id, flow.loops[loop]);
         loop = flow.loops[loop].parent) {
      life.begin =
          std::min(life.begin, flow.blocks[flow.loops[loop].header].begin);
      life.end = std::max(life.end, flow.blocks[flow.loops[loop].latch].end);
    }
  };
  if (data.code[id].op == Op::Phi)
    for (const BlockId from : flow.blocks[home].predecessors)
      cover(flow.blocks[from].end - 1);
  // A call writes all its results at once.
  if (data.code[id].op == Op::Part && data.loadOf(id) == kNone)
    cover(data.code[id].operands[0]);
  return life;
}

std::vector<Lifetime> findLifetimes(const Dataflow &data,
                                    const std::vector<bool> &inSlice,
                                    ValueId first, ValueId end) {
  const ControlFlow &flow = data.flow;
  std::vector<Lifetime> lives(end - first);
  for (ValueId id = first; id < end; ++id)
    if (inSlice[id])
      lives[id - first] = lifetimeOf(data, id, first);
  const auto use = [&](ValueId value, ValueId at) {
    ValueId &last = lives[value - first].end;
    last = std::max(last, at);
    for (std::uint32_t loop = flow.blocks[flow.blockOf[at]].loop;
         loop != kNone && !data.inLoop(value, flow.loops[loop]);
         loop = flow.loops[loop].parent)
      last = std::max(last, flow.blocks[flow.loops[loop].latch].end);
  };
  for (ValueId id = first; id < end; ++id) {
    const Instruction &each = data.code[id];
    if (!inSlice[id] && !alwaysRuns(each) && each.op != Op::Return)
      continue;
    const auto &from = flow.blocks[flow.blockOf[id]].predecessors;
    for (std::size_t i = 0; i < each.operands.size(); ++i)
      use(each.operands[i],
          each.op == Op::Phi ? flow.blocks[from[i]].end - 1 : id);
    if (each.op == Op::Part && data.loadOf(id) != kNone)
      use(data.code[each.operands[0]].operands[0], id);
  }
  std::vector<Lifetime> sliced;
  for (ValueId id = first; id < end; ++id)
    if (inSlice[id])
      sliced.push_back(lives[id - first]);
  std::ranges::stable_sort(sliced, {}, &Lifetime::begin);
  return sliced;
}

Steps::Frame allocate(const Dataflow &data, const std::vector<Lifetime> &lives,
                      std::vector<std::uint32_t> &slots) {
  Steps::Frame frame;
  std::vector<ValueId> narrow;
  using Held = std::pair<ValueId, std::uint32_t>;
  std::priority_queue<Held, std::vector<Held>, std::greater<>> held;
  for (const Lifetime &life : lives) {
    const Instruction &each = data.code[life.value];
    if (isPreset(each))
      frame.presets.push_back(life.value);
    if (each.op < Op::Register) {
      narrow.push_back(life.value);
      continue;
    }
    const bool reuse = !held.empty() && held.top().first < life.begin;
    slots[life.value] = reuse ? held.top().second : frame.wide++;
    if (reuse)
      held.pop();
    held.emplace(life.end, slots[life.value]);
  }
  // One more breaks cycles among moves.
  frame.slots = ++frame.wide;
  for (const ValueId id : narrow)
    slots[id] = frame.slots++;
  return frame;
}

/// Orders moves that are meant to happen at once.
std::vector<Steps::Move> sequence(std::vector<Steps::Move> moves,
                                  std::uint32_t spare) {
  std::erase_if(moves,
                [](const Steps::Move &move) { return move.to == move.from; });
  if (moves.size() < 2)
    return moves;
  std::map<std::uint32_t, std::uint32_t> sourceOf, readers;
  for (const auto &[to, from] : moves)
    if (sourceOf.emplace(to, from).second)
      ++readers[from];
  std::vector<Steps::Move> ordered;
  // Setting a slot may leave its source unread, which can then be set in turn.
  const auto setChain = [&](std::uint32_t slot, std::uint32_t saved) {
    while (readers[slot] == 0 && sourceOf.contains(slot)) {
      const std::uint32_t from = sourceOf.extract(slot).mapped();
      ordered.push_back({slot, from == saved ? spare : from});
      --readers[slot = from];
    }
  };
  for (const Steps::Move &move : moves)
    setChain(move.to, kNone);
  // Only cycles are left.
  while (!sourceOf.empty()) {
    const std::uint32_t saved = sourceOf.begin()->first;
    ordered.push_back({spare, saved});
    readers[saved] = 0;
    setChain(saved, saved);
  }
  return ordered;
}

} // namespace

Steps::Steps(const Dataflow &data, const std::vector<bool> &inSlice)
    : blocks(data.flow.blocks.size()), slots(data.code.size(), kNone),
      moves(blocks.size()), accessNumbers(data.code.size(), kNone) {
  const ControlFlow &flow = data.flow;
  for (std::size_t function = 0; function + 1 < data.entries.size();
       ++function) {
    const BlockId entry = data.entries[function],
                  end = data.entries[function + 1];
    frames.push_back(
        allocate(data,
                 findLifetimes(data, inSlice, flow.blocks[entry].begin,
                               flow.blocks[end - 1].end),
                 slots));
    for (BlockId block = entry; block < end; ++block)
      for (std::size_t side = 0; side < flow.blocks[block].successors.size();
           ++side) {
        const ControlFlow::Block &next =
            flow.blocks[flow.blocks[block].successors[side]];
        const auto position =
            std::ranges::lower_bound(next.predecessors, block) -
            next.predecessors.begin();
        std::vector<Move> parallel;
        for (ValueId phi = next.begin; data.code[phi].op == Op::Phi; ++phi)
          if (inSlice[phi])
            parallel.push_back(
                {slots[phi], slots[data.code[phi].operands[position]]});
        moves[block][side] =
            sequence(std::move(parallel), frames.back().wide - 1);
      }
  }
  for (ValueId id = 0; id < data.code.size(); ++id) {
    const Instruction &each = data.code[id];
    if (isAccess(each.op)) {
      accessNumbers[id] = accesses.size();
      accesses.push_back(id);
    }
    const bool computed = inSlice[id] && !isPreset(each) &&
                          each.op != Op::Phi && !isTerminator(each.op) &&
                          (each.op != Op::Part || data.loadOf(id) != kNone);
    if (computed || alwaysRuns(each))
      blocks[flow.blockOf[id]].push_back(id);
  }
}

} // namespace gpufeat
