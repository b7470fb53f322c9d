// Fits a GPU's rates and latencies to the times that the probes took on it.
#pragma once

#include "models/formats/recording/Recording.h"
#include "models/training/fit/Samples.h"
#include "models/training/fit/Scores.h"

#include <functional>

namespace gpufeat {

/// The bundled device of that name, else the nearest by architecture.
const Device &nearestDevice(const Recording::Gpu &gpu);

/// `similar`, with what the driver said of `gpu` in place of its own.
Device withProperties(const Device &similar, const Recording::Gpu &gpu);

struct Calibration {
  /// Not `calibrated` where the probes' times fit no figures.
  Device device;
  std::vector<std::string_view> fitted; ///< The keys of the fitted figures.
  Scores before, after;                 ///< On the probes, with a warm cache.
};

/// The measured probes, with their features on a device.
using SamplesOn = std::function<std::vector<Sample>(const Device &)>;

/// The model stays as it is, as do the figures that no probe depends on.
/// Throws where there are too few measurements.
Calibration calibrate(const Device &start, const Model &model,
                      const SamplesOn &samplesOn);

} // namespace gpufeat
