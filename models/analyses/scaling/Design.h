// What the runs and the target settle before any metric is looked at: the
// terms' values, the regimes, and which runs to hold out.
#pragma once

#include "models/analyses/scaling/Curve.h"
#include "models/analyses/scaling/Regression.h"

#include <mutex>

namespace gpufeat::scaling {

struct Columns {
  std::vector<Term> terms;
  /// A row for each run, and a last one for the target.
  Eigen::MatrixXd values;
};

/// Some of the runs, to which a formula is fitted.
struct Regime {
  std::vector<int> runs;
  Curve bounds; ///< Without terms.
  double cost = 0;
  /// Each has 0 for those of `runs` that it holds out, and 1 for the others.
  std::vector<Eigen::VectorXd> folds;
};

struct Design {
  Design(std::vector<Point> runs, const Point &target);

  /// For counts only, and so worked out on first use.
  const Columns &counting() const;
  const Columns &steps() const;
  /// The plainest of `counting`, and the plainest multiples of `steps`.
  const Columns &stepped() const;

  std::vector<Point> points;      ///< The runs, and last the target.
  std::vector<size_t> parameters; ///< Those that vary.
  std::vector<int> byNearness;    ///< The runs, from the target outward.
  /// How far the target lies beyond the runs, in units of their own extent.
  double reach = 0;
  Columns usual;
  /// The first is all of the runs.
  std::vector<Regime> regimes;

private:
  mutable std::once_flag countsMade, stepsMade, multiplesMade;
  mutable Columns counts, plainSteps, multiples;
};

} // namespace gpufeat::scaling
