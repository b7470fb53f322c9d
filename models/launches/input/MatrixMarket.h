// A sparse matrix from Matrix Market's coordinate format.
#pragma once

#include <string_view>
#include <vector>

namespace gpufeat {

constexpr std::string_view kMatrixMarketBanner = "%%matrixmarket";

/// In compressed sparse rows, counted from 0, each row in the order of its
/// columns.
struct SparseMatrix {
  std::vector<double> rowStarts, columns, values;
};

/// A symmetric matrix gets both its halves. Throws for anything malformed.
SparseMatrix readMatrixMarket(std::string_view text);

} // namespace gpufeat
