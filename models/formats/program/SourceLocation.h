// A place in the user's source.
#pragma once

#include <string>

namespace gpufeat {

struct SourceLocation {
  std::string file;
  unsigned line = 0; ///< 0 where unknown.
  unsigned column = 0;

  auto operator<=>(const SourceLocation &) const = default;
};

} // namespace gpufeat
