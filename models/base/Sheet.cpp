// The text of a sheet's cells.
#include "models/base/Sheet.h"

#include <fmt/format.h>

#include <cassert>
#include <cmath>

namespace gpufeat {
namespace {

struct CellText {
  std::string operator()(std::monostate) const { return ""; }
  std::string operator()(const std::string &text) const { return text; }
  std::string operator()(double value) const {
    if (!std::isfinite(value))
      return "";
    return value == std::floor(value) || std::abs(value) >= 1e6
               ? fmt::format("{:.0f}", value)
               : fmt::format("{:.6g}", value);
  }
  std::string operator()(auto value) const { return fmt::to_string(value); }
};

} // namespace

Cell textCell(std::string text) {
  return text.empty() ? Cell() : Cell(std::move(text));
}

std::string textOf(const Cell &cell) { return std::visit(CellText(), cell); }

std::vector<std::string> textsOf(const Sheet::Row &row) {
  std::vector<std::string> texts;
  for (const Cell &cell : row.cells)
    texts.push_back(textOf(cell));
  return texts;
}

Table tableOf(const Sheet &sheet, size_t rowsBefore) {
  Table table{.columns = sheet.columns};
  auto line = static_cast<unsigned>(rowsBefore + 1);
  for (const Sheet::Row &row : sheet.rows) {
    assert(row.cells.size() == sheet.columns.size());
    table.rows.push_back({textsOf(row), ++line});
  }
  return table;
}

} // namespace gpufeat
