// Reads the 128-bit instructions of sm_70 and later as far as an outline needs.
#include "models/code/MachineOutline.h"

#include <cstring>

namespace gpufeat {
namespace {

constexpr std::size_t kInstructionBytes = 16;
constexpr unsigned kNop = 0x118, kMoveByHalfFma = 0x435, kAlwaysTrue = 7;

MachineKind kindOf(unsigned opcode) {
  using enum MachineKind;
  switch (opcode) {
  case 0x20:
  case 0x21:
  case 0x23:
    return Fp32;
  case 0x24:
  case 0x25:
  case 0x26:
  case 0x27:
    return Multiply;
  case 0x28:
  case 0x29:
  case 0x2a:
  case 0x2b:
    return Fp64;
  case 0x30:
  case 0x31:
  case 0x32:
  case 0x35:
    return Half;
  case 0x37:
  case 0x3c:
  case 0x3d:
  case 0x3f:
    return Tensor;
  case 0x100:
  case 0x101:
  case 0x104:
  case 0x105:
  case 0x106:
  case 0x107:
  case 0x108:
  case 0x109:
  case 0x110:
  case 0x111:
  case 0x112:
  case 0x113:
    return Special;
  case 0x119:
  case 0x182:
  case 0x1ac:
  case 0x1c3:
    return ConstantLoad;
  case 0x180:
  case 0x181:
  case 0x1ae:
    return GlobalLoad;
  case 0x185:
  case 0x186:
    return GlobalStore;
  case 0x3b:
  case 0x184:
    return SharedLoad;
  case 0x188:
    return SharedStore;
  case 0x183:
    return LocalLoad;
  case 0x187:
    return LocalStore;
  case 0x18a:
  case 0x18b:
  case 0x18c:
  case 0x18d:
  case 0x18e:
  case 0x1a3:
  case 0x1a6:
  case 0x1a8:
  case 0x1a9:
    return Atomic;
  case 0x189:
  case 0x1a1:
  case 0x1c4:
    return Shuffle;
  case 0x11d:
    return Barrier;
  case 0x147:
    return Branch;
  case 0x143:
  case 0x144:
    return Call;
  case 0x14d:
  case 0x150:
    return Exit;
  default:
    break;
  }
  if (opcode >= 0x160 && opcode < 0x170)
    return Texture;
  if (opcode < 0x80)
    return Integer;
  return opcode < 0x100 ? Uniform : Other;
}

std::int64_t branchBytes(std::uint64_t low, unsigned architecture) {
  const std::int64_t upper = static_cast<std::int64_t>(low) >> 34;
  return 4 * (architecture >= 90
                  ? upper * 256 + static_cast<std::int64_t>(low >> 16 & 0xff)
                  : upper);
}

} // namespace

MachineCode outlineMachineCode(std::span<const std::uint8_t> text,
                               unsigned architecture) {
  const auto count = static_cast<std::int64_t>(text.size() / kInstructionBytes);
  MachineCode code;
  bool exits = false;
  std::size_t used = 0;
  for (std::int64_t i = 0; architecture >= 70 && i < count; ++i) {
    std::uint64_t low = 0, high = 0;
    std::memcpy(&low, &text[i * kInstructionBytes], sizeof low);
    std::memcpy(&high, &text[i * kInstructionBytes + sizeof low], sizeof high);
    const unsigned opcode = low & 0x1ff;
    MachineInstruction &next = code.emplace_back();
    next.kind = (low & 0xfff) == kMoveByHalfFma ? MachineKind::Multiply
                                                : kindOf(opcode);
    next.predicated = (low >> 12 & 0xf) != kAlwaysTrue;
    next.stallCycles = high >> 41 & 0xf;
    next.scoreboard = high >> 46 & 7;
    next.waitMask = high >> 52 & 0x3f;
    if (next.kind >= MachineKind::GlobalLoad &&
        next.kind <= MachineKind::LocalStore) {
      const unsigned width = high >> 9 & 7;
      next.words = width == 6 ? 4 : width == 5 ? 2 : 1;
    }
    if (opcode == 0x25 || opcode == 0x27) // A wide product, or its high half.
      next.words = 2;
    if (next.kind == MachineKind::Atomic)
      next.words = opcode == 0x18c || opcode == 0x18d ? 0 : 1;
    if (next.kind == MachineKind::Branch || next.kind == MachineKind::Call) {
      const std::int64_t target = i + 1 + branchBytes(low, architecture) / 16;
      const bool inside = target >= 0 && target < count;
      if (!inside && next.kind == MachineKind::Branch)
        return {};
      next.target = inside ? target : i + 1;
      next.divergent = (low >> 32 & 3) != 0;
      // A branch has a second predicate.
      next.predicated |= (high >> 23 & 0xf) != kAlwaysTrue || next.divergent;
    }
    exits |= next.kind == MachineKind::Exit;
    const bool padding = opcode == kNop ||
                         (next.kind == MachineKind::Branch && next.target == i);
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
