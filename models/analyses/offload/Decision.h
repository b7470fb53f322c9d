// Host or GPU for one function: at given sizes, from which size on, and the
// edits that would make the source decide so.
#pragma once

#include "models/analyses/offload/Complexity.h"
#include "models/analyses/offload/FixIt.h"

namespace gpufeat::offload {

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

/// One row for each of `settings` that differs in this function's names.
/// `varied` is as for `chooseRay`. Throws where too many crossovers follow.
Decision decide(const Offloadable &subject, const System &system,
                const std::vector<Settings> &settings,
                std::vector<std::string> varied);

} // namespace gpufeat::offload
