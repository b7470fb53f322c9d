// Reads compile_commands.json, shell quoting and response files.
#include "utils/gpufeat/compile/CompileCommand.h"

#include "models/base/Json.h"
#include "models/base/ParseFile.h"
#include "models/base/Text.h"
#include "utils/gpufeat/compile/Languages.h"
#include "utils/gpufeat/compile/OpenAccFlags.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <utility>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxDatabaseBytes = 1 << 30;
constexpr std::uint64_t kMaxResponseFileBytes = 16 << 20;
/// Reached only by response files that name each other.
constexpr unsigned kMaxResponseFiles = 100;

bool isLauncher(const fs::path &word) {
  static const std::set<fs::path> launchers = {"ccache", "sccache", "distcc",
                                               "icecc", "env"};
  return launchers.contains(word.filename()) ||
         (!word.native().starts_with('-') &&
          word.native().find('=') < word.native().find('/'));
}

bool compilesCuda(const CompileCommand &command) {
  const std::vector<std::string> &flags = command.flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string flag =
        (flags[i] == "-x" || flags[i] == "--x") && i + 1 < flags.size()
            ? "-x" + flags[i + 1]
            : flags[i];
    if (flag == "-xcu" || flag == "-x=cu" || flag == "--x=cu" ||
        flag == "-xcuda")
      return true;
  }
  return command.file.extension() == ".cu" ||
         (command.compiler == Compiler::Nvcc &&
          command.file.extension() != ".c" &&
          fs::path(command.program).filename() != "nvcc");
}

/// By its flags: whether it builds for a GPU in some other way.
bool mayOffload(const CompileCommand &command) {
  return std::ranges::any_of(command.flags, [](const std::string &flag) {
    return flag == "hip" || flag.starts_with("-acc") ||
           flag.starts_with("-cuda") ||
           flag.find("offload") != std::string::npos || flag == "-fopenacc" ||
           flag.starts_with("-fopenmp-targets") || flag == "-mp=gpu";
  });
}

CompileCommand readEntry(const nlohmann::json &entry, const fs::path &folder) {
  const std::vector<std::string> words =
      entry.contains("arguments")
          ? entry["arguments"].get<std::vector<std::string>>()
          : splitCommandLine(entry.at("command").get<std::string>());
  const auto program = std::ranges::find_if_not(words, isLauncher);
  if (program == words.end())
    throw Error("the command is empty");
  // Kokkos's nvcc_wrapper compiles all C++ as CUDA. Its launcher leaves the
  // host compiler's name in the command, with nvcc's flags.
  const bool isNvcc = fs::path(*program).filename().string().find("nvcc") !=
                          std::string::npos ||
                      std::ranges::any_of(words, [](const std::string &word) {
                        return word.starts_with("-arch=sm_");
                      });
  return {.file = entry.at("file").get<std::string>(),
          .directory = folder / entry.at("directory").get<std::string>(),
          .compiler = isNvcc ? Compiler::Nvcc : Compiler::Clang,
          .flags = {program + 1, words.end()},
          .program = *program,
          .fromBuild = true};
}

} // namespace

std::vector<std::string> splitCommandLine(std::string_view text) {
  std::vector<std::string> words;
  bool inWord = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (!quote && trim(text.substr(i, 1)).empty()) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true))
      words.emplace_back();
    const bool escapes =
        c == '\\' && i + 1 < text.size() &&
        (!quote ||
         (quote == '"' && std::string_view("\"\\$`").find(text[i + 1]) !=
                              std::string_view::npos));
    if (escapes)
      words.back() += text[++i];
    else if (quote ? c == quote : c == '"' || c == '\'')
      quote = quote ? '\0' : c;
    else
      words.back() += c;
  }
  if (quote)
    throw Error("a quote in the command is never closed");
  return words;
}

std::vector<std::string> expandResponseFiles(const CompileCommand &command) {
  std::vector<std::string> pending(command.flags.rbegin(),
                                   command.flags.rend());
  std::vector<std::string> flags;
  unsigned filesRead = 0;
  while (!pending.empty()) {
    std::string flag = std::move(pending.back());
    pending.pop_back();
    if ((flag == "--options-file" || flag == "-optf") && !pending.empty()) {
      flag += "=" + pending.back();
      pending.pop_back();
    }
    std::vector<std::string_view> files;
    if (flag.starts_with("--options-file=") || flag.starts_with("-optf="))
      files =
          splitWords(std::string_view(flag).substr(flag.find('=') + 1), ",");
    else if (flag.starts_with('@'))
      files = {std::string_view(flag).substr(1)};
    else
      flags.push_back(flag);
    for (auto file = files.rbegin(); file != files.rend(); ++file) {
      if (++filesRead > kMaxResponseFiles)
        throw Error("more than {} response files", kMaxResponseFiles);
      const auto words = splitCommandLine(
          readFile(command.resolve(*file), kMaxResponseFileBytes));
      pending.insert(pending.end(), words.rbegin(), words.rend());
    }
  }
  return flags;
}

std::vector<CompileCommand>
readCompileCommands(const fs::path &database, std::vector<std::string> &errors,
                    std::vector<std::string> &unsupported) {
  nlohmann::json entries;
  try {
    entries = parseFile(database, kMaxDatabaseBytes, parseJson);
  } catch (const nlohmann::json::exception &error) {
    throw Error("{}: not a JSON list of compile commands: {:.200}",
                database.string(), causeOf(error));
  }
  if (!entries.is_array())
    throw Error("{}: not a JSON list of compile commands", database.string());
  std::vector<CompileCommand> commands;
  std::set<std::pair<fs::path, std::vector<std::string>>> seen;
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto fail = [&](std::string_view cause) {
      errors.push_back(
          fmt::format("{}: entry {}: {}", database.string(), i + 1, cause));
    };
    try {
      CompileCommand command = readEntry(entries[i], database.parent_path());
      if ((compilesCuda(command) || compilesOpenAcc(command)) &&
          seen.emplace(command.resolve(command.file), command.flags).second)
        commands.push_back(std::move(command));
      else if (const std::string cause =
                   mayOffload(command) ? unsupportedLanguage(command) : "";
               !cause.empty())
        unsupported.push_back(
            fmt::format("{}: {}", command.file.string(), cause));
    } catch (const Error &error) {
      fail(error.what());
    } catch (const nlohmann::json::exception &) {
      fail("needs the texts directory, file, and command or arguments");
    }
  }
  return commands;
}

} // namespace gpufeat
