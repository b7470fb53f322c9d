#include "models/training/study/TableData.h"

#include "models/base/Error.h"
#include "models/base/Table.h"
#include "models/base/Text.h"
#include "models/kernel/methods/InputCell.h"
#include "models/training/study/Splits.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace gpufeat {
namespace {

/// A column while it is read, and not yet known to hold numbers or text.
struct Candidate {
  Dataset::Column column;
  bool hasNumbers = false;
  std::string firstText; ///< With its place.

  void add(const std::string &file, const Table &table, const Table::Row &row,
           std::size_t cell) {
    std::optional<double> value;
    try {
      value = readInput(table, row, cell);
    } catch (const Error &error) {
      throw Error("{}:{}: {}", file, row.line, error.what());
    }
    column.values.push_back(static_cast<float>(value.value_or(NAN)));
    hasNumbers |= !std::isnan(column.values.back());
    if (!value && firstText.empty())
      firstText = fmt::format("{}:{}: {} is '{:.40}'", file, row.line,
                              column.name, row.cells[cell]);
  }
};

std::vector<Candidate> candidatesOf(const Table &table,
                                    const std::vector<std::string> &excluded) {
  std::vector<bool> isInput(table.columns.size(), true);
  for (const std::string &name : excluded)
    if (const auto index = table.findColumn(name))
      isInput[*index] = false;
  std::vector<Candidate> candidates;
  for (std::size_t index = 0; index < isInput.size(); ++index)
    if (const std::string name(trim(table.columns[index]));
        isInput[index] && !name.empty())
      candidates.push_back({{name}});
  return candidates;
}

/// Finds columns by name, as a table does.
Table headerOf(const std::vector<Candidate> &candidates) {
  Table header;
  for (const Candidate &each : candidates)
    header.columns.push_back(each.column.name);
  return header;
}

bool holdsTotals(const Table &table, const Table::Row &row) {
  const auto saysTotal = [](const Table::Row &each) {
    const std::string first = lowerCase(trim(each.cells.front()));
    return first == "total" || first == "totals" || first == "grand total";
  };
  return &row == &table.rows.back() && saysTotal(row) &&
         std::ranges::count_if(table.rows, saysTotal) == 1;
}

class Reader {
public:
  explicit Reader(const TableLayout &layout) : layout(layout) {
    for (const std::string &name :
         {layout.target, layout.group, layout.gpu, layout.size})
      if (!name.empty())
        required.push_back(name);
    excluded = layout.ignored;
    excluded.insert(excluded.end(), {layout.target, layout.group, layout.gpu});
  }

  void addFile(const std::string &file) {
    const Table table = readTable(file, {required.begin(), required.end()});
    if (seen.columns.empty()) {
      seen.columns = table.columns;
      candidates = candidatesOf(table, excluded);
      checkWidth(file);
      for (const Candidate &each : candidates)
        required.push_back(each.column.name);
    }
    Indices cells;
    for (const Candidate &each : candidates)
      cells.push_back(*table.findColumn(each.column.name));
    const auto cellOf = [&](const std::string &name) {
      return name.empty() ? std::nullopt : table.findColumn(name);
    };
    const Roles roles{cellOf(layout.target), cellOf(layout.group),
                      cellOf(layout.gpu), cellOf(layout.size)};
    for (const Table::Row &row : table.rows) {
      try {
        result.data.rows.push_back(describe(table, row, roles));
      } catch (const Error &error) {
        result.badRows.push_back(
            fmt::format("{}:{}: {}", file, row.line, error.what()));
        continue;
      }
      for (std::size_t index = 0; index < cells.size(); ++index)
        candidates[index].add(file, table, row, cells[index]);
      if (result.data.rows.size() > kMostStudyRows)
        throw Error("{}: a study takes {} rows at most", file, kMostStudyRows);
    }
  }

  void addGpuFile(const std::string &file) {
    const Table table = readTable(file, {layout.gpu});
    std::map<std::string_view, const Table::Row *> byGpu;
    for (const Table::Row &row : table.rows)
      if (!row.error.empty() ||
          !byGpu.emplace(table.cell(row, layout.gpu), &row).second)
        throw Error("{}:{}: {}", file, row.line,
                    row.error.empty() ? "this GPU already has a row"
                                      : row.error);
    for (const Dataset::Row &row : result.data.rows)
      if (!byGpu.contains(row.gpu))
        throw Error("{} has no row for '{}'", file, row.gpu);
    excluded.insert(excluded.end(), required.begin(), required.end());
    seen.columns.insert(seen.columns.end(), table.columns.begin(),
                        table.columns.end());
    for (Candidate &each : candidatesOf(table, excluded)) {
      const std::size_t cell = *table.findColumn(each.column.name);
      for (const Dataset::Row &row : result.data.rows)
        each.add(file, table, *byGpu.at(row.gpu), cell);
      candidates.push_back(std::move(each));
      checkWidth(file);
    }
  }

  TableData finish() {
    if (result.data.rows.empty())
      throw Error("{}", result.badRows.empty()
                            ? layout.files.front() + " has no rows"
                            : result.badRows.front());
    for (const std::string &name : layout.ignored)
      if (!seen.findColumn(name))
        throw Error("there is no column '{}' to ignore", name);
    mark(layout.kept, &Dataset::Column::kept);
    mark(layout.unlogged, &Dataset::Column::unlogged);
    mark(layout.ofBsp, &Dataset::Column::ofBsp);
    for (Candidate &each : candidates)
      if (each.hasNumbers && !each.firstText.empty())
        throw Error("{}, but other rows have numbers: fix it, or leave "
                    "the column out with --ignore",
                    each.firstText);
      else if (each.hasNumbers)
        result.data.columns.push_back(std::move(each.column));
      else
        result.textColumns.push_back(each.column.name);
    if (result.data.columns.empty())
      throw Error("{} has no column of numbers to learn from",
                  layout.files.front());
    return std::move(result);
  }

private:
  struct Roles {
    std::optional<std::size_t> target, group, gpu, size;
  };

  Dataset::Row describe(const Table &table, const Table::Row &row,
                        const Roles &roles) const {
    if (!row.error.empty())
      throw Error("{}", row.error);
    if (holdsTotals(table, row))
      throw Error("a row of totals is no measurement");
    const auto label = [&](std::optional<std::size_t> cell) {
      const std::string text(cell ? trim(row.cells[*cell]) : "");
      return cell && text.empty()
                 ? throw Error("{} has no value", table.columns[*cell])
                 : text;
    };
    const auto number = [&](std::size_t cell) {
      const double value = readNumericInput(table, row, cell);
      return std::isnan(value)
                 ? throw Error("{} has no value", table.columns[cell])
                 : value;
    };
    const double time = number(*roles.target);
    if (time <= 0)
      throw Error("{} is {}, but a time is above zero", layout.target, time);
    return {.application = label(roles.group),
            .gpu = label(roles.gpu),
            .size = roles.size ? number(*roles.size) : 0,
            .time = time,
            .line = row.line};
  }

  void checkWidth(const std::string &file) const {
    if (candidates.size() > kMostStudyColumns)
      throw Error("{}: a study takes {} inputs at most", file,
                  kMostStudyColumns);
  }

  void mark(const std::vector<std::string> &names,
            bool Dataset::Column::*flag) {
    const Table header = headerOf(candidates);
    for (const std::string &name : names) {
      const auto index = header.findColumn(name);
      if (!index || !candidates[*index].hasNumbers)
        throw Error("'{}' is not one of the table's columns of numbers", name);
      candidates[*index].column.*flag = true;
    }
  }

  const TableLayout &layout;
  std::vector<std::string> required, excluded;
  Table seen; ///< Has every column so far, and no rows.
  std::vector<Candidate> candidates;
  TableData result;
};

void keepSample(Dataset &data, std::size_t rowsPerGroup) {
  std::map<std::pair<std::string, std::string>, Indices> groups;
  for (std::size_t row = 0; row < data.rows.size(); ++row)
    groups[{data.rows[row].application, data.rows[row].gpu}].push_back(row);
  Indices kept;
  for (const auto &[key, rows] : groups)
    std::ranges::copy(someOf(rows, rowsPerGroup), std::back_inserter(kept));
  const auto thin = [&]<class Value>(std::vector<Value> &values) {
    std::vector<Value> some;
    for (const std::size_t row : kept)
      some.push_back(std::move(values[row]));
    values = std::move(some);
  };
  thin(data.rows);
  for (Dataset::Column &column : data.columns)
    thin(column.values);
}

} // namespace

TableData readTableData(const TableLayout &layout) {
  Reader reader(layout);
  for (const std::string &file : layout.files)
    reader.addFile(file);
  if (!layout.gpuFile.empty())
    reader.addGpuFile(layout.gpuFile);
  TableData result = reader.finish();
  Dataset &data = result.data;
  data.target = layout.target;
  data.applicationWord = layout.group;
  data.gpuWord = layout.gpu;
  data.sizeWord = layout.size;
  if (layout.rowsPerGroup != 0)
    keepSample(data, layout.rowsPerGroup);
  return result;
}

} // namespace gpufeat
