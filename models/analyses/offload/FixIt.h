// The `if` clauses that make a program choose its side at run time.
#pragma once

#include "models/analyses/offload/Crossover.h"

namespace gpufeat::offload {

struct Edit {
  SourceLocation location;
  std::string before, after; ///< The whole directive.
  std::string clause;        ///< "if(n >= 57)"
};

/// One for each data and compute directive, so that all take the same side.
/// Throws, with the reason, where that cannot be made safe.
std::vector<Edit> editsFor(const Function &function, const Ray &ray,
                           const Crossover &crossover);

/// Changes no file unless every directive is still as it was compiled.
void applyEdits(std::vector<Edit> edits);

} // namespace gpufeat::offload
