// From a build's flags to those that make Clang generate the same device code.
#pragma once

#include "utils/gpufeat/compile/CompileCommand.h"

namespace gpufeat {

struct Translation {
  std::vector<std::string> flags;   ///< For Clang, but for the architectures.
  std::vector<std::string> dropped; ///< As the build spelt them.
  std::vector<std::string> architectures; ///< "sm_90a"
  /// Those of nvcc's own that shape the device code, but for the architectures.
  std::vector<std::string> nvccFlags;
  std::string object;     ///< The build's own output.
  std::string cudaFolder; ///< Where the flags name a toolkit.
  bool relocatable = false;
};

/// Both take flags without response files.
Translation translateClangFlags(const std::vector<std::string> &flags,
                                const CompileCommand &command);
Translation translateNvccFlags(const std::vector<std::string> &flags,
                               const CompileCommand &command);

/// Whether any flag is one that only nvcc reads that way.
bool hasNvccOnlyFlag(const std::vector<std::string> &flags);

} // namespace gpufeat
