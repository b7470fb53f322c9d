// Fits a system's figures to the times of OpenACC benchmarks, and scores the
// fit on each function while that function is left out.
#pragma once

#include "models/analyses/offload/Crossover.h"

namespace gpufeat::offload {

struct Benchmark {
  struct Point {
    Timing timing;
    Demand demand;
  };

  Offloadable subject;
  std::vector<Point> points; ///< By size.
};

/// Only the figures of a side that has times change. They start from their
/// priors, and not from `system`.
System fitSystem(System system, const std::vector<Benchmark> &benchmarks,
                 const Benchmark *leftOut = nullptr);

struct Validation {
  std::string function;
  /// Predicted over measured, at each size that has the time or both times.
  std::vector<double> host, device, ratio;
  /// The chosen side's time over the faster one's.
  std::vector<double> choice;
  /// Between the two measured sizes around it; nothing where none pays.
  std::optional<double> measuredCrossover;
  std::optional<double> crossover;
  double low = 0, high = 0;
  double largestMeasured = 0;
};

/// Also sets the system's error factors.
std::vector<Validation> validate(System &system,
                                 const std::vector<Benchmark> &benchmarks);

} // namespace gpufeat::offload
