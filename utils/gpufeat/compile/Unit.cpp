// Builds and runs the Clang command for one file. Host code is only parsed, for
// its launch sites. Device code is compiled by Clang with the plugin, or by
// nvcc.
#include "utils/gpufeat/compile/Unit.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Process.h"
#include "models/base/Text.h"
#include "models/code/source/JoinSource.h"
#include "models/launches/input/Completion.h"
#include "utils/gpufeat/compile/Languages.h"
#include "utils/gpufeat/compile/Nvcc.h"
#include "utils/gpufeat/compile/OpenAccFlags.h"
#include "utils/gpufeat/compile/SourceFixes.h"

#include <fmt/ranges.h>

#include <fstream>
#include <future>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

/// One error can hide the next.
constexpr unsigned kMaxFixRounds = 5;

void append(std::vector<std::string> &words,
            const std::vector<std::string> &more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::vector<std::string> flagsFromEnvironment(const char *name) {
  const char *text = std::getenv(name);
  return splitCommandLine(text ? text : "");
}

/// Clang reads the copies, but still calls them by the originals' names.
ProcessResult runOnCopies(std::vector<std::string> words,
                          const fs::path &directory, const FixedSources &fixed,
                          const fs::path &scratch) {
  std::vector<std::string> copies;
  for (const auto &[file, text] : fixed) {
    copies.push_back(fmt::format("{}.{}", scratch.string(), copies.size()));
    writeFileAtomically(copies.back(), text);
    append(words,
           {"-Xclang", "-remap-file", "-Xclang", file + ";" + copies.back()});
  }
  ProcessResult process = runProcess(words, directory);
  for (const std::string &copy : copies)
    fs::remove(copy);
  return process;
}

bool needsRelocatableCode(std::string_view error) {
  return error.find("Unresolved extern") != std::string_view::npos ||
         error.find("requires relocatable device code") !=
             std::string_view::npos;
}

} // namespace

Unit::Unit(CompileCommand given)
    : command(std::move(given)), source(command.resolve(command.file)),
      clang(findClang()) {
  command.flags = expandResponseFiles(command);
  if (const std::string cause = unsupportedLanguage(command); !cause.empty())
    throw Error("{}", cause);
  isOpenAcc = compilesOpenAcc(command);
  if (isOpenAcc) {
    command.compiler = Compiler::Clang;
    translated = translateOpenAccFlags(command);
    return;
  }
  translate(
      command.compiler == Compiler::Nvcc ||
      (command.compiler == Compiler::Either && hasNvccOnlyFlag(command.flags)));
}

void Unit::translate(bool asNvcc) {
  isNvcc = asNvcc;
  if (isNvcc) {
    CompileCommand whole = command;
    whole.flags = flagsFromEnvironment("NVCC_PREPEND_FLAGS");
    append(whole.flags, command.flags);
    append(whole.flags, flagsFromEnvironment("NVCC_APPEND_FLAGS"));
    translated = translateNvccFlags(whole.flags, command);
    if (!command.program.empty())
      translated.cudaFolder = toolkitOfNvcc(command.program);
  } else {
    translated = translateClangFlags(command.flags, command);
  }
  toolkit = findCudaToolkit(translated.cudaFolder);
  if (toolkit.folder.empty())
    throw Error("there is no CUDA toolkit: run 'gpufeat doctor'");
}

std::vector<std::string> Unit::deviceJobs() const {
  std::set<std::string> names;
  for (const auto &[real, from] : architecturesOf(translated, toolkit))
    if (!isNvcc)
      names.insert(real.ends_with('f') ? real.substr(0, real.size() - 1) + 'a'
                                       : real);
  return {names.begin(), names.end()};
}

std::vector<std::string> Unit::compilerCommand() const {
  return isNvcc ? nvccCommand(translated, toolkit) : clangCommand();
}

std::vector<std::string> Unit::clangCommand() const {
  if (std::vector<std::string> plain = {clang}; isOpenAcc) {
    append(plain, translated.flags);
    append(plain, {"-idirafter", nvccDialectFolder() / "include"});
    return plain;
  }
  const fs::path dialect = nvccDialectFolder();
  std::vector<std::string> words = {clang, "-x", "cuda",
                                    "--cuda-path=" + toolkit.folder.string()};
  if (isNvcc)
    append(words, {fmt::format("-DGPUFEAT_CUDA_VERSION={}", toolkit.version),
                   "--cuda-host-only", "-imacros", dialect / "first.h",
                   "-include", dialect / "prelude.h", "-fgpu-defer-diag",
                   "-fdelayed-template-parsing", "-ftemplate-depth=2048",
                   "-fconstexpr-steps=100000000", "-fbracket-depth=2048"});
  append(words, translated.flags);
  if (translated.relocatable)
    words.emplace_back("-fgpu-rdc");
  append(words, {"-isystem", toolkit.folder / "include/cccl", "-idirafter",
                 dialect / "include", "-Wno-everything",
                 "-fno-color-diagnostics", "-fno-caret-diagnostics",
                 "-fno-crash-diagnostics", "-ferror-limit=0"});
  // Host code is the same for all, and Clang does not know all of nvcc's.
  if (isNvcc)
    words.push_back(fmt::format("--offload-arch={}", kDefaultArchitecture));
  for (const std::string &architecture : deviceJobs()) {
    words.push_back("--offload-arch=" + architecture);
    if (architecture.starts_with("sm_110"))
      words.emplace_back("--cuda-feature=+ptx90");
  }
  return words;
}

Compiled Unit::run(const fs::path &file,
                   const std::vector<std::string> &arguments,
                   const fs::path &scratch) const {
  if (clang.empty() || !fs::exists(pluginPath()))
    return {.error = "Clang 22 or the plugin is missing: run 'gpufeat doctor'"};
  // Unlike -MD, this lists the headers of the device jobs too.
  const fs::path headerList = scratch.string() + ".headers";
  fs::remove(headerList);
  std::vector<std::string> words = clangCommand();
  append(words, arguments);
  append(words, {"-Xclang", "-header-include-file", "-Xclang", headerList,
                 "-Xclang", "-sys-header-deps", "-c", file});
  ProcessResult process = runProcess(words, command.directory);
  FixedSources fixed;
  for (unsigned round = 0;
       isNvcc && round < kMaxFixRounds &&
       ((file == source &&
         hideMacros(fixed, process.output, translated.flags)) ||
        fixSources(fixed, process.output, command.directory));
       ++round)
    process = runOnCopies(words, command.directory, fixed, scratch);

  Compiled result;
  std::ifstream headers(headerList);
  for (std::string line; std::getline(headers, line);)
    result.inputs.insert(fs::absolute(command.directory / line));
  fs::remove(headerList);
  if (!process.succeeded)
    result.error = "Clang failed:\n  " + firstErrors(process.output);
  constexpr std::string_view kMarker = "warning: gpufeat: ";
  for (const std::string_view line : linesWith(process.output, kMarker))
    result.warnings.emplace_back(
        line.substr(line.find(kMarker) + kMarker.size()));
  return result;
}

Compiled Unit::runPlugin(const fs::path &report, const fs::path &scratch,
                         Preamble *preamble) const {
  const std::string option = "-fplugin-arg-gpufeat-";
  std::vector<std::string> arguments = {"-fplugin=" + pluginPath().string(),
                                        option + "quiet",
                                        option + "report=" + report.string(),
                                        "-o",
                                        "/dev/null",
                                        option + "report-only"};
  if (isNvcc)
    append(arguments, {option + "compiler=nvcc", "-fsyntax-only"});
  if (preamble)
    append(arguments, preamble->flagsFor(*this));
  Compiled result = run(source, arguments, scratch);
  if (!result.error.empty() && preamble && !preamble->flagsFor(*this).empty())
    return runPlugin(report, scratch, nullptr);
  result.inputs.insert({source, clang, pluginPath()});
  if (preamble)
    result.inputs.insert(preamble->headers().begin(),
                         preamble->headers().end());
  return result;
}

/// nvcc and Clang run side by side.
Compiled Unit::compileAsNvcc(const fs::path &path, const fs::path &scratch,
                             Preamble *preamble) const {
  const ScratchFile outline(scratch.string() + ".source");
  std::future<Compiled> host = std::async(std::launch::async, [&] {
    return runPlugin(outline.path, scratch, preamble);
  });
  Compiled result;
  Report report = compileWithNvcc(command, translated, toolkit, scratch,
                                  result.inputs, result.warnings);
  Compiled parsed = host.get();
  result.inputs.merge(parsed.inputs);
  if (fs::exists(outline.path))
    joinSource(report, loadReport(outline.path), true);
  else
    report.notes.push_back(
        fmt::format("launch sites and parameter names are missing: {:.200}",
                    fmt::join(splitWords(parsed.error, "\n"), " ")));
  for (const std::string &warning : parsed.warnings)
    if (warning.starts_with("no launch sites"))
      report.notes.push_back(warning);
  for (const std::string &note : report.notes)
    result.warnings.push_back(fmt::format("{}: {}", source.string(), note));
  completeReport(report, {}, result.warnings);
  saveReport(report, path);
  return result;
}

Compiled Unit::compile(const fs::path &report, const fs::path &scratch,
                       Preamble *preamble) {
  if (isNvcc)
    return compileAsNvcc(report, scratch, preamble);
  Compiled result = runPlugin(report, scratch, preamble);
  if (!translated.relocatable && needsRelocatableCode(result.error)) {
    translated.relocatable = true;
    return compile(report, scratch, nullptr);
  }
  if (result.error.empty() || command.compiler != Compiler::Either)
    return result;
  auto named = std::move(translated.architectures);
  translate(true);
  translated.architectures = std::move(named);
  return compile(report, scratch, nullptr);
}

} // namespace gpufeat
