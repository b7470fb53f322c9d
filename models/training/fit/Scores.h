// Error as the project states it: relative, in real time, failures counted.
#pragma once

#include "models/base/Ranged.h"

#include <vector>

namespace gpufeat {

/// Shorter launches are mostly overhead, and are not scored.
constexpr double kShortestScoredUs = 5;

struct Outcome {
  double actual = 0;
  Ranged predicted; ///< 0 without a prediction.
};

/// Errors and shares are fractions.
struct Scores {
  std::size_t count = 0;
  double median = 0, mean = 0, p90 = 0, withinQuarter = 0;
  double inRange = 0;
  double rangeWidth = 0; ///< The median of high over low.
};

Scores score(const std::vector<Outcome> &outcomes);

} // namespace gpufeat
