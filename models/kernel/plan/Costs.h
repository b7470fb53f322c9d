// What one execution of each block costs in machine instructions and cycles.
#pragma once

#include "models/kernel/plan/Loops.h"

#include <array>
#include <numeric>

namespace gpufeat {

/// Machine instructions by kind. Averages, so not whole numbers.
struct Mix {
  std::array<double, kMachineKinds> counts{};

  double &operator[](MachineKind kind) {
    return counts[static_cast<int>(kind)];
  }
  double operator[](MachineKind kind) const {
    return counts[static_cast<int>(kind)];
  }
  void add(const Mix &other, double times = 1) {
    for (unsigned kind = 0; kind < kMachineKinds; ++kind)
      counts[kind] += times * other.counts[kind];
  }
  double total() const {
    return std::accumulate(counts.begin(), counts.end(), 0.0);
  }
};

struct BlockCost {
  /// Loads that are in flight together, and how much of their latency the warp
  /// has nothing to hide with.
  struct Round {
    double exposure = 0;
    std::vector<ValueId> loads;
  };

  Mix mix;
  double fp32Flops = 0, fp64Flops = 0, halfFlops = 0; ///< For one thread.
  double tensorFlops = 0;                             ///< For the warp.
  double fences = 0, systemFences = 0; ///< Wider than the thread block.
  /// Words that the register allocator moves to and from the stack.
  double spillLoadWords = 0, spillStoreWords = 0;
  /// For a warp that has its scheduler to itself, if every load hits in L1.
  double cycles = 0;
  std::vector<Round> rounds;
  /// The block whose warps also issue this one, under a predicate.
  BlockId issuedWith = kNone;
  bool matched = false; ///< Corrected by the real machine code.
  /// The shares of the program's shared loads and local accesses that are left
  /// after ptxas has merged or dropped some.
  double sharedLoadShare = 1, localShare = 1;
  /// The chance that a store follows the one before with no other in between.
  double adjacentStores = 0.5;
  double wideMultiplies =
      0.3; ///< The share of multiplications with 64-bit results.

  /// Where ptxas unrolled the block's loop, the figures above are for the
  /// unrolled body, by iteration. These are for an iteration on its own.
  double unroll = 1, rolledCycles = 0;
  Mix rolledMix;
};

struct Costs {
  std::vector<BlockCost> blocks;
  std::vector<std::uint32_t> roundOf; ///< By load: a number for its round.
};

Costs findCosts(const Dataflow &data, const std::vector<LoopShape> &loops,
                const Program &program);

} // namespace gpufeat
