// The profile of a run that was never made: every series, carried to a target.
#pragma once

#include "models/analyses/scaling/Fit.h"
#include "models/analyses/scaling/Measurements.h"

namespace gpufeat::scaling {

using Target = std::vector<std::pair<std::string, double>>;

struct Projection {
  std::string callpath, metric;
  std::vector<double> byPoint; ///< As measured; NaN where it was not.
  Fit fit;
  std::string model;
  std::vector<size_t> guides; ///< The rows that the formula may use.
  bool isFromReport = false;  ///< Then `fit` has only its estimate.
  /// Its range is wide because the runs may all have fitted in the cache.
  bool mayOutgrowCache = false;
  /// Where the range is wide: the run that would narrow it most.
  std::optional<Point> runToAdd;
  std::string note, error;
};

class Extrapolation {
public:
  /// Throws where the runs are too few to reach the target.
  Extrapolation(std::vector<Run> runs, const Target &target);

  const Measurements &measurements() const { return measured; }
  /// Its points are those of `measurements`, without the constant parameters.
  const Fitter &fitter() const { return *search; }
  const VariableNames &names() const { return variables; }

  /// Indices of the measurements' runs, from the target outward.
  std::vector<size_t> runsByNearness() const;
  /// Null where there is no such row.
  const Projection *find(const std::string &callpath,
                         std::string_view metric) const;
  /// A row's formula, at any parameters.
  double valueAt(const Projection &row, Point point) const;
  /// "n=4096 p=8"
  std::string describe(const Point &point) const;

  std::vector<Projection> rows;      ///< By call path.
  std::vector<Projection> addedRows; ///< Of metrics that no run measured.
  std::vector<double> processesByPoint;
  double processes = 1; ///< At the target.

private:
  void fitCallpath(size_t first, size_t end);
  void fitRow(Projection &row, const std::vector<Guide> &guides) const;
  Point withGuides(const Projection &row, Point point) const;
  Point bestRunToAdd(const Projection &row) const;

  Measurements measured;
  std::vector<double> goal;
  std::vector<size_t> varying; ///< Indices of parameters.
  VariableNames variables;
  std::optional<Fitter> search;
  std::vector<Point> runsToAdd; ///< To choose from.
};

} // namespace gpufeat::scaling
