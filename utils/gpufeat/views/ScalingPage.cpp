// The HTML page of an extrapolation: the shares before and after, and for each
// call path its runs, its curves and its prediction.
#include "utils/gpufeat/html/Page.h"
#include "utils/gpufeat/views/ScalingViews.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using scaling::Projection;
using Parameters = scaling::Point;
using Style = Series::Style;

constexpr size_t kMostBars = 12, kMostPlottedCallpaths = 100, kMostCurves = 8;
constexpr int kPointsOnCurve = 24;

Plot sharesPlot(const ScalingSummary &summary) {
  const scaling::Extrapolation &all = summary.extrapolation;
  Plot plot{
      "What will dominate",
      {"share of the " + summary.mainMetric + ", %"},
      {},
      {{all.describe(all.fitter().runs()[summary.nearestPoint]) + ", " +
            summary.origin(),
        Style::Bars},
       {all.describe(all.fitter().target()) + ", predicted", Style::Bars}}};
  for (size_t i = 0; i < std::min(summary.callpaths.size(), kMostBars); ++i) {
    const ScalingSummary::Callpath &callpath = summary.callpaths[i];
    if (callpath.rows.front()->metric != summary.mainMetric)
      continue;
    const auto place = double(plot.y.categories.size());
    const std::string link = fmt::format("callpath-{}", i);
    plot.y.categories.push_back(shortName(callpath.rows.front()->callpath));
    plot.series[0].points.push_back(
        {.x = 100 * callpath.shareBefore, .y = place, .link = link});
    plot.series[1].points.push_back(
        {.x = 100 * callpath.share, .y = place, .link = link});
  }
  return plot;
}

/// Over one parameter, with a curve for each value of the others.
Plot curvesPlot(const ScalingSummary &summary, const Projection &row) {
  const scaling::Extrapolation &all = summary.extrapolation;
  const std::vector<Parameters> &runs = all.fitter().runs();
  const Parameters &target = all.fitter().target();
  const auto [least, most] = std::ranges::minmax(
      runs, {}, [](const Parameters &run) { return run[0]; });
  const double from = std::min(least[0], target[0]),
               to = std::max(most[0], target[0]);
  const Ranged &estimate = row.fit.estimate;
  Plot plot{row.metric,
            {all.names()[0], from > 0},
            {row.metric + (all.processes > 1 ? ", all ranks" : ""),
             estimate.low > 0, summary.isTime(row)}};

  const auto nameOf = [&](const Parameters &point) {
    std::string name;
    for (size_t i = 1; i < scaling::kMaxParameters && !all.names()[i].empty();
         ++i)
      name +=
          fmt::format("{}{}={}", i > 1 ? " " : "", all.names()[i], point[i]);
    return name.empty() ? row.metric : name;
  };
  const auto addCurve = [&](Parameters point, double end) {
    Series curve{nameOf(point), Style::Dashed};
    for (int i = 0; i <= kPointsOnCurve && !row.isFromReport; ++i) {
      const double along = double(i) / kPointsOnCurve;
      point[0] = from > 0 ? from * std::pow(end / from, along)
                          : std::lerp(from, end, along);
      if (const double y = all.valueAt(row, point);
          row.fit.curve.holdsAt(point) && (y > 0 || !plot.y.logarithmic))
        curve.points.push_back({point[0], y});
    }
    plot.series.push_back(std::move(curve));
  };
  std::map<Parameters, Series> measured;
  for (size_t i = 0; i < runs.size(); ++i) {
    Parameters others = runs[i];
    others[0] = 0;
    measured.try_emplace(others, nameOf(others), Style::Rings)
        .first->second.points.push_back({.x = runs[i][0],
                                         .y = row.byPoint[i],
                                         .note = all.describe(runs[i])});
  }
  for (auto &[others, series] : measured) {
    const bool isOfTarget = series.name == nameOf(target);
    if (measured.size() > kMostCurves)
      series.name = summary.origin();
    else if (!isOfTarget)
      addCurve(others, most[0]);
    plot.series.push_back(std::move(series));
  }
  addCurve(target, to);
  plot.series.push_back({nameOf(target),
                         Style::Points,
                         {{target[0], estimate.value, estimate.low,
                           estimate.high, all.describe(target)}}});
  return plot;
}

} // namespace

std::string scalingPage(const ScalingSummary &summary) {
  Page page("Extrapolation to " + summary.title());
  page.addList(summary.findings());
  page.addPlot(sharesPlot(summary));

  Sheet sheet = summary.sheet(Format::Text, SIZE_MAX);
  std::vector<std::string> links;
  std::vector<Page> choices;
  for (size_t i = 0; i < summary.callpaths.size(); ++i) {
    const std::vector<const Projection *> &rows = summary.callpaths[i].rows;
    const std::string name = shortName(rows.front()->callpath);
    const std::string anchor =
        i < kMostPlottedCallpaths ? fmt::format("callpath-{}", i) : "";
    if (!anchor.empty())
      choices.emplace_back(name, anchor);
    for (const Projection *row : rows) {
      if (!ScalingSummary::isShown(*row))
        continue;
      // The table can be sorted, so every row needs its name.
      sheet.rows[links.size()].cells.front() = name;
      links.push_back(anchor);
      if (!anchor.empty() && row->error.empty())
        choices.back().addPlot(curvesPlot(summary, *row));
    }
  }
  page.addHeading("Call paths");
  page.addText("Rings are " + summary.origin() +
               ", dashes are the formula, and the dot is the "
               "prediction with its range.");
  page.addChoices(choices);
  sheet.title.clear();
  page.addHeading("Predictions");
  page.addTable(sheet, links);
  return page.html();
}

} // namespace gpufeat
