#include "models/training/fit/Scores.h"

#include "models/base/Quantile.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {

Scores score(const std::vector<Outcome> &outcomes) {
  Scores scores{outcomes.size()};
  const double each = 1 / static_cast<double>(outcomes.size());
  std::vector<double> errors, widths;
  for (const Outcome &outcome : outcomes) {
    const double error = errors.emplace_back(
        std::abs(outcome.predicted.value - outcome.actual) / outcome.actual);
    scores.mean += each * error;
    scores.withinQuarter += error <= 0.25 ? each : 0;
    scores.inRange += outcome.predicted.low <= outcome.actual &&
                              outcome.actual <= outcome.predicted.high
                          ? each
                          : 0;
    if (outcome.predicted.low > 0)
      widths.push_back(outcome.predicted.high / outcome.predicted.low);
  }
  scores.median = quantile(errors, 0.5);
  scores.p90 = quantile(errors, 0.9);
  scores.rangeWidth = quantile(widths, 0.5);
  return scores;
}

} // namespace gpufeat
