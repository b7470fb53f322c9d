// The instructions that the evaluator runs, and where it keeps their values.
#pragma once

#include "models/kernel/plan/Dependence.h"

#include <array>

namespace gpufeat {

struct Steps {
  struct Frame {
    std::vector<ValueId> presets;
    /// Slots below `wide` hold a value for every thread; the others hold one
    /// that is the same for all.
    std::uint32_t wide = 0, slots = 0;
  };
  struct Move {
    std::uint32_t to, from;
  };

  std::vector<Frame> frames;                ///< By function.
  std::vector<std::vector<ValueId>> blocks; ///< Without phis and terminators.
  std::vector<std::uint32_t> slots;         ///< By value.
  /// By block and successor: what sets the successor's phis, in a safe order.
  std::vector<std::array<std::vector<Move>, 2>> moves;
  std::vector<ValueId> accesses;
  std::vector<std::uint32_t> accessNumbers; ///< By value, into `accesses`.

  /// `inSlice` has the values that are to be worked out.
  Steps(const Dataflow &data, const std::vector<bool> &inSlice);
};

} // namespace gpufeat
