// Measured launches as the data of a study.
#pragma once

#include "models/training/fit/Samples.h"
#include "models/training/study/Dataset.h"

#include <memory>

namespace gpufeat {

/// The launches that were measured on one GPU.
struct GpuLaunches {
  Device device;
  std::vector<Sample> samples;
};

/// Takes the launches that have features and a time. Without a `model`, the
/// shipped one is trained anew in each fold, on the first GPU that it has.
Dataset datasetOfLaunches(std::vector<GpuLaunches> gpus,
                          std::shared_ptr<const Model> model);

} // namespace gpufeat
