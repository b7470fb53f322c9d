// Finds the lines and names that a piece of advice points at.
#include "models/analyses/advice/Checks.h"

namespace gpufeat {

void Blame::add(ValueId id, double weight) {
  if (!(weight > 0))
    return;
  Line &line = lines[at.plan.data.code[id].location];
  line.weight += weight;
  if (weight > line.largest)
    line = {line.weight, weight, id};
}

std::vector<std::pair<std::uint32_t, Blame::Line>> Blame::sorted() const {
  std::vector<std::pair<std::uint32_t, Line>> all(lines.begin(), lines.end());
  std::ranges::stable_sort(all, std::greater(),
                           [](const auto &line) { return line.second.weight; });
  return all;
}

ValueId Blame::worst() const { return sorted().front().second.worst; }

Advice Blame::advise(std::string fault, std::string remedy,
                     double speedUp) const {
  // A line is named while it weighs this much of the worst.
  constexpr double kNamedShare = 0.1;
  constexpr std::size_t kMostLines = 12;
  const auto all = sorted();
  Advice advice{.location = at.locate(all.front().first),
                .fault = std::move(fault),
                .remedy = std::move(remedy),
                .speedUp = speedUp};
  for (std::size_t i = 1; i < std::min(all.size(), kMostLines); ++i)
    if (all[i].second.weight >= kNamedShare * all.front().second.weight)
      advice.alsoAt.push_back(at.locate(all[i].first));
  std::ranges::sort(advice.alsoAt);
  return advice;
}

std::string quoteTarget(const Inspection &at, ValueId access,
                        std::string_view otherwise) {
  const std::string name =
      nameOfBuffer(at.kernel, at.plan, at.plan.data.rootOf(access));
  // A shared array's name begins with that of its function.
  const std::size_t scope = name.rfind("::");
  return name.empty()
             ? std::string(otherwise)
             : fmt::format(
                   "'{}'",
                   name.substr(scope == std::string::npos ? 0 : scope + 2));
}

SourceSet guessedSources(const Inspection &at, bool withRows) {
  const Dependence &dependence = at.plan.dependence;
  SourceSet sources = 0;
  for (ValueId id = 0; id < at.plan.data.code.size(); ++id)
    if (at.execution.guessed[id] && dependence.perThread[id] &&
        (withRows || dependence.roles[id] < Role::RowStart))
      sources |= dependence.taint[id] & sourceOf(at.plan, id);
  return sources;
}

SourceLocation placeOfLaunch(const Answer &answer) {
  return answer.site ? answer.site->location : answer.found.kernel->location;
}

} // namespace gpufeat
