// From the paths that a user names to runs with their labels.
#pragma once

#include "models/analyses/scaling/Run.h"

namespace gpufeat::scaling {

struct InputOptions {
  /// The parameters to look for; where empty, all that paths and commands name.
  std::vector<std::string> wanted;
  /// A name for each number on a callgrind file's command line; "_" skips one.
  std::vector<std::string> argumentNames;
  bool keepsEvents = false, withReports = false;
  /// Reads a launch table, which may hold several runs.
  std::function<std::vector<Run>(const std::string &path)> readTable;
};

struct Inputs {
  std::vector<Run> runs;
  std::vector<std::string> reports; ///< Those that lay among the paths.
  std::vector<std::string> warnings;
  /// Each stands for a run that is left out, as its sums would be wrong.
  std::vector<std::string> errors;
};

Inputs readInputs(const std::vector<std::string> &paths,
                  const InputOptions &options);

} // namespace gpufeat::scaling
