// The way that a copy between the host and the GPU takes.
#pragma once

#include <compare>

namespace gpufeat {

struct CopyRoute {
  bool upload = true;  ///< From the host to the GPU.
  bool pinned = false; ///< The host's memory is page-locked.

  auto operator<=>(const CopyRoute &) const = default;
};

} // namespace gpufeat
