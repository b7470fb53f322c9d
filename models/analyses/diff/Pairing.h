// Finds each kernel and launch site of one build again in another.
#pragma once

#include "models/launches/answer/Answers.h"

namespace gpufeat {

using Rows = std::vector<const AnswerRow *>;

/// One side is empty for what was added or removed.
struct Paired {
  Rows before, after;
};

/// The sites of each kernel, at each combination of settings. It goes by names
/// and code, never by line, so that what was moved or renamed still meets. Each
/// row of a table stands for itself.
std::vector<Paired> pairKernels(const Answers &before, const Answers &after);

/// One by one; or all together, where the sides differ in number.
std::vector<Paired> pairSites(const Paired &kernel);

bool haveSameCode(const AnswerRow &a, const AnswerRow &b);

} // namespace gpufeat
