// Declares the options that several subcommands take.
#include "utils/gpufeat/options/SharedOptions.h"

namespace gpufeat {

CLI::App &addSubcommand(CLI::App &app, const std::string &name,
                        const std::string &purpose,
                        const std::string &example) {
  return *app.add_subcommand(name, purpose)->footer("Example: " + example);
}

Format OutputOptions::format() const {
  static const std::map<std::string, Format> formats = {
      {"json", Format::Json},         {".json", Format::Json},
      {"csv", Format::Csv},           {".csv", Format::Csv},
      {"markdown", Format::Markdown}, {".md", Format::Markdown}};
  const auto found = formats.find(
      formatName.empty() ? std::filesystem::path(file).extension().string()
                         : formatName);
  return found == formats.end() ? Format::Text : found->second;
}

bool OutputOptions::isHtml() const {
  return formatName.empty() ? file.ends_with(".html") || file.ends_with(".htm")
                            : formatName == "html";
}

bool OutputOptions::isSarif() const {
  return formatName.empty() ? file.ends_with(".sarif") : formatName == "sarif";
}

void addOutputOptions(CLI::App &command, OutputOptions &options,
                      const std::vector<std::string> &extraFormats) {
  std::vector<std::string> formats = {"text", "json", "csv", "markdown"};
  formats.insert(formats.end(), extraFormats.begin(), extraFormats.end());
  const CLI::Option *named =
      command
          .add_option("--format", options.formatName,
                      "Default: by the extension of -o, else text")
          ->transform(CLI::IsMember(formats, CLI::ignore_case));
  command.add_option("-o,--output", options.file, "Write to this file")
      ->type_name("FILE")
      ->check([named, formats](const std::string &file) {
        for (const std::string format : {"html", "sarif"})
          if (named->empty() && file.ends_with("." + format) &&
              std::ranges::count(formats, format) == 0)
            return "this command writes no " + format;
        return std::string();
      });
}

void addClockOption(CLI::App &command, unsigned &clockMhz) {
  command
      .add_option("--clock", clockMhz,
                  "The SMs' clock under load, as nvidia-smi shows it. Default: "
                  "the boost clock")
      ->type_name("MHZ")
      ->check(CLI::PositiveNumber.description(""))
      ->needs("--device");
}

void addQuestionOptions(CLI::App &command, QuestionOptions &options) {
  command
      .add_option("--device", options.device,
                  "An id from 'gpufeat devices', or a device file. Default: "
                  "the commonest GPU of the report's architecture")
      ->type_name("GPU");
  addClockOption(command, options.clockMhz);
  command
      .add_option("--set", options.assignments,
                  "A value by the source's name. A list (n=100,200) or a "
                  "range (n=1:9:2, n=256:4096:x2) gives one row each")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command
      .add_option("--hint", options.hints,
                  "trips:LINE=N, probability:LINE=P, or a buffer's contents: "
                  "NAME=uniform(LOW,HIGH), linear(START,STEP), "
                  "constant(VALUE), ragged(SHORTEST,LONGEST), "
                  "banded(COLUMNS,WIDTH,SHORTEST,LONGEST) or file(PATH). "
                  "KERNEL@ in front limits it to one kernel, and KERNEL(n<9)@ "
                  "to some launches")
      ->type_name("HINT")
      ->allow_extra_args(false);
  command
      .add_option(
          "--model", options.model,
          "A trained model. Default: GPUFEAT_MODEL, else the bundled one")
      ->type_name("DIR");
  command
      .add_option(
          "--cache", options.cache,
          "Whether L2 still holds the last launch's data. Default: warm")
      ->transform(CLI::IsMember({"warm", "cold"}, CLI::ignore_case));
}

void allowDeviceSweep(CLI::App &command, QuestionOptions &options) {
  options.sweepsDevices = true;
  CLI::Option &device = *command.get_option("--device");
  device.description(device.get_description() +
                     ". A list (a100,h100) or 'all' gives one row each");
}

void addSilenceOption(CLI::App &command, Silence &silence) {
  command
      .add_option_function<std::vector<std::string>>(
          "--silence",
          [&silence](const std::vector<std::string> &texts) {
            for (const std::string &text : texts)
              silence.add(text);
          },
          "Leaves out the advice with these ids. KERNEL@ in front limits it to "
          "one kernel")
      ->type_name("ID[,ID]")
      ->allow_extra_args(false);
}

void addReportArguments(CLI::App &command, std::vector<std::string> &paths) {
  command
      .add_option("REPORT", paths,
                  "Reports or folders of them, or the folder of a gpufeat run")
      ->type_name("")
      ->required();
}

void addLaunchOptions(CLI::App &command, LaunchOptions &options) {
  CLI::Option *table = command
                           .add_option("--launches", options.table,
                                       "A CSV table with one launch a row (- "
                                       "for standard input), or a recording")
                           ->type_name("TABLE");
  // A run brings the reports of its own kernels.
  if (CLI::Option *reports = command.get_option_no_throw("REPORT"))
    reports->required(false);
  CLI::Option *kernel =
      command
          .add_option("--kernel", options.kernel, "Readable or mangled name")
          ->type_name("NAME")
          ->excludes(table);
  const auto add = [&](const char *name, std::string &value, const char *type,
                       const char *description) {
    return command.add_option(name, value, description)
        ->type_name(type)
        ->needs(kernel);
  };
  kernel->needs(add("--grid", options.grid, "X[,Y[,Z]]",
                    "Blocks; may use names from --set: '(n+255)/256'"));
  kernel->needs(add("--block", options.block, "X[,Y[,Z]]", "Threads a block"));
  add("--shared", options.sharedBytes, "BYTES", "Dynamic shared memory");
  add("--args", options.arguments, "ARGS",
      "All arguments, as in a table: '@0 @1 4096'. Or give scalars with --set");
  add("--source", options.source, "FILE", "Tells equal kernel names apart");
}

} // namespace gpufeat
