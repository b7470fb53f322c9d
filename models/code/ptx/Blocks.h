// Cuts a function's statements into basic blocks.
#pragma once

#include "models/code/ptx/Syntax.h"

namespace gpufeat::ptx {

struct Block {
  std::vector<const Statement *> statements;
  /// None where it returns. With two, the first is taken where `test` holds.
  std::vector<BlockId> successors;
  /// A predicate, or a register that is compared with `equals`.
  RegisterId test = kNone;
  std::optional<std::uint32_t> equals;
  /// A register that is set last, and to what.
  std::optional<std::pair<RegisterId, std::uint32_t>> sets;
  /// The statement that its end stands for: a branch, or the last before it.
  const Statement *end = nullptr;
  bool forbidsUnrolling = false;
  /// Its statements' guards are already dealt with, by the branch around it.
  bool isGuarded = false;
  /// It is where the text ends, and neither returns nor exits.
  bool isLast = false;
};

/// The first is the entry, which nothing jumps to.
struct Graph {
  std::vector<Block> blocks;
  Types registers;

  RegisterId addRegister(Type type) {
    registers.push_back(type);
    return registers.size() - 1;
  }
};

/// A guarded instruction that does more than set registers gets a block of its
/// own, with a branch around it.
Graph findBlocks(const Body &body);

/// Whether the first operand holds what the statement writes.
bool writesFirstOperand(const Statement &statement);

} // namespace gpufeat::ptx
