// From each block that reads a register before writing it, walks backward up to
// the blocks that write it. The cost is that of the live ranges themselves.
#include "models/code/ptx/Liveness.h"

#include <algorithm>

namespace gpufeat::ptx {
namespace {

constexpr std::size_t kMaxLiveEntries = 200'000'000;

template <class Visit>
void forEachRegister(const Operand &operand, Visit visit) {
  for (const Term &term : operand.terms)
    if (term.kind == Term::Register)
      visit(term.index);
    else if (term.kind == Term::Slots)
      for (std::uint32_t slot = 0; slot < term.count; ++slot)
        visit(term.index + slot);
}

} // namespace

bool readsCarry(const Mnemonic &name) {
  return name.is({"addc", "subc", "madc"});
}

bool readsResults(const Mnemonic &name) {
  return name.is({"wgmma"}) && name.has("mma_async");
}

Liveness::Liveness(const Graph &graph, const Structure &structure,
                   const std::vector<RegisterId> &results, RegisterId carry)
    : atStart(graph.blocks.size()), writers(graph.registers.size()) {
  std::vector<std::pair<RegisterId, BlockId>> exposed;
  for (BlockId number = 0; number < graph.blocks.size(); ++number) {
    const Block &block = graph.blocks[number];
    const auto isWritten = [&](RegisterId id) {
      return !writers[id].empty() && writers[id].back() == number;
    };
    const auto read = [&](RegisterId id) {
      if (!isWritten(id))
        exposed.emplace_back(id, number);
    };
    const auto write = [&](RegisterId id) {
      if (!isWritten(id))
        writers[id].push_back(number);
    };
    for (const Statement *statement : block.statements) {
      const Mnemonic *name = statement->name;
      const bool writes = writesFirstOperand(*statement),
                 selects = statement->guard && !block.isGuarded;
      if (selects)
        read(statement->guard->index);
      for (const Operand &operand : statement->operands)
        if (!writes || selects || (name && readsResults(*name)) ||
            &operand != statement->operands.data())
          forEachRegister(operand, read);
      if (name && (readsCarry(*name) || (selects && name->has("cc"))))
        read(carry);
      if (name && name->has("cc"))
        write(carry);
      // A store to a call's parameter both reads and writes its slots.
      if (writes || (name && name->is({"st"}) && !statement->operands.empty() &&
                     statement->operands[0].terms[0].kind == Term::Slots))
        forEachRegister(statement->operands[0], write);
    }
    if (block.sets)
      write(block.sets->first);
    if (block.test != kNone)
      read(block.test);
    if (block.successors.empty())
      std::ranges::for_each(results, read);
  }

  std::ranges::sort(exposed);
  std::size_t entries = 0;
  std::vector<BlockId> pending;
  for (const auto &[id, reader] : exposed)
    for (pending = {reader}; !pending.empty();) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (!atStart[block].empty() && atStart[block].back() == id)
        continue;
      atStart[block].push_back(id);
      if (++entries > kMaxLiveEntries)
        throw Error("too many registers are live across too many branches");
      for (const BlockId from : structure.predecessors[block])
        if (!std::ranges::binary_search(writers[id], from))
          pending.push_back(from);
    }
}

bool Liveness::isWrittenIn(RegisterId id, const Structure::Loop &loop) const {
  const auto writer = std::ranges::lower_bound(writers[id], loop.header);
  return writer != writers[id].end() && *writer <= loop.latch;
}

} // namespace gpufeat::ptx
