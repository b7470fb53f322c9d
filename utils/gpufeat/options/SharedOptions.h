// The options that several subcommands take.
#pragma once

#include "utils/gpufeat/console/Console.h"
#include "utils/gpufeat/query/Query.h"
#include "utils/gpufeat/views/SheetPrinter.h"

#include <CLI/CLI.hpp>

namespace gpufeat {

CLI::App &addSubcommand(CLI::App &app, const std::string &name,
                        const std::string &purpose, const std::string &example);

struct OutputOptions {
  std::string formatName, file;

  /// As named; else by the file's extension; else text.
  Format format() const;
  /// Likewise. `format` is then `Text`, which gives the sheets for a person.
  bool isHtml() const;
  bool isSarif() const;
  void write(std::string_view text) const { writeOutput(file, text); }
};

/// What every command takes that asks about the launches of reports.
struct AskingOptions {
  std::vector<std::string> reports;
  LaunchOptions launch;
  QuestionOptions question;
  OutputOptions output;
  Silence silence;
};

/// --format and -o.
void addOutputOptions(CLI::App &command, OutputOptions &options,
                      const std::vector<std::string> &extraFormats = {});
void addClockOption(CLI::App &command, unsigned &clockMhz);
/// --device, --clock, --set, --hint, --model and --cache.
void addQuestionOptions(CLI::App &command, QuestionOptions &options);
/// After those: lets --device take several.
void allowDeviceSweep(CLI::App &command, QuestionOptions &options);
/// --silence.
void addSilenceOption(CLI::App &command, Silence &silence);
/// REPORT…
void addReportArguments(CLI::App &command, std::vector<std::string> &paths);
/// --launches, or --kernel with its geometry.
void addLaunchOptions(CLI::App &command, LaunchOptions &options);

} // namespace gpufeat
