// The kernel program: what a kernel computes, in a small SSA form that needs no
// compiler to run. docs/kernel-program.md describes it.
#pragma once

#include "models/formats/program/MachineCode.h"
#include "models/formats/program/Operation.h"
#include "models/formats/program/SourceLocation.h"

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <vector>

namespace gpufeat {

/// The index, in its function, of the instruction that defines a value.
using ValueId = std::uint32_t;

struct Type {
  enum Kind : std::uint8_t { Integer, Float, Pointer };

  Kind kind = Integer;
  std::uint8_t bits = 0; ///< 0 where there is no value.

  static constexpr Type integer(unsigned bits) {
    return {Integer, static_cast<std::uint8_t>(bits)};
  }
  static constexpr Type real(unsigned bits) {
    return {Float, static_cast<std::uint8_t>(bits)};
  }
  static constexpr Type pointer() { return {Pointer, 64}; }
  std::uint64_t mask() const { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }
  bool operator==(const Type &) const = default;
};

struct Instruction {
  Op op = Op::Constant;
  Type type;
  std::uint16_t flags = 0;
  std::uint32_t size = 0;
  std::int64_t immediate = 0;
  std::vector<ValueId> operands;
  std::uint32_t location = 0; ///< Into Program::locations.
  /// On real data, it has this result of the last `Exact`, counted from 1.
  std::uint16_t exactResult = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool isWork(WorkKind kind) const {
    return op == Op::Work && immediate == static_cast<int>(kind);
  }
  bool operator==(const Instruction &) const = default;
};

/// It has its value before the function starts, wherever it stands.
inline bool isPreset(const Instruction &instruction) {
  return instruction.op <= Op::Parameter &&
         (instruction.op != Op::Register ||
          instruction.immediate != static_cast<int>(SpecialRegister::Clock));
}

/// Blocks end at a jump, branch or return. They stand in reverse post-order
/// with each loop contiguous, so only a loop's last block jumps backward. A
/// value leaves its loop only through a phi.
using Function = std::vector<Instruction>;

enum class Space : std::uint8_t { Global, Shared, Local, Constant, Unknown };

constexpr std::array<std::string_view, 5> kSpaceNames{
    "global", "shared", "local", "constant", "unknown"};

struct Variable {
  std::string name;
  Space space = Space::Global;
  std::uint64_t bytes = 0;            ///< 0 for dynamic shared memory.
  std::vector<std::uint8_t> contents; ///< Empty where not initialised.
  unsigned alignment = 16;
  /// It has an initialiser that `contents` could not hold.
  bool lacksContents = false;
};

/// Larger initialisers are data that no branch is likely to depend on.
constexpr std::uint64_t kMaxInitialiserBytes = 64 * 1024ULL;

/// A 64-bit address in shared or local memory has one of these set.
constexpr std::uint64_t kSharedAddressBit = 1ULL << 62,
                        kLocalAddressBit = 1ULL << 61;

/// A multiprocessor of sm_100 has so many, of 512 bytes each.
constexpr unsigned kTensorMemoryColumns = 512;

/// One instruction of a program.
struct ProgramPlace {
  static constexpr std::uint32_t kNowhere = ~0U;

  std::uint32_t function = kNowhere;
  ValueId instruction = 0;
};

struct Program {
  std::vector<Function> functions; ///< The first is the kernel.
  std::vector<Variable> variables;
  std::vector<SourceLocation> locations{1}; ///< The first is "unknown".
  std::vector<std::string> unseenCallees;   ///< Called, but not defined here.
  MachineCode machineCode;                  ///< Empty without a cubin.
  /// By machine instruction: what it was made from, as ptxas's line table says.
  /// Empty where there was no table.
  std::vector<ProgramPlace> machineOrigins;
  /// The names of the instructions, and of the opcodes in the machine code,
  /// that the model does not cover.
  std::vector<std::string> unmodelled, unknownOpcodes;
  unsigned tensorColumns = 0; ///< Of tensor memory, that a block allocates.

  /// A function that stands in for one that another file may define.
  struct Import {
    std::uint32_t function = 0;
    std::string symbol; ///< Mangled.
  };
  std::vector<Import> imports;

  /// The instructions of PTX that `Op::Exact` names.
  struct ExactForm {
    std::string name;             ///< "atom.global.add.f32"
    std::vector<unsigned> widths; ///< By operand: how many values it has.
    unsigned results = 0;

    bool operator==(const ExactForm &) const = default;
  };
  std::vector<ExactForm> exact;
  /// The functions that a call through a pointer may reach.
  std::vector<Import> addressed;
  /// False for one from an earlier gpufeat, which lacks the `Exact`s.
  bool canCompute = true;
};

/// What a pointer to a device function holds, in every kernel.
std::uint64_t functionAddress(std::string_view symbol);

constexpr std::size_t kMaxProgramInstructions = 2'000'000;

/// In the program of a device function, the first function is empty.
constexpr std::size_t kExportedFunction = 1;

/// Those of its machine code included.
std::size_t countInstructions(const Program &program);

/// Throws for a program that the evaluator could not run safely.
void verify(const Program &program);

/// As a report has it: "load f32 %4 *4 @1".
std::string formatInstruction(const Instruction &instruction);

void to_json(nlohmann::json &json, const Program &program);
/// Verifies what it reads.
void from_json(const nlohmann::json &json, Program &program);

} // namespace gpufeat
