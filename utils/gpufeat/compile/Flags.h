// From a build's flags to those that an analysis needs.
#pragma once

#include "utils/gpufeat/compile/CompileCommand.h"
#include "utils/gpufeat/compile/Toolchain.h"
#include <map>

namespace gpufeat {

struct Translation {
  std::vector<std::string> flags;   ///< For Clang, but for the architectures.
  std::vector<std::string> dropped; ///< As the build spelt them.
  /// Each real one, "sm_86", and the one whose PTX it is made from, "sm_80".
  std::map<std::string, std::string> architectures;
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

/// One that the toolkit has dropped becomes its oldest; none means the default.
std::map<std::string, std::string>
architecturesOf(const Translation &translation, const CudaToolkit &toolkit);

/// Whether any flag is one that only nvcc reads that way.
bool hasNvccOnlyFlag(const std::vector<std::string> &flags);

} // namespace gpufeat
