// How one source file is compiled, and reading that from a build's database.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace gpufeat {

enum class Compiler : std::uint8_t {
  Clang,
  Nvcc,
  Either ///< Clang, unless the flags or the code are for nvcc alone.
};

struct CompileCommand {
  std::filesystem::path file;      ///< Absolute, or from `directory`.
  std::filesystem::path directory; ///< Empty for the current one.
  Compiler compiler = Compiler::Clang;
  std::vector<std::string> flags; ///< In that compiler's spelling.
  std::string program;            ///< The build's compiler, where known.
  /// Where it is not a build's own, a command without -O means -O3.
  bool fromBuild = false;

  std::filesystem::path resolve(const std::filesystem::path &path) const {
    return std::filesystem::absolute(directory / path).lexically_normal();
  }
};

/// The CUDA and OpenACC entries of a compile_commands.json, each once. A
/// malformed entry adds its cause to `errors`, and one for a GPU in another
/// language to `unsupported`.
std::vector<CompileCommand>
readCompileCommands(const std::filesystem::path &database,
                    std::vector<std::string> &errors,
                    std::vector<std::string> &unsupported);

/// Splits as a POSIX shell does, but expands nothing.
std::vector<std::string> splitCommandLine(std::string_view text);

/// The flags with each `@FILE` and `--options-file FILE` replaced by its words.
std::vector<std::string> expandResponseFiles(const CompileCommand &command);

} // namespace gpufeat
