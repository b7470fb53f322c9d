// Reads the resources and the machine code of a cubin's functions.
#pragma once

#include "models/formats/program/Kernel.h"

#include <map>
#include <string_view>

namespace gpufeat {

struct CompiledFunction {
  Resources resources;
  bool isKernel = false;
  std::string code;
  /// By machine instruction: its line of PTX, or 0. Empty without a line table.
  std::vector<std::uint32_t> lines;
};

/// By mangled name. The format is undocumented, so whatever is surprising is
/// left out; only a damaged ELF file throws.
using CompiledFunctions = std::map<std::string, CompiledFunction>;
CompiledFunctions readCubin(std::string_view bytes, unsigned architecture);

/// Gives a kernel its resources, and its program the outline of the code.
void attachMachineCode(Kernel &kernel, const CompiledFunction &compiled);

} // namespace gpufeat
