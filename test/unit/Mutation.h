// Damages a kernel program at random, as a broken report might.
#pragma once

#include "models/formats/program/Program.h"

#include <array>
#include <limits>
#include <random>

namespace gpufeat {

/// Changes one field of one instruction, variable or machine instruction.
inline void mutate(Program &program, std::mt19937 &random) {
  const auto below = [&](std::size_t end) { return random() % end; };
  const auto any = [&](auto &&list) -> auto & {
    return list[below(list.size())];
  };
  constexpr std::array<std::int64_t, 8> kExtremes{
      -1,
      64,
      1 << 20,
      0x7fffffff,
      0xffffffff,
      1LL << 38,
      std::numeric_limits<std::int64_t>::min(),
      std::numeric_limits<std::int64_t>::max()};
  const std::int64_t number =
      below(2) != 0 ? static_cast<std::int64_t>(below(17)) : any(kExtremes);
  Function &function = any(program.functions);
  const std::size_t id = below(function.size());
  Instruction &each = function[id];
  const std::size_t field = below(12);
  if (field < 3) {
    each.op = static_cast<Op>(below(static_cast<int>(Op::Return) + 1));
  } else if (field == 3) {
    each.type = {static_cast<Type::Kind>(below(3)),
                 any(std::array<std::uint8_t, 8>{0, 1, 3, 8, 16, 32, 48, 64})};
  } else if (field == 4) {
    each.flags ^= 1U << below(11);
  } else if (field == 5) {
    each.size = number;
  } else if (field == 6) {
    each.operands.resize(below(5), below(id + 1));
  } else if (field < 9 && !each.operands.empty()) {
    any(each.operands) = below(function.size());
  } else if (field == 9 && !program.variables.empty()) {
    Variable &variable = any(program.variables);
    variable.space = static_cast<Space>(below(5));
    variable.bytes = number;
  } else if (field == 10 && !program.machineCode.empty()) {
    MachineInstruction &machine = any(program.machineCode);
    machine.kind = static_cast<MachineKind>(below(kMachineKinds));
    machine.target = below(program.machineCode.size());
  } else {
    each.immediate = number;
  }
}

} // namespace gpufeat
