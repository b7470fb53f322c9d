#include "utils/gpufeat/learn/StudyViews.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

constexpr std::size_t kMainInputs = 3;

struct Scored {
  const Trial *trial;
  std::map<std::string, Errors> errors;

  const Errors &overall() const { return errors.at(""); }
};

Cell asPercent(double share) {
  const double places = share < 0.1 ? 100 : share < 10 ? 10 : 1;
  return std::round(100 * share * places) / places;
}

std::string featureSetOf(const Trial &trial) {
  return std::string(
      isLearner(trial.method)
          ? kFeatureSetNames[static_cast<std::size_t>(trial.featureSet)]
          : "");
}

std::string splitOf(const Trial &trial) {
  return std::string(kSplitNames[static_cast<std::size_t>(trial.split)]);
}

/// "forest/all", or "roofline".
std::string titleOf(const Trial &trial) {
  return fmt::format("{}{}{}", nameOf(trial.method),
                     isLearner(trial.method) ? "/" : "", featureSetOf(trial));
}

std::vector<Cell> namesOf(const Trial &trial) {
  return {splitOf(trial), std::string(nameOf(trial.method)),
          isLearner(trial.method) ? Cell(featureSetOf(trial)) : Cell()};
}

/// The columns that were inputs, the most important first.
Indices rankedInputs(const Trial &trial) {
  Indices columns;
  for (std::size_t column = 0; column < trial.importance.size(); ++column)
    if (trial.importance[column].folds > 0)
      columns.push_back(column);
  std::ranges::stable_sort(columns, std::greater(), [&](std::size_t column) {
    return trial.importance[column].share;
  });
  return columns;
}

Cell mainInputs(const Dataset &data, const Trial &trial) {
  std::vector<std::string> parts;
  for (const std::size_t column : rankedInputs(trial))
    if (const double share = std::round(100 * trial.importance[column].share);
        share > 0 && parts.size() < kMainInputs)
      parts.push_back(fmt::format("{} {}%", data.columns[column].name, share));
  return parts.empty() ? Cell() : Cell(fmt::to_string(fmt::join(parts, ", ")));
}

void append(std::vector<Cell> &cells, const Errors &errors) {
  cells.insert(cells.end(),
               {std::uint64_t{errors.rows}, asPercent(errors.mean),
                asPercent(errors.median), asPercent(errors.meanOfLogs)});
}

Sheet sheetForPrograms(const Dataset &data, const std::vector<Scored> &all) {
  Sheet sheet{.kind = "gpufeat-study",
              .columns = {"split", "method", "features", "application", "rows",
                          "mape_percent", "median_percent",
                          "log_time_mape_percent", "main_inputs"}};
  for (const auto &[trial, byApplication] : all)
    for (const auto &[application, errors] : byApplication) {
      std::vector<Cell> cells = namesOf(*trial);
      cells.push_back(application.empty() ? Cell() : Cell(application));
      append(cells, errors);
      cells.push_back(application.empty() ? mainInputs(data, *trial) : Cell());
      sheet.rows.push_back({std::move(cells)});
    }
  return sheet;
}

Sheet overallSheet(const Dataset &data, std::span<const Scored> ofSplit) {
  Sheet sheet{
      .title = fmt::format("Unseen {}: error in real time. The column of log "
                           "time scores logarithms, and is no error of a time",
                           wordOf(ofSplit.front().trial->split, data)),
      .columns = {"method", "rows", "MAPE %", "median %", "log-time MAPE %",
                  "most important inputs"}};
  for (const Scored &each : ofSplit) {
    std::vector<Cell> cells{titleOf(*each.trial)};
    append(cells, each.overall());
    cells.push_back(mainInputs(data, *each.trial));
    sheet.rows.push_back({std::move(cells)});
  }
  return sheet;
}

Sheet applicationSheet(const Dataset &data, std::span<const Scored> ofSplit) {
  std::map<Method, const Scored *> best;
  std::map<std::string, std::size_t> applications;
  for (const Scored &each : ofSplit) {
    const Scored *&held = best[each.trial->method];
    if (!held || each.overall().mean < held->overall().mean)
      held = &each;
    for (const auto &[application, errors] : each.errors)
      applications[application] =
          std::max(applications[application], errors.rows);
  }
  applications.erase("");
  Sheet sheet{.title = fmt::format(
                  "Unseen {}: MAPE % in real time for each application{}",
                  wordOf(ofSplit.front().trial->split, data),
                  best.size() < ofSplit.size()
                      ? ", with each learner's best feature set"
                      : ""),
              .columns = {"application", "rows"}};
  for (const auto &[method, each] : best)
    sheet.columns.push_back(titleOf(*each->trial));
  for (const auto &[application, rows] : applications) {
    std::vector<Cell> cells{application, std::uint64_t{rows}};
    for (const auto &[method, each] : best)
      cells.push_back(each->errors.contains(application)
                          ? asPercent(each->errors.at(application).mean)
                          : Cell());
    sheet.rows.push_back({std::move(cells)});
  }
  return sheet;
}

} // namespace

std::string renderStudy(const Dataset &data, const std::vector<Trial> &trials,
                        Format format) {
  std::vector<Scored> all;
  for (const Trial &trial : trials)
    all.push_back({&trial, errorsOf(data, trial)});
  if (isForPrograms(format))
    return render(sheetForPrograms(data, all), format);
  std::vector<std::string> parts;
  for (const auto view : {overallSheet, applicationSheet})
    for (auto first = all.begin(), end = first; first != all.end();
         first = end) {
      end = std::find_if(first, all.end(), [&](const Scored &each) {
        return each.trial->split != first->trial->split;
      });
      parts.push_back(render(view(data, {first, end}), format));
    }
  return fmt::to_string(fmt::join(parts, "\n"));
}

Sheet importanceSheet(const Dataset &data, const std::vector<Trial> &trials) {
  Sheet sheet{.columns = {"split", "method", "features", "input",
                          "importance_percent", "folds"}};
  for (const Trial &trial : trials)
    for (const std::size_t column : rankedInputs(trial)) {
      const auto [share, folds] = trial.importance[column];
      std::vector<Cell> cells = namesOf(trial);
      cells.insert(cells.end(), {data.columns[column].name, asPercent(share),
                                 std::uint64_t{folds}});
      sheet.rows.push_back({std::move(cells)});
    }
  return sheet;
}

Sheet heldOutSheet(const Dataset &data, const std::vector<Trial> &trials) {
  Sheet sheet{.columns = {"application",
                          data.isOfLaunches() ? "kernel" : "line", "gpu",
                          "size", "measured"}};
  for (const Trial &trial : trials)
    sheet.columns.push_back(splitOf(trial) + '/' + titleOf(trial));
  for (std::size_t index = 0; index < data.rows.size(); ++index) {
    const Dataset::Row &row = data.rows[index];
    std::vector<Cell> cells{row.application,
                            data.isOfLaunches() ? Cell(row.kernel)
                                                : Cell(std::uint64_t{row.line}),
                            row.gpu, row.size, row.time};
    for (const Trial &trial : trials)
      cells.push_back(trial.predicted[index] > 0 ? Cell(trial.predicted[index])
                                                 : Cell());
    if (row.scored)
      sheet.rows.push_back({std::move(cells)});
  }
  return sheet;
}

} // namespace gpufeat
