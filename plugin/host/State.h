// What is known at one point of the host program: the contents of its memory,
// and the conditions under which that point is reached.
#pragma once

#include "plugin/host/Terms.h"

#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/IntrusiveRefCntPtr.h>

namespace gpufeat::sites {

struct Cell {
  Bits offset;
  Term value;
};

/// A run of elements, each a function of its index in the run.
struct Region {
  Term offset, elements, element;
  Term valid; ///< Whether the stores that made it really were adjacent.
  clang::SourceLocation origin;

  bool operator==(const Region &) const = default;
};

/// The contents of one buffer. States share it until one of them writes.
struct Object : llvm::RefCountedBase<Object> {
  llvm::SmallVector<Cell, 3> cells; ///< By offset; none overlap.
  bool zeroed = false;              ///< What no cell covers is zero...
  unsigned version = 0;             ///< ...or else unknown, since this moment.
  Term bytes = kNoTerm;
  std::optional<Region> region;
  unsigned bulkWrites = 0;

  const Cell *cellAt(Bits offset) const {
    const auto *cell =
        std::ranges::lower_bound(cells, offset, {}, &Cell::offset);
    return cell != cells.end() && cell->offset == offset ? cell : nullptr;
  }
};

struct Condition {
  Term term;
  clang::SourceLocation location;
};

struct State {
  using Entry = std::pair<Term, llvm::IntrusiveRefCntPtr<Object>>;

  std::vector<Entry> objects; ///< By buffer. An absent one is as at the start.
  llvm::SmallVector<Condition, 4> guard;
  bool alive = true;

  const Object *find(Term buffer) const {
    const auto entry =
        std::ranges::lower_bound(objects, buffer, {}, &Entry::first);
    return entry != objects.end() && entry->first == buffer
               ? entry->second.get()
               : nullptr;
  }
};

} // namespace gpufeat::sites
