// Which values are in a kernel's slice, which of them come from buffers, and
// what such a buffer is likely to hold.
#pragma once

#include "models/kernel/plan/Loops.h"

namespace gpufeat {

/// A guess at an integer in memory, from the way the kernel uses it.
enum class Role : std::uint8_t {
  Data,       ///< Any number.
  Bits,       ///< A key or packed fields, of which some bits make a position.
  Size,       ///< One number for the whole launch, that thread ids are held to.
  Sorted,     ///< Ascending, since the kernel searches or merges it.
  EitherSign, ///< A float whose sign the kernel branches on.
  Flag,       ///< One of a few small numbers.
  Index,      ///< A position in another array.
  RowStart,   ///< Where a loop begins, ascending from element to element.
  RowEnd,     ///< Where it ends, in an array of its own.
  Count       ///< How often a loop runs.
};

/// A set of Dependence::sources. Past 64, the last bit stands for the rest.
using SourceSet = std::uint64_t;

struct Dependence {
  /// The *slice* is the values that reach an address or a branch. The evaluator
  /// works out only those.
  std::vector<bool> inSlice;
  /// Reaches the limit of a loop.
  std::vector<bool> bounds;
  /// May differ between the threads of a warp, as far as a compiler can tell.
  std::vector<bool> perThread;
  /// The buffers whose contents a value depends on.
  std::vector<SourceSet> taint;
  /// Each buffer's root, or kNone where the pointer could not be traced.
  std::vector<ValueId> sources;
  std::vector<Role> roles;           ///< By value, for those that are loaded.
  std::vector<std::uint8_t> choices; ///< For a flag: how many values it has.
  /// For a row's start or end, or a count: the loop that it governs.
  std::vector<std::uint32_t> governs;
  /// For a branch: the first block that all its paths lead to.
  std::vector<BlockId> joins;

  Dependence(const Program &program, const Dataflow &data,
             const std::vector<LoopShape> &loops);
};

} // namespace gpufeat
