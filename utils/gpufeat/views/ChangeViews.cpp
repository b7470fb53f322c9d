// A person sees only what changed; a program gets every pair.
#include "utils/gpufeat/views/ChangeViews.h"

#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/Sarif.h"

#include <fmt/ranges.h>

#include <algorithm>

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
         describeMissingTime(untimed->answer, "--set ");
}

std::string summarise(const std::vector<Change> &changes, Gate gate) {
  std::vector<std::string> parts;
  for (const std::string_view status :
       {"slower", "faster", "changed", "added", "removed", "unchanged"})
    if (const auto count = std::ranges::count(changes, status, &Change::status))
      parts.push_back(fmt::format("{} {}", count, status));
  std::string text = changes.empty()
                         ? "No kernels"
                         : fmt::format("Launches: {}", fmt::join(parts, ", "));
  if (gate)
    text += fmt::format(
        "; {} slower by more than {:g}%",
        std::ranges::count_if(changes, [&](auto &c) { return fails(c, gate); }),
        100 * *gate);
  return text;
}

Sheet personSheet(const std::vector<Change> &changes, Gate gate) {
  Sheet sheet{.title = summarise(changes, gate),
              .columns = {"change", "before", "after", "where", "kernel"}};
  for (const Change &change : changes) {
    std::vector<std::string> notes;
    if (!change.causes.empty())
      notes.push_back(fmt::to_string(fmt::join(change.causes, ", ")));
    if (const std::string reason = whyNotCompared(change); !reason.empty())
      notes.push_back(reason);
    if (notes.empty() && change.status() == "unchanged" && !fails(change, gate))
      continue;
    if (change.growth && predictionOf(change.after)->dataDependent)
      notes.emplace_back("depends on data");
    sheet.rows.push_back(
        {{change.growth ? fmt::format("{:+.1f}%{}", 100 * *change.growth,
                                      fails(change, gate) ? " FAILS" : "")
                        : std::string(change.status()),
          timeText(change.before), timeText(change.after),
          change.newest().place(), nameOf(change)},
         std::move(notes)});
  }
  if (sheet.rows.empty())
    sheet.columns.clear();
  return sheet;
}

Sheet programSheet(const std::vector<Change> &changes, Gate gate) {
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
          change.growth ? Cell(100 * *change.growth) : Cell(),
          fails(change, gate), fmt::to_string(fmt::join(change.causes, "; ")),
          whyNotCompared(change)}});
  }
  return sheet;
}

} // namespace

std::string renderChanges(const std::vector<Change> &changes, Gate gate,
                          Format format) {
  return render(isForPrograms(format) ? programSheet(changes, gate)
                                      : personSheet(changes, gate),
                format);
}

std::string renderSarif(const std::vector<Change> &changes, Gate gate,
                        std::string_view toolVersion) {
  constexpr SarifRule kRule{
      "kernel-slower", "A GPU kernel is predicted to take longer than before"};
  std::vector<SarifResult> results;
  for (const Change &change : changes) {
    if (change.status() != "slower" && !fails(change, gate))
      continue;
    const AnswerRow &row = *change.after;
    results.push_back(
        {kRule.id, fails(change, gate),
         fmt::format("{} is {:.1f}% slower: {} → {}{}{}", nameOf(change),
                     100 * *change.growth, timeText(change.before),
                     timeText(&row), change.causes.empty() ? "" : "; ",
                     fmt::join(change.causes, ", ")),
         row.location.file.empty() ? row.answer.found.kernel->location
                                   : row.location});
  }
  return renderSarif({kRule}, results, toolVersion);
}

} // namespace gpufeat
