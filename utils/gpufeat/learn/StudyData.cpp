#include "utils/gpufeat/learn/StudyData.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

namespace gpufeat {

StudyPlan StudyOptions::plan() const {
  const bool ofTable = !table.files.empty(),
             hasBspInputs = !ofTable || !table.ofBsp.empty();
  StudyPlan plan{fromNames<Method>(methods, kMethodNames),
                 fromNames<FeatureSet>(featureSets, kFeatureSetNames),
                 mostTrainingRows};
  for (const Method method : plan.methods)
    if (ofTable && !isLearner(method))
      throw Error("the method '{}' needs launches and their reports, not "
                  "--table",
                  nameOf(method));
  if (!hasBspInputs && std::ranges::count(plan.featureSets, FeatureSet::Bsp))
    throw Error("name the table's columns for the feature set 'bsp' with "
                "--bsp-inputs");
  for (std::size_t index = 0; methods.empty() && index < kMethodNames.size();
       ++index)
    if (const auto method = static_cast<Method>(index);
        !ofTable || isLearner(method))
      plan.methods.push_back(method);
  if (featureSets.empty()) {
    plan.featureSets = {FeatureSet::All, FeatureSet::Selected5,
                        FeatureSet::Selected10};
    if (hasBspInputs)
      plan.featureSets.insert(plan.featureSets.begin(), FeatureSet::Bsp);
  }
  return plan;
}

void addStudyOptions(CLI::App &command, StudyOptions &options) {
  const auto add = [&](const char *name, auto &value, const char *type,
                       const char *description) {
    return command.add_option(name, value, description)
        ->type_name(type)
        ->group(kStudyHeading);
  };
  takeNames(add("--learner,--method", options.methods, "",
                "A learner, or a model to put beside them"),
            kMethodNames);
  takeNames(add("--features", options.featureSets, "",
                "What the learners see: the BSP model's inputs, all, or a "
                "selection of 5 or 10"),
            kFeatureSetNames);
  add("--training-rows", options.mostTrainingRows, "N",
      "A learner with more rows than this learns from a sample")
      ->check(CLI::Range(std::size_t{2}, kMostStudyRows))
      ->capture_default_str();

  TableLayout &layout = options.table;
  CLI::Option *table =
      add("--table", layout.files, "CSV",
          "Any tables of times and inputs, in place of launches")
          ->excludes("--reports");
  table->needs(add("--target", layout.target, "COLUMN", "Their column of times")
                   ->needs(table));
  add("--group", layout.group, "COLUMN",
      "The kernel or application of a row: what is held out whole")
      ->needs(table);
  CLI::Option *gpu = add("--gpu", layout.gpu, "COLUMN", "The GPU of a row");
  add("--gpu-table", layout.gpuFile, "CSV",
      "More inputs, in one row for each GPU")
      ->needs(table, gpu);
  add("--sample", layout.rowsPerGroup, "N",
      "Uses at most so many rows of each group and GPU")
      ->check(CLI::Range(std::size_t{1}, kMostStudyRows))
      ->needs(table);
  for (CLI::Option *list :
       {add("--ignore", layout.ignored, "COLUMN,", "These are no inputs"),
        add("--keep", layout.kept, "COLUMN,",
            "These are inputs in every feature set"),
        add("--no-log", layout.unlogged, "COLUMN,",
            "These are taken as they are, not as logarithms"),
        add("--bsp-inputs", layout.ofBsp, "COLUMN,",
            "These form the feature set 'bsp'")})
    list->delimiter(',')->needs(table);
}

bool isStudyAsked(const CLI::App &command) {
  return std::ranges::any_of(command.get_options(), [](const auto *option) {
    return option->get_group() == kStudyHeading && option->count() > 0;
  });
}

Dataset loadTable(const TableLayout &layout) {
  constexpr std::size_t kMostBadRowsShown = 10;
  auto [data, badRows, textColumns] = readTableData(layout);
  for (std::size_t row = 0; row < std::min(badRows.size(), kMostBadRowsShown);
       ++row)
    reportFailure(badRows[row]);
  progress(fmt::format(
      "{} rows with {} inputs{}{}", data.rows.size(), data.columns.size(),
      badRows.empty() ? "" : fmt::format("; bad rows: {}", badRows.size()),
      textColumns.empty()
          ? ""
          : "; left out for want of numbers: " + listSome(textColumns)));
  return std::move(data);
}

GpuLaunches loadLaunches(Table table, const ReportSet &reports,
                         const DataOptions &data,
                         const SampleOptions &options) {
  GpuLaunches launches{
      data.measuredDevice(),
      measure(std::move(table), reports, data, options).samples};
  usableSamples(launches.samples);
  return launches;
}

} // namespace gpufeat
