// Gives the tiles that tensor copies name by their coordinates an address each.
//
// The model needs to know only which copies move the same data. So a tensor is
// laid out tile by tile, and distinct coordinates are distinct memory. How far
// apart the tiles' coordinates lie along each axis, and how far they reach, is
// learned from a first run of the launch; a second one uses that layout.
#pragma once

#include "models/kernel/execute/Memory.h"

#include <set>

namespace gpufeat {

class Tensors {
public:
  using Coordinates = std::array<std::int64_t, kMaxTensorRank>;
  struct Tile {
    Word address = 0, bytes = 0;
  };

  /// `map` is the tensor map's address. `bytes` count where it is not known.
  Tile locate(const Memory &memory, ValueId copy, Word map, Word bytes,
              const Coordinates &at);

  /// Takes the layout that another run has learned.
  void adopt(const Tensors &learned) { layouts = learned.seen; }
  bool empty() const { return seen.empty(); }

  std::set<ValueId> unmapped; ///< Copies whose tensor map was not known.

private:
  struct Layout {
    Coordinates first{}, low{}, high{};
    Coordinates step{}; ///< 0 along an axis with one coordinate.
    Word tileBytes = 0;
  };

  std::map<std::uint32_t, Layout> seen, layouts; ///< By region.
};

} // namespace gpufeat
