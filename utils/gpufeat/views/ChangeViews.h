// The changes between two builds, as a sheet or as SARIF for code scanning.
#pragma once

#include "models/analyses/diff/Changes.h"
#include "utils/gpufeat/views/SheetPrinter.h"

namespace gpufeat {

/// The largest growth of time that passes: 0.1 for 10%.
using Gate = std::optional<double>;

inline bool fails(const Change &change, Gate gate) {
  return gate && change.growth && *change.growth > *gate;
}

std::string renderChanges(const std::vector<Change> &changes, Gate gate,
                          Format format);

/// SARIF 2.1.0 with one result for each slowdown; an error where it fails.
std::string renderSarif(const std::vector<Change> &changes, Gate gate,
                        std::string_view toolVersion);

} // namespace gpufeat
