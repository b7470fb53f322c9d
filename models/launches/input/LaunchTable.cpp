// Turns the rows of a table into launches.
#include "models/launches/input/LaunchTable.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"

namespace gpufeat {

std::vector<std::string_view> requiredLaunchColumns() {
  return {"kernel", "grid_x", "block_x"};
}

Table readLaunchTable(const std::filesystem::path &path) {
  return readTable(path, requiredLaunchColumns());
}

Launch launchOfRow(const Table &table, const Table::Row &row,
                   const Kernel &kernel) {
  if (!row.error.empty())
    throw Error("{}", row.error);
  const auto count = [&](std::string_view column, std::uint64_t ifAbsent) {
    return table.findColumn(column)
               ? parseCount(table.plainCell(row, column), column)
               : ifAbsent;
  };
  const auto cluster = [&](std::string_view column) {
    return table.cell(row, column).empty() ? 1 : count(column, 1);
  };
  return {
      .grid = {count("grid_x", 1), count("grid_y", 1), count("grid_z", 1)},
      .block = {count("block_x", 1), count("block_y", 1), count("block_z", 1)},
      .dynamicSharedBytes = count("dynamic_shared_bytes", 0),
      .arguments = parseArguments(table.plainCell(row, "args"), kernel),
      .cluster = {cluster("cluster_x"), cluster("cluster_y"),
                  cluster("cluster_z")}};
}

} // namespace gpufeat
