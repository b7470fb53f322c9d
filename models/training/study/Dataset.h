// Measured times with their inputs: what a study compares methods on, whether
// they come from launches or from any table.
#pragma once

#include "models/kernel/predict/RecordedKernel.h"

#include <functional>
#include <string>
#include <vector>

namespace gpufeat {

using Indices = std::vector<std::size_t>;

/// Rows to learn from, and the scored rows that are held out.
struct Fold {
  Indices training, heldOut;
};

struct Dataset {
  struct Row {
    std::string application; ///< What the split by kernel holds out whole.
    std::string kernel, gpu;
    double size = 0; ///< Orders the rows of one kernel.
    double time = 0;
    unsigned line = 0; ///< Of a table's row.
    bool scored = true;
    // These are of launches only.
    Identity identity;
    double bspTime = 0, rooflineTime = 0;
  };
  struct Column {
    std::string name;
    std::vector<float> values; ///< By row; NaN where missing.
    bool ofBsp = false;
    bool kept = false; ///< Is an input whatever the feature set.
    bool unlogged = false;
  };

  std::vector<Row> rows;
  std::vector<Column> columns;
  std::string target;
  /// What the splits hold out, in the words of the data.
  std::string applicationWord = "kernel", gpuWord = "GPU", sizeWord = "size";
  /// The logarithm that is scored is that of the time times this.
  double logTimeFactor = 1;
  /// Where set, the splits by kernel and by size keep to this GPU's rows.
  std::string mainGpu;
  /// The shipped model's times of the held-out rows. Empty for a table.
  std::function<std::vector<double>(const Fold &)> shippedTimes;

  bool isOfLaunches() const { return shippedTimes != nullptr; }
};

} // namespace gpufeat
