// The host is fitted first, since code outside the regions counts on both
// sides.
#include "models/training/fit/SystemFit.h"

#include "models/base/Parallel.h"
#include "models/base/Quantile.h"
#include "models/training/fit/LeastSquares.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::offload {
namespace {

/// Wall times of a shared machine scatter more than a kernel's do.
constexpr double kUsualLogError = 0.15;
constexpr double kRangeShare = 0.9;
/// Below this a time is mostly the clock's.
constexpr double kLeastRangedUs = 1;
/// A side that was given up for being slow is taken to cost this much more.
constexpr double kGivenUpFactor = 2;

void fitSide(System &system, const std::vector<const Benchmark::Point *> &all,
             bool host) {
  const auto measured = host ? &Timing::hostUs : &Timing::deviceUs;
  std::vector<const Benchmark::Point *> points = all;
  std::erase_if(points,
                [&](auto *point) { return !(point->timing.*measured); });
  if (points.empty())
    return;
  std::vector<double System::*> members;
  std::vector<FittedParameter> parameters;
  for (const SystemFigure &figure : systemFigures())
    if (figure.prior > 0 && figure.isOfHost() == host) {
      members.push_back(figure.member);
      parameters.push_back({figure.prior, figure.prior, figure.spread});
    }
  const auto errorsAt = [&](std::span<const double> values) {
    for (std::size_t i = 0; i < members.size(); ++i)
      system.*members[i] = values[i];
    std::vector<double> errors;
    for (const Benchmark::Point *point : points) {
      const Times times = timesOf(point->demand, system);
      errors.push_back(std::log((host ? times.hostUs : times.deviceUs()) /
                                *(point->timing.*measured)));
    }
    return errors;
  };
  errorsAt(fitLeastSquares(parameters, std::vector<double>(points.size(), 1),
                           errorsAt, kUsualLogError));
}

Validation validateOne(const System &system, const Benchmark &benchmark) {
  const Function &function = *benchmark.subject.function;
  Validation result{function.name};
  const Ray ray = chooseRay(function, {}, {});
  std::optional<std::pair<double, double>> lastLoss;
  for (const auto &[timing, demand] : benchmark.points) {
    const Times times = timesOf(demand, system);
    const double size = ray.ratios.empty()
                            ? 0
                            : settingsOf(timing, function)[ray.ratios[0].first];
    result.largestMeasured = size;
    if (timing.hostUs)
      result.host.push_back(times.hostUs / *timing.hostUs);
    if (timing.deviceUs)
      result.device.push_back(times.deviceUs() / *timing.deviceUs);
    const bool both = timing.hostUs && timing.deviceUs;
    const double ratio = both            ? *timing.deviceUs / *timing.hostUs
                         : timing.hostUs ? kGivenUpFactor
                                         : 1 / kGivenUpFactor;
    result.choice.push_back(
        std::max(1., times.deviceUs() < times.hostUs ? ratio : 1 / ratio));
    if (!both)
      continue;
    if (*timing.hostUs >= kLeastRangedUs)
      result.ratio.push_back(result.device.back() / result.host.back());
    if (ratio >= 1) {
      lastLoss = {size, std::log(ratio)};
      result.measuredCrossover.reset();
    } else if (lastLoss && !result.measuredCrossover) {
      const auto [below, excess] = *lastLoss;
      result.measuredCrossover =
          below * std::pow(size / below, excess / (excess - std::log(ratio)));
    }
  }
  if (result.host.empty() || result.device.empty())
    result.choice.clear();
  return result;
}

double factorOf(const std::vector<Validation> &all,
                std::vector<double> Validation::*ratios, double otherwise) {
  std::vector<double> factors;
  for (const Validation &one : all)
    for (const double ratio : one.*ratios)
      factors.push_back(std::max(ratio, 1 / ratio));
  return factors.empty() ? otherwise : quantile(factors, kRangeShare);
}

} // namespace

System fitSystem(System system, const std::vector<Benchmark> &benchmarks,
                 const Benchmark *leftOut) {
  std::vector<const Benchmark::Point *> points;
  for (const Benchmark &benchmark : benchmarks)
    if (&benchmark != leftOut)
      for (const Benchmark::Point &point : benchmark.points)
        points.push_back(&point);
  fitSide(system, points, /*host=*/true);
  fitSide(system, points, /*host=*/false);
  return system;
}

std::vector<Validation> validate(System &system,
                                 const std::vector<Benchmark> &benchmarks) {
  System blind = system;
  blind.timings.clear();
  std::vector<System> folds(benchmarks.size());
  std::vector<Validation> all(benchmarks.size());
  parallelFor(benchmarks.size(), [&](std::size_t i) {
    folds[i] = fitSystem(blind, benchmarks, &benchmarks[i]);
    all[i] = validateOne(folds[i], benchmarks[i]);
  });
  system.hostFactor = factorOf(all, &Validation::host, system.hostFactor);
  system.deviceFactor = factorOf(all, &Validation::device, system.deviceFactor);
  system.ratioFactor = factorOf(all, &Validation::ratio, system.ratioFactor);
  parallelFor(benchmarks.size(), [&](std::size_t i) {
    const Ray ray = chooseRay(*benchmarks[i].subject.function, {}, {});
    if (ray.ratios.empty())
      return;
    folds[i].ratioFactor = system.ratioFactor;
    const Crossover found =
        findCrossover(Estimator(benchmarks[i].subject, folds[i]), ray);
    if (found.kind != Crossover::Kind::Never)
      all[i].crossover = found.size;
    all[i].low = found.low;
    all[i].high = found.high;
  });
  return all;
}

} // namespace gpufeat::offload
