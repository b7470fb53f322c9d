// Judges a change by what the program pays.
#pragma once

#include "models/analyses/diff/Changes.h"

namespace gpufeat {

/// The largest growth of time that passes: 0.1 for 10%.
using Gate = std::optional<double>;

/// Of all that has a time in both builds, or is in only one.
struct BuildTotals {
  double oldUs = 0, newUs = 0;
};

/// Marks the changes that fail, and gives the totals of the combination of
/// settings at which they grew most. A missing source's kernels do not count as
/// removed.
BuildTotals applyGate(std::vector<Change> &changes, Gate gate,
                      const Names &missingSources);

/// The sources whose kernels are all gone, as is their report.
Names findMissingSources(const std::vector<Change> &changes,
                         const ReportSet &after);

} // namespace gpufeat
