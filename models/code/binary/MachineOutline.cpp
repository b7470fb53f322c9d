// Reads the 128-bit instructions of sm_70 and later as far as an outline needs:
//
//   bits   0 to   8  the opcode       bits 105 to 108  cycles to stall
//   bits  12 to  15  its predicate    bits 110 to 112  the scoreboard it
//   signals bits  73 to  75  an access's size bits 116 to 121  those that it
//   waits for
#include "models/code/binary/MachineOutline.h"

#include "models/code/binary/Bytes.h"
#include "models/code/binary/Opcodes.h"

#include <fmt/format.h>

namespace gpufeat {
namespace {

using enum MachineKind;

constexpr unsigned kAlwaysTrue = 7;

std::int64_t branchBytes(std::uint64_t low, unsigned architecture) {
  const std::int64_t upper = static_cast<std::int64_t>(low) >> 34;
  return 4 * (architecture >= 90
                  ? upper * 256 + static_cast<std::int64_t>(low >> 16 & 0xff)
                  : upper);
}

/// HFMA2 of minus zero, zero and a constant is ptxas's way to move that
/// constant in the multiplier's pipe.
bool isMoveByHalfFma(const Opcode &opcode, std::uint64_t low) {
  constexpr unsigned kWithImmediate = 2, kZeroRegister = 255;
  return opcode.name == "HFMA2" && (low >> 9 & 7) == kWithImmediate &&
         (low >> 24 & 0xff) == kZeroRegister;
}

/// As `MachineInstruction::words` has it.
unsigned wordsOf(const Opcode &opcode, std::uint64_t low, std::uint64_t high) {
  constexpr unsigned kPlainImad = 0x24;
  const std::string_view name = opcode.name;
  if (name == "LDSM" || name == "STSM")
    return 1U << std::min<unsigned>(high >> 8 & 3, 2);
  // Bulk copies count as the program's do.
  if (name.starts_with("UTMA") || name.starts_with("UBLK"))
    return 4;
  if (opcode.kind >= GlobalLoad && opcode.kind <= LocalStore) {
    const unsigned width = high >> 9 & 7;
    return width == 6 ? 4 : width == 5 ? 2 : 1;
  }
  if (opcode.kind == Atomic)
    return name == "ATOMS" ? 0 : 1;
  return (name == "IMAD" && (low & kOpcodeMask) != kPlainImad) ||
                 (opcode.kind == Fp32 && name.ends_with('2'))
             ? 2
             : 0;
}

} // namespace

MachineCode outlineMachineCode(std::string_view text, unsigned architecture,
                               std::vector<std::string> &unknownOpcodes) {
  const auto count =
      static_cast<std::int64_t>(text.size() / kMachineInstructionBytes);
  MachineCode code;
  bool exits = false;
  std::size_t used = 0;
  for (std::int64_t i = 0; architecture >= 70 && i < count; ++i) {
    const auto low =
                   numberAt<std::uint64_t>(text, i * kMachineInstructionBytes),
               high = numberAt<std::uint64_t>(text,
                                              i * kMachineInstructionBytes + 8);
    const Opcode &opcode = opcodeOf(low, architecture);
    MachineInstruction &next = code.emplace_back();
    next.kind = isMoveByHalfFma(opcode, low) ? Multiply : opcode.kind;
    next.predicated = (low >> 12 & 0xf) != kAlwaysTrue;
    next.stallCycles = high >> 41 & 0xf;
    next.scoreboard = high >> 46 & 7;
    next.waitMask = high >> 52 & 0x3f;
    next.words = wordsOf(opcode, low, high);
    if (next.kind == Branch || next.kind == Call) {
      const std::int64_t target =
          i + 1 + branchBytes(low, architecture) / kMachineInstructionBytes;
      const bool inside = target >= 0 && target < count;
      if (!inside && next.kind == Branch)
        return {};
      next.target = inside ? target : i + 1;
      next.divergent = (low >> 32 & 3) != 0;
      // A branch has a second predicate.
      next.predicated |= (high >> 23 & 0xf) != kAlwaysTrue || next.divergent;
    }
    if (next.kind == Unknown)
      if (std::string name = fmt::format("opcode {:#x}", low & kOpcodeMask);
          std::ranges::count(unknownOpcodes, name) == 0)
        unknownOpcodes.push_back(std::move(name));
    exits |= next.kind == Exit;
    const bool padding =
        opcode.name == "NOP" || (next.kind == Branch && next.target == i);
    if (!padding)
      used = code.size();
  }
  code.resize(exits ? used : 0);
  for (MachineInstruction &instruction : code)
    if (instruction.target >= used)
      instruction.target = used - 1;
  return code;
}

} // namespace gpufeat
