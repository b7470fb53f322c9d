// Builds SSA form in one pass over the ordered blocks. A live register needs a
// phi where its predecessors disagree, at the header of a loop that writes it,
// and where its value leaves the loop that made it.
#include "models/code/ptx/Lowering.h"

#include <algorithm>

namespace gpufeat::ptx {

Lowering::Lowering(Builder &builder, const Body &body,
                   Surroundings &surroundings)
    : b(builder), surroundings(surroundings), graph(findBlocks(body)),
      shape(structure(graph)), carry(graph.addRegister(kBit)),
      values(graph.registers.size(), kNone), incoming(graph.blocks.size()),
      headerPhis(graph.blocks.size()) {}

void Lowering::moveTo(const Statement *statement) {
  lines.resize(b.code.size() - firstInstruction, line);
  line = statement ? statement->line : 0;
  if (const std::uint32_t known =
          statement ? surroundings.location(statement->place) : 0)
    b.location = known;
}

void Lowering::enter(BlockId block, const Liveness &live) {
  const std::vector<BlockId> &from = shape.predecessors[block];
  const std::uint32_t loop = shape.loopOf[block];
  const bool isHeader = loop != kNone && shape.loops[loop].header == block;
  // The first instruction of the outermost loop that ends before here.
  ValueId leftBehind = kNone;
  for (const auto &[header, latch] : shape.loops)
    if (latch < block &&
        std::ranges::any_of(
            from,
            [&](BlockId each) { return each >= header && each <= latch; }))
      leftBehind = std::min(leftBehind, blockStarts[header]);
  const std::vector<Values> edges = std::move(incoming[block]);
  for (std::size_t at = 0; at < live.atStart[block].size(); ++at) {
    const RegisterId id = live.atStart[block][at];
    Values operands;
    for (const Values &edge : edges)
      operands.push_back(edge[at]);
    const ValueId first = values[id] = operands[0];
    const bool varies = isHeader && live.isWrittenIn(id, shape.loops[loop]);
    if (!varies &&
        std::ranges::count(operands, first) == std::ssize(operands) &&
        (first < leftBehind || isPreset(b.code[first])))
      continue;
    values[id] = b.emit(Op::Phi, graph.registers[id], std::move(operands));
    if (isHeader)
      headerPhis[block].emplace_back(values[id], at);
  }
}

void Lowering::leave(BlockId number, const Liveness &live,
                     const Values &results) {
  const Block &block = graph.blocks[number];
  if (block.successors.empty()) {
    const Mnemonic *name = block.end ? block.end->name : nullptr;
    const Leaving leaving = !name                ? Leaving::Return
                            : name->is({"exit"}) ? Leaving::Exit
                            : name->is({"trap"}) ? Leaving::Trap
                                                 : Leaving::Return;
    b.emit(Op::Return, {}, results, static_cast<int>(leaving));
    return;
  }
  std::uint16_t flags = 0;
  for (const BlockId next : block.successors)
    if (next > number) {
      Values &edge = incoming[next].emplace_back();
      for (const RegisterId id : live.atStart[next])
        edge.push_back(read(id));
    } else {
      flags = graph.blocks[next].forbidsUnrolling ? NoUnroll : 0;
      for (const auto &[phi, at] : headerPhis[next]) {
        const ValueId again = read(live.atStart[next][at]);
        b.code[phi].operands.push_back(again);
      }
    }
  const BlockId taken = firstBlock + block.successors[0];
  if (block.successors.size() == 1) {
    b.emit(Op::Jump, {}, {}, taken, 0, flags);
    return;
  }
  ValueId test = read(block.test);
  if (block.equals)
    test = b.compare(test, Equal, b.constant(b.typeOf(test), *block.equals));
  b.emit(Op::Branch, {}, {test}, taken, firstBlock + block.successors[1],
         flags);
}

Values Lowering::run(const std::vector<RegisterId> &results, bool isFragment) {
  const Liveness live(graph, shape, results, carry);
  firstBlock = b.block;
  firstInstruction = b.code.size();
  for (const RegisterId id : live.atStart[0])
    if (values[id] == kNone)
      undefined.push_back(id);
  Values last;
  for (BlockId number = 0; number < graph.blocks.size(); ++number) {
    const Block &block = graph.blocks[number];
    moveTo(block.statements.empty() ? block.end : block.statements[0]);
    blockStarts.push_back(b.code.size());
    if (number > 0)
      enter(number, live);
    for (const Statement *statement : block.statements) {
      moveTo(statement);
      lower(*statement, block.isGuarded);
    }
    moveTo(block.end);
    if (block.sets)
      write(block.sets->first, b.word(block.sets->second));
    last.clear();
    for (const RegisterId id : results)
      if (block.successors.empty())
        last.push_back(read(id));
    if (!isFragment || !block.isLast)
      leave(number, live, isFragment ? Values{} : last);
    if (b.code.size() > kMaxProgramInstructions)
      throw Error("the kernel has more instructions than the limit of {}",
                  kMaxProgramInstructions);
  }
  moveTo(nullptr);
  // No thread comes to the end of a fragment that always exits.
  if (isFragment && !graph.blocks.back().isLast) {
    last.clear();
    for (const RegisterId id : results)
      last.push_back(b.constant(graph.registers[id], 0));
  }
  return last;
}

} // namespace gpufeat::ptx
