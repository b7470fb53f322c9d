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

/// All features but those of data dependence. `costs` stand in for the plan's.
Features extractFeatures(const Kernel &kernel, const Plan &plan,
                         const Launch &launch, const Device &device,
                         const Evidence &evidence, const Costs &costs);

} // namespace gpufeat
