#include "models/formats/program/ControlFlow.h"

#include "models/base/Error.h"

namespace gpufeat {

ControlFlow::ControlFlow(const Function &function) {
  if (function.empty() || !isTerminator(function.back().op))
    throw Error("kernel program: a function does not end");
  blockOf.reserve(function.size());
  for (ValueId id = 0, begin = 0; id < function.size(); ++id) {
    blockOf.push_back(blocks.size());
    if (isTerminator(function[id].op)) {
      blocks.push_back({begin, id + 1});
      begin = id + 1;
    }
  }

  std::vector<BlockId> latchOf(blocks.size(), kNone);
  for (BlockId from = 0; from < blocks.size(); ++from) {
    const auto connect = [&](std::uint64_t to) {
      if (to == 0 || to >= blocks.size() ||
          (to <= from && latchOf[to] != kNone) ||
          (!blocks[from].successors.empty() &&
           blocks[from].successors[0] == to))
        throw Error("kernel program: block {} has a bad jump", from);
      blocks[from].successors.push_back(to);
      blocks[to].predecessors.push_back(from);
      if (to <= from)
        latchOf[to] = from;
    };
    const Instruction &last = function[blocks[from].end - 1];
    if (last.op != Op::Return)
      connect(last.immediate);
    if (last.op == Op::Branch)
      connect(last.size);
  }

  std::uint32_t open = kNone;
  for (BlockId block = 0; block < blocks.size(); ++block) {
    while (open != kNone && !loops[open].contains(block))
      open = loops[open].parent;
    if (latchOf[block] != kNone) {
      Loop loop{block, latchOf[block], open};
      if (open != kNone) {
        loop.depth = loops[open].depth + 1;
        loops[open].innermost = false;
        if (loop.latch >= loops[open].latch)
          throw Error("kernel program: loops overlap at block {}", block);
      }
      if (loop.depth > kMaxLoopDepth)
        throw Error("loops nest deeper than the limit of {}", kMaxLoopDepth);
      open = loops.size();
      loops.push_back(loop);
    }
    blocks[block].loop = open;
    const std::uint32_t around = isHeader(block) ? loops[open].parent : open;
    for (const BlockId from : blocks[block].predecessors)
      if (around != kNone && from < loops[around].header)
        throw Error("kernel program: a jump enters a loop at block {}", block);
  }
}

} // namespace gpufeat
