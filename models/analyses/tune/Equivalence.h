// Whether a kernel computes the same under another block shape and grid.
#pragma once

#include "models/analyses/tune/ShapeUse.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"

namespace gpufeat {

inline std::array<std::uint64_t, 3> extentsOf(const Dim3 &size) {
  return {size.x, size.y, size.z};
}
inline Dim3 dimensionsOf(const std::array<std::uint64_t, 3> &extents) {
  return {extents[0], extents[1], extents[2]};
}

struct Verdict {
  std::string objection;                ///< Empty where it computes the same.
  std::uint64_t dynamicSharedBytes = 0; ///< That the other shape needs.
  /// A buffer that gets one result for each block, so that its size changes.
  std::string partialResults;
};

/// Errs toward objecting. May be used from several threads.
class Equivalence {
public:
  Equivalence(const Kernel &kernel, const Plan &plan);

  /// False where a few idle threads settle it, and `judge` is quick.
  bool needsTrial(const Dim3 &before, const Dim3 &after) const;
  /// Throws where the trial takes too long.
  Verdict judge(const Launch &before, const Dim3 &grid,
                const Dim3 &block) const;

  const ShapeUse use;

private:
  bool sumsUpAlike(const Launch &launch, unsigned axis) const;
  std::string findBusyEdge(const Launch &before, const Launch &after) const;
  Verdict compareTrials(Launch before, Launch after) const;

  const Kernel &kernel;
  const Plan &plan;
  const Plan trialPlan;
};

} // namespace gpufeat
