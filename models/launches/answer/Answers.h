// The answers about many launches or sites: one row for each of them, each
// combination of settings and each device.
#pragma once

#include "models/base/Sheet.h"
#include "models/launches/answer/Answer.h"

#include <functional>

namespace gpufeat {

/// What a run says about the launches of one row.
struct Measurement {
  double typicalUs = 0, totalUs = 0;
  std::string gpu; ///< Its full name; may be empty.
};

struct AnswerRow {
  std::vector<Cell> leading; ///< The cells that say what was asked.
  std::string name;          ///< Of the kernel, even where it is unknown.
  SourceLocation location;   ///< Of the site or the table's row.
  Settings settings;
  Answer answer;
  size_t subject = 0; ///< The rows of a sweep over one site or launch share it.
  std::optional<Measurement> measured;

  /// "k.cu:12"; empty for a launch from the command line.
  std::string place() const {
    return location.file.empty()
               ? ""
               : location.file + ":" + std::to_string(location.line);
  }
};

struct Answers {
  std::vector<std::string> leadingColumns;
  std::vector<AnswerRow> rows;
  Names settable; ///< The names that a setting could have changed them by.
  /// Describes those beside the sites, at the last combination of settings.
  std::function<std::vector<std::string>()> libraryCalls = [] {
    return std::vector<std::string>();
  };
  Cache cache = Cache::Warm;
  bool areSites = false; ///< Or a run's kernels, which are laid out alike.
  bool areOfRun = false; ///< Of a `gpufeat run`.
  /// Each subject has a row for each combination, and within it each device.
  size_t deviceCount = 1;
  std::vector<Settings> combinations{1};

  /// One row for each subject.
  std::vector<const AnswerRow *> rowsAt(size_t combination,
                                        size_t device = 0) const;
  bool hasMeasurements() const {
    return std::ranges::any_of(
        rows, [](const AnswerRow &row) { return row.measured.has_value(); });
  }
};

/// `kernel`, the geometry and `args`, and the cells for them.
std::vector<std::string> launchColumns();
std::vector<Cell> launchCells(const std::string &kernel, const Answer &answer);

/// `source`, `line`, those and `count`.
std::vector<std::string> siteColumns();
/// Gives a row that has its answer its place, and the cells for those.
void layOutAsSite(AnswerRow &row, SourceLocation place,
                  const std::string &kernel);

} // namespace gpufeat
