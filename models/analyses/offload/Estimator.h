// The time of one function on either side of one system, corrected by any
// timings of that function in the system's table.
#pragma once

#include "models/analyses/offload/Demand.h"

namespace gpufeat::offload {

struct Estimate {
  Settings settings;
  Demand demand;
  Times times;
  /// Nine in ten times, and ratios of the two, are right within these factors.
  double hostFactor = 1, deviceFactor = 1, ratioFactor = 1;

  bool offloads() const { return times.deviceUs() < times.hostUs; }
};

/// Of those in `reports` whose name is `name`, with or without its scopes and
/// template arguments; where that is empty, of all that hold a directive.
std::vector<Offloadable> findFunctions(const ReportSet &reports,
                                       std::string_view name,
                                       const Answerer &answerer,
                                       const Question &question);

/// The function's settings for a timing. Throws where that lacks a size.
Settings settingsOf(const Timing &timing, const Function &function);
bool isTimingOf(const Timing &timing, const Offloadable &subject);

class Estimator {
public:
  /// Borrows `system`.
  Estimator(const Offloadable &subject, const System &system);

  /// `settings` hold every size that has no default. Throws as `demandOf` does.
  Estimate estimate(Settings settings) const;

  std::size_t timingsUsed() const { return used; }
  /// Why timings that bear the function's name could not be used.
  const std::set<std::string> &timingErrors() const { return errors; }

  const Offloadable subject;
  const System &system;

private:
  /// Logarithms: of the predicted host time, and of measured over predicted.
  using Corrections = std::map<double, std::vector<double>>;

  Corrections hostCorrections, deviceCorrections;
  std::size_t used = 0;
  std::set<std::string> errors;
};

} // namespace gpufeat::offload
