// The blocks and loops that a function's jumps imply.
#pragma once

#include "models/formats/program/Program.h"

namespace gpufeat {

using BlockId = std::uint32_t;
constexpr std::uint32_t kNone = ~0U;

struct ControlFlow {
  struct Block {
    ValueId begin = 0, end = 0; ///< `end - 1` is the terminator.
    std::vector<BlockId> predecessors, successors;
    std::uint32_t loop = kNone; ///< The innermost.
  };
  /// Holds the blocks from `header` to `latch`. Outer loops come first.
  struct Loop {
    BlockId header = 0, latch = 0;
    std::uint32_t parent = kNone;
    unsigned depth = 1;
    bool innermost = true;

    bool contains(BlockId block) const {
      return block >= header && block <= latch;
    }
  };

  std::vector<Block> blocks;
  std::vector<Loop> loops;
  std::vector<BlockId> blockOf; ///< By instruction.

  /// Throws where the function does not have the shape that Function states.
  explicit ControlFlow(const Function &function);

  bool isHeader(BlockId block) const {
    return blocks[block].loop != kNone &&
           loops[blocks[block].loop].header == block;
  }
};

constexpr unsigned kMaxLoopDepth = 32;

} // namespace gpufeat
