// The changes between two builds, as a sheet or as SARIF for code scanning.
#pragma once

#include "models/analyses/diff/Gate.h"
#include "utils/gpufeat/views/SheetPrinter.h"

namespace gpufeat {

std::string renderChanges(const std::vector<Change> &changes, Gate gate,
                          const BuildTotals &totals, Format format);

/// SARIF 2.1.0 with one result for each slowdown; an error where it fails.
std::string renderSarif(const std::vector<Change> &changes,
                        std::string_view toolVersion);

} // namespace gpufeat
