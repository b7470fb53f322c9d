// Scales the inputs and chooses among them, from the given rows alone.
#pragma once

#include "models/kernel/methods/Regressor.h"
#include "models/training/study/Dataset.h"

#include <array>

namespace gpufeat {

enum class FeatureSet : std::uint8_t { Bsp, All, Selected5, Selected10 };
constexpr std::array<std::string_view, 4> kFeatureSetNames{
    "bsp", "all", "selected5", "selected10"};

/// A candidate for selection follows the time at least so closely.
constexpr double kLeastSpearman = 0.75;

struct Inputs {
  Indices columns;
  std::vector<Scale> scales; ///< One for each column.
  /// No column reached `kLeastSpearman`, and the closest one stands in.
  bool fellBack = false;

  std::vector<float> scaledRow(const Dataset &data, std::size_t row) const;
};

/// Columns that do not vary over the rows are left out. Throws where none is
/// left.
Inputs scaleInputs(const Dataset &data, const Indices &rows,
                   const Indices &columns);

/// The same for the columns of a feature set.
Inputs chooseInputs(const Dataset &data, const Indices &rows, FeatureSet set);

} // namespace gpufeat
