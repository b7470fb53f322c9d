// Rows of typed cells, and the four ways of printing them.
#pragma once

#include "models/base/Table.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gpufeat {

enum class Format : std::uint8_t { Text, Json, Csv, Markdown };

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

/// Whether a format is read by programs, which get every column in plain units.
inline bool isForPrograms(Format format) {
  return format == Format::Json || format == Format::Csv;
}

std::vector<std::string> textsOf(const Sheet::Row &row);

std::string render(const Sheet &sheet, Format format);

/// As its CSV would be read, were so many rows to stand before its own.
Table tableOf(const Sheet &sheet, size_t rowsBefore = 0);

/// Prints a sheet that comes in parts, so that none is kept. The title and the
/// header are printed again only where they or the columns' widths change.
class SheetPrinter {
public:
  explicit SheetPrinter(Format format) : format(format) {}

  std::string print(const Sheet &part, bool continues = true);
  std::string finish() const;
  bool hasPrinted() const { return !head.empty(); }

  const Format format;

private:
  std::string head;
  bool hasRows = false;
};

} // namespace gpufeat
