#include "models/training/fit/Scores.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {

double quantile(std::vector<double> values, double share) {
  if (values.empty())
    return 0;
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below],
                   values[std::min(below + 1, values.size() - 1)],
                   position - std::floor(position));
}

Scores score(const std::vector<Outcome> &outcomes) {
  Scores scores{outcomes.size()};
  const double each = 1 / static_cast<double>(outcomes.size());
  std::vector<double> errors, widths;
  for (const Outcome &outcome : outcomes) {
    const double error = errors.emplace_back(
        std::abs(outcome.predicted - outcome.actual) / outcome.actual);
    scores.mean += each * error;
    scores.withinQuarter += error <= 0.25 ? each : 0;
    scores.inRange +=
        outcome.low <= outcome.actual && outcome.actual <= outcome.high ? each
                                                                        : 0;
    if (outcome.low > 0)
      widths.push_back(outcome.high / outcome.low);
  }
  scores.median = quantile(errors, 0.5);
  scores.p90 = quantile(errors, 0.9);
  scores.rangeWidth = quantile(widths, 0.5);
  return scores;
}

} // namespace gpufeat
