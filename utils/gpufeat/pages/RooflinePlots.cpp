// Launches beneath a GPU's ceilings, with the paths that sweeps trace.
#include "utils/gpufeat/pages/Plots.h"

#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/RooflineViews.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace gpufeat {
namespace {

using Style = Series::Style;

constexpr std::array kLevelLabels{"L1", "L2", "DRAM"};
constexpr std::array kPipeLabels{"FP32", "FP64", "half", "tensor", "integer"};
/// The roofs reach this factor beyond the points and the ridges.
constexpr double kMargin = 4;
/// Ceilings closer than this factor share a label.
constexpr double kLabelRoom = 1.45;
/// Levels that move the same bytes show as one disc within another.
constexpr std::array kLevelWeights{0.6, 0.15, 0.02};
constexpr unsigned kFirstLevelColour = 4, kPathColour = 5;

/// Not finite for a launch that computes or moves nothing.
Point placeOf(const RooflinePoint &point, unsigned level, double us) {
  return {point.operations() > 0 ? point.intensity(level) : NAN,
          point.operationsPerSecond(us)};
}

Series pathOf(const KernelSurvey &kernel, const Sweep &sweep, unsigned level) {
  Series path{.style = Style::Path};
  for (const Sweep::Step &step : sweep.steps) {
    Point &point =
        path.points.emplace_back(placeOf(step.point, level, step.point.timeUs));
    point.note =
        fmt::format("{}\n{}={}: {}, limited by {}", kernel.label, sweep.name,
                    step.value, describeTime(step.point.timeUs), step.limit);
    point.link = kernel.anchor;
  }
  return path;
}

/// Puts the roofs behind `series`: those of the levels, and of `pipes`.
Plot beneathRoofs(std::string title, const Device &device,
                  std::vector<unsigned> pipes, std::vector<Series> series) {
  const Ceilings ceilings = ceilingsOf(device);
  const auto peakOf = [&](unsigned pipe) {
    return ceilings.pipes[pipe].perSecond;
  };
  std::ranges::stable_sort(pipes, std::greater(), peakOf);
  const double top = peakOf(pipes.front()),
               widest = ceilings.levels.front().perSecond;
  double left = peakOf(pipes.back()) / widest / kMargin,
         right = top / ceilings.levels.back().perSecond;
  for (const Series &each : series)
    for (const Point &point : each.points)
      if (std::isfinite(point.x)) {
        left = std::min(left, point.x);
        right = std::max(right, point.x);
      }
  left /= kMargin;
  right *= kMargin;

  Plot plot{std::move(title),
            {"operations per byte", true},
            {"operations per second", true}};
  for (unsigned level = 0; level < kLevelLabels.size(); ++level) {
    const double rate = ceilings.levels[level].perSecond;
    plot.series.push_back(
        {fmt::format("{} {}", kLevelLabels[level], describeAmount(rate, "B/s")),
         Style::Guide,
         {{left, left * rate}, {top / rate, top}}});
  }
  size_t labelled = 0;
  for (const unsigned pipe : pipes) {
    const double peak = peakOf(pipe);
    std::string label =
        fmt::format("{} {}", kPipeLabels[pipe], describeAmount(peak, ""));
    const double above =
        labelled ? plot.series[labelled].points[0].y : INFINITY;
    if (above == peak) {
      plot.series[labelled].name.insert(0,
                                        fmt::format("{}, ", kPipeLabels[pipe]));
      continue;
    }
    if (above < kLabelRoom * peak)
      plot.series[labelled].name += ", " + std::exchange(label, "");
    else
      labelled = plot.series.size();
    plot.series.push_back({std::move(label),
                           Style::Guide,
                           {{peak / widest, peak}, {right, peak}}});
  }
  std::ranges::move(series, std::back_inserter(plot.series));
  return plot;
}

} // namespace

Plot cacheAwareRoofline(const Survey &survey, const Device &device) {
  std::vector<Series> series;
  for (const KernelSurvey &kernel : survey.kernels)
    for (const Sweep &sweep : kernel.sweeps)
      if (sweep.device->id == device.id && series.size() < kMaxPlottedKernels) {
        series.push_back(pathOf(kernel, sweep, 0));
        series.back().name = "as " + sweep.name + " grows";
        series.back().colour = kPathColour;
      }
  std::vector<Plotted> launches = plottedLaunches(survey.kernels);
  std::erase_if(launches, [&](const Plotted &launch) {
    return launch.row->answer.device->id != device.id;
  });
  const auto place = [](const Plotted &launch, std::optional<double> us) {
    const RooflinePoint point = placeOnRoofline(launch.row->answer);
    const Point position = placeOf(point, 0, us.value_or(point.timeUs));
    Point drawn = launch.at(position.x, position.y);
    drawn.note += fmt::format(
        "\n{} operations; {} of the {} roof", kPipeLabels[point.pipe],
        describeShare(point.roofUs / us.value_or(point.timeUs)), point.roof);
    return drawn;
  };
  std::ranges::move(seriesByBound(launches, place), std::back_inserter(series));
  return beneathRoofs("Cache-aware roofline of " + device.name, device,
                      {4, 3, 2, 1, 0}, std::move(series));
}

Plot hierarchicalRoofline(const KernelSurvey &kernel) {
  const AnswerRow &row = kernel.main();
  const RooflinePoint point = placeOnRoofline(row.answer);
  std::vector<Series> series;
  std::set<unsigned> pipes = {point.pipe};
  for (unsigned level = 0; level < kLevelLabels.size(); ++level) {
    const size_t first = series.size();
    if (point.bytes[level] > 0) {
      Point predicted = placeOf(point, level, point.timeUs);
      predicted.weight = kLevelWeights[level];
      predicted.note = describeAmount(point.bytes[level], "B");
      series.push_back({"", Style::Points, {predicted}});
    }
    if (point.bytes[level] > 0 && row.measured) {
      Point measured = placeOf(point, level, row.measured->typicalUs);
      measured.weight = kLevelWeights[level];
      measured.note = "measured: " + describeTime(row.measured->typicalUs);
      series.push_back({"", Style::Rings, {measured}});
    }
    for (const Sweep &sweep : kernel.sweeps)
      if (sweep.device == row.answer.device) {
        series.push_back(pathOf(kernel, sweep, level));
        for (const Sweep::Step &step : sweep.steps)
          pipes.insert(step.point.pipe);
      }
    for (Series &each : std::span(series).subspan(first)) {
      each.name = fmt::format("bytes at {}", kLevelLabels[level]);
      each.colour = kFirstLevelColour + level;
    }
  }
  return beneathRoofs(fmt::format("Roofline by level{}",
                                  row.measured ? "; rings are measured" : ""),
                      *row.answer.device, {pipes.begin(), pipes.end()},
                      std::move(series));
}

} // namespace gpufeat
