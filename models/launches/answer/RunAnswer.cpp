#include "models/launches/answer/RunAnswer.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpufeat {
namespace {

/// Less of a launch's reading that misses L2 is not worth a note.
constexpr double kNotableColdShare = 0.1;

/// Each end moves by its own ratio, so a GPU that is known less well still
/// widens the range.
Ranged scaled(const Ranged &run, const Ranged &before, const Ranged &after) {
  const double value = run.value * (after.value / before.value);
  if (!run.isBounded())
    return Ranged::atLeast(value);
  if (!before.isBounded() || !after.isBounded())
    return after.value / before.value * run;
  return {value, std::min(value, run.low * (after.low / before.low)),
          std::max(value, run.high * (after.high / before.high))};
}

std::vector<std::string> notesOnRun(const Answer &answer, bool isAsRun) {
  const LaunchGroup &group = *answer.run->launches;
  std::vector<std::string> notes(group.notes.begin(), group.notes.end());
  if (group.onGuessedData > 0)
    notes.push_back(fmt::format("the run had to guess the data of {} of {} "
                                "launches, since it was never computed",
                                group.onGuessedData, group.count));
  else if (group.onRealData > 0 && !hasGuessedCauses(answer))
    notes.emplace_back("predicted from the run's real data");
  if (group.onRealData > 0 && hasGuessedCauses(answer))
    notes.push_back(fmt::format(
        "the run's {} from real data, but the rest from guessed data",
        isAsRun ? "time and limit are" : "own time is"));
  if (!isAsRun)
    notes.push_back(
        fmt::format("{:.2f} times the run's own time, as the model scales it",
                    answer.prediction->timeUs.value / group.meanUs().value));
  if (group.coldShare >= kNotableColdShare)
    notes.push_back(fmt::format("in the run, L2 no longer held {:.0f}% of what "
                                "it reads",
                                100 * group.coldShare));
  return notes;
}

} // namespace

bool hasGuessedCauses(const Answer &answer) {
  return answer.prediction && answer.prediction->dataDependent &&
         !answer.launch->hints.observation;
}

void anchorToRun(Answer &answer, const RunAnchor &anchor) {
  const LaunchGroup &group = *anchor.launches;
  answer.count = group.count;
  if (!answer.prediction)
    return;
  answer.run = anchor;
  answer.launchesDiffer = group.timesDiffer;
  Prediction &prediction = *answer.prediction;
  const bool isAsRun = prediction.timeUs.value == anchor.staticUs.value;
  prediction.timeUs =
      scaled(group.meanUs(), anchor.staticUs, prediction.timeUs);
  prediction.isLowerBound = !prediction.timeUs.isBounded();
  prediction.dataDependent |= group.dataDependent;
  if (isAsRun) {
    prediction.unmodelled = {group.unmodelled.begin(), group.unmodelled.end()};
    std::ranges::stable_partition(prediction.bounds, [&](const Bound &bound) {
      return bound.limit == group.limit;
    });
  }
  // A hint replaces a guess, which the run's time does not rest on.
  std::vector<Assumption> &assumptions = prediction.assumptions;
  if (group.onGuessedData == 0)
    std::erase_if(assumptions, [](auto &each) { return !each.hint.empty(); });
  std::vector<Assumption> first;
  for (std::string &note : notesOnRun(answer, isAsRun))
    if (std::ranges::none_of(assumptions, [&](const Assumption &each) {
          return note.starts_with(each.text);
        }))
      first.push_back({.text = std::move(note)});
  assumptions.insert(assumptions.begin(), first.begin(), first.end());
}

} // namespace gpufeat
