// The features of a launch, and the one table that names them.
#pragma once

#include "models/kernel/features/FeatureList.h"

#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace gpufeat {

struct Features {
#define X(field, name, unit, description) double field = 0;
  GPUFEAT_FEATURES(X)
#undef X
  std::string_view occupancyLimiter;
};

struct FeatureInfo {
  std::string_view name, unit, description;
  /// A count is an integer, a ratio a double, a category a word.
  std::variant<long long, double, std::string_view> (*read)(const Features &);
  double Features::*field = nullptr; ///< Null for a category.

  bool isRatio() const { return unit == "ratio"; }
};

std::span<const FeatureInfo> featureTable();

} // namespace gpufeat
