// Findings as SARIF 2.1.0, which code scanning and editors read.
#pragma once

#include "models/formats/program/SourceLocation.h"

#include <string_view>
#include <vector>

namespace gpufeat {

struct SarifRule {
  std::string_view id, description;
};

struct SarifResult {
  std::string_view rule;
  bool isError = false; ///< Else a warning.
  std::string message;
  SourceLocation location;
  std::vector<SourceLocation> related;
  std::vector<std::pair<std::string, double>> properties;
};

/// Paths below the current folder become relative to it.
std::string renderSarif(const std::vector<SarifRule> &rules,
                        const std::vector<SarifResult> &results,
                        std::string_view toolVersion);

} // namespace gpufeat
