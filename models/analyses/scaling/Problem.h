// One metric's values at the runs, weighted for fitting, and what they say
// before any formula is searched for.
#pragma once

#include "models/analyses/scaling/Design.h"
#include "models/analyses/scaling/Fit.h"

namespace gpufeat::scaling {

struct Problem {
  /// `measured` has the index among `observed`'s runs of each of the design's.
  Problem(const Design &design, const Observed &observed,
          const std::vector<size_t> &measured);

  /// How much a factor of e in the error on these runs weighs against the
  /// costs of terms.
  double evidenceIn(const Regime &regime) const;

  /// A product of powers, or of powers and an exponential of one parameter,
  /// whose exponents are fitted to the logarithms of the values.
  std::optional<Term> freeTerm(const Regime &regime,
                               std::optional<size_t> exponential = {}) const;

  bool spansDecades() const {
    return values.maxCoeff() > 10 * values.minCoeff();
  }

  /// The cost of a value at the target that the runs make unlikely.
  double implausibility(double value, bool isExponential) const;

  const Design &design;
  const Observed &observed;
  std::vector<Point> points; ///< The design's, with the guides filled in.
  Eigen::VectorXd values, weights;
  bool isWhole = false, isSigned = false;
  double typical = 0;    ///< The size of the values near the target.
  double negligible = 0; ///< Smaller values have no relative error to speak of.
  double noise = 0;      ///< A relative error below which a fit is exact.

private:
  double informationIn(const Regime &regime) const;

  /// From the nearest run to the target, by a plain power law.
  std::optional<double> growth;
};

} // namespace gpufeat::scaling
