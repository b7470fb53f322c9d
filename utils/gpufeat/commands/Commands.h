// The subcommands, one to a file.
#pragma once

#include "utils/gpufeat/options/SharedOptions.h"

namespace gpufeat {

/// Each adds its subcommand, with a callback that runs it or throws.
void addAnalyze(CLI::App &app, std::vector<std::string> compilerFlags);
void addReport(CLI::App &app);
void addPredict(CLI::App &app);
void addFeatures(CLI::App &app);
void addRoofline(CLI::App &app);
void addExplain(CLI::App &app);
void addTune(CLI::App &app);
void addDump(CLI::App &app);
void addDiff(CLI::App &app);
void addOffload(CLI::App &app);
void addDevices(CLI::App &app);
void addDoctor(CLI::App &app);
/// These two take the user's program off the end of the command line.
void addRun(CLI::App &app, int &count, char **arguments);
void addRecord(CLI::App &app, int &count, char **arguments);
void addExport(CLI::App &app);
void addCompare(CLI::App &app);
void addApply(CLI::App &app);
void addExtrapolate(CLI::App &app);

} // namespace gpufeat
