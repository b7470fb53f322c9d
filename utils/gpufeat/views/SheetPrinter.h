// The four ways of printing a sheet.
#pragma once

#include "models/base/Sheet.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gpufeat {

enum class Format : std::uint8_t { Text, Json, Csv, Markdown };

/// Whether a format is read by programs, which get every column in plain units.
inline bool isForPrograms(Format format) {
  return format == Format::Json || format == Format::Csv;
}

std::string render(const Sheet &sheet, Format format);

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
