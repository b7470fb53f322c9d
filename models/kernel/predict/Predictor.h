// From a kernel and a launch to a time, a range and their causes.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Assumption.h"
#include "models/formats/launch/Launch.h"
#include "models/kernel/predict/Model.h"
#include "models/formats/program/Kernel.h"

#include <filesystem>
#include <memory>

namespace gpufeat {

struct Evidence;

/// The model that is compiled in.
std::shared_ptr<const Model> bundledModel();
/// Throws for a missing, damaged or mismatched model.
std::shared_ptr<const Model> loadModel(const std::filesystem::path &folder);

/// The time that one resource alone would allow.
struct Bound {
  std::string_view limit; ///< "dram", "l2", "fp32", "latency", "launch", ...
  double timeUs = 0;
};

struct Prediction {
  /// Parameters whose unknown value the work depends on. Unless this is empty,
  /// nothing else here is filled in.
  std::vector<unsigned> unsetParameters;

  double timeUs = 0, lowUs = 0, highUs = 0;
  std::vector<Bound> bounds; ///< Largest first: the first is the limit.
  bool dataDependent = false;
  std::vector<Assumption> assumptions; ///< Weightiest first.
  Features features;
  CodeProvenance provenance;
  Launch launch; ///< That the features are of, with its hints.
  std::shared_ptr<const Evidence> evidence; ///< Large: drop it if not needed.
};

/// All of a prediction that needs no model: everything but the times and the
/// bounds. Throws as `predict` does.
Prediction examine(const Kernel &kernel, const Launch &launch,
                   const Device &device);

/// Safe to call from several threads. Throws for a kernel without a program
/// and for a launch that the GPU would refuse.
Prediction predict(const Kernel &kernel, const Launch &launch,
                   const Device &device, const Model &model, Cache cache);

} // namespace gpufeat
