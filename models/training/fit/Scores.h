// Error as the project states it: relative, in real time, failures counted.
#pragma once

#include <vector>

namespace gpufeat {

/// Shorter launches are mostly overhead, and are not scored.
constexpr double kShortestScoredUs = 5;

struct Outcome {
  double actual = 0;
  double predicted = 0, low = 0, high = 0; ///< 0 without a prediction.
};

/// Errors and shares are fractions.
struct Scores {
  std::size_t count = 0;
  double median = 0, mean = 0, p90 = 0, withinQuarter = 0;
  double inRange = 0;
  double rangeWidth = 0; ///< The median of high over low.
};

Scores score(const std::vector<Outcome> &outcomes);

/// Interpolates between the two nearest values; 0 where there are none.
double quantile(std::vector<double> values, double share);

} // namespace gpufeat
