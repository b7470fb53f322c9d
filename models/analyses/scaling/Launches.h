// Carries the launches of one kernel to the target: how many, of which shape
// and with which arguments.
#pragma once

#include "models/analyses/scaling/Extrapolation.h"

namespace gpufeat::scaling {

/// A launch that stands for `count` of them.
struct TypicalLaunch {
  Launch launch;
  double count = 0;
};

struct ScaledLaunches {
  /// As many for each run that has the kernel, and for the target.
  std::vector<std::vector<TypicalLaunch>> byRun;
  std::vector<TypicalLaunch> atTarget;
  /// What the uncertainty of grids and sizes may multiply the work by.
  double lowFactor = 1, highFactor = 1;
};

/// `launches` has the kernel's, for each run. Throws where they do not fit it.
ScaledLaunches
scaleLaunches(const Extrapolation &extrapolation, const Kernel &kernel,
              const std::vector<std::vector<const CountedLaunch *>> &launches);

} // namespace gpufeat::scaling
