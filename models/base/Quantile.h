// Quantiles, by linear interpolation between the two nearest values.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace gpufeat {

/// The value that `share` of the ascending `values` lie below; 0 for none.
template <class Number>
double quantileOfSorted(std::span<const Number> values, double share) {
  if (values.empty())
    return 0;
  const double position = share * static_cast<double>(values.size() - 1);
  return std::lerp(static_cast<double>(values[std::floor(position)]),
                   static_cast<double>(values[std::ceil(position)]),
                   position - std::floor(position));
}

inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return quantileOfSorted<double>(values, share);
}

} // namespace gpufeat
