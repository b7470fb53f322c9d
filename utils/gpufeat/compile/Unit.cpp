// Builds and runs the Clang command for one file. Device code goes through
// ptxas for its resources; host code is only parsed, for its launch sites.
#include "utils/gpufeat/compile/Unit.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"
#include "models/launches/input/UserHint.h"
#include "utils/gpufeat/compile/OpenAccFlags.h"
#include "utils/gpufeat/compile/Process.h"
#include "utils/gpufeat/compile/SourceFixes.h"
#include "utils/gpufeat/compile/Stamp.h"

#include <fmt/ranges.h>

#include <fstream>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

/// The GPU that the model is trained on.
constexpr std::string_view kDefaultArchitecture = "sm_90";
constexpr unsigned kCuda13 = 13000;
constexpr size_t kMostErrorsShown = 3;
/// One error can hide the next, and the host's come only after the device's.
constexpr unsigned kMaxFixRounds = 5;

void append(std::vector<std::string> &words,
            const std::vector<std::string> &more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::vector<std::string> flagsFromEnvironment(const char *name) {
  const char *text = std::getenv(name);
  return splitCommandLine(text ? text : "");
}

std::vector<std::string_view> linesWith(std::string_view output,
                                        std::string_view marker) {
  auto lines = splitWords(output, "\n");
  std::erase_if(lines, [&](std::string_view line) {
    return line.find(marker) == std::string_view::npos;
  });
  return lines;
}

std::string summarise(std::string_view output) {
  auto lines = linesWith(output, "ptxas fatal");
  if (lines.empty() || !linesWith(output, "ptxas error").empty())
    lines = linesWith(output, "error");
  if (lines.empty())
    lines = splitWords(output, "\n");
  lines.resize(std::min(lines.size(), kMostErrorsShown));
  return fmt::format("Clang failed:\n  {:.400}", fmt::join(lines, "\n  "));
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
  if (!fs::is_regular_file(source))
    throw Error("no such file");
  if (clang.empty() || !fs::exists(pluginPath()))
    throw Error("Clang 22 or the plugin is missing: run 'gpufeat doctor'");
  command.flags = expandResponseFiles(command);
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

/// One that the toolkit has dropped becomes its oldest.
std::vector<std::string> Unit::architectures() const {
  const unsigned oldest = toolkit.version >= kCuda13 ? 75 : 50;
  std::set<std::string> names;
  for (std::string name : translated.architectures) {
    if (name.ends_with('f'))
      name.back() = 'a';
    if (name == "native")
      continue;
    const bool dropped = name.starts_with("sm_") &&
                         parseNumber(name.substr(3)).value_or(oldest) < oldest;
    names.insert(dropped ? fmt::format("sm_{}", oldest) : name);
  }
  if (names.empty())
    names.emplace(kDefaultArchitecture);
  return {names.begin(), names.end()};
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
                   "-imacros", dialect / "builtins.h", "-include",
                   dialect / "prelude.h", "-fgpu-defer-diag",
                   "-fdelayed-template-parsing", "-ftemplate-depth=2048",
                   "-fconstexpr-steps=100000000", "-fbracket-depth=2048"});
  append(words, translated.flags);
  if (translated.relocatable)
    words.emplace_back("-fgpu-rdc");
  append(words, {"-isystem", toolkit.folder / "include/cccl", "-idirafter",
                 dialect / "include", "-Wno-everything",
                 "-fno-color-diagnostics", "-fno-caret-diagnostics",
                 "-fno-crash-diagnostics", "-ferror-limit=0"});
  for (const std::string &architecture : architectures())
    words.push_back("--offload-arch=" + architecture);
  return words;
}

std::set<std::string> Unit::inputsBesideHeaders() const {
  const std::string hintsFile = hintsFileOf(source);
  std::set<std::string> inputs = {source, hintsFile, clang, pluginPath()};
  std::vector<std::string> ignored;
  if (fs::is_regular_file(hintsFile))
    for (const UserHint &hint : readHintsFile(hintsFile, ignored))
      if (!hint.dataFile().empty())
        inputs.insert(source.parent_path() / hint.dataFile());
  return inputs;
}

Compiled Unit::run(const fs::path &file,
                   const std::vector<std::string> &arguments,
                   const fs::path &scratch) const {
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
    result.error = summarise(process.output);
  constexpr std::string_view kMarker = "warning: gpufeat: ";
  for (const std::string_view line : linesWith(process.output, kMarker))
    result.warnings.emplace_back(
        line.substr(line.find(kMarker) + kMarker.size()));
  return result;
}

/// Only the device code, which takes a third of the time of the whole file.
bool Unit::compileWithNvcc(const fs::path &fatbin) const {
  std::vector<std::string> words = {toolkit.folder / "bin/nvcc",
                                    "-x",
                                    "cu",
                                    "-w",
                                    "--fatbin",
                                    "-o",
                                    fatbin,
                                    source};
  // Clang accepts all this without being asked, so the flags may lack it.
  append(words, {"--extended-lambda", "--expt-relaxed-constexpr",
                 "-DcudaThreadSynchronize=cudaDeviceSynchronize"});
  append(words, translated.nvccFlags);
  if (translated.relocatable)
    words.emplace_back("-rdc=true");
  for (const std::string &name : architectures())
    words.push_back(
        fmt::format("-gencode=arch=compute{},code={}", name.substr(2), name));
  return fs::exists(words.front()) &&
         runProcess(words, command.directory).succeeded;
}

Compiled Unit::compile(const fs::path &report, const fs::path &scratch,
                       Preamble *preamble) {
  const std::string option = "-fplugin-arg-gpufeat-";
  const auto attempt = [&](const fs::path &object) {
    std::vector<std::string> arguments = {"-fplugin=" + pluginPath().string(),
                                          option + "quiet",
                                          option + "report=" + report.string(),
                                          "-o",
                                          "/dev/null",
                                          option + "report-only"};
    if (isNvcc)
      arguments.push_back(option + "compiler=nvcc");
    if (!object.empty())
      arguments.push_back(option + "object=" + object.string());
    if (preamble)
      append(arguments, preamble->flagsFor(*this));
    Compiled result = run(source, arguments, scratch);
    result.inputs.merge(inputsBesideHeaders());
    if (preamble)
      result.inputs.insert(preamble->headers().begin(),
                           preamble->headers().end());
    return result;
  };

  const fs::path object = isNvcc && !translated.object.empty()
                              ? command.resolve(translated.object)
                              : fs::path();
  const auto attemptUnbuilt = [&] {
    const fs::path fatbin = scratch.string() + ".fatbin";
    Compiled result = attempt(isNvcc && compileWithNvcc(fatbin) ? fatbin : "");
    fs::remove(fatbin);
    return result;
  };
  const bool built = fs::is_regular_file(object) &&
                     !anyChangedSince({source}, fs::last_write_time(object));
  Compiled result = built ? attempt(object) : attemptUnbuilt();
  if (!result.error.empty() && preamble && !preamble->flagsFor(*this).empty())
    return compile(report, scratch, nullptr);
  if (!translated.relocatable && needsRelocatableCode(result.error)) {
    translated.relocatable = true;
    return compile(report, scratch, nullptr);
  }
  if (!result.error.empty() && command.compiler == Compiler::Either &&
      !isNvcc) {
    auto named = std::move(translated.architectures);
    translate(true);
    translated.architectures = std::move(named);
    return compile(report, scratch, nullptr);
  }

  if (built && result.error.empty()) {
    std::set<std::string> code = result.inputs;
    std::erase_if(code, [&](const std::string &file) {
      return file == hintsFileOf(source) || file == pluginPath() ||
             file.starts_with(nvccDialectFolder().native()) ||
             file.starts_with(clang.parent_path().parent_path().native() + "/");
    });
    // An object from before the last edit describes other code.
    if (anyChangedSince(code, fs::last_write_time(object)))
      result = attemptUnbuilt();
  }
  if (!object.empty())
    result.inputs.insert(object);
  return result;
}

} // namespace gpufeat
