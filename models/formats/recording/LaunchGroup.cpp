#include "models/formats/recording/LaunchGroup.h"

#include "models/base/Text.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <span>

namespace gpufeat {
namespace {

using Runs = std::span<const Recording::KernelRun *const>;

/// The cache's state alone makes equal launches differ by a little.
constexpr double kRatioOfEqualTimes = 1.1;

void addNewLines(std::vector<std::string_view> &all, std::string_view text) {
  // A note with a number in it can differ for every launch.
  constexpr size_t kMostLines = 16;
  for (const std::string_view line : splitWords(text, "\n"))
    if (all.size() < kMostLines && std::ranges::count(all, line) == 0)
      all.push_back(line);
}

template <class Key, class Weight>
Key weightiest(const std::map<Key, Weight> &weights) {
  return std::ranges::max_element(
             weights, {}, [](const auto &entry) { return entry.second; })
      ->first;
}

LaunchGroup sumUp(const Recording &recording, Runs runs) {
  using process_file::Outcome;
  LaunchGroup group{.count = runs.size()};
  std::map<std::string_view, double> usByLimit;
  std::map<unsigned, std::pair<std::uint64_t, double>> weightOfLaunch;
  double shortestUs = INFINITY, longestUs = 0, coldUs = 0;
  for (const Recording::KernelRun *run : runs) {
    const Outcome &outcome = recording.outcomes[run->outcome];
    const double us = double(run->span.durationNs) / 1e3;
    group.totalUs += outcome.highNs == 0
                         ? Ranged::atLeast(us)
                         : Ranged{us, double(outcome.lowNs) / 1e3,
                                  double(outcome.highNs) / 1e3};
    shortestUs = std::min(shortestUs, us);
    longestUs = std::max(longestUs, us);
    coldUs += us * outcome.coldPerMille / 1e3;
    usByLimit[recording.texts[outcome.limit]] += us;
    auto &[observedNs, totalUs] = weightOfLaunch[run->launch];
    totalUs += us;
    if (const auto observed = recording.observations.find(run->launch);
        observed != recording.observations.end())
      observedNs = observed->second.durationNs;
    group.dataDependent |= (outcome.flags & Outcome::DataDependent) != 0;
    group.notComputed += (outcome.flags & Outcome::NotComputed) != 0;
    group.onRealData += outcome.data == Outcome::Data::Real;
    group.onGuessedData += outcome.data == Outcome::Data::Guessed;
    addNewLines(group.unmodelled, recording.texts[outcome.unmodelled]);
    addNewLines(group.notes, recording.texts[outcome.notes]);
  }
  group.launch = weightiest(weightOfLaunch);
  group.limit = weightiest(usByLimit);
  group.timesDiffer = longestUs > kRatioOfEqualTimes * shortestUs;
  group.coldShare = coldUs > 0 ? coldUs / group.totalUs.value : 0;
  return group;
}

} // namespace

std::string_view LaunchGroup::data() const {
  if (onGuessedData == 0)
    return onRealData > 0 ? "real" : "";
  return onRealData > 0 ? "partly guessed" : "guessed";
}

std::vector<LaunchGroup> groupLaunches(const Recording &recording, GroupBy by) {
  assert(recording.isPredicted());
  std::vector<std::vector<const Recording::KernelRun *>> members(
      by == GroupBy::Launch ? recording.launches.size() : 0);
  std::map<std::pair<unsigned, std::string_view>, size_t> places;
  for (const Recording::KernelRun &run : recording.runs) {
    size_t place = run.launch;
    if (by != GroupBy::Launch) {
      const process_file::Outcome &outcome = recording.outcomes[run.outcome];
      const bool isWhole = by == GroupBy::Kernel ||
                           outcome.data != process_file::Outcome::Data::None;
      const unsigned limit = isWhole ? 0 : outcome.limit;
      place = places
                  .try_emplace({recording.launches[run.launch].build,
                                recording.texts[limit]},
                               places.size())
                  .first->second;
      members.resize(places.size());
    }
    members[place].push_back(&run);
  }
  std::vector<LaunchGroup> groups;
  for (const Runs runs : members)
    groups.push_back(sumUp(recording, runs));
  if (by != GroupBy::Launch)
    std::ranges::stable_sort(groups, std::greater(), [](const auto &group) {
      return group.totalUs.value;
    });
  return groups;
}

LaunchGroup groupOfOne(const Recording &recording,
                       const Recording::KernelRun &run) {
  return sumUp(recording, std::array{&run});
}

} // namespace gpufeat
