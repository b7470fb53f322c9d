// Sorts the blocks of a grid, or the iterations of a loop, by what their guards
// say and by how long their loops are. A sample from each *stratum* then misses
// none of the code, and none of the few places where most of the work may be.
#pragma once

#include "models/kernel/execute/GuardRanges.h"

namespace gpufeat {

struct Stratum {
  /// `weight` is how many it stands for: its volume, unless it is a sample.
  struct Piece {
    Cuboid place;
    double weight = 0;
  };

  std::vector<Piece> pieces; ///< Ascending.
  double weight = 0;
  std::uint64_t outcomes = 0;
  /// Its uneven loops have up to so many iterations: a power of two.
  double length = 1;
  double weightVariance = 0; ///< Where the weight comes from a sample.

  /// The piece that `share` of the weight lies before, and the share of that
  /// piece which does.
  std::pair<const Piece *, double> pieceAt(double share) const;
};

struct Strata {
  std::vector<Stratum> all;
  /// The weights come from a sample of the places, where not all were judged.
  bool isEstimate = false;
  /// Like `Stratum::outcomes`, for all places, those of no stratum too.
  std::uint64_t possible = 0;
  /// The limit of a loop that may be far longer in a place that was not judged.
  ValueId missedLength = kNone;
  bool byLength = false;  ///< The strata differ in `length`.
  std::uint64_t work = 0; ///< In nodes that were worked out.

  /// Whether a wider search could give other weights.
  bool isCoarse() const {
    return isEstimate && (all.size() > 1 || all[0].outcomes != possible ||
                          missedLength != kNone);
  }
};

/// How many parts with equal outcomes are searched side by side. The wide
/// search gives the share of a periodic guard to within 3%.
constexpr std::size_t kNarrowSearch = 4, kWideSearch = 1024;

/// `wholes` are not empty, and do not overlap.
Strata stratify(GuardRanges ranges, std::span<const Cuboid> wholes,
                std::size_t width);

/// The variance of a sum of `weight` terms, from the `work` of some that are
/// spread evenly, in their order. It goes by the differences between
/// neighbours, which a smooth trend, as in a triangular matrix, hardly adds to.
double varianceOfSum(std::span<const double> work, double weight);

} // namespace gpufeat
