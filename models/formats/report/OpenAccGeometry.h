// The launch that a compiler chooses where a region has no size clauses.
#pragma once

#include "models/formats/report/OpenAccFunction.h"

namespace gpufeat::offload {

struct Geometry {
  unsigned vectorLength = 0;
  unsigned gangsPerMultiprocessor = 0; ///< Of one warp each. Only GCC has it.
};

constexpr PerMapping<Geometry> kUsualGeometry{{{32, 64}, {128, 64}}};

/// The names that set them in a launch site.
constexpr std::string_view kVectorLengthName = "vector_length",
                           kGangsName = "gangs_per_multiprocessor",
                           kMultiprocessorsName = "multiProcessorCount";

} // namespace gpufeat::offload
