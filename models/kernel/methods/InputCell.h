// Reads a table's cell as an input of a learner.
#pragma once

#include "models/base/Table.h"

namespace gpufeat {

/// NaN where the cell says that the value is missing; nothing where it is text.
/// Throws for a number that could be read in two ways.
std::optional<double> readInput(const Table &table, const Table::Row &row,
                                std::size_t column);

/// The same, but throws for text too.
double readNumericInput(const Table &table, const Table::Row &row,
                        std::size_t column);

} // namespace gpufeat
