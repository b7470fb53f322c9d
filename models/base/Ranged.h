// A predicted amount together with its uncertainty.
#pragma once

#include <limits>

namespace gpufeat {

/// The true amount should lie from `low` to `high` nine times in ten.
///
/// Sums add the ends, which takes the errors of the parts to go the same way.
/// For launches that one model predicts, they mostly do.
struct Ranged {
  double value = 0, low = 0, high = 0;

  /// Where no more is known than a lower bound. A sum with it is one too.
  static Ranged atLeast(double bound) {
    return {bound, bound, std::numeric_limits<double>::infinity()};
  }
  bool isBounded() const {
    return high < std::numeric_limits<double>::infinity();
  }

  Ranged &operator+=(const Ranged &other) {
    return *this = {value + other.value, low + other.low, high + other.high};
  }
  /// `factor` is not negative.
  friend Ranged operator*(double factor, const Ranged &amount) {
    return {factor * amount.value, factor * amount.low,
            factor == 0 ? 0 : factor * amount.high};
  }
};

} // namespace gpufeat
