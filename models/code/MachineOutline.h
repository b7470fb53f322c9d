// From a cubin's machine code to the outline that a kernel program keeps.
#pragma once

#include "models/formats/program/MachineCode.h"

#include <span>

namespace gpufeat {

/// Outlines a cubin's `.text` section. The encoding is undocumented, so code
/// that does not look as expected gives an empty outline.
MachineCode outlineMachineCode(std::span<const std::uint8_t> text,
                               unsigned architecture);

} // namespace gpufeat
