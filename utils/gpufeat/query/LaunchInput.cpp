// A recording is read as the table that `gpufeat export` would write of it.
#include "utils/gpufeat/query/LaunchInput.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "utils/gpufeat/query/RecordedLaunches.h"

namespace gpufeat {
namespace {

std::optional<double> timeIn(const Table &table, const Table::Row &row,
                             std::string_view column) {
  const auto time = table.number(row, column);
  if (time && *time <= 0)
    throw Error("{} is '{}', not a positive number", column,
                table.cell(row, column));
  return time;
}

} // namespace

bool isRecording(const std::string &path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

bool holdsPredictions(const Table &table) {
  return table.findColumn("predicted_us") && !table.findColumn("measured_us");
}

void refusePredictions(const std::string &path, const Table &table) {
  if (isEmulatedRun(path) || holdsPredictions(table))
    throw Error("{} holds predicted times, not measurements: for those, use "
                "gpufeat record on a GPU",
                path);
}

Table readMeasuredTable(const std::string &path) {
  refusePredictions(path);
  Table table = readLaunchTable(path);
  refusePredictions(path, table);
  return table;
}

LaunchInput::LaunchInput(const std::string &path, size_t maxRows) {
  constexpr size_t kRowsInPart = 1 << 14;
  readInParts(path, kRowsInPart, [&](LaunchInput part) {
    if (table.rows.size() + part.table.rows.size() > maxRows)
      throw Error("{}: more than {} launches; predict, features and compare "
                  "take more, in text, CSV, JSON and Markdown",
                  path, maxRows);
    std::ranges::move(part.table.rows, std::back_inserter(table.rows));
    std::ranges::move(part.hints, std::back_inserter(hints));
    table.columns = std::move(part.table.columns);
    table.decimalMarks = std::move(part.table.decimalMarks);
  });
}

void LaunchInput::readInParts(const std::string &path, size_t rows,
                              const std::function<void(LaunchInput)> &use) {
  if (!isRecording(path))
    return readTableInParts(
        path, requiredLaunchColumns(), rows,
        [&](Table part) { use(LaunchInput(std::move(part))); });
  const Recording recording = openRecording(path);
  const DistinctLaunches launches(recording);
  const size_t count = recording.launches.size();
  for (size_t first = 0; first == 0 || first < count; first += rows) {
    const size_t end = std::min(count, first + rows);
    LaunchInput part(tableOf(launches.sheet(first, end), first));
    for (size_t launch = first; launch < end; ++launch)
      part.hints.push_back({.buffers = recording.launches[launch].samples});
    use(std::move(part));
  }
}

Launch LaunchInput::launchOf(size_t row, const Kernel &kernel) const {
  Launch launch = launchOfRow(table, table.rows[row], kernel);
  if (row < hints.size())
    launch.hints = hints[row];
  return launch;
}

std::uint64_t LaunchInput::countOf(size_t row) const {
  const std::string text = table.plainCell(table.rows[row], "count");
  return text.empty() ? 1 : parseCount(text, "count");
}

std::optional<Measurement> LaunchInput::measurementOf(size_t row) const {
  const Table::Row &input = table.rows[row];
  if (!input.error.empty())
    throw Error("{}", input.error);
  const auto count = static_cast<double>(countOf(row));
  if (count == 0)
    return std::nullopt;
  const auto typicalUs = timeIn(table, input, "measured_us"),
             totalUs = timeIn(table, input, "total_us");
  if (!typicalUs && !totalUs)
    return std::nullopt;
  return Measurement{typicalUs ? *typicalUs : *totalUs / count,
                     totalUs ? *totalUs : *typicalUs * count,
                     std::string(table.cell(input, "gpu"))};
}

std::vector<size_t> LaunchInput::firstAlike() const {
  std::vector<std::string> names = launchColumns();
  names.insert(names.end(), {"source", "gpu"});
  std::vector<size_t> columns, firsts;
  for (const std::string &name : names)
    if (const auto column = table.findColumn(name))
      columns.push_back(*column);
  std::unordered_map<std::string, size_t> firstByKey;
  for (const Table::Row &row : table.rows) {
    // A recording's rows are distinct, if only in their buffers.
    std::string key = hints.empty() ? row.error : std::to_string(firsts.size());
    for (const size_t column : columns)
      (key += '\0') += row.cells[column];
    firsts.push_back(
        firstByKey.try_emplace(std::move(key), firsts.size()).first->second);
  }
  return firsts;
}

bool LaunchInput::readsAsTotal(size_t row) const {
  static const Names labels = {"total", "totals", "subtotal", "grand total",
                               "sum"};
  const Table::Row &input = table.rows[row];
  const auto isLabel = [](std::string_view cell) {
    cell = trim(cell);
    cell.remove_suffix(cell.ends_with(':'));
    return labels.contains(lowerCase(cell));
  };
  const std::string_view kernel = table.cell(input, "kernel");
  if (kernel.empty())
    return std::ranges::any_of(input.cells, isLabel);
  // An unknown kernel may be called `sum`, too.
  const bool looksLikeLaunch =
      kernel == lowerCase(kernel) && !table.cell(input, "block_x").empty() &&
      !(table.findColumn("args") && table.cell(input, "args").empty());
  return isLabel(kernel) && !looksLikeLaunch;
}

} // namespace gpufeat
