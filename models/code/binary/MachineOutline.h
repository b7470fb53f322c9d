// From a cubin's machine code to the outline that a kernel program keeps.
#pragma once

#include "models/formats/program/MachineCode.h"

#include <string>

namespace gpufeat {

constexpr unsigned kMachineInstructionBytes = 16;

/// Outlines a cubin's `.text` section, and lists the opcodes that are not
/// known. The encoding is undocumented, so code that does not look as expected
/// gives an empty outline.
MachineCode outlineMachineCode(std::string_view text, unsigned architecture,
                               std::vector<std::string> &unknownOpcodes);

} // namespace gpufeat
