// Works out an instruction for whole ranges of its operands.
#pragma once

#include "models/formats/program/Program.h"
#include "models/kernel/execute/Lanes.h"

namespace gpufeat {

/// Every value lies from `low` to `high`. Integers count as signed, but for
/// truth values, which are 0 and 1. The type holds any of 64 bits exactly.
struct Interval {
  long double low = 0, high = 0;

  static Interval all(Type type);
  static Interval of(Word bits, Type type);
  /// What these integers come to when they are cut to `type`.
  static Interval wrapped(long double low, long double high, Type type);

  bool operator==(const Interval &) const = default;
  bool isPoint() const { return low == high; }
  Interval magnitude() const {
    return {std::max({low, -high, 0.0L}), std::max(-low, high)};
  }
  Interval hull(const Interval &other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
};

struct TypedInterval : Interval {
  Type type;
};

/// For all that `compute` takes, but for what crosses lanes. It may be wider
/// than the true range, and is exact where the operands are points.
Interval rangeOf(const Instruction &instruction,
                 std::span<const TypedInterval> operands);

} // namespace gpufeat
