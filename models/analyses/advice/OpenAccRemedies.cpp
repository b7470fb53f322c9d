#include "models/analyses/advice/OpenAccRemedies.h"

#include <map>

namespace gpufeat {

bool suitToLanguage(Advice &advice, const Report &report) {
  static const std::map<std::string_view, std::string_view> remedies{
      {"uncoalesced-access", "make the loop over the contiguous index the "
                             "vector loop, or the last of a collapse"},
      {"small-grid",
       "make more of the nest parallel, with collapse or a vector loop inside"},
      {"contended-atomics", "use a reduction clause, or update once a gang"},
      {"costly-division",
       "make the divisor a constant or multiply by its inverse; collapse "
       "divides too, which gang and vector loops do not"},
      {"tiny-launches", "merge neighbouring regions, or queue them with async"},
      {"costly-copies",
       "do more on the GPU for each copy, with a data region around more loops "
       "and calls, or pin the host's memory"},
      {"register-occupancy", ""},
      {"tail-wave", ""}};
  const auto found = remedies.find(advice.id);
  if (!report.openAcc || found == remedies.end())
    return true;
  advice.remedy = found->second;
  return !advice.remedy.empty();
}

} // namespace gpufeat
