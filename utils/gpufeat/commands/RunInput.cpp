// A launch table is one run for each combination of its param_ columns.
#include "utils/gpufeat/commands/RunInput.h"

#include "models/analyses/scaling/ExtraP.h"
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/recording/Symbol.h"
#include "utils/gpufeat/console/Console.h"
#include "utils/gpufeat/query/LaunchInput.h"

#include <algorithm>

namespace gpufeat {
namespace {

using namespace scaling;

/// By label. A wanted one needs no prefix, and may be in any letter case.
std::map<std::string, std::string>
labelColumns(const Table &table, const std::vector<std::string> &wanted) {
  constexpr std::string_view kPrefix = "param_";
  std::map<std::string, std::string> columns;
  std::vector<size_t> taken;
  for (const std::string &name : wanted)
    for (const std::string &column : {std::string(kPrefix) + name, name})
      if (const auto found = table.findColumn(column);
          found && columns.emplace(name, column).second)
        taken.push_back(*found);
  for (size_t i = 0; i < table.columns.size(); ++i)
    if (lowerCase(table.columns[i]).starts_with(kPrefix) &&
        std::ranges::count(taken, i) == 0)
      columns.emplace(table.columns[i].substr(kPrefix.size()),
                      table.columns[i]);
  return columns;
}

std::vector<Run> runsOfTable(const std::string &path,
                             const std::vector<std::string> &wanted) {
  std::shared_ptr<const LaunchInput> input;
  try {
    input = std::make_shared<LaunchInput>(path);
  } catch (const Error &error) {
    throw Error("{}; nor is it callgrind's or Extra-P's", error.what());
  }
  const Table &table = input->table;
  if (holdsPredictions(table))
    throw Error("{} holds predicted times: give the folders of gpufeat run "
                "themselves",
                path);
  const auto columns = labelColumns(table, wanted);
  std::map<Labels, Run> runs;
  for (size_t i = 0; i < table.rows.size(); ++i)
    try {
      const Table::Row &row = table.rows[i];
      if (input->readsAsTotal(i) || input->countOf(i) == 0)
        continue;
      const auto measured = input->measurementOf(i);
      const std::string kernel(table.cell(row, "kernel"));
      if (!measured || kernel.empty())
        throw Error("it has no {}", measured ? "kernel" : "measured_us");
      Labels labels;
      for (const auto &[name, column] : columns)
        labels[name] = table.plainCell(row, column);
      Run &run = runs.try_emplace(labels, Run{.labels = labels}).first->second;
      const CountedLaunch &launch = run.launches.emplace_back(
          CountedLaunch{kernel, Symbol(kernel, {}).name(),
                        std::string(table.cell(row, "source")), measured->gpu,
                        double(input->countOf(i)), measured->totalUs,
                        [input, i](const Kernel &found) {
                          return input->launchOf(i, found);
                        }});
      run.add(launch.callpath, metric::kCalls, launch.count);
      run.add(launch.callpath, metric::kTime, launch.totalUs);
    } catch (const Error &error) {
      throw Error("{}:{}: {}", path, table.rows[i].line, error.what());
    }
  std::vector<Run> all;
  for (auto &[labels, run] : runs)
    all.push_back(std::move(run));
  return all;
}

} // namespace

Inputs readRuns(const std::vector<std::string> &paths, InputOptions options) {
  options.readTable = [&](const std::string &path) {
    return runsOfTable(path, options.wanted);
  };
  Inputs inputs = readInputs(paths, options);
  for (const std::string &warning : inputs.warnings)
    fmt::print(stderr, "gpufeat: warning: {}\n", warning);
  if (inputs.runs.empty() && inputs.errors.empty())
    throw Error("{} holds no run", listSome(paths));
  const bool none = inputs.runs.empty();
  std::for_each(inputs.errors.begin(), inputs.errors.end() - none,
                reportFailure);
  if (none)
    throw Error("{}", inputs.errors.back());
  return inputs;
}

bool isJsonLines(const OutputOptions &output) {
  return output.formatName.empty() ? output.file.ends_with(".jsonl")
                                   : output.formatName == "jsonl";
}

std::string jsonLinesOf(const std::vector<std::string> &paths,
                        const InputOptions &options) {
  std::vector<Run> runs = readRuns(paths, options).runs;
  std::vector<std::string> parameters =
      options.wanted.empty() ? parametersOf(runs) : options.wanted;
  if (parameters.empty())
    throw Error("the runs have no parameter in common; record them with "
                "--param, or write PATH:NAME=VALUE");
  return writeJsonLines(tabulate(std::move(runs), std::move(parameters)));
}

} // namespace gpufeat
