// A person gets the time first and sentences below it; a program gets the
// input's columns, then the results in microseconds.
#include "utils/gpufeat/views/AnswerViews.h"

#include "models/base/Text.h"
#include "models/launches/answer/Describe.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace gpufeat {
namespace {

using Column = AnswerColumn;

Column predicted(std::string name,
                 std::function<Cell(const Prediction &)> read) {
  return {std::move(name), [read = std::move(read)](const AnswerRow &row) {
            const auto &prediction = row.answer.prediction;
            return prediction ? read(*prediction) : Cell();
          }};
}

Cell featureCell(const FeatureInfo &feature, const Prediction &prediction) {
  return std::visit(
      [](auto value) -> Cell {
        if constexpr (std::is_same_v<decltype(value), std::string_view>)
          return std::string(value);
        else
          return value;
      },
      feature.read(prediction.features));
}

std::vector<Column> contextColumns(const Answers &answers) {
  std::vector<Column> columns = {
      {"name", [](const AnswerRow &row) { return textCell(row.name); }},
      {"device",
       [](const AnswerRow &row) {
         return row.answer.device ? Cell(row.answer.device->id) : Cell();
       }},
      {"needs",
       [](const AnswerRow &row) {
         Names needs = row.answer.unset;
         needs.merge(Names(row.answer.countNeeds));
         return textCell(fmt::to_string(fmt::join(needs, " ")));
       }},
      {"notes", [](const AnswerRow &row) {
         return row.answer.error.empty()
                    ? textCell(
                          fmt::to_string(fmt::join(notesOf(row.answer), "; ")))
                    : Cell();
       }}};
  if (!answers.rows.empty())
    for (const auto &setting : answers.rows.front().settings)
      columns.push_back({setting.first, [name = setting.first](auto &row) {
                           return Cell(row.settings.at(name));
                         }});
  return columns;
}

/// Results keep their documented names, and an input column in their way
/// becomes `input_NAME`. Any other clash gives ours the prefix `gpufeat_`.
Sheet programSheet(std::string kind, const Answers &answers,
                   std::vector<Column> columns) {
  Sheet sheet{.kind = std::move(kind), .columns = answers.leadingColumns};
  const auto unused = [&](std::string name, const std::string &prefix) {
    while (std::ranges::count(sheet.columns, name))
      name.insert(0, prefix);
    return name;
  };
  columns.push_back({"error", [](const AnswerRow &row) {
                       return textCell(row.answer.error);
                     }});
  for (const Column &column : columns) {
    std::ranges::replace(sheet.columns, column.name,
                         unused(column.name, "input_"));
    sheet.columns.push_back(column.name);
  }
  for (Column &column : contextColumns(answers)) {
    sheet.columns.push_back(unused(column.name, "gpufeat_"));
    columns.push_back(std::move(column));
  }
  for (const AnswerRow &row : answers.rows) {
    std::vector<Cell> &cells = sheet.rows.emplace_back().cells = row.leading;
    for (const Column &column : columns)
      cells.push_back(column.read(row));
  }
  return sheet;
}

Sheet personSheet(const Answers &answers, std::vector<Column> columns) {
  std::set<std::string> devices;
  for (const AnswerRow &row : answers.rows)
    if (row.answer.device)
      devices.insert(row.answer.device->name);
  if (std::ranges::any_of(answers.rows, [&](const AnswerRow &row) {
        return answers.areSites || row.answer.count > 1;
      }))
    columns.push_back({"count", [](const AnswerRow &row) {
                         return row.answer.count ? Cell(*row.answer.count)
                                                 : Cell("-");
                       }});
  if (!answers.rows.empty() && !answers.rows.front().settings.empty())
    columns.push_back(
        {"set", [](auto &row) { return describeSettings(row.settings); }});
  if (devices.size() > 1)
    columns.push_back(contextColumns(answers)[1]);
  if (!answers.rows.empty() && !answers.rows.front().place().empty())
    columns.push_back({"where", [](auto &row) { return row.place(); }});
  columns.push_back({"launch", describeLaunch});

  Sheet sheet;
  if (!devices.empty())
    sheet.title = fmt::format("{}, {}",
                              devices.size() > 2
                                  ? fmt::format("{} GPUs", devices.size())
                                  : fmt::to_string(fmt::join(devices, " and ")),
                              describeCaches(answers));
  for (const Column &column : columns)
    sheet.columns.push_back(column.name);
  for (const AnswerRow &row : answers.rows) {
    sheet.rows.push_back({.notes = notesOf(row.answer)});
    for (const Column &column : columns)
      sheet.rows.back().cells.push_back(column.read(row));
  }
  return sheet;
}

Sheet featureList(const AnswerRow &row) {
  Sheet sheet{.title = describeLaunch(row),
              .columns = {"feature", "value", "unit"}};
  if (!row.settings.empty())
    sheet.title += " at " + describeSettings(row.settings);
  if (!row.place().empty())
    sheet.title += ", " + row.place();
  if (!row.answer.prediction) {
    sheet.title += ": " + describeMissingTime(row.answer, "--set ");
    sheet.columns.clear();
    return sheet;
  }
  sheet.title += ", on " + row.answer.device->name;
  for (const FeatureInfo &feature : featureTable())
    sheet.rows.push_back({{std::string(feature.name),
                           featureCell(feature, *row.answer.prediction),
                           std::string(feature.unit)}});
  return sheet;
}

} // namespace

std::string describeLaunch(const AnswerRow &row) {
  std::string text = shortName(row.name);
  if (const auto &launch = row.answer.launch)
    text += fmt::format("<<<{}, {}{}>>>", describeDimensions(launch->grid),
                        describeDimensions(launch->block),
                        launch->dynamicSharedBytes
                            ? fmt::format(", {}", launch->dynamicSharedBytes)
                            : "");
  return text;
}

std::string_view describeCaches(const Answers &answers) {
  return answers.cache == Cache::Cold ? "cold caches"
         : answers.areOfRun           ? "caches as in the run"
                                      : "warm caches";
}

std::vector<std::string> notesOf(const Answer &answer) {
  if (!answer.prediction)
    return {describeMissingTime(answer, "--set ")};
  std::vector<std::string> notes;
  if (answer.launchesDiffer)
    notes.push_back(
        fmt::format("the mean of launches that differ; the {} is shown",
                    answer.run ? "weightiest" : "first"));
  if (!answer.countNeeds.empty())
    notes.push_back(describeCount(answer));
  if (answer.prediction->dataDependent)
    notes.emplace_back("depends on data");
  for (const Assumption &assumption : answer.prediction->assumptions)
    notes.push_back(describeAssumption(assumption));
  return notes;
}

std::vector<Column> timeColumns(Format format) {
  if (isForPrograms(format))
    return {predicted("predicted_us", [](auto &p) { return p.timeUs.value; }),
            predicted("low_us", [](auto &p) { return p.timeUs.low; }),
            predicted("high_us", [](auto &p) { return p.timeUs.high; }),
            predicted("limit", [](auto &p) { return std::string(limitOf(p)); }),
            predicted("data_dependent", &Prediction::dataDependent),
            predicted("unmodelled", [](auto &p) {
              return textCell(fmt::to_string(fmt::join(p.unmodelled, "; ")));
            })};
  const auto part = [](std::string (*describe)(const Prediction &)) {
    return [describe](const AnswerRow &row) -> Cell {
      return row.answer.prediction ? describe(*row.answer.prediction) : "-";
    };
  };
  return {{"time", part([](auto &p) { return describeTime(p.timeUs.value); })},
          {"90% range", part([](auto &p) { return describeRange(p.timeUs); })},
          {"limit", part([](auto &p) { return std::string(limitOf(p)); })}};
}

Sheet answerSheet(std::string kind, const Answers &answers,
                  std::vector<Column> results, Format format) {
  return isForPrograms(format)
             ? programSheet(std::move(kind), answers, std::move(results))
             : personSheet(answers, std::move(results));
}

bool wouldGainFromRun(const Answers &answers) {
  return !answers.areOfRun &&
         std::ranges::any_of(answers.rows, [](const AnswerRow &row) {
           return row.answer.prediction && row.answer.prediction->dataDependent;
         });
}

std::string pointToRun(bool wouldGain, Format format) {
  return wouldGain && !isForPrograms(format)
             ? fmt::format("\n{}.\n", kPointerToRun)
             : "";
}

std::string printTimes(const Answers &answers, SheetPrinter &printer) {
  const Format format = printer.format;
  std::string text;
  if (!isForPrograms(format) && answers.rows.empty())
    text = printer.hasPrinted() ? "" : "No kernels and no launches.\n";
  else
    text = printer.print(
        answerSheet(answers.areSites ? "gpufeat-sites" : "gpufeat-predictions",
                    answers, timeColumns(format), format));
  Sheet calls{.columns = {"Libraries launch kernels of their own, which are "
                          "not listed above:"}};
  for (const std::string &call : answers.libraryCalls())
    calls.rows.push_back({{call}});
  return isForPrograms(format) || calls.rows.empty()
             ? text
             : text + printer.print(calls);
}

std::string printFeatures(const Answers &answers, SheetPrinter &printer) {
  if (!isForPrograms(printer.format)) {
    std::string lists;
    for (const AnswerRow &row : answers.rows)
      lists += printer.print(featureList(row), /*continues=*/false);
    return lists;
  }
  std::vector<Column> columns;
  for (const FeatureInfo &feature : featureTable())
    // The launch's own columns need no second copy.
    if (!std::ranges::count(launchColumns(), feature.name) ||
        !std::ranges::count(answers.leadingColumns, feature.name))
      columns.push_back(
          predicted(std::string(feature.name), [&](const Prediction &p) {
            return featureCell(feature, p);
          }));
  return printer.print(
      programSheet("gpufeat-features", answers, std::move(columns)));
}

} // namespace gpufeat
