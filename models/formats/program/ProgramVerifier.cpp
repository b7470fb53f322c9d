// Checks all that the evaluator relies on, so that it need not check again.
#include "models/base/Error.h"
#include "models/formats/program/ControlFlow.h"

#include <algorithm>
#include <array>

namespace gpufeat {
namespace {

constexpr std::array kOperandCounts{
#define X(name, spelling, operands) operands,
    GPUFEAT_OPERATIONS(X)
#undef X
};
constexpr std::uint32_t kMaxAccessBytes = 64, kMaxAlignment = 1 << 16;
constexpr std::uint64_t kMaxVariableBytes = 1ULL << 38;

template <class Enum> bool names(std::int64_t immediate) {
  return immediate >= 0 && immediate < static_cast<int>(Enum::Count);
}

bool isType(Type type) {
  return type.kind == Type::Integer ? type.bits <= 64
         : type.kind == Type::Float
             ? type.bits == 16 || type.bits == 32 || type.bits == 64
             : type.bits == 64;
}

/// Whether an instruction has a result, and may therefore be an operand.
bool givesValue(const Instruction &instruction) {
  const Op op = instruction.op;
  return instruction.type.bits != 0 && op != Op::Store && op < Op::Fence;
}

bool fieldsFit(const Program &program, const Function &function,
               const Instruction &instruction) {
  const std::int64_t immediate = instruction.immediate;
  const auto index = static_cast<std::uint64_t>(immediate);
  switch (instruction.op) {
  case Op::Variable:
    return index < program.variables.size();
  case Op::Call:
    return index > 0 && index < program.functions.size();
  case Op::Exact:
    return index < program.exact.size() && instruction.type.bits == 0;
  case Op::Return:
    return names<Leaving>(immediate);
  case Op::Register:
    return names<SpecialRegister>(immediate);
  case Op::Math:
    return names<MathFunction>(immediate);
  case Op::Shuffle:
    return names<ShuffleMode>(immediate);
  case Op::Fence:
    return names<FenceScope>(immediate);
  case Op::Work:
    return names<WorkKind>(immediate) &&
           (!instruction.isWork(WorkKind::Unmodelled) ||
            instruction.size < program.unmodelled.size()) &&
           (!instruction.operands.empty() ||
            !(instruction.isWork(WorkKind::Sleep) ||
              instruction.isWork(WorkKind::Expect)));
  case Op::Part: {
    const Op whole = function[instruction.operands[0]].op;
    return immediate >= 0 && (whole == Op::Load || whole == Op::Call) &&
           !function[instruction.operands[0]].has(Sized);
  }
  case Op::Load:
  case Op::Store:
  case Op::Atomic:
  case Op::Texture:
    return instruction.operands.size() > (instruction.has(Sized) ? 1 : 0) &&
           instruction.size > 0 && instruction.size <= kMaxAccessBytes &&
           instruction.has(Tiled) <= instruction.has(Bulk) &&
           instruction.has(Bulk) <= instruction.has(Sized) &&
           !(instruction.has(Sized) && instruction.type.bits != 0);
  default:
    return true;
  }
}

void verify(const Program &program, const Function &function) {
  const ControlFlow flow(function);
  for (ValueId id = 0; id < function.size(); ++id) {
    const Instruction &instruction = function[id];
    const ControlFlow::Block &block = flow.blocks[flow.blockOf[id]];
    const bool phi = instruction.op == Op::Phi;
    const int count = phi ? static_cast<int>(block.predecessors.size())
                          : kOperandCounts[static_cast<int>(instruction.op)];
    bool good = (count < 0 || count == std::ssize(instruction.operands)) &&
                isType(instruction.type) &&
                instruction.location < program.locations.size() &&
                (!phi || id == block.begin || function[id - 1].op == Op::Phi);
    for (const ValueId operand : instruction.operands)
      good &= operand < (phi ? function.size() : id) &&
              (instruction.op == Op::Part || givesValue(function[operand]));
    if (!good || !fieldsFit(program, function, instruction))
      throw Error("kernel program: instruction {} is malformed", id);
  }
}

} // namespace

std::size_t countInstructions(const Program &program) {
  std::size_t instructions = program.machineCode.size();
  for (const Function &function : program.functions)
    instructions += function.size();
  return instructions;
}

void verify(const Program &program) {
  if (program.functions.empty())
    throw Error("kernel program: no function");
  if (countInstructions(program) > kMaxProgramInstructions)
    throw Error("the kernel has more instructions than the limit of {}",
                kMaxProgramInstructions);
  for (const Function &function : program.functions)
    verify(program, function);
  for (const auto *list : {&program.imports, &program.addressed})
    for (const Program::Import &each : *list)
      if (each.function == 0 || each.function >= program.functions.size())
        throw Error("kernel program: the import of '{}' is malformed",
                    each.symbol);
  for (const Variable &variable : program.variables)
    if (variable.bytes > kMaxVariableBytes ||
        variable.alignment > kMaxAlignment)
      throw Error("kernel program: variable '{}' is too large", variable.name);
  for (const MachineInstruction &instruction : program.machineCode)
    if (instruction.kind >= MachineKind::Count ||
        instruction.target >= program.machineCode.size())
      throw Error("kernel program: the machine code is malformed");
  const auto isInProgram = [&](const ProgramPlace &place) {
    return place.function == ProgramPlace::kNowhere ||
           (place.function < program.functions.size() &&
            place.instruction < program.functions[place.function].size());
  };
  if ((!program.machineOrigins.empty() &&
       program.machineOrigins.size() != program.machineCode.size()) ||
      !std::ranges::all_of(program.machineOrigins, isInProgram))
    throw Error("kernel program: the machine code's origins are malformed");
}

} // namespace gpufeat
