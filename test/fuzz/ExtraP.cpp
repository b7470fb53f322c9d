// Extra-P's text or JSON Lines, and the search for formulas on what they hold.
#include "models/analyses/scaling/ExtraP.h"
#include "models/analyses/scaling/Extrapolation.h"
#include "test/fuzz/Fuzz.h"

#include <cmath>

void gpufeat::fuzz(std::string_view input) {
  using namespace scaling;
  std::vector<Run> runs = parseExtraP(input);
  Target target;
  for (const std::string &name : parametersOf(runs))
    target.emplace_back(name, 1000);
  for (const Extrapolation all(std::move(runs), target);
       const Projection &row : all.rows) {
    const auto [value, low, high] = row.fit.estimate;
    require(std::isfinite(value) && low <= value && value <= high,
            "a prediction lies in its range");
  }
}
