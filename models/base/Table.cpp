// Reads and writes CSV as RFC 4180 has it, and as spreadsheets save it.
#include "models/base/Table.h"

#include "models/base/Numbers.h"
#include "models/base/ParseFile.h"
#include "models/base/Text.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxTableBytes = 1 << 30;
constexpr size_t kMaxColumns = 4096, kMaxLines = 10'000'000,
                 kMaxCells = 200'000'000;
constexpr size_t kRowsScannedTogether = 4096;
/// Titles and notes above the header take no more than this.
constexpr unsigned kMaxLinesAboveHeader = 50;

class RowReader {
public:
  RowReader(std::string_view text, char separator, unsigned line)
      : rest(text), separator(separator), line(line) {}

  bool done() const { return rest.empty(); }

  Table::Row next(size_t usualCells = 0) {
    Table::Row row{.line = line};
    row.cells.reserve(usualCells);
    do {
      if (row.cells.size() == kMaxColumns)
        throw Error("line {} has more cells than the limit of {}", line,
                    kMaxColumns);
      row.cells.push_back(nextCell());
    } while (skip(separator));
    skip('\r');
    skip('\n');
    ++line;
    return row;
  }

private:
  bool skip(char c) {
    const bool found = rest.starts_with(c);
    rest.remove_prefix(found);
    return found;
  }

  std::string_view takeUntil(auto isStop) {
    const std::string_view taken(rest.begin(),
                                 std::ranges::find_if(rest, isStop));
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::string nextCell() {
    std::string cell;
    const size_t first = rest.find_first_not_of(' ');
    if (first != std::string_view::npos && rest[first] == '"') {
      rest.remove_prefix(first + 1);
      for (;; cell += '"') {
        cell += takeUntil([](char c) { return c == '"'; });
        if (!skip('"'))
          throw Error("the quote opened on line {} is never closed", line);
        if (!skip('"'))
          break;
      }
      line += std::ranges::count(cell, '\n');
    }
    return cell += takeUntil([&](char c) {
             return c == separator || c == '\r' || c == '\n';
           });
  }

  std::string_view rest;
  char separator;
  unsigned line;
};

bool sameName(std::string_view a, std::string_view b) {
  const auto fold = [](char c) {
    return c == ' ' || c == '-'   ? '_'
           : c >= 'A' && c <= 'Z' ? c - 'A' + 'a'
                                  : c;
  };
  return std::ranges::equal(a, b, {}, fold, fold);
}

bool isBlank(const std::string &cell) { return trim(cell).empty(); }

void checkSize(std::string_view text, size_t columns) {
  const size_t lines =
      std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
  if (lines > kMaxLines)
    throw Error("more lines than the limit of {}", kMaxLines);
  if (lines * columns > kMaxCells)
    throw Error("more cells than the limit of {}", kMaxCells);
}

/// A column's own numbers decide where they can: 0,5 and 1.234,5 show a comma.
/// Else the separator tells which mark is the usual one, and a number that has
/// the other stays ambiguous. In a table of semicolons, that is 1.000.
class DecimalMarks {
public:
  explicit DecimalMarks(char separator) : usual(separator == ';' ? ',' : '.') {}

  void learnFrom(const Table &table) {
    columns.resize(table.columns.size());
    for (const Table::Row &row : table.rows)
      for (size_t i = 0; i < columns.size(); ++i) {
        if (row.cells[i].find('.') == std::string::npos &&
            row.cells[i].find(',') == std::string::npos)
          continue;
        const std::string_view text = trim(row.cells[i]);
        const bool withPoint = plainNumber(text, '.').has_value(),
                   withComma = plainNumber(text, ',').has_value();
        columns[i].point |= withPoint && !withComma;
        columns[i].comma |= withComma && !withPoint;
        columns[i].unusual |=
            withPoint && withComma && text.find(usual) == text.npos;
      }
  }

  std::string marks() const {
    std::string all;
    for (const auto [point, comma, unusual] : columns)
      all += point != comma     ? (point ? '.' : ',')
             : point || unusual ? '\0'
                                : usual;
    return all;
  }

private:
  struct Seen {
    bool point = false, comma = false, unusual = false;
  };
  char usual;
  std::vector<Seen> columns;
};

/// What is still unread of the rows below a header.
struct Body {
  RowReader reader;
  std::vector<std::string> header;
  char separator;

  Table take(size_t rows) {
    Table table{.columns = header};
    while (isBlank(table.columns.back()))
      table.columns.pop_back();
    const size_t width = table.columns.size();
    for (size_t i = 0; i < width; ++i)
      if (!isBlank(header[i]) && table.findColumn(header[i]) != i)
        throw Error("two columns are named '{}'", header[i]);
    while (!reader.done() && table.rows.size() < rows) {
      Table::Row row = reader.next(width);
      if (std::ranges::all_of(row.cells, isBlank) || row.cells == header)
        continue;
      while (row.cells.size() > width && isBlank(row.cells.back()))
        row.cells.pop_back();
      if (row.cells.size() > width)
        row.error = fmt::format("the row has {} cells, but the header has {}",
                                row.cells.size(), width);
      row.cells.resize(width);
      table.rows.push_back(std::move(row));
    }
    return table;
  }
};

Body findBody(std::string_view text,
              const std::vector<std::string_view> &required) {
  if (text.find('\0') != std::string_view::npos)
    throw Error("not UTF-8 text: save the table as CSV in UTF-8");
  text = withoutByteOrderMark(text);
  std::vector<std::string> fewestMissing(required.begin(), required.end());
  for (unsigned line = 1; line <= kMaxLinesAboveHeader + 1 && !text.empty();
       ++line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      RowReader reader(text, separator, line);
      Table table{.columns = reader.next().cells};
      // A title that was put above a saved file leaves its mark in the header.
      for (std::string &name : table.columns)
        while (withoutByteOrderMark(name).size() < name.size())
          name = std::string(withoutByteOrderMark(name));
      std::vector<std::string> missing;
      for (const std::string_view name : required)
        if (!table.findColumn(name))
          missing.emplace_back(name);
      if (missing.empty() && !std::ranges::all_of(table.columns, isBlank)) {
        checkSize(text, table.columns.size());
        return {reader, table.columns, separator};
      }
      if (missing.size() < fewestMissing.size())
        fewestMissing = std::move(missing);
    }
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size() - 1));
    text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  throw Error("the table has no column {}", listSome(fewestMissing));
}

} // namespace

std::optional<size_t> Table::findColumn(std::string_view name) const {
  name = trim(name);
  for (size_t i = 0; i < columns.size(); ++i)
    if (columns[i].size() >= name.size() && sameName(trim(columns[i]), name))
      return i;
  return std::nullopt;
}

std::string_view Table::cell(const Row &row, std::string_view column) const {
  const auto index = findColumn(column);
  return index ? trim(row.cells[*index]) : std::string_view();
}

std::string Table::plainCell(const Row &row, std::string_view column) const {
  const auto index = findColumn(column);
  if (!index)
    return "";
  const std::string_view text = trim(row.cells[*index]);
  const char mark = *index < decimalMarks.size() ? decimalMarks[*index] : '.';
  if (auto plain = mark ? plainNumber(text, mark) : std::nullopt)
    return std::move(*plain);
  const auto withPoint = plainNumber(text, '.'),
             withComma = plainNumber(text, ',');
  if (withPoint && withComma && withPoint != withComma)
    throw Error("{} is '{}', which could be {} or {}: save the table with "
                "commas between cells, decimal points and no thousands "
                "separators",
                column, text, *withPoint, *withComma);
  return withPoint.value_or(withComma.value_or(std::string(text)));
}

std::optional<double> Table::number(const Row &row,
                                    std::string_view column) const {
  const std::string text = plainCell(row, column);
  const auto value = parseNumber(text);
  if (!text.empty() && !(value && std::isfinite(*value)))
    throw Error("{} is '{:.40}', not a number", column, text);
  return value;
}

Table parseTable(std::string_view text,
                 const std::vector<std::string_view> &required) {
  Body body = findBody(text, required);
  Table table = body.take(SIZE_MAX);
  DecimalMarks marks(body.separator);
  marks.learnFrom(table);
  table.decimalMarks = marks.marks();
  return table;
}

Table readTable(const std::filesystem::path &path,
                const std::vector<std::string_view> &required) {
  return parseFile(
      path == "-" ? "/dev/stdin" : path, kMaxTableBytes,
      [&](std::string_view text) { return parseTable(text, required); });
}

void readTableInParts(const std::filesystem::path &path,
                      const std::vector<std::string_view> &required,
                      size_t rows, const std::function<void(Table)> &use) {
  std::string text, decimalMarks;
  // A first pass finds what depends on the whole table, and any damage.
  Body body = parseFile(path == "-" ? "/dev/stdin" : path, kMaxTableBytes,
                        [&](std::string &read) {
                          text = std::move(read);
                          Body whole = findBody(text, required), rest = whole;
                          DecimalMarks marks(rest.separator);
                          do
                            marks.learnFrom(rest.take(kRowsScannedTogether));
                          while (!rest.reader.done());
                          decimalMarks = marks.marks();
                          return whole;
                        });
  do {
    Table part = body.take(rows);
    part.decimalMarks = decimalMarks;
    use(std::move(part));
  } while (!body.reader.done());
}

std::string csvLine(std::span<const std::string> cells) {
  std::string line;
  for (const std::string &cell : cells) {
    if (&cell != cells.data())
      line += ',';
    if (cell.find_first_of(",\"\r\n") == std::string::npos) {
      line += cell;
      continue;
    }
    line += '"';
    for (const char c : cell)
      line.append(c == '"' ? 2 : 1, c);
    line += '"';
  }
  return line + '\n';
}

} // namespace gpufeat
