// Turns the statements of one function, or of one asm string, into a kernel
// program's instructions.
#pragma once

#include "models/code/ptx/Liveness.h"

namespace gpufeat::ptx {

/// What a function's statements refer to outside it.
class Surroundings {
public:
  virtual ~Surroundings() = default;
  /// The program's number for one of the module's variables.
  virtual std::uint32_t variable(std::uint32_t index) = 0;
  /// The program's number for a place, or 0.
  virtual std::uint32_t location(std::uint32_t place) = 0;
  /// Is told of each call through a pointer.
  virtual void callsThroughPointer() {}
  /// Emits a call.
  virtual Values call(Builder &builder, std::string_view callee,
                      const Values &arguments, const Types &results) = 0;
};

class Lowering {
public:
  /// It goes on in the block that `builder` has open.
  Lowering(Builder &builder, const Body &body, Surroundings &surroundings);

  /// Gives a register the value that it starts with.
  void start(RegisterId id, ValueId value) { write(id, value); }

  /// Lowers all. Where the text ends, it leaves the block open and gives the
  /// values of `results`; each `ret` returns them, unless `isFragment`.
  Values run(const std::vector<RegisterId> &results, bool isFragment);

  /// By instruction, from the first that `run` emitted: its line in the PTX.
  std::vector<std::uint32_t> lines;
  /// Those that were read with no value, ascending.
  std::vector<RegisterId> undefined;

private:
  // ControlLowering.cpp: blocks, and the phis that join them.
  void enter(BlockId block, const Liveness &live);
  void leave(BlockId block, const Liveness &live, const Values &results);
  void moveTo(const Statement *statement);

  // StatementLowering.cpp
  void lower(const Statement &statement, bool isGuarded);
  Values operation(const Statement &statement);
  Values call(const Statement &statement);
  Values stackOperation(const Statement &statement);
  std::optional<Values> parameterAccess(const Statement &statement);
  Types resultTypes(const Statement &statement) const;
  ValueId read(RegisterId id);
  void write(RegisterId id, ValueId value, bool isSigned = false);
  ValueId value(const Term &term, Type type);
  ValueId address(const Term &term);
  ValueId preset(Op op, Type type, std::int64_t index,
                 std::uint32_t offset = 0);
  ValueId addLocal(std::uint64_t bytes);
  ValueId readSlots(const Term &slots, std::uint64_t offset, Type type);
  void writeSlots(const Term &slots, std::uint64_t offset, ValueId value);

  Builder &b;
  Surroundings &surroundings;
  Graph graph;
  Structure shape;
  RegisterId carry = 0;
  std::vector<ValueId> values; ///< By register: what it holds now.
  /// By block and predecessor: what its live registers hold on that edge.
  std::vector<std::vector<Values>> incoming;
  /// By loop header: each phi, and the place of its register among the live.
  std::vector<std::vector<std::pair<ValueId, std::size_t>>> headerPhis;
  std::vector<ValueId> blockStarts;
  std::map<std::tuple<Op, int, std::int64_t, std::uint32_t>, ValueId> presets;
  BlockId firstBlock = 0;
  std::size_t firstInstruction = 0;
  std::uint32_t line = 0;
};

} // namespace gpufeat::ptx
