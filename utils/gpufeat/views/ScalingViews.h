// An extrapolation as a table, as a page with plots and as a timeline.
#pragma once

#include "models/analyses/scaling/Timeline.h"
#include "utils/gpufeat/views/SheetPrinter.h"
#include "utils/gpufeat/views/Trace.h"

namespace gpufeat {

/// What will dominate at the target, and what the runs cost against it.
struct ScalingSummary {
  struct Callpath {
    std::vector<const scaling::Projection *> rows; ///< The main metric first.
    /// Of the main metric, in the nearest run and at the target.
    double shareBefore = 0, share = 0;
  };

  /// `perRank` gives the mean over ranks in place of their sum.
  ScalingSummary(const scaling::Extrapolation &extrapolation, bool perRank);

  Ranged estimateOf(const scaling::Projection &row) const;
  std::string modelOf(const scaling::Projection &row) const;
  /// To people, who rarely care about the instruction caches.
  static bool isShown(const scaling::Projection &row) {
    return !row.metric.ends_with(scaling::metric::kOfInstructions);
  }
  /// In microseconds. Other tools' times are of an unknown unit.
  bool isTime(const scaling::Projection &row) const;
  /// What the runs' values are: "measured" or "predicted by gpufeat run".
  std::string origin() const;
  /// "n=4096 p=8, from 25 runs"
  std::string title() const;
  /// Sentences on what dominates, what the runs cost, and which one to add.
  std::vector<std::string> findings() const;
  /// People get the first `mostCallpaths`.
  Sheet sheet(Format format, size_t mostCallpaths) const;

  const scaling::Extrapolation &extrapolation;
  const bool perRank;
  std::string mainMetric; ///< Time, else instructions, else the first.
  size_t nearestPoint = 0;
  std::vector<Callpath> callpaths; ///< By their share at the target.
};

/// "4.50 ms" for gpufeat's own times, and otherwise "1234" or "1.23e9".
std::string describeAmount(const ScalingSummary &summary,
                           const scaling::Projection &row, double value);

std::string renderScaling(const ScalingSummary &summary, Format format,
                          size_t mostCallpaths);
std::string scalingPage(const ScalingSummary &summary);

/// Loops are folded until about `maxSlices` are left.
void printTimeline(const scaling::Timeline &timeline, size_t maxSlices,
                   const Print &print);

} // namespace gpufeat
