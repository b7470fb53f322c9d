// The plots of a survey: of all its kernels, and of one.
#pragma once

#include "utils/gpufeat/html/Plot.h"
#include "utils/gpufeat/pages/Survey.h"

namespace gpufeat {

/// A launch or site that has a time, and its kernel.
struct Plotted {
  const KernelSurvey *kernel = nullptr;
  const AnswerRow *row = nullptr;
  double share = 0; ///< Of the time of all of them.

  /// With the launch as its note and the kernel as its link.
  Point at(double x, double y) const;
};

/// The costliest, as many as a browser draws quickly.
std::vector<Plotted> plottedLaunches(std::span<const KernelSurvey> kernels);

/// One series of points for each class of bound, and one of rings for what was
/// measured. `place` is given a launch and its time, predicted or measured.
std::vector<Series> seriesByBound(
    const std::vector<Plotted> &launches,
    const std::function<Point(const Plotted &,
                              std::optional<double> measuredUs)> &place);

/// A plot shows this many kernels as lines or bars.
constexpr size_t kMaxPlottedKernels = 8;

/// One point a launch, by the bytes that it moves through L1.
Plot cacheAwareRoofline(const Survey &survey, const Device &device);
/// One point for each level, by the bytes that it moves there.
Plot hierarchicalRoofline(const KernelSurvey &kernel);

Plot limitsPlot(const Prediction &prediction);
Plot kernelSharesPlot(const Survey &survey);
Plot limitSharesPlot(const Survey &survey);
Plot upgradesPlot(const Application &application);
Plot rankingPlot(const Application &application);

/// One plot for each name that these kernels were swept over. Of one kernel it
/// has a line a device; of several, a line a kernel.
std::vector<Plot> sweepPlots(std::span<const KernelSurvey> kernels);
Plot totalSweepPlot(const Answers &answers, const std::string &name);
Plot deviceSweepPlot(const Survey &survey, size_t deviceCount);
/// Every launch's time against the memory that it touches.
Plot footprintPlot(std::span<const KernelSurvey> kernels);
Plot measuredPlot(const Survey &survey);

} // namespace gpufeat
