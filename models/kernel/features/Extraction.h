// Works out the features of a launch.
#pragma once

#include "models/kernel/features/DataDependence.h"
#include "models/kernel/features/Features.h"
#include "models/kernel/features/Traffic.h"

namespace gpufeat {

/// What a launch was seen to do, before it is summed up in features.
struct Evidence {
  Occupancy occupancy;
  Execution execution;
  Traffic traffic;
};

/// Throws for a launch that the GPU would refuse. The kernel needs a program.
std::shared_ptr<const Evidence> gatherEvidence(const Kernel &kernel,
                                               const Launch &launch,
                                               const Device &device,
                                               const Effort &effort = {});

/// All features but those of data dependence. `costs` stand in for the plan's.
Features extractFeatures(const Kernel &kernel, const Launch &launch,
                         const Device &device, const Evidence &evidence,
                         const Costs &costs);

struct LaunchAnalysis {
  Features features;
  DataDependence dependence;
  std::shared_ptr<const Evidence> evidence;
};

/// Throws as `gatherEvidence` does.
LaunchAnalysis analyseLaunch(const Kernel &kernel, const Launch &launch,
                             const Device &device, const Effort &effort = {});

} // namespace gpufeat
