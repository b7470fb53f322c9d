// Estimates the machine instructions that each instruction becomes.
#pragma once

#include "models/kernel/plan/Costs.h"

namespace gpufeat {

struct Selected {
  /// Several kinds, for a division or a root.
  struct Share {
    MachineKind kind = MachineKind::Other;
    float count = 0;
  };

  std::array<Share, 4> shares{};
  float depth = 0; ///< Cycles from its operands to its result; 0 for a load.
  float flops = 0;
};

std::vector<Selected> selectInstructions(const Dataflow &data);

} // namespace gpufeat
