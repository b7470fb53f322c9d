// A table of text cells, read from and written as CSV.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpufeat {

struct Table {
  struct Row {
    std::vector<std::string> cells; ///< One for each column.
    unsigned line = 0;              ///< In the file.
    std::string error;              ///< Set where the row is malformed.
  };

  std::vector<std::string> columns;
  std::vector<Row> rows;
  /// By column: '.' or ',', or 0 where that is not clear. Without, all are '.'.
  std::string decimalMarks;

  /// Letter case is ignored, and a space or hyphen stands for an underscore.
  std::optional<size_t> findColumn(std::string_view name) const;
  /// The trimmed cell; empty where the table has no such column.
  std::string_view cell(const Row &row, std::string_view column) const;
  /// The same, but a number has a decimal point and no grouping. Throws for one
  /// that could be read in two ways.
  std::string plainCell(const Row &row, std::string_view column) const;
  /// Nothing for an empty cell. Throws for all else that is no finite number.
  std::optional<double> number(const Row &row, std::string_view column) const;
};

/// The header is the first line that has every `required` column, and decides
/// the separator: comma, semicolon, tab or bar. Empty rows are dropped.
Table parseTable(std::string_view text,
                 const std::vector<std::string_view> &required);

/// As `parseTable`, for a file of up to 1 GiB; "-" is standard input.
Table readTable(const std::filesystem::path &path,
                const std::vector<std::string_view> &required);

/// The same, with up to `rows` rows in memory at a time. It calls `use` at
/// least once, and only for a table that can be read to its end.
void readTableInParts(const std::filesystem::path &path,
                      const std::vector<std::string_view> &required,
                      size_t rows, const std::function<void(Table)> &use);

/// One line of comma-separated cells, with its line break.
std::string csvLine(std::span<const std::string> cells);

} // namespace gpufeat
