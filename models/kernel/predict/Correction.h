// Corrects predictions by times that were measured nearby.
//
// A model's error e = log(measured / predicted) is taken for a Gaussian process
// over *places*: whatever describes a launch or a call. Its covariance k(a, b)
// says how alike the errors at two places are, and the noise n(a) how much a
// measurement scatters. With the errors e at the measured places x, and
// K = k(x, x) + diag n(x), the error to expect at a new place p is
//
//     k(p, x) · w,   where w = K⁻¹ e.
//
// Had place i been left out, its error would have been missed by wᵢ / (K⁻¹)ᵢᵢ.
// (Rasmussen and Williams, Gaussian Processes for Machine Learning, equations
// 2.25 and 5.12.)
#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

namespace gpufeat {

/// What a correction has learned, whatever its places are.
struct CorrectionWeights {
  std::vector<double> weights; ///< w
  /// The mean size of the miss at a place that is left out.
  double spread = 0;

  /// `entry` gives K on and below its diagonal.
  static CorrectionWeights
  solve(std::span<const double> logErrors,
        const std::function<double(std::size_t, std::size_t)> &entry);
};

/// `Place` has the members `covariance(other)` and `noise()`.
template <class Place> struct Correction : CorrectionWeights {
  std::vector<Place> places;

  /// Takes time in the cube of the places.
  static Correction fit(std::vector<Place> places,
                        std::span<const double> logErrors) {
    assert(places.size() == logErrors.size());
    const auto entry = [&](std::size_t row, std::size_t column) {
      return places[row].covariance(places[column]) +
             (row == column ? places[row].noise() : 0);
    };
    return {solve(logErrors, entry), std::move(places)};
  }

  struct Result {
    double logFactor = 0;
    double doubtLeft = 1; ///< The share of the range that still applies.
  };

  Result at(const Place &place) const {
    const double own = place.covariance(place);
    double logFactor = 0, explained = 0;
    for (std::size_t index = 0; index < places.size(); ++index) {
      const Place &timed = places[index];
      const double alike = place.covariance(timed);
      logFactor += weights[index] * alike;
      // The nearest place alone gives a bound on the variance that is left.
      explained =
          std::max(explained, alike * alike / own /
                                  (timed.covariance(timed) + timed.noise()));
    }
    return {logFactor, std::sqrt(1 - explained)};
  }
};

} // namespace gpufeat
