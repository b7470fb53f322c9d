// Works out the guards of a grid or a loop for a whole part of it at once, by
// interval arithmetic.
#pragma once

#include "models/kernel/execute/Intervals.h"
#include "models/kernel/execute/Memory.h"

#include <functional>

namespace gpufeat {

/// Blocks along x, y and z, or iterations along the first.
using Coordinate = std::array<std::uint64_t, 3>;

struct Cuboid {
  Coordinate first{}, last{};

  std::uint64_t size(unsigned axis) const {
    return last[axis] - first[axis] + 1;
  }
  double volume() const {
    return static_cast<double>(size(0)) *
           static_cast<double>(size(1) * size(2));
  }
};

/// `outcomes` has two bits for each guard: whether some thread may find it
/// false, and true.
inline bool mayGive(std::uint64_t outcomes, std::size_t guard, bool side) {
  return (outcomes >> (2 * guard + (side ? 1 : 0)) & 1) != 0;
}

inline bool mayReach(std::uint64_t outcomes, const Guards::Outer &outer) {
  return outer.guard == kNone || mayGive(outcomes, outer.guard, outer.side);
}

/// The range of a fixed or moving node over a part of the whole.
using LeafRange = std::function<Interval(std::uint32_t node, const Cuboid &)>;

class GuardRanges {
public:
  GuardRanges(const Dataflow &data, const Guards &guards, const Memory &memory,
              LeafRange leafRange);

  /// Sets the members below for this place.
  void judge(const Cuboid &place);
  /// How many iterations an inner loop has there.
  Interval iterationsOf(const Guards::Length &length) const;

  const Guards &guards;
  std::vector<TypedInterval> values; ///< By node.
  std::vector<std::uint32_t> axes;   ///< By node: those that it changes along.
  std::uint64_t outcomes = 0;
  /// Along which halving the place might settle a guard.
  std::uint32_t openAxes = 0;
  std::uint64_t judged = 0; ///< Places so far.

  std::uint64_t work() const { return judged * values.size(); }

private:
  void evaluate(std::uint32_t number, const Cuboid &place);
  Interval lookUp(const Instruction &load, const Interval &address) const;

  const Dataflow &data;
  const Memory &memory;
  LeafRange leafRange;
  std::vector<TypedInterval> operands;
};

} // namespace gpufeat
