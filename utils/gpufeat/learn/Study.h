// The part of `gpufeat evaluate` and `train` that deals with other methods than
// the shipped one.
#pragma once

#include "utils/gpufeat/learn/Learn.h"

namespace gpufeat {

/// The options of `evaluate` that a study shares.
struct SharedStudyOptions {
  const DataOptions &data;
  const OutputOptions &output;
  const SampleOptions &samples;
  const std::string &launches, &model, &rows;
};

// Each function that these two return says whether the options asked for its
// work, which it has then done in place of the command's own.

std::function<bool()> addStudy(CLI::App &evaluate, SharedStudyOptions shared);

struct MethodTraining {
  std::function<bool()> onTable;
  std::function<bool(const DataOptions &corpus, const ReportSet &corpusReports,
                     const std::vector<const Sample *> &own)>
      onLaunches;
};

MethodTraining addMethodTraining(CLI::App &train, const std::string &folder,
                                 const std::string &errorsFile);

} // namespace gpufeat
