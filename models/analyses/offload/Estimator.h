// The time of one function on either side of one system, corrected by any
// timings of that function in the system's table.
#pragma once

#include "models/analyses/offload/Demand.h"
#include "models/kernel/predict/Correction.h"

namespace gpufeat::offload {

struct Estimate {
  Settings settings;
  Demand demand;
  Times times;
  /// Nine in ten times, and ratios of the two, are right within these factors.
  double hostFactor = 1, deviceFactor = 1, ratioFactor = 1;

  bool offloads() const { return times.deviceUs() < times.hostUs; }
};

/// Of those in its reports whose name is `name`, with or without its scopes and
/// template arguments; where that is empty, of all that hold a directive.
std::vector<Offloadable> findFunctions(const Answerer &answerer,
                                       std::string_view name);

/// The function's settings for a timing. Throws where that lacks a size.
Settings settingsOf(const Timing &timing, const Function &function);
bool isTimingOf(const Timing &timing, const Offloadable &subject);

/// A call's place among the timings of its function.
struct WorkSize {
  double logHostUs = 0; ///< As predicted.
  double timings = 1;   ///< How many the error at this place is the mean of.

  double covariance(const WorkSize &other) const;
  double noise() const;
};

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
  Correction<WorkSize> hostCorrection, deviceCorrection;
  std::size_t used = 0;
  std::set<std::string> errors;
};

} // namespace gpufeat::offload
