// gpufeat apply: a learner that was trained on a table, on the rows of another.
#include "models/base/Error.h"
#include "models/base/Table.h"
#include "models/kernel/methods/InputCell.h"
#include "models/kernel/methods/TrainedMethod.h"
#include "utils/gpufeat/commands/Commands.h"

namespace gpufeat {
namespace {

/// `cells` leads from the learner's inputs to the row's cells.
double predictRow(const Regressor &regressor, const Table &table,
                  const Table::Row &row,
                  const std::vector<std::size_t> &cells) {
  if (!row.error.empty())
    throw Error("{}", row.error);
  std::vector<float> scaled;
  for (const Scale &input : regressor.inputs)
    scaled.push_back(input.apply(static_cast<float>(
        readNumericInput(table, row, cells[scaled.size()]))));
  return regressor.predict(scaled);
}

Sheet predictRows(const TrainedMethod &trained, const std::string &file) {
  std::vector<std::string_view> names;
  for (const Scale &input : trained.regressor.inputs)
    names.emplace_back(input.name);
  const Table table = readTable(file, names);
  std::vector<std::size_t> cells;
  for (const std::string_view name : names)
    cells.push_back(*table.findColumn(name));
  Sheet sheet{.kind = "gpufeat-applied",
              .title = fmt::format("{} as the {} model predicts it",
                                   trained.target, nameOf(trained.method)),
              .columns = table.columns};
  for (const char *column : {"predicted", "low", "high", "error"})
    sheet.columns.push_back((table.findColumn(column) ? "gpufeat_" : "") +
                            std::string(column));
  const bool hasRange = trained.below < trained.above;
  for (const Table::Row &row : table.rows) {
    std::vector<Cell> out(row.cells.begin(), row.cells.end());
    try {
      const double time = predictRow(trained.regressor, table, row, cells);
      out.emplace_back(time);
      if (hasRange)
        out.insert(out.end(), {time * std::exp(trained.below),
                               time * std::exp(trained.above)});
      out.resize(sheet.columns.size());
    } catch (const Error &error) {
      reportFailure(fmt::format("{}:{}: {}", file, row.line, error.what()));
      out.resize(sheet.columns.size());
      out.back() = std::string(error.what());
    }
    sheet.rows.push_back({std::move(out)});
  }
  return sheet;
}

} // namespace

void addApply(CLI::App &app) {
  struct Options {
    std::string table, model;
    OutputOptions output;
  };
  const auto options = std::make_shared<Options>();
  CLI::App &command = addSubcommand(
      app, "apply", "A table's times, by a learner trained on such a table",
      "gpufeat apply new-rows.csv --model my-forest");
  command.add_option("TABLE", options->table, "A CSV table with its inputs")
      ->type_name("")
      ->required();
  command.add_option("--model", options->model, "From 'gpufeat train --table'")
      ->type_name("DIR")
      ->required();
  addOutputOptions(command, options->output);
  command.callback([options] {
    options->output.write(
        render(predictRows(loadMethod(options->model, TaughtBy::Table),
                           options->table),
               options->output.format()));
  });
}

} // namespace gpufeat
