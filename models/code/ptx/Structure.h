// Brings any control flow into the shape that a kernel program's has.
#pragma once

#include "models/code/ptx/Blocks.h"

namespace gpufeat::ptx {

struct Structure {
  /// It holds the blocks from `header` to `latch`.
  struct Loop {
    BlockId header = 0, latch = 0;
  };

  std::vector<Loop> loops;
  std::vector<std::uint32_t> loopOf; ///< By block: the innermost, or kNone.
  std::vector<std::vector<BlockId>> predecessors; ///< By block, ascending.
};

/// Drops the blocks that nothing reaches, and orders the others so that each
/// loop is contiguous and only its last block jumps back. Each loop gets one
/// block that leads into it, and blocks of its own to leave to. The block that
/// `isLast` stands last.
Structure structure(Graph &graph);

} // namespace gpufeat::ptx
