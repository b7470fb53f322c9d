// gpufeat analyze: reports for files or for a whole build, without touching it.
#include "utils/gpufeat/compile/Analyze.h"
#include "models/base/Error.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/commands/Commands.h"

#include <fmt/ranges.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

struct AnalyzeArguments {
  std::vector<std::string> files, objects, flags;
  std::string build, folder, compiler;
  unsigned jobs = 0;
  bool verbose = false, quiet = false;
};

/// Keeps the commands for the given files or objects, where any are given.
void select(std::vector<CompileCommand> &commands,
            const AnalyzeArguments &options) {
  if (options.files.empty() && options.objects.empty())
    return;
  std::map<fs::path, bool> wanted;
  for (const auto *paths : {&options.files, &options.objects})
    for (const std::string &path : *paths)
      wanted[fs::weakly_canonical(fs::absolute(path))] = false;
  std::erase_if(commands, [&](const CompileCommand &command) {
    const auto output = std::ranges::find(command.flags, "-o");
    auto found =
        wanted.find(fs::weakly_canonical(command.resolve(command.file)));
    if (found == wanted.end() && command.flags.end() - output > 1)
      found = wanted.find(fs::weakly_canonical(command.resolve(output[1])));
    if (found != wanted.end())
      found->second = true;
    return found == wanted.end();
  });
  for (const auto &[path, listed] : wanted)
    if (!listed)
      reportFailure(fmt::format("{} has no CUDA or OpenACC command for {}",
                                options.build, shortPath(path)));
}

std::vector<CompileCommand> commandsOf(const AnalyzeArguments &options,
                                       std::string &owner) {
  if (options.files.empty() && options.build.empty())
    throw Error("give source files, PTX or binaries, or -p BUILD_DIR");
  std::vector<CompileCommand> commands;
  if (options.build.empty()) {
    for (const std::string &file : options.files)
      commands.push_back({.file = file, .compiler = Compiler::Either});
  } else {
    const fs::path database =
        fs::is_directory(options.build)
            ? fs::path(options.build) / "compile_commands.json"
            : fs::path(options.build);
    std::vector<std::string> errors, unsupported;
    commands = readCompileCommands(database, errors, unsupported);
    for (const std::string &cause : unsupported)
      fmt::print(stderr, "gpufeat: warning: {}\n", cause);
    std::ranges::for_each(errors, reportFailure);
    if (commands.empty())
      throw Error("{} lists no CUDA or OpenACC file", database.string());
    select(commands, options);
    if (options.files.empty())
      owner = fs::weakly_canonical(database);
  }
  for (CompileCommand &command : commands) {
    command.flags.insert(command.flags.end(), options.flags.begin(),
                         options.flags.end());
    if (!options.compiler.empty())
      command.compiler =
          options.compiler == "nvcc" ? Compiler::Nvcc : Compiler::Clang;
  }
  return commands;
}

void show(const Analysis &analysis, const std::string &position,
          const AnalyzeArguments &options) {
  const std::string file = shortPath(analysis.source);
  if (!analysis.error.empty())
    reportFailure(fmt::format("{}: {}", file, analysis.error));
  else if (options.verbose || (!options.quiet && !analysis.reused))
    fmt::print(stderr, "{} {}{}\n", position, file,
               analysis.reused ? " (unchanged)" : "");
  if (analysis.error.empty())
    for (const std::string &warning : analysis.warnings)
      fmt::print(stderr, "gpufeat: warning: {}\n", warning);
  if (options.verbose && !analysis.compilerCommand.empty())
    fmt::print(stderr, "  dropped: {}\n  compiled with: {}\n",
               fmt::join(analysis.droppedFlags, " "),
               fmt::join(analysis.compilerCommand, " "));
}

void runAnalyze(const AnalyzeArguments &options) {
  AnalyzeOptions settings{.folder = options.folder, .jobs = options.jobs};
  const std::vector<CompileCommand> commands =
      commandsOf(options, settings.owner);
  size_t done = 0;
  size_t reused = 0;
  size_t failed = 0;
  settings.progress = [&](const Analysis &analysis) {
    reused += analysis.reused;
    failed += !analysis.error.empty();
    show(analysis, fmt::format("[{}/{}]", ++done, commands.size()), options);
  };
  analyze(commands, settings);
  if (!options.quiet)
    fmt::print(stderr,
               "{} analysed, {} unchanged, {} failed; reports are in {}\n",
               done - reused - failed, reused, failed, options.folder);
}

} // namespace

void addAnalyze(CLI::App &app, std::vector<std::string> compilerFlags) {
  const auto options = std::make_shared<AnalyzeArguments>();
  options->flags = std::move(compilerFlags);
  CLI::App &command = addSubcommand(
      app, "analyze",
      "Reports for sources, PTX and binaries, without touching their build",
      "gpufeat analyze -p build -o reports\n"
      "         gpufeat analyze k.cu -o reports --compiler nvcc -- -DN=64");
  command
      .add_option(
          "FILE", options->files,
          "Sources, whose compiler's flags follow --; or PTX, or binaries that "
          "hold it. With -p: only these")
      ->type_name("");
  CLI::Option *build =
      command
          .add_option("-p", options->build,
                      "A folder with compile_commands.json, or that file")
          ->type_name("BUILD_DIR");
  command
      .add_option("--objects", options->objects,
                  "With -p: only the commands that make these object files")
      ->type_name("FILE")
      ->needs(build);
  command.add_option("-o,--output", options->folder, "The folder for reports")
      ->type_name("DIR")
      ->required();
  command
      .add_option(
          "--compiler", options->compiler,
          "Whose flags these are, and whose code is predicted. Default: "
          "clang, unless only nvcc accepts the flags or the code")
      ->transform(CLI::IsMember({"clang", "nvcc"}, CLI::ignore_case))
      ->excludes(build);
  command.add_option("-j,--jobs", options->jobs, "Default: one a core");
  command.add_flag(
      "-v,--verbose", options->verbose,
      "List the flags that were dropped, and the compiler's command");
  command.add_flag("-q,--quiet", options->quiet, "Print only problems");
  command.callback([options] { runAnalyze(*options); });
}

} // namespace gpufeat
