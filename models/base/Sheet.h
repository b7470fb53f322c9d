// Rows of typed cells.
#pragma once

#include "models/base/Table.h"

#include <cstdint>
#include <variant>

namespace gpufeat {

/// The first alternative is an unknown value.
using Cell = std::variant<std::monostate, bool, long long, std::uint64_t,
                          double, std::string>;

struct Sheet {
  struct Row {
    std::vector<Cell> cells;
    /// Sentences for a person, under the row in text and beside it in Markdown.
    std::vector<std::string> notes;
  };

  std::string kind;  ///< JSON's "format": "gpufeat-predictions".
  std::string title; ///< For text and Markdown.
  std::vector<std::string> columns;
  std::vector<Row> rows;
};

/// Unknown where the text is empty.
Cell textCell(std::string text);

std::string textOf(const Cell &cell);
std::vector<std::string> textsOf(const Sheet::Row &row);

/// As its CSV would be read, were so many rows to stand before its own.
Table tableOf(const Sheet &sheet, size_t rowsBefore = 0);

} // namespace gpufeat
