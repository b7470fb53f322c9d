// A table for each launch, or one table whose rows are launches to copy.
#include "utils/gpufeat/views/TuningViews.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

namespace gpufeat {
namespace {

const Answer &currentOf(const Tuning &tuning) {
  return std::ranges::find(tuning.offers, true, &Tuning::Offer::isCurrent)
      ->answer;
}

double speedUpOf(const Tuning &tuning, const Tuning::Offer &offer) {
  return currentOf(tuning).prediction->timeUs.value /
         offer.answer.prediction->timeUs.value;
}

std::vector<std::string> closingNotes(const Tuning &tuning, size_t most) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> notes;
  if (tuning.offers.size() > most + 1)
    notes.push_back(fmt::format("{} shapes in all; --top shows more",
                                tuning.offers.size()));
  Names conditions;
  for (const Tuning::Offer &offer : tuning.offers)
    if (!offer.condition.empty() && conditions.insert(offer.condition).second)
      notes.push_back("* " + offer.condition);
  notes.insert(notes.end(), tuning.notes.begin(), tuning.notes.end());
  for (const auto &[reason, shapes] : tuning.refused) {
    std::string names;
    for (size_t i = 0; i < std::min(shapes.size(), kMostNamed); ++i)
      names += (i == 0 ? "" : ", ") + describeDimensions(shapes[i]);
    if (shapes.size() > kMostNamed)
      names += fmt::format(" and {} more", shapes.size() - kMostNamed);
    notes.push_back(fmt::format("not {}: {}", names, reason));
  }
  return notes;
}

Sheet personSheet(const AnswerRow &row, const Tuning &tuning, size_t most) {
  Sheet sheet{.title = describeLaunch(row)};
  if (!row.place().empty())
    sheet.title += " at " + row.place();
  if (!row.settings.empty())
    sheet.title += " with " + describeSettings(row.settings);
  if (tuning.offers.empty()) {
    sheet.title += ": " + describeMissingTime(row.answer, "--set ");
    return sheet;
  }
  sheet.title += " on " + row.answer.device->name;
  sheet.columns = {"block",    "grid",  "shared",    "time",
                   "speed-up", "limit", "occupancy", ""};
  for (const Tuning::Offer &offer : tuning.offers) {
    if (sheet.rows.size() >= most && !offer.isCurrent)
      continue;
    const Launch &launch = *offer.answer.launch;
    const Prediction &prediction = *offer.answer.prediction;
    sheet.rows.push_back(
        {{describeDimensions(launch.block), describeDimensions(launch.grid),
          launch.dynamicSharedBytes, describeTime(prediction.timeUs.value),
          fmt::format("{:.2f}x", speedUpOf(tuning, offer)),
          std::string(limitOf(prediction)),
          fmt::format("{:.0f}%", prediction.features.occupancy),
          offer.isCurrent           ? "now"
          : offer.condition.empty() ? ""
                                    : "*"}});
  }
  std::vector<std::string> &notes = sheet.rows.back().notes;
  notes = closingNotes(tuning, most);
  for (std::string &note : notesOf(currentOf(tuning)))
    notes.push_back(std::move(note));
  return sheet;
}

Sheet programSheet(const Answers &answers, const std::vector<Tuning> &tunings,
                   Format format) {
  Answers shapes{.leadingColumns = launchColumns()};
  shapes.leadingColumns.insert(shapes.leadingColumns.begin(),
                               {"source", "line"});
  std::vector<std::array<Cell, 4>> verdicts;
  for (size_t i = 0; i < tunings.size(); ++i) {
    const AnswerRow &asked = answers.rows[i];
    const auto add = [&](const Answer &answer, std::array<Cell, 4> verdict) {
      AnswerRow &row = shapes.rows.emplace_back(asked);
      row.answer = answer;
      row.leading = launchCells(asked.name, answer);
      row.leading.insert(
          row.leading.begin(),
          {asked.location.file, std::uint64_t{asked.location.line}});
      verdicts.push_back(std::move(verdict));
    };
    if (tunings[i].offers.empty())
      add(asked.answer, {});
    std::uint64_t rank = 0;
    for (const Tuning::Offer &offer : tunings[i].offers)
      add(offer.answer,
          {++rank, speedUpOf(tunings[i], offer), offer.isCurrent,
           offer.condition.empty() ? Cell() : Cell(offer.condition)});
  }
  std::vector<AnswerColumn> columns = timeColumns(format);
  size_t field = 0;
  for (const char *name : {"rank", "speed_up", "current", "condition"})
    columns.push_back({name, [&, field = field++](const AnswerRow &row) {
                         return verdicts[&row - shapes.rows.data()][field];
                       }});
  return answerSheet("gpufeat-shapes", shapes, std::move(columns), format);
}

} // namespace

std::string renderTunings(const Answers &answers,
                          const std::vector<Tuning> &tunings, Format format,
                          size_t most) {
  if (isForPrograms(format))
    return render(programSheet(answers, tunings, format), format);
  std::string text;
  for (size_t i = 0; i < tunings.size(); ++i) {
    const Sheet sheet = personSheet(answers.rows[i], tunings[i], most);
    const std::string part = render(sheet, format);
    text += (i == 0 ? "" : "\n") +
            (sheet.rows.empty() ? part.substr(0, part.find('\n') + 1) : part);
  }
  return text.empty() ? "No kernels and no launches.\n" : text;
}

} // namespace gpufeat
