#include "models/launches/input/MatrixMarket.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <algorithm>
#include <numeric>

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxMatrixRows = 1 << 27;

struct MatrixEntry {
  std::uint64_t row, column;
  double value;
};

} // namespace

SparseMatrix readMatrixMarket(std::string_view text) {
  std::vector<std::string_view> lines = splitWords(text, "\r\n");
  const std::string banner = lowerCase(lines.at(0));
  if (banner.find("coordinate") == std::string::npos)
    throw Error("the Matrix Market file is dense; save such an array as .npy");
  const bool mirrors = banner.find("general") == std::string::npos;
  const double sign = banner.find("skew") == std::string::npos ? 1 : -1;
  std::erase_if(lines,
                [](std::string_view line) { return line.starts_with('%'); });
  const auto sizes = splitWords(lines.empty() ? "" : lines[0], " \t");
  if (sizes.size() != 3)
    throw Error(
        "the Matrix Market file lacks its line of rows, columns and entries");
  const std::uint64_t rows = parseCount(sizes[0], "the number of rows"),
                      columns = parseCount(sizes[1], "the number of columns");
  if (rows > kMaxMatrixRows || (mirrors && rows != columns))
    throw Error("a matrix may have {} rows, and a symmetric one must be square",
                kMaxMatrixRows);
  if (parseCount(sizes[2], "the number of entries") != lines.size() - 1 ||
      lines.size() == 1)
    throw Error("the Matrix Market file has {} entries, and announces {}",
                lines.size() - 1, sizes[2]);

  std::vector<MatrixEntry> entries;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const auto words = splitWords(line, " \t");
    const std::uint64_t row = parseCount(words[0], "a row") - 1,
                        column = parseCount(words.size() > 1 ? words[1] : "",
                                            "a column") -
                                 1;
    const auto value = words.size() > 2 ? parseNumber(words[2]) : 1;
    if (row >= rows || column >= columns || !value)
      throw Error("'{:.60}' is no entry of a {} by {} matrix", line, rows,
                  columns);
    entries.push_back({row, column, static_cast<double>(*value)});
    if (mirrors && row != column)
      entries.push_back({column, row, sign * entries.back().value});
  }
  std::ranges::sort(entries, {}, [](const MatrixEntry &entry) {
    return std::pair(entry.row, entry.column);
  });
  SparseMatrix matrix{std::vector<double>(rows + 1)};
  for (const auto &[row, column, value] : entries) {
    ++matrix.rowStarts[row + 1];
    matrix.columns.push_back(static_cast<double>(column));
    matrix.values.push_back(value);
  }
  std::partial_sum(matrix.rowStarts.begin(), matrix.rowStarts.end(),
                   matrix.rowStarts.begin());
  return matrix;
}

} // namespace gpufeat
