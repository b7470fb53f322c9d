// Sorts the blocks of a grid, or the iterations of a loop, by what their guards
// say. A sample from each *stratum* then misses none of the code.
#pragma once

#include "models/kernel/execute/Intervals.h"
#include "models/kernel/plan/Guards.h"

#include <functional>

namespace gpufeat {

/// Blocks along x, y and z, or iterations along the first.
using Coordinate = std::array<std::uint64_t, 3>;

struct Cuboid {
  Coordinate first{}, last{};

  std::uint64_t size(unsigned axis) const {
    return last[axis] - first[axis] + 1;
  }
  double volume() const {
    return static_cast<double>(size(0)) *
           static_cast<double>(size(1) * size(2));
  }
};

/// `outcomes` has two bits for each guard: whether some thread may find it
/// false, and true.
inline bool mayGive(std::uint64_t outcomes, std::size_t guard, bool side) {
  return (outcomes >> (2 * guard + (side ? 1 : 0)) & 1) != 0;
}

struct Stratum {
  /// `weight` is how many it stands for: its volume, unless it is a sample.
  struct Piece {
    Cuboid place;
    double weight = 0;
  };

  std::vector<Piece> pieces; ///< Ascending.
  double weight = 0;
  std::uint64_t outcomes = 0;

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
  std::uint64_t work = 0; ///< In nodes that were worked out.

  /// Whether a wider search could give other weights.
  bool isCoarse() const {
    return isEstimate && (all.size() > 1 || all[0].outcomes != possible);
  }
};

/// The range of a fixed or moving node over a part of the whole.
using LeafRange = std::function<Interval(std::uint32_t node, const Cuboid &)>;

/// How many parts with equal outcomes are searched side by side. The wide
/// search gives the share of a periodic guard to within 3%.
constexpr std::size_t kNarrowSearch = 4, kWideSearch = 1024;

/// `wholes` are not empty, and do not overlap.
Strata stratify(const Dataflow &data, const Guards &guards,
                std::span<const Cuboid> wholes, const LeafRange &leafRange,
                std::size_t width);

} // namespace gpufeat
