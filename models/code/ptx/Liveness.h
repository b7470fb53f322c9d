// Which registers a statement reads and writes, and which are live where.
#pragma once

#include "models/code/ptx/Structure.h"

namespace gpufeat::ptx {

struct Liveness {
  /// By block, ascending: those that are read before they are written again.
  std::vector<std::vector<RegisterId>> atStart;
  /// By register, ascending: the blocks that write it.
  std::vector<std::vector<BlockId>> writers;

  /// `results` are read where the function returns. `carry` stands for the
  /// carry flag.
  Liveness(const Graph &graph, const Structure &structure,
           const std::vector<RegisterId> &results, RegisterId carry);

  bool isWrittenIn(RegisterId id, const Structure::Loop &loop) const;
};

bool readsCarry(const Mnemonic &name);
/// Whether it adds to the registers that it writes.
bool readsResults(const Mnemonic &name);

} // namespace gpufeat::ptx
