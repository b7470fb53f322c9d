// Climbs a ladder of sizes until the GPU is far ahead or full, and then
// narrows down the last change of side.
#include "models/analyses/offload/Crossover.h"

#include "models/base/Error.h"

#include <cmath>

namespace gpufeat::offload {
namespace {

/// Once the GPU is this much faster, no larger size is tried.
constexpr double kDecidedRatio = 10;
/// While the host is this much faster, every other rung is left out.
constexpr double kDistantRatio = 16;
constexpr double kPrecision = 1.01;
/// What is this much below the largest size is a width or a radius, and stays.
constexpr double kMinorShare = 1. / 8;

/// A stride with many factors of two is slow in a way that its neighbours are
/// not, so the search keeps to odd sizes.
double typical(double size) {
  constexpr double kHarmless = 32;
  size = std::round(size);
  return size > kHarmless && std::fmod(size, 2) == 0 ? size - 1 : size;
}

double logRatio(const Estimate &estimate) {
  return std::log(std::max(estimate.times.deviceUs(), 1e-9) /
                  estimate.times.hostUs);
}

class Search {
public:
  Search(const Estimator &estimator, const Ray &ray)
      : estimator(estimator), function(*estimator.subject.function), ray(ray) {}

  Crossover run() {
    climb();
    auto &curve = result.curve;
    if (curve.empty())
      throw Error("{}", failure);
    const auto offloads = [](auto &entry) { return entry.second.offloads(); };
    const auto lastWin = std::find_if(curve.rbegin(), curve.rend(), offloads);
    const auto lastLoss = std::find_if_not(lastWin, curve.rend(), offloads);
    using enum Crossover::Kind;
    if (lastWin == curve.rend()) {
      result.low = firstBelow(1);
      return std::move(result);
    }
    result.kind = lastWin != curve.rbegin()  ? Between
                  : lastLoss == curve.rend() ? Always
                                             : From;
    const double lost = lastLoss == curve.rend() ? 0 : lastLoss->first;
    if (result.kind == Between)
      result.until = narrow(lastWin->first, std::prev(lastWin)->first);
    result.size = lost ? narrow(lost, curve.upper_bound(lost)->first)
                       : curve.begin()->first;
    result.low = std::min(firstBelow(1), result.size);
    result.high = firstBelow(-1);
    return std::move(result);
  }

private:
  /// Why the size cannot run, without working out its time.
  std::string obstacleAt(double size) const {
    Settings settings = ray.at(size);
    for (const Size &own : function.sizes)
      if (const auto set = settings.find(own.name);
          set != settings.end() && set->second > own.largest)
        return "the largest that its type holds";
    settings.insert(function.defaults.begin(), function.defaults.end());
    if (Counter(function, settings).peakBytes() >
        estimator.system.device.memoryBytes)
      return "the largest that fits the GPU";
    return overruns(function, settings) ? "the largest that its arrays hold"
                                        : "";
  }

  const Estimate *tryAt(double size) try {
    if (!result.curve.contains(size))
      result.curve.emplace(size, estimator.estimate(ray.at(size)));
    return &result.curve[size];
  } catch (const Error &error) {
    failure = error.what();
    return nullptr;
  }

  void climb() {
    double last = 0, size = 1;
    for (; (result.end = obstacleAt(size)).empty();) {
      const Estimate *estimate = tryAt(size);
      // A small size may be one that the function was never meant for.
      if (!estimate && !result.curve.empty()) {
        result.largest = last;
        result.end = "beyond which " + failure;
        return;
      }
      const double ratio =
          estimate ? std::exp(logRatio(*estimate)) : kDistantRatio;
      if (ratio * kDecidedRatio < 1)
        return;
      last = size;
      size = typical(size * (ratio >= kDistantRatio ? 4 : 2) + 1);
    }
    for (double middle;
         (middle = std::floor((last + size) / 2)) > last && middle < size;) {
      if (const std::string end = obstacleAt(middle); end.empty())
        last = middle;
      else
        std::tie(size, result.end) = std::pair(middle, end);
    }
    result.largest = last;
    // With no size to run, this is for the cause.
    tryAt(std::max(typical(last), 1.));
  }

  /// The first size on the side of `above`.
  double narrow(double below, double above) {
    const bool side = result.curve[above].offloads();
    for (;;) {
      const double middle = typical(std::sqrt(below * above));
      if (above < below * kPrecision || middle <= below || middle >= above)
        return above;
      const Estimate *estimate = tryAt(middle);
      if (!estimate)
        return above;
      (estimate->offloads() == side ? above : below) = middle;
    }
  }

  /// Where the GPU starts to win for good if its time is too long (`sign` 1) or
  /// too short (-1) by all of its range. 0 where it never does.
  double firstBelow(double sign) const {
    double first = 0, lastSize = 0, lastExcess = 0;
    for (const auto &[size, estimate] : result.curve) {
      if (result.until && size >= result.until)
        break;
      const double excess =
          logRatio(estimate) - sign * std::log(estimate.ratioFactor);
      if (excess >= 0 && (sign < 0 || result.kind == Crossover::Kind::Never))
        first = 0;
      else if (excess < 0 && first == 0)
        first = lastSize == 0
                    ? size
                    : lastSize * std::pow(size / lastSize,
                                          lastExcess / (lastExcess - excess));
      lastSize = size;
      lastExcess = excess;
    }
    return sign > 0 ? std::floor(first) : std::ceil(first);
  }

  const Estimator &estimator;
  const Function &function;
  const Ray &ray;
  Crossover result;
  std::string failure;
};

} // namespace

Settings Ray::at(double size) const {
  Settings settings = fixed;
  for (const auto &[name, ratio] : ratios)
    settings[name] = std::max(1., std::round(size * ratio));
  return settings;
}

Ray chooseRay(const Function &function, const Settings &given,
              std::vector<std::string> varied) {
  Settings known = given;
  known.insert(function.defaults.begin(), function.defaults.end());
  const auto vary = [&](const auto &wanted) {
    for (const Size &size : function.sizes)
      if (wanted(size) && std::ranges::count(varied, size.name) == 0)
        varied.push_back(size.name);
  };
  const auto varyLargest = [&](const auto &eligible) {
    double largest = 0;
    for (const Size &size : function.sizes)
      if (eligible(size))
        largest = std::max(largest, known[size.name]);
    vary([&](const Size &size) {
      return eligible(size) && known[size.name] >= kMinorShare * largest;
    });
  };
  const bool chosen = !varied.empty();
  vary([&](const Size &size) {
    return size.spatial && !known.contains(size.name);
  });
  vary([&](const Size &size) { return !known.contains(size.name); });
  const bool allKnown = std::ranges::all_of(
      varied, [&](const std::string &name) { return known.contains(name); });
  if (!chosen && allKnown) {
    varyLargest([&](const Size &size) { return size.spatial; });
    if (varied.empty())
      varyLargest([](const Size &) { return true; });
  }
  Ray ray{given};
  for (const std::string &name : varied) {
    ray.fixed.erase(name);
    ray.ratios.emplace_back(name, allKnown && known[varied[0]] > 0
                                      ? known[name] / known[varied[0]]
                                      : 1);
  }
  return ray;
}

const Estimate &Crossover::decisive() const {
  return kind == Kind::From || kind == Kind::Between ? curve.at(size)
                                                     : curve.rbegin()->second;
}

Crossover findCrossover(const Estimator &estimator, const Ray &ray) {
  return Search(estimator, ray).run();
}

bool overruns(const Function &function, const Settings &settings) {
  Counter counter(function, settings);
  return std::ranges::any_of(function.accesses, [&](const Access &access) {
    const Term bytes = function.arrays[access.array].bytes;
    if (!bytes ||
        function.expressions[bytes].operation != Operation::Constant ||
        !function.blocks[access.block].branches.empty())
      return false;
    const auto offsetAt = [&](double position) {
      counter.moveTo(function.blocks[access.block].loop, position);
      return counter.value(access.offset);
    };
    return std::abs(offsetAt(1) - offsetAt(0)) >= counter.value(bytes);
  });
}

} // namespace gpufeat::offload
