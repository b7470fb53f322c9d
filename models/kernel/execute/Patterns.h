// The patterns that describe a buffer by a few numbers, and their elements.
#pragma once

#include "models/formats/launch/Hints.h"
#include "models/kernel/execute/Lanes.h"

#include <span>
#include <string_view>

namespace gpufeat {

struct PatternForm {
  std::string_view name, usage;
  unsigned fewestValues, mostValues;
  /// Throws for values out of their range.
  Contents (*make)(std::span<const double> values);
};

std::span<const PatternForm> patternForms();

using WarpReals = std::array<double, kWarpSize>;

/// For each lane, an element of any pattern but bytes. An index is a whole
/// number below 2^52, and a random number lies between 0 and 1.
WarpReals elementsOf(const Contents &contents, const WarpReals &indices,
                     const WarpReals &randoms);

} // namespace gpufeat
