// Runs some thread blocks in full, on made-up data, and keeps what they wrote
// and what was odd about the way they did it.
#pragma once

#include "models/analyses/tune/ShapeUse.h"
#include "models/kernel/execute/Executor.h"

#include <cmath>
#include <optional>
#include <set>
#include <unordered_map>

namespace gpufeat {

enum class Hazard : std::uint8_t {
  Overrun,
  Unwritten,
  Unread,
  Race,
  Untraced,
  Untried,
  Asserts
};

struct TrialOutcome {
  /// What several threads or blocks contribute to one result.
  struct Pool {
    double sum = 0, least = INFINITY, most = -INFINITY;
    bool adds = false; ///< Otherwise any of the three may be what counts.
  };
  struct Stored {
    Word bits;
    Type type;
  };

  std::unordered_map<Word, Stored> stored; ///< By global address.
  /// The atomics of an address; and by access, its results for each block.
  std::unordered_map<Word, Pool> pools;
  std::set<ValueId> storesOfBlocks;
  std::vector<Extent> read;                     ///< By region.
  std::set<std::pair<Hazard, ValueId>> hazards; ///< With the access.
  std::uint64_t dynamicSharedBytes = 0;         ///< That it reached.
};

/// The blocks from `first` up to `end` along each axis.
struct Window {
  std::array<std::uint64_t, 3> first, end, step{1, 1, 1};
};

/// A plan by which every value is worked out, not only those in the slice.
Plan planForTrials(const Program &program);

class ShapeTrial {
public:
  /// `regridded` marks the axes along which blocks divide the work anew.
  ShapeTrial(const Kernel &kernel, const Plan &plan, const ShapeUse &use,
             const Launch &launch, const std::array<bool, 3> &regridded);

  /// Throws once the trial has taken too long.
  TrialOutcome run(const Window &window);

  std::uint64_t spent = 0;   ///< In accesses of one thread to shared memory.
  std::vector<bool> reached; ///< By basic block, in any window.
  Executor executor;

private:
  /// Who reached a place last, and between which barriers.
  struct Visit {
    std::uint32_t block = 0, phase = 0, warp = 0;
  };
  struct Place {
    Visit writer, reader;
    ValueId store = kNone;
    bool atomic = false, used = false;
  };

  void observe(ValueId id, const Mask &mask);
  void visit(Place &place, ValueId id, unsigned warp, bool shared);
  void visitShared(ValueId id, Word address, std::uint32_t region,
                   unsigned warp);
  void keep(ValueId id, Word address, unsigned warp, unsigned lane);
  void spend(std::uint64_t accesses);
  bool isOfBlock(ValueId store) const;
  void followRounded(ValueId id, const Mask &mask);

  const Plan &plan;
  const ShapeUse &use;
  std::array<bool, 3> regridded;
  std::vector<std::optional<std::uint64_t>> arrayBytes; ///< By region.
  unsigned unitBytes = 4; ///< Of the narrowest access.
  TrialOutcome outcome;
  std::vector<Place> sharedPlaces;
  std::unordered_map<Word, Place> globalPlaces;
  /// The evaluator makes up the bits of 16-bit floats, so that the least change
  /// in a sum would change them all. By value and thread: a stand-in that
  /// changes as little as the wider floats that it is made from.
  std::unordered_map<ValueId, std::vector<double>> unrounded;
  std::vector<bool> isWritten; ///< By region.
  std::uint32_t block = 0, phase = 0;
};

} // namespace gpufeat
