// Something that a prediction takes for granted.
#pragma once

#include "models/formats/program/SourceLocation.h"

namespace gpufeat {

struct Assumption {
  SourceLocation location; ///< Empty where it concerns the whole launch.
  std::string text;
  std::string hint; ///< The hint that would replace it, where one would.
};

} // namespace gpufeat
