// Times as rows of bars. Where a bar has a class of bound, that is its colour.
#include "utils/gpufeat/pages/Plots.h"

#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/ApplicationViews.h"
#include "utils/gpufeat/views/RooflineViews.h"

namespace gpufeat {
namespace {

constexpr size_t kMaxLimits = 8;
constexpr unsigned kMainColour = 5, kGreyColour = 9;

Plot emptyBars(std::string title, std::string timeTitle) {
  return {std::move(title), {std::move(timeTitle), false, true}};
}

void addBar(Plot &plot, std::string label, Point point, std::string_view series,
            unsigned colour) {
  point.y = static_cast<double>(plot.y.categories.size());
  plot.y.categories.push_back(std::move(label));
  auto found = std::ranges::find(plot.series, series, &Series::name);
  if (found == plot.series.end())
    found = plot.series.insert(
        found, {std::string(series), Series::Style::Bars, {}, colour});
  found->points.push_back(std::move(point));
}

void addBoundBar(Plot &plot, std::string label, Point point, unsigned bound) {
  addBar(plot, std::move(label), std::move(point), kBoundClasses[bound], bound);
}

} // namespace

Plot limitsPlot(const Prediction &prediction) {
  Plot plot = emptyBars("What each resource alone would allow", "time");
  for (const auto &[limit, timeUs] : prediction.bounds)
    if (timeUs > 0 && plot.y.categories.size() < kMaxLimits)
      addBoundBar(plot, std::string(limit),
                  {.x = timeUs, .label = describeTime(timeUs)},
                  boundClassOf(limit));
  return plot;
}

Plot kernelSharesPlot(const Survey &survey) {
  Plot plot = emptyBars("By kernel", "time of all launches");
  for (const KernelSurvey &kernel : survey.kernels)
    if (kernel.total.timeUs.value > 0 &&
        plot.y.categories.size() < kMaxPlottedKernels)
      addBoundBar(plot, kernel.label,
                  {.x = kernel.total.timeUs.value,
                   .link = kernel.anchor,
                   .label = describeShare(kernel.total.timeUs.value /
                                          survey.total.timeUs.value)},
                  kernel.total.mainBound());
  return plot;
}

Plot limitSharesPlot(const Survey &survey) {
  std::map<std::string_view, double> usByLimit;
  for (const KernelSurvey &kernel : survey.kernels)
    for (const AnswerRow *row : kernel.rows)
      if (row->answer.prediction)
        usByLimit[limitOf(*row->answer.prediction)] += totalUsOf(row->answer);
  std::vector<std::pair<std::string_view, double>> limits(usByLimit.begin(),
                                                          usByLimit.end());
  std::ranges::stable_sort(limits, std::greater(),
                           [](const auto &each) { return each.second; });
  limits.resize(std::min(limits.size(), kMaxLimits));
  Plot plot = emptyBars("By limit", "time of all launches");
  for (const auto &[limit, us] : limits)
    addBoundBar(
        plot, std::string(limit),
        {.x = us, .label = describeShare(us / survey.total.timeUs.value)},
        boundClassOf(limit));
  return plot;
}

Plot upgradesPlot(const Application &application) {
  Plot plot =
      emptyBars(application.device->name + " with", "time of all launches");
  const double allUs = application.total.timeUs.value;
  for (const auto &[id, description, timeUs] : application.upgrades)
    addBar(plot, std::string(description),
           {.x = timeUs, .label = describeRatio(allUs / timeUs)}, "",
           kMainColour);
  return plot;
}

Plot rankingPlot(const Application &application) {
  Plot plot = emptyBars("The known GPUs", "time of all launches");
  for (const auto &[device, total, obstacle] : application.devices)
    if (obstacle.empty())
      addBar(plot, device->id,
             {.x = total->timeUs.value,
              .note = device->name + "\n" + describeRange(total->timeUs),
              .label = describeTime(total->timeUs.value)},
             device->calibrated ? "calibrated" : "from a data sheet",
             device->calibrated ? kMainColour : kGreyColour);
  return plot;
}

} // namespace gpufeat
