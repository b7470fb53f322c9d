// Where in a process events follow each other: a GPU's stream or a thread.
#pragma once

#include <compare>

namespace gpufeat {

struct Lane {
  bool isMpi = false;
  unsigned gpuOrdinal = 0;
  unsigned number = 0; ///< Of the stream, or of the thread that calls MPI.

  auto operator<=>(const Lane &) const = default;
};

} // namespace gpufeat
