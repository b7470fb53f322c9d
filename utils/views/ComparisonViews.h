// Measured and predicted times, summed for each kernel and set side by side.
#pragma once

#include "utils/views/AnswerViews.h"

namespace gpufeat {

/// Of the rows that were measured: the largest relative error first, then what
/// has no prediction, then the total of what has one.
Sheet comparisonSheet(const Answers &answers, Format format);

} // namespace gpufeat
