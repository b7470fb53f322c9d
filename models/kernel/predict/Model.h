// All that is learned from measurements, and its file.
#pragma once

#include "models/base/Ranged.h"
#include "models/kernel/bounds/Limits.h"
#include "models/kernel/predict/Forest.h"
#include "models/kernel/predict/RecordedKernel.h"

#include <cmath>
#include <memory>

namespace gpufeat {

class OtherMethod;

struct Model {
  /// The range is the time times exp(expected error * each end).
  struct Range {
    Forest error; ///< Gives the logarithm of the error to expect.
    double low = -1, high = 1;
  };

  Constants constants;
  Forest correction;           ///< Gives log(measured / analytical).
  std::array<Range, 2> ranges; ///< Without and with data dependence.
  /// The span of each input in training.
  std::vector<float> lowest, highest;
  std::vector<RecordedKernel> recorded; ///< In the order of their identities.
  /// The user's launches that it learned from, with all that a later method
  /// needs to learn from them again. Each is the text of a file of that kind.
  struct Lesson {
    std::string report, device, launches;
  };
  std::vector<Lesson> lessons;
  /// It is of version 1, whose trees for nvcc's code are no longer used.
  bool isOutdated = false;
  /// Where set, it gives the time and the range in place of the trees.
  std::shared_ptr<const OtherMethod> otherMethod;

  /// Null where there is none.
  const RecordedKernel *findRecorded(Identity identity) const;
};

/// What is known of the code that a launch runs, and of its GPU.
struct CodeProvenance {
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

/// A way from features to a time that takes the place of the trees.
class OtherMethod {
public:
  virtual ~OtherMethod() = default;
  /// `coldFactor` is what the state of the cache multiplies the bounds' time
  /// by.
  virtual Ranged timeUs(const Features &features, const Device &device,
                        const CodeProvenance &provenance,
                        double coldFactor) const = 0;
};

/// `timeUs` with the range whose ends lie these logarithms below and above it.
inline Ranged withLogRange(double timeUs, double below, double above) {
  return {timeUs, timeUs * std::exp(-below), timeUs * std::exp(above)};
}

/// The names of the trees' inputs, and their values. None has a unit.
const std::vector<std::string> &inputNames();
std::vector<float> treeInputs(const Features &features, const Limits &limits,
                              const Circumstances &circumstances);

/// The correction that the trees may make, as a logarithm.
double clampCorrection(double correction);

/// From the analytical time in `limits` to the predicted one.
Ranged correct(const Model &model, const Limits &limits,
               const Features &features, const Device &device,
               const Circumstances &circumstances);

struct Estimate {
  Limits limits;
  Ranged timeUs;
};

/// The bounds and their correction, for features that are already at hand.
Estimate estimate(const Model &model, const Features &features,
                  const Device &device, const Circumstances &circumstances);

constexpr std::string_view kModelFileName = "model.cbor";

std::string serializeModel(const Model &model);
/// Throws for a damaged model, or one trained for other inputs.
Model parseModel(std::string_view bytes);

} // namespace gpufeat
