// All that is learned from measurements, and its file.
#pragma once

#include "models/kernel/bounds/Limits.h"
#include "models/kernel/predict/Forest.h"
#include "models/kernel/predict/RecordedKernel.h"

#include <cmath>
#include <memory>

namespace gpufeat {

struct TrainedMethod;

struct Model {
  /// The range is the time times exp(expected error * each end).
  struct Range {
    Forest error; ///< Gives the logarithm of the error to expect.
    double low = -1, high = 1;
  };

  Constants constants;
  Forest correction;           ///< Gives log(measured / analytical).
  Forest nvccCorrection;       ///< Adds to that, for nvcc's code.
  std::array<Range, 2> ranges; ///< Without and with data dependence.
  /// The span of each input in training.
  std::vector<float> lowest, highest;
  std::vector<RecordedKernel> recorded; ///< In the order of their identities.
  /// Where set, it gives the time and the range in place of the trees.
  std::shared_ptr<const TrainedMethod> otherMethod;

  /// Null where there is none.
  const RecordedKernel *findRecorded(Identity identity) const;
};

/// What is known of the code that a launch runs, and of its GPU.
struct CodeProvenance {
  bool builtByNvcc = false;
  /// Logarithms that widen the range, in quadrature.
  double doubtBelow = 0, doubtAbove = 0;
  Identity identity; ///< Needed only by a model with recorded kernels.
};

/// What is known of a launch besides its features.
struct Circumstances {
  Cache cache = Cache::Warm;
  bool dataDependent = false;
  CodeProvenance provenance;
};

struct Estimate {
  Limits limits;
  double timeUs = 0;
  /// Logarithms of the range's ends over the time.
  double below = 0, above = 0;

  double lowUs() const { return timeUs * std::exp(below); }
  double highUs() const { return timeUs * std::exp(above); }
};

/// The names of the trees' inputs, and their values. None has a unit.
const std::vector<std::string> &inputNames();
std::vector<float> treeInputs(const Features &features, const Limits &limits,
                              const Circumstances &circumstances);

/// The correction that the trees may make, as a logarithm.
double clampCorrection(double correction);

Estimate estimate(const Model &model, const Features &features,
                  const Device &device, const Circumstances &circumstances);

constexpr std::string_view kModelFileName = "model.cbor";

std::string serializeModel(const Model &model);
/// Throws for a damaged model, or one trained for other inputs.
Model parseModel(std::string_view bytes);

} // namespace gpufeat
