// The block shapes of each launch, the fastest first.
#pragma once

#include "models/analyses/tune/Tuning.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

/// There is a tuning for each row. A person sees the `most` fastest shapes and
/// the launch's own; a program gets every shape that is offered.
std::string renderTunings(const Answers &answers,
                          const std::vector<Tuning> &tunings, Format format,
                          size_t most);

} // namespace gpufeat
