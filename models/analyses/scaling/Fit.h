// Finds the formula that carries one metric from the runs to the target.
#pragma once

#include "models/analyses/scaling/Curve.h"
#include "models/base/Ranged.h"

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace gpufeat::scaling {

struct Fit {
  Ranged estimate;
  Curve curve;
  /// Its mean relative error on the runs that were held out.
  double error = 0;
  /// Of the formulas that suit the runs about as well, the furthest from it.
  std::optional<Curve> rival;
};

struct Guide {
  std::span<const double> values; ///< At the runs.
  const Fit *fit = nullptr;
  /// The metric is a share of this one, as misses are of accesses.
  bool isCeiling = false;
};

enum class Nature : std::uint8_t {
  Amount,
  Count, ///< Of calls or chunks, which may rise in exact steps.
  Time,  ///< Differs from run to run.
};

struct Observed {
  /// One for each run; NaN where it was not measured.
  std::span<const double> values;
  std::vector<Guide> guides;
  Nature nature = Nature::Amount;
};

struct Design;

/// For all metrics of one set of runs. Safe to use from several threads.
class Fitter {
public:
  Fitter(std::vector<Point> runs, const Point &target);

  /// Answers from any number of values, however poorly. The estimate is whole
  /// where all values are, and not negative where none is.
  Fit fit(const Observed &observed) const;

  const std::vector<Point> &runs() const { return points; }
  const Point &target() const { return goal; }

private:
  std::shared_ptr<const Design>
  designOf(const std::vector<size_t> &measured) const;

  std::vector<Point> points;
  Point goal;
  mutable std::mutex mutex;
  mutable std::map<std::vector<size_t>, std::shared_ptr<const Design>> designs;
};

/// How far apart two runs are: the sum of the parameters' logarithmic ratios.
double distanceBetween(const Point &a, const Point &b);

} // namespace gpufeat::scaling
