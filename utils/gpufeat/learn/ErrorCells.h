// How scores are printed: the same columns wherever an error is stated.
#pragma once

#include "models/training/fit/Scores.h"
#include "utils/gpufeat/views/SheetPrinter.h"

#include <cmath>

namespace gpufeat {

inline Cell percent(double share) { return std::round(1000 * share) / 10; }

inline std::vector<std::string> errorColumns(const char *subject,
                                             Format format) {
  if (isForPrograms(format))
    return {subject,        "launches",    "median_percent",
            "mean_percent", "p90_percent", "within_25_percent"};
  return {subject, "launches", "median %", "mean %", "p90 %", "within 25%"};
}

inline std::vector<Cell> errorCells(std::string name, const Scores &scores) {
  return {std::move(name),        std::uint64_t{scores.count},
          percent(scores.median), percent(scores.mean),
          percent(scores.p90),    percent(scores.withinQuarter)};
}

/// The same, and how well the range holds.
inline std::vector<std::string> scoreColumns(Format format) {
  std::vector<std::string> columns = errorColumns("group", format);
  columns.emplace_back(isForPrograms(format) ? "in_range_percent"
                                             : "in range %");
  columns.emplace_back(isForPrograms(format) ? "high_over_low" : "high/low");
  return columns;
}

inline std::vector<Cell> scoreCells(std::string name, const Scores &scores,
                                    bool hasRange = true) {
  std::vector<Cell> cells = errorCells(std::move(name), scores);
  cells.push_back(hasRange ? percent(scores.inRange) : Cell());
  cells.push_back(hasRange ? Cell(std::round(100 * scores.rangeWidth) / 100)
                           : Cell());
  return cells;
}

} // namespace gpufeat
