// Features and the trees' correction depend on the device too, but not
// smoothly. So they stand still during a fit, and are renewed between fits.
#include "models/training/fit/Calibration.h"

#include "models/base/Error.h"
#include "models/formats/hardware/DeviceFile.h"
#include "models/training/fit/Fitting.h"
#include "models/training/fit/LeastSquares.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

/// The driver's clock is near the real one. Any other figure may be far from
/// a similar GPU's: FP64 rates differ by a factor of 32 within a generation.
constexpr double kClockSpread = 0.1, kFigureSpread = 1;
/// A wide loss first, or the probes of a figure that is far off would pass for
/// outliers.
constexpr std::array kCoarseErrors{1.0, 0.25, kUsualLogError};
constexpr int kFineFits = 3;
/// A pipe's width is a power of two. One that comes out this near to such, as a
/// logarithm, is fixed there, so that it cannot trade against the clock.
constexpr double kNearPowerOfTwo = 0.1;
/// A figure is measured where halving or doubling it changes so many times by
/// so much, as a logarithm.
constexpr long kLeastWitnesses = 4;
constexpr double kTellingChange = 0.2;
constexpr std::size_t kLeastObservations = 50;
/// A median error beyond this says that the times are not this model's to
/// explain, as on a GPU that was busy with other work.
constexpr double kWorstMedianError = 0.2;

constexpr std::array kWidths{&Device::fp32Lanes,    &Device::fp64Lanes,
                             &Device::halfLanes,    &Device::integerLanes,
                             &Device::specialLanes, &Device::l1Bytes};
constexpr std::array kOtherFigures{
    &Device::clockMhz,           &Device::l2UsableBytes,
    &Device::l2ReadGbPerSecond,  &Device::l2WriteGbPerSecond,
    &Device::dramGbPerSecond,    &Device::fp64LatencyCycles,
    &Device::l2LatencyCycles,    &Device::dramLatencyCycles,
    &Device::emptyKernelUs,      &Device::blockDispatchNs,
    &Device::sameAddressAtomicNs};

using Figure = double Device::*;

std::string_view keyOf(decltype(DeviceFigure::member) member) {
  return std::ranges::find(deviceFigures(), member, &DeviceFigure::member)->key;
}

/// No measurement here is good for more digits.
double toFourDigits(double value) {
  return std::stod(fmt::format("{:.3e}", value));
}

Device withValues(Device device, std::span<const Figure> figures,
                  std::span<const double> values) {
  for (std::size_t index = 0; index < figures.size(); ++index)
    device.*figures[index] = values[index];
  device.l2UsableBytes = std::min(device.l2UsableBytes, device.l2Bytes);
  device.dramLatencyCycles =
      std::max(device.dramLatencyCycles, device.l2LatencyCycles);
  return device;
}

/// The measured times, with the features and corrections of one device.
class ProbeEvidence {
public:
  ProbeEvidence(const Device &device, const Model &model,
                const SamplesOn &samplesOn)
      : constants(model.constants), samples(samplesOn(device)) {
    std::vector<Outcome> outcomes;
    for (const Sample &sample : samples)
      for (const Cache cache : {Cache::Warm, Cache::Cold}) {
        if (!sample.error.empty() || sample.timeUs(cache) <= 0)
          continue;
        const Estimate guess = estimate(model, sample.features, device,
                                        sample.circumstances(cache));
        observations.push_back({&sample, cache, 1});
        corrections.push_back(guess.timeUs.value / guess.limits.timeUs);
        if (cache == Cache::Warm && sample.measuredUs >= kShortestScoredUs)
          outcomes.push_back({sample.measuredUs, {guess.timeUs.value}});
      }
    if (observations.size() < kLeastObservations)
      throw Error("there are {} usable times of probes, and a fit needs {}",
                  observations.size(), kLeastObservations);
    scores = score(outcomes);
  }

  std::vector<double> errorsOn(const Device &device) const {
    std::vector<double> errors = corrections;
    for (std::size_t index = 0; index < errors.size(); ++index) {
      const Observation &each = observations[index];
      errors[index] = std::log(
          corrections[index] *
          findLimits(each.sample->features, device, constants, each.cache)
              .timeUs /
          each.timeUs());
    }
    return errors;
  }

  bool bearsOn(Figure figure, const Device &device) const {
    const std::vector<double> errors = errorsOn(device);
    return std::ranges::any_of(std::array{0.5, 2.0}, [&](double factor) {
      Device other = device;
      other.*figure *= factor;
      const std::vector<double> changed = errorsOn(other);
      long witnesses = 0;
      for (std::size_t index = 0; index < errors.size(); ++index)
        witnesses +=
            std::abs(changed[index] - errors[index]) > kTellingChange ? 1 : 0;
      return witnesses >= kLeastWitnesses;
    });
  }

  std::size_t size() const { return observations.size(); }

  Scores scores;

private:
  Constants constants;
  std::vector<Sample> samples;
  std::vector<Observation> observations;
  std::vector<double> corrections;
};

Device fit(const ProbeEvidence &evidence, std::span<const Figure> figures,
           const Device &prior, const Device &start, double usualError) {
  std::vector<FittedParameter> parameters;
  for (const Figure figure : figures)
    parameters.push_back(
        {start.*figure, prior.*figure,
         figure == &Device::clockMhz ? kClockSpread : kFigureSpread});
  std::vector<double> values = fitLeastSquares(
      parameters, std::vector<double>(evidence.size(), 1),
      [&](std::span<const double> tried) {
        return evidence.errorsOn(withValues(start, figures, tried));
      },
      usualError);
  std::ranges::transform(values, values.begin(), toFourDigits);
  return withValues(start, figures, values);
}

} // namespace

const Device &nearestDevice(const Recording::Gpu &gpu) {
  const auto named =
      std::ranges::find(bundledDevices(), gpu.name, &Device::name);
  return named != bundledDevices().end() ? *named
                                         : defaultDevice(gpu.architecture);
}

Device withProperties(const Device &similar, const Recording::Gpu &gpu) {
  Device device = similar;
  device.name = gpu.name;
  device.architecture = gpu.architecture;
  for (auto &[key, source] : device.sources)
    source = "estimate: as on the " + similar.name;
  const auto take = [&]<class Number>(Number Device::*figure, double value) {
    if (value <= 0)
      return;
    device.*figure = static_cast<Number>(value);
    device.sources[std::string(keyOf(figure))] = "the driver, on this GPU";
  };
  take(&Device::multiprocessors, gpu.multiprocessors);
  take(&Device::clockMhz, gpu.clockKhz / 1e3);
  take(&Device::l2Bytes, static_cast<double>(gpu.l2Bytes));
  take(&Device::memoryBytes, static_cast<double>(gpu.memoryBytes));
  take(&Device::maxThreadsPerSm, gpu.limits.threadsPerSm);
  take(&Device::maxBlocksPerSm, gpu.limits.blocksPerSm);
  take(&Device::registersPerSm, gpu.limits.registersPerSm);
  take(&Device::sharedBytesPerSm, gpu.limits.sharedBytesPerSm);
  device.l2UsableBytes =
      std::round(similar.l2UsableBytes * device.l2Bytes / similar.l2Bytes);
  device.reservedSharedBytesPerBlock =
      defaultDevice(gpu.architecture).reservedSharedBytesPerBlock;
  device.maxSharedBytesPerBlock =
      device.sharedBytesPerSm - device.reservedSharedBytesPerBlock;
  device.l1AndSharedBytesPerSm = similar.l1AndSharedBytesPerSm -
                                 similar.sharedBytesPerSm +
                                 device.sharedBytesPerSm;
  return device;
}

Calibration calibrate(const Device &start, const Model &model,
                      const SamplesOn &samplesOn) {
  ProbeEvidence evidence(start, model, samplesOn);
  Calibration result{.device = start, .before = evidence.scores};
  Device &device = result.device;
  std::vector<Figure> figures, waiting(kWidths.begin(), kWidths.end());
  waiting.insert(waiting.end(), kOtherFigures.begin(), kOtherFigures.end());
  const auto refit = [&](double usualError) {
    // One wrong figure can hide the probes of another until it is fixed.
    std::erase_if(waiting, [&](Figure figure) {
      if (!evidence.bearsOn(figure, device))
        return false;
      figures.push_back(figure);
      result.fitted.push_back(keyOf(figure));
      device.sources[std::string(keyOf(figure))] =
          "fitted to the probes by gpufeat calibrate";
      return true;
    });
    device = fit(evidence, figures, start, device, usualError);
    evidence = ProbeEvidence(device, model, samplesOn);
  };
  std::ranges::for_each(kCoarseErrors, refit);
  for (const Figure width : kWidths)
    if (const double whole = std::exp2(std::round(std::log2(device.*width)));
        std::abs(std::log(device.*width / whole)) < kNearPowerOfTwo &&
        std::erase(figures, width) > 0)
      device.*width = whole;
  for (int round = 0; round < kFineFits; ++round)
    refit(kUsualLogError);
  result.after = evidence.scores;
  device.calibrated =
      result.after.count > 0 && result.after.median <= kWorstMedianError;
  device.defaultOfArchitecture = false;
  return result;
}

} // namespace gpufeat
