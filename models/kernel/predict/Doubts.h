// What a prediction says of its own limits, and how they widen its range.
#pragma once

#include "models/kernel/bounds/Floors.h"
#include "models/kernel/features/DataDependence.h"
#include "models/kernel/predict/Predictor.h"

namespace gpufeat {

/// The prediction has its features, and the assumptions about its data.
void addDoubts(const Kernel &kernel, const Plan &plan,
               const Execution &execution, const Device &device,
               const DataDependence &dependence, Prediction &prediction);

/// Names the floors that the fitted bounds know nothing of, where they matter.
void addFloors(const Kernel &kernel, const Plan &plan, const Floors &floors,
               Prediction &prediction);

} // namespace gpufeat
