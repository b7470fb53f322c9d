// Where every run has as many different launches, they pair up in order.
// Otherwise each run is cut into equal shares of its threads, and the launch in
// the middle of a share stands for it.
#include "models/analyses/scaling/Launches.h"

#include "models/base/Error.h"
#include "models/formats/launch/Arguments.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxPairedLaunches = 64, kShares = 16, kMaxCoveredFields = 16;
constexpr double kMaxExtent = 0x1p62;
/// An argument that no formula follows this well is a seed or an address.
constexpr double kMaxErrorOfSize = 0.25;

using Axis = std::uint64_t Dim3::*;
constexpr Axis kAxes[] = {&Dim3::x, &Dim3::y, &Dim3::z};

double threadsOf(const Launch &launch) {
  return std::max(1.,
                  double(launch.grid.volume()) * double(launch.block.volume()));
}

/// The last is the smallest launch, for all that the shares leave over.
std::vector<TypicalLaunch> sharesOf(std::vector<TypicalLaunch> all) {
  std::ranges::stable_sort(all, std::greater(), [](const TypicalLaunch &one) {
    return threadsOf(one.launch);
  });
  double threads = 0, left = 0;
  for (const TypicalLaunch &one : all) {
    threads += one.count * threadsOf(one.launch);
    left += one.count;
  }
  std::vector<TypicalLaunch> shares;
  double passed = 0;
  for (const TypicalLaunch &one : all) {
    passed += one.count * threadsOf(one.launch);
    while (shares.size() < kShares &&
           (double(shares.size()) + 0.5) * threads / kShares <= passed) {
      shares.push_back({one.launch, threads / kShares / threadsOf(one.launch)});
      left -= shares.back().count;
    }
  }
  shares.resize(kShares + 1, {all.back().launch, std::max(left, 0.)});
  return shares;
}

/// A number among the arguments: a parameter, or a field of one.
struct Field {
  size_t parameter, offset;
  Parameter type;

  double in(const Launch &launch) const {
    const Argument &whole = launch.arguments[parameter];
    const auto bytes = std::span(whole.bytes).subspan(offset, type.bytes);
    return whole.unknown.empty()
               ? double(argumentNumber({{bytes.begin(), bytes.end()}}, type)
                            .value_or(NAN))
               : NAN;
  }
  void set(Launch &launch, double value) const {
    std::ranges::copy(numberArgument(value, type).bytes,
                      launch.arguments[parameter].bytes.begin() +
                          std::ptrdiff_t(offset));
  }
};

std::vector<Field> fieldsOf(const Kernel &kernel) {
  using enum Parameter::Kind;
  std::vector<Field> fields;
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    if (const Parameter &parameter = kernel.parameters[i];
        parameter.kind == Integer || parameter.kind == Float)
      fields.push_back({i, 0, parameter});
  for (const NamedBuffer &scalar : kernel.scalars) {
    if (scalar.element.size() != 2 ||
        scalar.parameter >= kernel.parameters.size())
      continue;
    const Parameter &whole = kernel.parameters[scalar.parameter];
    const unsigned bytes = (scalar.element[1] - '0') & 15;
    if (whole.kind == Aggregate && size_t{scalar.offset} + bytes <= whole.bytes)
      fields.push_back(
          {scalar.parameter,
           scalar.offset,
           {scalar.name, scalar.element[0] == 'f' ? Float : Integer, bytes}});
  }
  return fields;
}

class Scaler {
public:
  Scaler(const Extrapolation &extrapolation, const Kernel &kernel,
         ScaledLaunches &scaled)
      : extrapolation(extrapolation), fields(fieldsOf(kernel)), scaled(scaled) {
    const std::vector<size_t> runs = extrapolation.runsByNearness();
    nearest = *std::ranges::find_if(
        runs, [&](size_t run) { return !scaled.byRun[run].empty(); });
  }

  size_t count() const { return scaled.byRun[nearest].size(); }

  /// Its count is that of the threads, which is smoother, where `byThreads`.
  TypicalLaunch scale(size_t index, bool byThreads) {
    sizes.clear();
    low = high = 1;
    Launch launch = scaled.byRun[nearest][index].launch;
    for (const Field &field : fields)
      scaleArgument(index, field, launch);

    const auto scaleExtent = [&](auto extentOf, double least) {
      const Ranged extent = fit(valuesOf(index,
                                         [&](const TypicalLaunch &one) {
                                           return double(extentOf(one.launch));
                                         }),
                                true)
                                .estimate;
      const double value = std::clamp(extent.value, least, kMaxExtent);
      low *= std::max(extent.low, 1.) / std::max(value, 1.);
      high *= std::max(extent.high, 1.) / std::max(value, 1.);
      return std::uint64_t(value);
    };
    for (const Axis axis : kAxes)
      launch.block.*axis =
          scaleExtent([&](const Launch &one) { return one.block.*axis; }, 1);
    for (const Axis axis : kAxes) {
      const auto covering = gridThatCovers(index, axis, launch);
      launch.grid.*axis =
          covering ? *covering
                   : scaleExtent(
                         [&](const Launch &one) { return one.grid.*axis; }, 1);
    }
    launch.dynamicSharedBytes = scaleExtent(
        [](const Launch &one) { return one.dynamicSharedBytes; }, 0);
    // The first is the largest, or else as telling as any.
    if (index == 0) {
      scaled.lowFactor = low;
      scaled.highFactor = high;
    }
    sizes.clear();
    const double amount =
        fit(valuesOf(index,
                     [&](const TypicalLaunch &one) {
                       return one.count *
                              (byThreads ? threadsOf(one.launch) : 1);
                     }),
            true)
            .estimate.value;
    return {launch, amount / (byThreads ? threadsOf(launch) : 1)};
  }

  double totalCount() {
    sizes.clear();
    std::vector<double> counts;
    for (const auto &launches : scaled.byRun) {
      counts.push_back(launches.empty() ? NAN : 0);
      for (const TypicalLaunch &one : launches)
        counts.back() += one.count;
    }
    return fit(extrapolation.measurements().byPoint(counts), false)
        .estimate.value;
  }

private:
  struct Size {
    std::vector<double> values;
    Fit fit;
  };

  template <class ValueOf>
  std::vector<double> valuesOf(size_t index, ValueOf valueOf) const {
    std::vector<double> values;
    for (const auto &launches : scaled.byRun)
      values.push_back(launches.empty() ? NAN : valueOf(launches[index]));
    return extrapolation.measurements().byPoint(values);
  }

  /// Earlier sizes guide it, so that a grid and its arguments stay in step.
  Fit fit(const std::vector<double> &values, bool mayStep) const {
    Observed observed{values, {}, mayStep ? Nature::Count : Nature::Amount};
    for (const Size &size : sizes)
      observed.guides.push_back({size.values, &size.fit});
    return extrapolation.fitter().fit(observed);
  }

  /// Most grids are as many blocks as cover an argument or a product of two,
  /// which a few runs show more surely than a search among all formulas can.
  std::optional<std::uint64_t> gridThatCovers(size_t index, Axis axis,
                                              const Launch &target) const {
    std::vector<const Launch *> runs;
    for (const auto &launches : scaled.byRun)
      if (!launches.empty())
        runs.push_back(&launches[index].launch);
    if (std::ranges::all_of(runs, [&](const Launch *run) {
          return run->grid.*axis == runs[0]->grid.*axis;
        }))
      return std::nullopt;
    const size_t count = std::min(fields.size(), kMaxCoveredFields);
    for (const double cellsOfThread : {1., 2., 4., 8., 16., 1 / 32.})
      for (size_t b = count + 1; b-- > 0;)
        for (size_t a = 0; a < count && a <= b; ++a) {
          const auto blocks = [&](const Launch &launch) {
            return std::ceil(fields[a].in(launch) *
                             (b < count ? fields[b].in(launch) : 1) /
                             (double(launch.block.*axis) * cellsOfThread));
          };
          if (std::ranges::all_of(runs,
                                  [&](const Launch *run) {
                                    return blocks(*run) ==
                                           double(run->grid.*axis);
                                  }) &&
              blocks(target) >= 1)
            return std::uint64_t(std::min(blocks(target), kMaxExtent));
        }
    return std::nullopt;
  }

  void scaleArgument(size_t index, const Field &field, Launch &launch) {
    if (!std::isfinite(field.in(launch)))
      return;
    std::vector<double> values = valuesOf(
        index, [&](const TypicalLaunch &one) { return field.in(one.launch); });
    const bool isInteger = field.type.kind == Parameter::Kind::Integer;
    Fit fitted = fit(values, isInteger);
    if (fitted.error > kMaxErrorOfSize ||
        fitted.estimate.value == field.in(launch))
      return;
    try {
      field.set(launch, isInteger ? std::round(fitted.estimate.value)
                                  : fitted.estimate.value);
    } catch (const Error &error) {
      throw Error("{} would be {}, which {}", field.type.name,
                  fitted.estimate.value, error.what());
    }
    if (fitted.estimate.low > 0 && isInteger) {
      low = std::min(low, fitted.estimate.low / fitted.estimate.value);
      high = std::max(high, fitted.estimate.high / fitted.estimate.value);
    }
    if (isInteger && sizes.size() < kMaxGuides && fitted.error > kExactError)
      sizes.push_back({std::move(values), std::move(fitted)});
  }

  static constexpr double kExactError = 1e-6;

  const Extrapolation &extrapolation;
  const std::vector<Field> fields;
  ScaledLaunches &scaled;
  size_t nearest = 0;
  double low = 1, high = 1; ///< Of the launch at hand, as in `ScaledLaunches`.
  std::vector<Size> sizes;  ///< The arguments that no formula gives exactly.
};

} // namespace

ScaledLaunches
scaleLaunches(const Extrapolation &extrapolation, const Kernel &kernel,
              const std::vector<std::vector<const CountedLaunch *>> &launches) {
  const size_t most = std::ranges::max(launches, {}, [](const auto &own) {
                        return own.size();
                      }).size();
  const bool pairUp = most <= kMaxPairedLaunches &&
                      std::ranges::all_of(launches, [&](const auto &own) {
                        return own.empty() || own.size() == most;
                      });
  ScaledLaunches scaled;
  for (const auto &own : launches) {
    std::vector<TypicalLaunch> all;
    for (const CountedLaunch *counted : own)
      all.push_back({counted->launchOf(kernel), counted->count});
    scaled.byRun.push_back(pairUp || all.empty() ? std::move(all)
                                                 : sharesOf(std::move(all)));
  }
  Scaler scaler(extrapolation, kernel, scaled);
  double counted = 0;
  for (size_t i = 0; i < scaler.count(); ++i) {
    const bool isRest = !pairUp && i == kShares;
    scaled.atTarget.push_back(scaler.scale(i, !pairUp && !isRest));
    if (isRest)
      scaled.atTarget.back().count =
          std::max(0., scaler.totalCount() - counted);
    counted += scaled.atTarget.back().count;
  }
  return scaled;
}

} // namespace gpufeat::scaling
