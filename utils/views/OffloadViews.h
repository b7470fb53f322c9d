// Offload decisions as text, as tables for programs, and as a page with plots.
#pragma once

#include "models/offload/Complexity.h"
#include "models/offload/FixIt.h"
#include "utils/views/Sheet.h"

namespace gpufeat::offload {

/// All that the command says about one function.
struct Decision {
  struct Curve {
    Ray ray;
    std::optional<Crossover> crossover;
  };
  struct Row {
    Settings given; ///< By the names that head the columns.
    std::size_t curve = 0;
    std::optional<Estimate> estimate;
    /// Without an estimate, one of these says why.
    Names unset;
    std::string error;
  };

  Offloadable subject;
  Complexity complexity;
  std::vector<Curve> curves; ///< One for each value of what is not varied.
  std::vector<Row> rows;
  std::vector<std::string> notes;
  std::vector<Edit> edits;
  std::string noEdits; ///< Why there are none.
};

std::string renderDecisions(const std::vector<Decision> &decisions,
                            const System &system, Format format);
std::string decisionsPage(const std::vector<Decision> &decisions,
                          const System &system);

} // namespace gpufeat::offload
