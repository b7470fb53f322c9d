// Why each launch takes its time: a screen for a person, records for a program.
#pragma once

#include "utils/gpufeat/views/AdviceViews.h"

namespace gpufeat {

/// A person sees at most `mostLines` source lines of each launch.
std::string renderExplanations(const Answers &answers,
                               const Diagnosis &diagnosis, Format format,
                               size_t mostLines);

} // namespace gpufeat
