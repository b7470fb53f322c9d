// Tables with one launch a row.
#pragma once

#include "models/base/Table.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"

namespace gpufeat {

std::vector<std::string_view> requiredLaunchColumns();

/// Needs the columns `kernel`, `grid_x` and `block_x`; "-" is standard input.
Table readLaunchTable(const std::filesystem::path &path);

/// The launch of `kernel` in one row. Throws for a row that is malformed or
/// does not fit the kernel.
Launch launchOfRow(const Table &table, const Table::Row &row,
                   const Kernel &kernel);

} // namespace gpufeat
