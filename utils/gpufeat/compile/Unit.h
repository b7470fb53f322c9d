// One source file, ready to be compiled by Clang with the plugin.
#pragma once

#include "utils/gpufeat/compile/Flags.h"
#include "utils/gpufeat/compile/Preamble.h"
#include "utils/gpufeat/compile/Toolchain.h"

#include <set>

namespace gpufeat {

struct Compiled {
  std::string error;                 ///< The compiler's words, where it failed.
  std::vector<std::string> warnings; ///< The plugin's.
  std::set<std::string> inputs;      ///< Every file that the result depends on.
};

class Unit {
public:
  /// Throws for flags that cannot be read and for a missing toolchain.
  explicit Unit(CompileCommand command);

  /// Writes the report. `preamble`, which may be null, is for this command.
  Compiled compile(const std::filesystem::path &report,
                   const std::filesystem::path &scratch, Preamble *preamble);

  /// Runs Clang on `file`. The inputs of the result are its headers.
  Compiled run(const std::filesystem::path &file,
               const std::vector<std::string> &arguments,
               const std::filesystem::path &scratch) const;

  /// The command that compiles this file's code, without outputs.
  std::vector<std::string> clangCommand() const;

  std::vector<std::string> architectures() const;
  const Translation &translation() const { return translated; }

private:
  void translate(bool asNvcc);
  std::set<std::string> inputsBesideHeaders() const;
  bool compileWithNvcc(const std::filesystem::path &fatbin) const;

  CompileCommand command;
  std::filesystem::path source, clang;
  CudaToolkit toolkit;
  Translation translated;
  bool isNvcc = false, isOpenAcc = false;
};

} // namespace gpufeat
