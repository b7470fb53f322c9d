// One source file, ready to be compiled into a report.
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
  /// Throws for a language or flags that cannot be read, and for a missing
  /// toolchain.
  explicit Unit(CompileCommand command);

  /// Writes the report. `preamble`, which may be null, is for this command.
  Compiled compile(const std::filesystem::path &report,
                   const std::filesystem::path &scratch, Preamble *preamble);

  /// Runs Clang on `file`. The inputs of the result are its headers.
  Compiled run(const std::filesystem::path &file,
               const std::vector<std::string> &arguments,
               const std::filesystem::path &scratch) const;

  /// Without outputs: Clang's, and that of the compiler of the device code.
  std::vector<std::string> clangCommand() const;
  std::vector<std::string> compilerCommand() const;

  /// The architectures that Clang compiles for.
  std::vector<std::string> deviceJobs() const;
  const Translation &translation() const { return translated; }

private:
  void translate(bool asNvcc);
  Compiled runPlugin(const std::filesystem::path &report,
                     const std::filesystem::path &scratch,
                     Preamble *preamble) const;
  Compiled compileAsNvcc(const std::filesystem::path &path,
                         const std::filesystem::path &scratch,
                         Preamble *preamble) const;

  CompileCommand command;
  std::filesystem::path source, clang;
  CudaToolkit toolkit;
  Translation translated;
  bool isNvcc = false, isOpenAcc = false;
};

} // namespace gpufeat
