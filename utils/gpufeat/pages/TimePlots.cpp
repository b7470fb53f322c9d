// Times against a size, a device or a measurement.
#include "utils/gpufeat/pages/Plots.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

#include <cmath>

namespace gpufeat {
namespace {

using Style = Series::Style;

constexpr size_t kMaxPlottedLaunches = 2500;
/// More lines than this get no bands, which would hide each other.
constexpr size_t kMaxBands = 3;
/// Values that span this factor get a logarithmic axis.
constexpr double kWideSpan = 8;
constexpr double kFairError = 0.25;
constexpr unsigned kMeasuredColour = 9;

Axis timeAxis(std::string title) { return {std::move(title), true, true}; }

Plot linesPlot(std::string title, const std::string &name, std::string yTitle,
               std::vector<Series> lines) {
  double low = INFINITY, high = 0;
  for (Series &line : lines)
    for (Point &point : line.points) {
      low = std::min(low, point.x);
      high = std::max(high, point.x);
      if (lines.size() > kMaxBands)
        point.low = point.high = 0;
    }
  return {std::move(title),
          {name, low > 0 && high >= kWideSpan * low},
          timeAxis(std::move(yTitle)),
          std::move(lines)};
}

} // namespace

Point Plotted::at(double x, double y) const {
  const Prediction &prediction = *row->answer.prediction;
  return {.x = x,
          .y = y,
          .note = fmt::format("{}\n{}, limited by {}", describeLaunch(*row),
                              describeTime(prediction.timeUs.value),
                              limitOf(prediction)),
          .link = kernel->anchor,
          .weight = share};
}

std::vector<Plotted> plottedLaunches(std::span<const KernelSurvey> kernels) {
  std::vector<Plotted> launches;
  double allUs = 0;
  for (const KernelSurvey &kernel : kernels)
    allUs += kernel.total.timeUs.value;
  for (const KernelSurvey &kernel : kernels)
    for (const AnswerRow *row : kernel.rows)
      if (const double us = totalUsOf(row->answer); us > 0)
        launches.push_back({&kernel, row, us / allUs});
  std::ranges::stable_sort(launches, std::greater(), &Plotted::share);
  launches.resize(std::min(launches.size(), kMaxPlottedLaunches));
  return launches;
}

std::vector<Series> seriesByBound(
    const std::vector<Plotted> &launches,
    const std::function<Point(const Plotted &, std::optional<double>)> &place) {
  std::vector<Series> series;
  for (const std::string_view bound : kBoundClasses)
    series.push_back({std::string(bound), Style::Points, {}, series.size()});
  series.push_back({"measured", Style::Rings, {}, kMeasuredColour});
  for (const Plotted &launch : launches) {
    series[boundClassOf(*launch.row->answer.prediction)].points.push_back(
        place(launch, std::nullopt));
    if (const auto &measured = launch.row->measured)
      series.back().points.push_back(place(launch, measured->typicalUs));
  }
  // The rings lie behind the points.
  std::ranges::rotate(series, series.end() - 1);
  std::erase_if(series, [](const Series &each) { return each.points.empty(); });
  return series;
}

std::vector<Plot> sweepPlots(std::span<const KernelSurvey> kernels) {
  const bool alone = kernels.size() == 1;
  std::map<std::string, std::vector<Series>> linesByName;
  for (const KernelSurvey &kernel : kernels)
    for (const Sweep &sweep : kernel.sweeps) {
      std::vector<Series> &lines = linesByName[sweep.name];
      if (!alone && (lines.size() == kMaxPlottedKernels ||
                     (!lines.empty() && lines.back().name == kernel.label)))
        continue;
      lines.push_back(
          {alone ? sweep.device->id : kernel.label, Style::LineAndPoints});
      for (const Sweep::Step &step : sweep.steps)
        lines.back().points.push_back(
            {step.value, step.timeUs.value, step.timeUs.low, step.timeUs.high,
             fmt::format("limited by {}", step.limit), kernel.anchor});
    }
  std::vector<Plot> plots;
  for (auto &[name, lines] : linesByName)
    plots.push_back(linesPlot("Time against " + name, name,
                              "time of one launch", std::move(lines)));
  std::ranges::stable_sort(plots, std::greater(),
                           [](const Plot &plot) { return plot.series.size(); });
  return plots;
}

Plot totalSweepPlot(const Answers &answers, const std::string &name) {
  std::vector<Series> lines(answers.deviceCount, {"", Style::LineAndPoints});
  for (const size_t combination : combinationsAlong(answers, name))
    for (size_t device = 0; device < lines.size(); ++device) {
      Total total;
      bool refused = false;
      for (const AnswerRow *row : answers.rowsAt(combination, device)) {
        total.add(row->answer);
        refused |= row->answer.launch && !row->answer.error.empty();
        if (row->answer.device)
          lines[device].name = row->answer.device->id;
      }
      // Without a refused launch, the total would pass for a shorter one.
      if (total.timeUs.value > 0 && !refused)
        lines[device].points.push_back(
            {answers.combinations[combination].at(name), total.timeUs.value,
             total.timeUs.low, total.timeUs.high});
    }
  return linesPlot("Total time against " + name, name, "time of all launches",
                   std::move(lines));
}

Plot deviceSweepPlot(const Survey &survey, size_t deviceCount) {
  Plot plot{"Time by device", timeAxis("time of all launches")};
  for (const KernelSurvey &kernel : survey.kernels) {
    if (kernel.total.timeUs.value == 0 ||
        plot.series.size() == kMaxPlottedKernels)
      break;
    plot.series.push_back({kernel.label, Style::Points});
    plot.y.categories.resize(deviceCount);
    for (size_t device = 0; device < deviceCount; ++device) {
      double us = 0;
      for (const AnswerRow *row : kernel.rows) {
        const Answer &answer = row[device].answer;
        us += answer.error.empty() ? totalUsOf(answer) : NAN;
        if (answer.device)
          plot.y.categories[device] = answer.device->id;
      }
      plot.series.back().points.push_back({.x = us,
                                           .y = static_cast<double>(device),
                                           .link = kernel.anchor,
                                           .weight = 0.05});
    }
  }
  return plot;
}

Plot footprintPlot(std::span<const KernelSurvey> kernels) {
  const auto place = [](const Plotted &launch, std::optional<double> us) {
    const Answer &answer = launch.row->answer;
    return launch.at(answer.prediction->features.footprintBytes,
                     us.value_or(placeOnRoofline(answer).timeUs));
  };
  return {"Time against size",
          {"bytes that a launch touches", true},
          timeAxis("time of one launch"),
          seriesByBound(plottedLaunches(kernels), place)};
}

Plot measuredPlot(const Survey &survey) {
  std::vector<Plotted> launches = plottedLaunches(survey.kernels);
  std::erase_if(launches, [](auto &launch) { return !launch.row->measured; });
  double low = INFINITY, high = 0;
  const auto place = [&](const Plotted &launch, std::optional<double>) {
    const Prediction &prediction = *launch.row->answer.prediction;
    Point point =
        launch.at(launch.row->measured->typicalUs, prediction.timeUs.value);
    low = std::min({low, point.x, point.y});
    high = std::max({high, point.x, point.y});
    return point;
  };
  Plot plot{"Each launch; the outer lines are 25% off", timeAxis("measured"),
            timeAxis("predicted"), seriesByBound(launches, place)};
  std::erase_if(plot.series,
                [](auto &each) { return each.style == Style::Rings; });
  for (const double factor : {1 - kFairError, 1.0, 1 + kFairError})
    plot.series.insert(plot.series.begin(), {"",
                                             Style::Guide,
                                             {{low / 2, factor * low / 2},
                                              {2 * high, factor * 2 * high}}});
  return plot;
}

} // namespace gpufeat
