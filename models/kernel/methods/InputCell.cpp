#include "models/kernel/methods/InputCell.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

namespace gpufeat {

std::optional<double> readInput(const Table &table, const Table::Row &row,
                                std::size_t column) {
  const std::string &cell = row.cells[column];
  // Most cells are plain, and need not look their column up.
  auto number =
      table.decimalMarks[column] == '.' ? parseNumber(cell) : std::nullopt;
  if (!number)
    number = parseNumber(table.plainCell(row, table.columns[column]));
  if (number)
    return std::abs(*number) <= FLT_MAX ? static_cast<double>(*number) : NAN;
  constexpr std::array<std::string_view, 10> kMissing{
      "", "-", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf"};
  if (std::ranges::count(kMissing, lowerCase(trim(cell))) != 0)
    return NAN;
  return std::nullopt;
}

double readNumericInput(const Table &table, const Table::Row &row,
                        std::size_t column) {
  if (const auto value = readInput(table, row, column))
    return *value;
  throw Error("{} is '{:.40}', not a number", table.columns[column],
              row.cells[column]);
}

} // namespace gpufeat
