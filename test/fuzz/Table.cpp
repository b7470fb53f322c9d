// A launch table: its cells survive writing, and so do its rows' arguments.
#include "models/formats/launch/Arguments.h"
#include "models/launches/input/LaunchTable.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  const Table table = parseTable(input, {"kernel", "grid_x"});
  std::string written = csvLine(table.columns);
  for (const Table::Row &row : table.rows)
    written += csvLine(row.cells);
  const Table again = parseTable(written, {"kernel", "grid_x"});
  require(again.columns == table.columns, "a header survives writing");

  using enum Parameter::Kind;
  static const Kernel kernel{.parameters = {{"", Pointer, 8},
                                            {"", Integer, 4},
                                            {"", Float, 4},
                                            {"", Float, 8},
                                            {"", Aggregate, 8, {0}}}};
  for (const Table::Row &row : table.rows) {
    table.number(row, "measured_us");
    const std::string text =
        formatArguments(launchOfRow(table, row, kernel).arguments, kernel);
    require(formatArguments(parseArguments(text, kernel), kernel) == text,
            "arguments survive writing");
  }
}
