// A program's functions laid end to end, and how values flow between their
// instructions: through operands, calls, and shared and local variables.
#pragma once

#include "models/formats/program/ControlFlow.h"

#include <span>

namespace gpufeat {

/// A list of values for each value, stored in one array.
class Adjacency {
public:
  Adjacency() = default;
  Adjacency(std::size_t size,
            std::span<const std::pair<ValueId, ValueId>> edges, bool reversed);
  std::span<const ValueId> operator[](ValueId id) const {
    return {targets.data() + starts[id], targets.data() + starts[id + 1]};
  }

private:
  std::vector<std::uint32_t> starts;
  std::vector<ValueId> targets;
};

/// What a pointer points into.
struct Origin {
  ValueId root = kNone; ///< An argument or a variable, where there is just one.
  Space space = Space::Unknown;
  bool pointer = false; ///< False for a value that derives from no pointer.

  bool operator==(const Origin &) const = default;
};

/// Values, blocks and accesses have the same numbers for either.
enum class Purpose : std::uint8_t { Predict, Compute };

struct Dataflow {
  /// Values and blocks are renumbered, and reads of fixed parts of a struct
  /// parameter have become arguments.
  std::vector<BlockId> entries; ///< By function, then the number of blocks.
  Function code;
  ControlFlow flow;
  std::vector<Origin> origins;
  /// Beyond `code` come nodes for the contents of shared and local variables.
  std::size_t nodes = 0;
  Adjacency inputs, users;

  explicit Dataflow(const Program &program, Purpose purpose = Purpose::Predict);

  /// The load that a value is read by, itself included.
  ValueId loadOf(ValueId id) const;
  /// The memory that an access reaches, as far as is known before it runs.
  Space spaceOf(ValueId access) const;
  ValueId rootOf(ValueId access) const {
    return origins[code[access].operands[0]].root;
  }
  /// The node for what the kernel stored where this access reads or writes.
  ValueId contentsOf(ValueId access) const;
  /// Whether an access is to a mere number, which stands for an address that
  /// the driver supplies: that of the barrier over the grid.
  bool isDriversMemory(ValueId access) const;
  bool inLoop(ValueId id, const ControlFlow::Loop &loop) const {
    return loop.contains(flow.blockOf[id]) && !isPreset(code[id]);
  }

private:
  void findOrigins(const Program &program);
  std::vector<std::uint32_t> contentsByVariable;
};

} // namespace gpufeat
