#include "models/formats/recording/OutcomeReader.h"

#include <algorithm>
#include <utility>

namespace gpufeat {

void OutcomeReader::read(const ProcessReader &reader) {
  using namespace process_file;
  if (reader.tag() < Tag::Outcome)
    return;
  if (!recording.isPredicted())
    throw Error("its times are predicted, not measured: it belongs in a folder "
                "of gpufeat run");
  if (reader.tag() == Tag::Outcome) {
    next = reader.as<Outcome>().first;
    if (next->data > Outcome::Data::Guessed)
      throw Error("damaged: a launch's data is of no known kind");
  } else if (reader.tag() == Tag::Observation) {
    observe(reader.as<Observation>().second);
  } else if (reader.tag() == Tag::Fault) {
    ++recording.faults[std::string(reader.as<Fault>().second)];
  } else if (reader.tag() == Tag::Stopped) {
    const auto [stopped, cause] = reader.as<Stopped>();
    if (const Recording::Stop stop{stopped.reason, std::string(cause)};
        std::ranges::count(recording.stops, stop) == 0)
      recording.stops.push_back(stop);
  } else {
    recording.computingSeconds =
        std::max(recording.computingSeconds,
                 double(reader.as<Computing>().first.milliseconds) / 1e3);
  }
}

unsigned OutcomeReader::take() {
  auto outcome = std::exchange(next, std::nullopt);
  if (!outcome)
    throw Error("damaged: a predicted launch has no range");
  for (std::uint32_t *text :
       {&outcome->limit, &outcome->unmodelled, &outcome->notes})
    *text = indexOfText(*text);
  recording.outcomes.push_back(*outcome);
  hasRun = true;
  return recording.outcomes.size() - 1;
}

std::uint32_t OutcomeReader::indexOfText(std::uint32_t id) {
  const auto [index, isNew] = texts.try_emplace(id, recording.texts.size());
  if (isNew) {
    if (!names.contains(id))
      throw Error("damaged: a launch's text is missing");
    recording.texts.push_back(names.at(id));
  }
  return index->second;
}

void OutcomeReader::observe(std::string_view bytes) {
  if (!hasRun)
    return;
  const Recording::KernelRun &last = recording.runs.back();
  if (Recording::Observation &kept = recording.observations[last.launch];
      last.span.durationNs >= kept.durationNs)
    kept = {std::make_shared<const std::string>(bytes), last.span.durationNs};
}

} // namespace gpufeat
