// Where in its array an access lies, and how much of an array is touched.
#pragma once

#include "plugin/openacc/Tracer.h"

namespace gpufeat::openacc {

/// The serial number from which on an unknown value arose inside `loop`.
unsigned birthOf(const sites::Terms &terms, const HostLoop &loop);

struct Position {
  Term offset;
  /// How many of the record's loops lie around the data that moves it.
  unsigned scatterDepth = 0;
};

/// Data counts as 0, and rows behind pointers as if they lay end to end.
Position positionOf(sites::Terms &terms, const sites::Record &access,
                    unsigned bytes);

/// As `Extent` describes it, for `records` that lie in `depth` loops.
std::pair<Term, bool> extentOf(Tracer &tracer, Term buffer,
                               llvm::ArrayRef<const sites::Record *> records,
                               std::size_t depth);

} // namespace gpufeat::openacc
