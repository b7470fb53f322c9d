// The outline of a kernel's real machine code: each instruction's kind and
// schedule, without its operands.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpufeat {

enum class MachineKind : std::uint8_t {
  Fp32,
  Multiply,
  Integer,
  Fp64,
  Half,
  Special,
  Tensor,
  Uniform,
  ConstantLoad,
  GlobalLoad,
  GlobalStore,
  SharedLoad,
  SharedStore,
  LocalLoad,
  LocalStore,
  Atomic,
  Texture,
  Shuffle,
  Barrier,
  Branch,
  Call,
  Exit,
  Other,
  Unknown, ///< Its opcode is not in the table.
  Count
};
constexpr unsigned kMachineKinds = static_cast<unsigned>(MachineKind::Count);

constexpr std::array<std::string_view, kMachineKinds> kMachineKindNames{
    "fp32",          "multiply",    "integer",      "fp64",
    "half",          "special",     "tensor",       "uniform",
    "constant-load", "global-load", "global-store", "shared-load",
    "shared-store",  "local-load",  "local-store",  "atomic",
    "texture",       "shuffle",     "barrier",      "branch",
    "call",          "exit",        "other",        "unknown"};

struct MachineInstruction {
  static constexpr std::uint8_t kNoScoreboard = 7;

  MachineKind kind = MachineKind::Other;
  bool predicated = false;
  bool divergent = false;       ///< A branch that only a diverged warp takes.
  std::uint8_t stallCycles = 0; ///< Before the warp's next instruction.
  std::uint8_t scoreboard = kNoScoreboard; ///< Signalled by its result.
  std::uint8_t waitMask = 0;               ///< Scoreboards that it waits for.
  std::uint8_t words = 0;   ///< That it moves or gives; 0 for a shared atomic.
  std::uint32_t target = 0; ///< Of a branch or call.

  bool operator==(const MachineInstruction &) const = default;
};

using MachineCode = std::vector<MachineInstruction>;

} // namespace gpufeat
