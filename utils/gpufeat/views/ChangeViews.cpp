// A person sees only what changed; a program gets every pair.
#include "utils/gpufeat/views/ChangeViews.h"

#include "models/launches/answer/Describe.h"
#include "models/launches/answer/RunAnswer.h"
#include "utils/gpufeat/views/Sarif.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

const Prediction *predictionOf(const AnswerRow *row) {
  return row && row->answer.prediction ? &*row->answer.prediction : nullptr;
}

std::string timeText(const AnswerRow *row) {
  return predictionOf(row) ? describeTime(predictionOf(row)->timeUs.value)
                           : "-";
}

Cell timeCell(const AnswerRow *row) {
  return predictionOf(row) ? Cell(predictionOf(row)->timeUs.value) : Cell();
}

std::string nameOf(const Change &change) {
  const AnswerRow &row = change.newest();
  std::string name = row.name;
  if (change.before && change.before->name != name)
    name = change.before->name + " → " + name;
  return row.settings.empty() ? name
                              : name + " at " + describeSettings(row.settings);
}

/// Empty where both sides have a time, or one side is missing.
std::string whyNotCompared(const Change &change) {
  if (change.growth || !change.before || !change.after)
    return "";
  const AnswerRow *untimed =
      predictionOf(change.after) ? change.before : change.after;
  return "times not compared: " +
         (predictionOf(untimed)
              ? "they are only lower bounds"
              : describeMissingTime(untimed->answer, "--set "));
}

std::string describeGrowth(const Change &change) {
  return change.growth && std::isfinite(*change.growth)
             ? fmt::format("{:+.1f}%", 100 * *change.growth)
             : std::string(change.status());
}

std::string summarise(const std::vector<Change> &changes, Gate gate,
                      const BuildTotals &totals) {
  std::vector<std::string> parts;
  for (const std::string_view status : {"slower", "faster", "changed", "added",
                                        "removed", "unchanged", "not compared"})
    if (const auto count = std::ranges::count(changes, status, &Change::status))
      parts.push_back(fmt::format("{} {}", count, status));
  std::string text = changes.empty()
                         ? "No kernels"
                         : fmt::format("Launches: {}", fmt::join(parts, ", "));
  if (gate)
    text += fmt::format("; {} slower by more than {:g}%",
                        std::ranges::count_if(changes, &Change::fails),
                        100 * *gate);
  if (totals.oldUs > 0 || totals.newUs > 0)
    text += fmt::format("; in total {} → {}", describeTime(totals.oldUs),
                        describeTime(totals.newUs));
  return text;
}

std::string describeData(const Change &change) {
  std::string text = "depends on data";
  if (!change.after->answer.run || !change.before->answer.run)
    return text;
  const Answer &was = change.before->answer, &is = change.after->answer;
  if (was.run->launches->onGuessedData + is.run->launches->onGuessedData > 0)
    return text + ", some of which a run had to guess";
  return text +
         (hasGuessedCauses(was) || hasGuessedCauses(is)
              ? ", which is real for the times but guessed for the causes"
              : ", which is real");
}

Sheet personSheet(const std::vector<Change> &changes, Gate gate,
                  const BuildTotals &totals) {
  Sheet sheet{.title = summarise(changes, gate, totals),
              .columns = {"change", "before", "after", "where", "kernel"}};
  for (const Change &change : changes) {
    std::vector<std::string> notes;
    if (!change.causes.empty())
      notes.push_back(fmt::to_string(fmt::join(change.causes, ", ")));
    if (const std::string reason = whyNotCompared(change); !reason.empty())
      notes.push_back(reason);
    if (notes.empty() && change.status() == "unchanged" && !change.fails)
      continue;
    if (change.growth && predictionOf(change.after) &&
        predictionOf(change.after)->dataDependent)
      notes.emplace_back(describeData(change));
    sheet.rows.push_back(
        {{describeGrowth(change) + (change.fails ? " FAILS" : ""),
          timeText(change.before), timeText(change.after),
          change.newest().place(), nameOf(change)},
         std::move(notes)});
  }
  if (sheet.rows.empty())
    sheet.columns.clear();
  return sheet;
}

Sheet programSheet(const std::vector<Change> &changes) {
  Sheet sheet{.kind = "gpufeat-changes",
              .columns = {"source", "line", "kernel", "name", "set", "status",
                          "old_us", "new_us", "change_percent", "fails",
                          "causes", "notes"}};
  for (const Change &change : changes) {
    const AnswerRow &row = change.newest();
    const Kernel *kernel = row.answer.found.kernel;
    sheet.rows.push_back(
        {{row.location.file, std::uint64_t(row.location.line),
          kernel ? Cell(kernel->mangledName) : Cell(), row.name,
          describeSettings(row.settings), std::string(change.status()),
          timeCell(change.before), timeCell(change.after),
          change.growth ? Cell(100 * *change.growth) : Cell(), change.fails,
          fmt::to_string(fmt::join(change.causes, "; ")),
          whyNotCompared(change)}});
  }
  return sheet;
}

} // namespace

std::string renderChanges(const std::vector<Change> &changes, Gate gate,
                          const BuildTotals &totals, Format format) {
  return render(isForPrograms(format) ? programSheet(changes)
                                      : personSheet(changes, gate, totals),
                format);
}

std::string renderSarif(const std::vector<Change> &changes,
                        std::string_view toolVersion) {
  constexpr SarifRule kRule{
      "kernel-slower", "A GPU kernel is predicted to take longer than before"};
  std::vector<SarifResult> results;
  for (const Change &change : changes) {
    if (change.status() != "slower" && !change.fails)
      continue;
    const AnswerRow &row = *change.after;
    results.push_back(
        {kRule.id, change.fails,
         fmt::format("{} is {}: {} → {}{}{}", nameOf(change),
                     change.growth && std::isfinite(*change.growth)
                         ? fmt::format("{:.1f}% slower", 100 * *change.growth)
                         : "newly launched",
                     timeText(change.before), timeText(&row),
                     change.causes.empty() ? "" : "; ",
                     fmt::join(change.causes, ", ")),
         row.location.file.empty() ? row.answer.found.kernel->location
                                   : row.location});
  }
  return renderSarif({kRule}, results, toolVersion);
}

} // namespace gpufeat
