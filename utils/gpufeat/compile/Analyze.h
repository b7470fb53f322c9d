// Makes reports for source files without touching their build, and for built
// code.
#pragma once

#include "utils/gpufeat/compile/CompileCommand.h"

#include <functional>

namespace gpufeat {

struct Analysis {
  std::filesystem::path source;
  std::filesystem::path report; ///< Does not exist where there is an error.
  bool reused = false;          ///< Nothing that it depends on had changed.
  std::string error;
  std::vector<std::string> warnings;
  std::vector<std::string> droppedFlags, compilerCommand;
};

struct AnalyzeOptions {
  std::filesystem::path folder; ///< For the reports; made if it is missing.
  unsigned jobs = 0;            ///< 0 for one a core.
  /// Where the commands are all of one database: its path. The reports of files
  /// that it no longer lists are then removed.
  std::string owner;
  /// Called as each file is done with, by one thread at a time.
  std::function<void(const Analysis &)> progress;
};

/// One result for each command, in their order. A bad file does not stop the
/// others; only a folder that cannot be written throws.
std::vector<Analysis> analyze(const std::vector<CompileCommand> &commands,
                              const AnalyzeOptions &options);

} // namespace gpufeat
