// Predicts the launches of one kernel, and remembers the answers.
#pragma once

#include "models/emulator/gpu/Gpu.h"
#include "models/emulator/gpu/Pointers.h"
#include "models/kernel/execute/Execution.h"

#include <unordered_map>

namespace gpufeat::emulator {

/// A launch's time, before the state of the cache is known.
struct Timing {
  Outcome outcome; ///< With the warm time.
  Ranged coldUs;
  double footprintBytes = 0;
  /// What the range would be with guessed data, as factors.
  double guessedLow = 1, guessedHigh = 1;
  /// Guessed data chose some branches, though they seemed not to matter.
  bool needsChecking = false;
};

std::string geometryKeyOf(const Launch &launch);

class Timer {
public:
  Timer(const Kernel &kernel, const Plan &plan, const Device &device,
        const Model &model)
      : kernel(kernel), plan(plan), device(device), model(model) {}

  /// Empty where the time may depend on data, or a sample cannot tell it.
  std::optional<Timing> withoutData(const Launch &launch);
  /// From what it was seen to do.
  Timing observed(const Launch &launch, Execution execution);
  /// From a sample, on the buffers as they are before it runs.
  Timing sampled(const Launch &launch, const Pointers &pointers);

private:
  std::string keyOf(const Launch &launch) const;
  Timing timingOf(const Prediction &prediction, bool isReal) const;

  const Kernel &kernel;
  const Plan &plan;
  const Device &device;
  const Model &model;
  bool needsData = false; ///< One of its launches has.
  double longestSavedUs = 0;
  std::unordered_map<std::string, Timing> byArguments, byCounts, lastReal;
};

} // namespace gpufeat::emulator
