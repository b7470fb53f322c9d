// All runs side by side: each call path's metrics over the parameters.
#pragma once

#include "models/analyses/scaling/Run.h"

#include <span>

namespace gpufeat::scaling {

constexpr size_t kMaxRuns = 10'000;

struct Series {
  std::string callpath, metric;
  std::vector<double> byRun; ///< NaN where it was not measured.
};

struct Measurements {
  std::vector<std::string> parameters;
  std::vector<std::vector<double>> points; ///< Distinct and ascending.
  std::vector<Run> runs;                   ///< Without their values.
  std::vector<size_t> pointOfRun;
  std::vector<Series> series; ///< By call path.

  /// The median of the runs at each point; NaN where none has a value.
  std::vector<double> byPoint(std::span<const double> byRun) const;
  /// "n=4096 p=8"
  std::string describe(std::span<const double> point) const;
};

/// The labels that are numbers in all runs and differ between them; all such
/// where none differs.
std::vector<std::string> parametersOf(const std::vector<Run> &runs);

/// Throws where a run lacks one of `parameters`, and where runs that agree in
/// them all are told apart by another label.
Measurements tabulate(std::vector<Run> runs,
                      std::vector<std::string> parameters);

} // namespace gpufeat::scaling
