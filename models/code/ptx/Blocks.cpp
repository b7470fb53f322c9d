#include "models/code/ptx/Blocks.h"

#include <algorithm>

namespace gpufeat::ptx {
namespace {

/// Doing it for all threads and keeping the result for some costs no more.
bool isSelectable(const Mnemonic &name) {
  return name.is({"mov", "add", "sub", "mul", "mad", "fma", "neg", "min", "max",
                  "and", "or", "xor", "not", "shl", "shr", "setp", "selp",
                  "cvt"});
}

class Cutter {
public:
  explicit Cutter(const Body &body) : body(body) {
    // Labels' blocks are numbered after the entry.
    graph.blocks.resize(1 + body.labels);
    graph.registers = body.registers;
  }

  Graph run() {
    for (const Statement &statement : body.statements)
      add(statement);
    graph.blocks[open].isLast = true;
    return std::move(graph);
  }

private:
  BlockId addBlock() {
    graph.blocks.emplace_back();
    return graph.blocks.size() - 1;
  }

  /// Ends the open block, and opens the one that threads reach whose guard does
  /// not hold.
  void branch(const Statement &statement, BlockId target) {
    const BlockId next = addBlock();
    Block &block = graph.blocks[std::exchange(open, next)];
    block.end = &statement;
    block.successors = {target};
    if (!statement.guard)
      return;
    block.test = statement.guard->index;
    block.successors.insert(
        block.successors.begin() + (statement.guard->negated ? 0 : 1), next);
  }

  /// A jump through a table becomes a chain of comparisons.
  BlockId addSwitch(const Statement &statement) {
    const Term &index = statement.operands[0].terms[0];
    if (index.kind != Term::Register)
      throw Error("line {}: a branch's index is no register", statement.line);
    BlockId rest = 1 + statement.targets.back();
    for (std::uint32_t entry = statement.targets.size() - 1; entry-- > 0;) {
      graph.blocks.push_back(
          {.successors = {1 + statement.targets[entry], rest},
           .test = index.index,
           .equals = entry,
           .end = &statement});
      rest = graph.blocks.size() - 1;
    }
    return rest;
  }

  /// Whether the statement can join the guarded block before it.
  bool sharesGuard(const Statement &statement) const {
    if (guarded == kNone || !graph.blocks[open].statements.empty() ||
        graph.blocks[guarded].successors[0] != open)
      return false;
    const Statement &last = *graph.blocks[guarded].statements.back();
    return last.guard->index == statement.guard->index &&
           last.guard->negated == statement.guard->negated &&
           !(writesFirstOperand(last) &&
             std::ranges::count(last.operands[0].terms, last.guard->index,
                                &Term::index) != 0);
  }

  void add(const Statement &statement) {
    const Mnemonic *name = statement.name;
    if (statement.label != kNone) {
      graph.blocks[open].successors = {1 + statement.label};
      open = 1 + statement.label;
    } else if (statement.forbidsUnrolling) {
      graph.blocks[open].forbidsUnrolling = true;
    } else if (name && name->is({"bra"})) {
      branch(statement, 1 + statement.targets[0]);
    } else if (name && name->is({"brx"})) {
      branch(statement, addSwitch(statement));
    } else if (name && name->is({"ret", "exit", "trap"})) {
      graph.blocks.push_back({.end = &statement});
      branch(statement, graph.blocks.size() - 1);
    } else if (name && statement.guard && !isSelectable(*name)) {
      if (!sharesGuard(statement)) {
        guarded = addBlock();
        branch(statement, guarded);
        graph.blocks[guarded] = {
            .successors = {open}, .end = &statement, .isGuarded = true};
      }
      graph.blocks[guarded].statements.push_back(&statement);
    } else {
      graph.blocks[open].statements.push_back(&statement);
      graph.blocks[open].end = &statement;
    }
  }

  const Body &body;
  Graph graph;
  BlockId open = 0, guarded = kNone;
};

} // namespace

Graph findBlocks(const Body &body) { return Cutter(body).run(); }

bool writesFirstOperand(const Statement &statement) {
  if (statement.operands.empty() || statement.operands[0].isAddress)
    return false;
  if (!statement.name)
    return true;
  const Mnemonic &name = *statement.name;
  if (name.is({"call"}))
    return statement.operands[0].isList;
  if (name.is({"bar", "barrier"}))
    return name.has("red");
  return !name.is(
             {"cp", "nanosleep", "stackrestore", "setmaxnreg", "pmevent"}) &&
         !name.hasAny({"dealloc", "wait_group"});
}

} // namespace gpufeat::ptx
