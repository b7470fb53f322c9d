// The opcodes of sm_75 to sm_121, by the names that nvdisasm gives them.
#pragma once

#include "models/formats/program/MachineCode.h"

namespace gpufeat {

/// An instruction's lowest nine bits name it; the next three only say what kind
/// of operands it has.
constexpr unsigned kOpcodeMask = 0x1ff;

struct Opcode {
  std::string_view name; ///< Empty for one that is not known.
  MachineKind kind = MachineKind::Unknown;
};

const Opcode &opcodeOf(unsigned bits, unsigned architecture);

} // namespace gpufeat
