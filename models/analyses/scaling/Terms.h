// The terms that formulas are made of, each with a cost for how unusual it is.
#pragma once

#include "models/analyses/scaling/Curve.h"

#include <span>

namespace gpufeat::scaling {

/// The quantities that a program's behaviour may hang on: each of `parameters`,
/// and ratios and products of two, as n/p and n^2/p.
std::vector<Term> directionsOf(std::span<const size_t> parameters);

/// Powers, logarithms, exponentials and saturations; the cheapest first.
std::vector<Term> usualTerms(std::span<const size_t> parameters,
                             std::span<const Point> runs);

/// Counts of messages, as p*(p - 1)*ceil(log2(n)).
std::vector<Term> countingTerms(std::span<const size_t> parameters);

/// Counts of chunks, as ceil(n/p/256).
std::vector<Term> stepsOf(std::span<const size_t> parameters,
                          std::span<const Point> runs);

/// Each count as often as ranks may repeat it: times p, p - 1 and the like.
std::vector<Term> multiplesOf(std::span<const Term> counts,
                              std::span<const size_t> parameters);

} // namespace gpufeat::scaling
