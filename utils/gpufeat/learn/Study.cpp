// gpufeat evaluate --study: methods, feature sets and splits, side by side.
#include "utils/gpufeat/learn/Study.h"

#include "models/base/Error.h"
#include "models/kernel/predict/Predictor.h"
#include "models/launches/input/LaunchTable.h"
#include "utils/gpufeat/learn/StudyData.h"
#include "utils/gpufeat/learn/StudyViews.h"
#include "utils/gpufeat/query/LaunchInput.h"

namespace gpufeat {
namespace {

/// The corpus's launches on a second GPU, for the split by GPU.
constexpr std::string_view kOtherGpuTimes = "h200-clang.csv";
const std::string kOtherGpu = "h200";

struct StudyArguments : StudyOptions {
  std::vector<std::string> splits;
  std::string importanceFile;
  bool selectsOnce = false;
};

std::vector<Split> splitsOf(const StudyArguments &options, bool ofCorpus) {
  const TableLayout &table = options.table;
  const bool ofTable = !table.files.empty();
  if (ofCorpus && !table.gpu.empty())
    throw Error("--gpu needs --table or --launches");
  const std::array<bool, kSplitNames.size()> possible{
      !ofTable || !table.group.empty(), ofCorpus || !table.gpu.empty(),
      !ofTable || !table.size.empty()};
  if (!possible[0])
    throw Error("--table needs --group: the column whose values are held out "
                "in turn");
  std::vector<Split> splits;
  for (std::size_t index = 0; index < possible.size(); ++index) {
    const bool named = std::ranges::count(options.splits, kSplitNames[index]);
    if (named && !possible[index])
      throw Error("--split {0} needs --{0} COLUMN", kSplitNames[index]);
    if (named || (options.splits.empty() && possible[index]))
      splits.push_back(static_cast<Split>(index));
  }
  return splits;
}

Dataset loadCorpus(const SharedStudyOptions &shared, bool withOtherGpu) {
  const DataOptions &folder = shared.data;
  const ReportSet reports = folder.loadReports();
  std::vector<GpuLaunches> gpus;
  gpus.push_back(
      loadLaunches(readLaunchTable(folder.measurements(kCorpusTimes)), reports,
                   folder, shared.samples));
  if (withOtherGpu)
    gpus.push_back(
        loadLaunches(readLaunchTable(folder.measurements(kOtherGpuTimes)),
                     reports, {.device = kOtherGpu}, shared.samples));
  const std::string mainGpu = gpus.front().device.id;
  Dataset data = datasetOfLaunches(std::move(gpus), nullptr);
  data.mainGpu = mainGpu;
  return data;
}

Dataset loadUsersLaunches(const SharedStudyOptions &shared,
                          const std::string &gpuColumn) {
  const Table table = readMeasuredTable(shared.launches);
  if (!gpuColumn.empty() && !table.findColumn(gpuColumn))
    throw Error("{}: the table has no column {}", shared.launches, gpuColumn);
  Table header = table;
  header.rows.clear();
  std::map<std::string, Table> byGpu;
  for (const Table::Row &row : table.rows) {
    const std::string gpu(gpuColumn.empty()
                              ? std::string_view(shared.data.device)
                              : table.cell(row, gpuColumn));
    if (gpu.empty() && !gpuColumn.empty())
      throw Error("{}:{}: {} has no value", shared.launches, row.line,
                  gpuColumn);
    byGpu.try_emplace(gpu, header).first->second.rows.push_back(row);
  }
  const ReportSet reports = shared.data.loadReports();
  SampleOptions asked = shared.samples;
  asked.recordedRegisters = false;
  std::vector<GpuLaunches> gpus;
  for (auto &[gpu, own] : byGpu)
    gpus.push_back(
        loadLaunches(std::move(own), reports, {.device = gpu}, asked));
  return datasetOfLaunches(std::move(gpus), shared.model.empty()
                                                ? bundledModel()
                                                : chooseModel(shared.model));
}

void study(const StudyArguments &options, const SharedStudyOptions &shared) {
  const bool ofTable = !options.table.files.empty(),
             ofCorpus = !ofTable && shared.launches.empty();
  const std::vector<Split> splits = splitsOf(options, ofCorpus);
  StudyPlan plan = options.plan();
  plan.selectsOnce = options.selectsOnce;
  const Dataset data =
      ofTable    ? loadTable(options.table)
      : ofCorpus ? loadCorpus(shared, std::ranges::count(splits, Split::Gpu))
                 : loadUsersLaunches(shared, options.table.gpu);
  // A split that cannot be made is refused before the others' long work.
  std::vector<std::vector<Fold>> folds;
  for (const Split split : splits)
    folds.push_back(makeFolds(data, split));
  std::vector<Trial> trials;
  for (std::size_t index = 0; index < splits.size(); ++index) {
    progress(fmt::format("unseen {}: {} fold{}", wordOf(splits[index], data),
                         folds[index].size(),
                         folds[index].size() == 1 ? "" : "s"));
    std::ranges::move(runTrials(data, plan, splits[index], folds[index]),
                      std::back_inserter(trials));
  }
  if (std::ranges::any_of(trials, &Trial::selectionFellBack))
    progress(fmt::format("in some folds no input has a |Spearman| of {} with "
                         "the time, so the selection is the closest one alone",
                         kLeastSpearman));
  if (!options.importanceFile.empty())
    writeOutput(options.importanceFile,
                render(importanceSheet(data, trials), Format::Csv));
  if (!shared.rows.empty())
    writeOutput(shared.rows, render(heldOutSheet(data, trials), Format::Csv));
  shared.output.write(renderStudy(data, trials, shared.output.format()));
}

} // namespace

std::function<bool()> addStudy(CLI::App &evaluate, SharedStudyOptions shared) {
  const auto options = std::make_shared<StudyArguments>();
  evaluate.add_flag("--study")
      ->description("Compares every method, feature set and split. Each option "
                    "below implies it; lists take commas")
      ->group(kStudyHeading);
  takeNames(evaluate.add_option("--split", options->splits, "What is held out"),
            kSplitNames)
      ->group(kStudyHeading);
  evaluate
      .add_option("--importance", options->importanceFile,
                  "Also writes the importance of each input")
      ->type_name("CSV")
      ->group(kStudyHeading);
  evaluate
      .add_flag("--select-once", options->selectsOnce,
                "Selects features from all rows, as Amaris et al. do. This "
                "flatters the errors")
      ->group(kStudyHeading);
  addStudyOptions(evaluate, *options);
  CLI::Option *table = evaluate.get_option("--table")->excludes("--launches");
  evaluate
      .add_option("--size", options->table.size, "The problem size of a row")
      ->type_name("COLUMN")
      ->needs(table)
      ->group(kStudyHeading);
  return [options, shared, &evaluate] {
    if (!isStudyAsked(evaluate))
      return false;
    for (const char *option :
         {"--counters", "--cache", "--compiler", "--recorded-sizes"})
      if (evaluate.count(option) > 0)
        throw Error("a study does not take {}", option);
    study(*options, shared);
    return true;
  };
}

} // namespace gpufeat
