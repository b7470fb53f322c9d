// gpufeat evaluate: how far predictions and features are from measurements.
#include "models/launches/input/LaunchTable.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"
#include "models/kernel/predict/Predictor.h"
#include "models/training/fit/Validation.h"
#include "utils/gpufeat/learn/ErrorCells.h"
#include "utils/gpufeat/learn/Study.h"
#include "utils/gpufeat/query/LaunchInput.h"

#include <set>

namespace gpufeat {
namespace {

/// Smaller counts are mostly overhead.
constexpr double kSmallestScoredCount = 10'000;

struct EvaluateArguments {
  DataOptions data;
  OutputOptions output;
  std::string table, model, rows, foldModels, cache = "warm",
                                              compiler = "clang";
  SampleOptions samples;
  bool counters = false;
  unsigned recordedSizes = 0;
};

/// The fixed split for scoring, which no prediction ever sees.
class Breakdown {
public:
  explicit Breakdown(const EvaluateArguments &options) {
    const Table table = readTable(
        options.data.measurements("data-dependent.csv"), {"source", "kernel"});
    for (const Table::Row &row : table.rows)
      listed.emplace(table.cell(row, "source"), table.cell(row, "kernel"));
  }
  bool dependsOnData(const Sample &sample) const {
    return listed.contains({sample.source, sample.kernel});
  }

private:
  std::set<std::pair<std::string, std::string>> listed;
};

/// The input's rows, each with its outcome and its features.
void writeRows(const std::string &file, const Table &table,
               const std::vector<Sample> &samples,
               const std::vector<Estimate> &estimates) {
  Sheet sheet{.columns = table.columns};
  for (const char *column :
       {"predicted_us", "low_us", "high_us", "analytical_us", "limit",
        "data_dependent", "error"})
    sheet.columns.emplace_back(column);
  for (const FeatureInfo &feature : featureTable())
    sheet.columns.push_back(
        (table.findColumn(feature.name) ? "predicted_" : "") +
        std::string(feature.name));
  for (const std::string_view limit : kLimitNames)
    sheet.columns.push_back(fmt::format("{}_bound_us", limit));
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const Estimate &each = estimates[index];
    const auto &bounds = each.limits.boundsUs;
    std::vector<Cell> cells(table.rows[index].cells.begin(),
                            table.rows[index].cells.end());
    cells.insert(
        cells.end(),
        {each.timeUs.value, each.timeUs.low, each.timeUs.high,
         each.limits.timeUs,
         std::string(
             kLimitNames[std::ranges::max_element(bounds) - bounds.begin()]),
         samples[index].flagged, samples[index].error});
    for (const FeatureInfo &feature : featureTable())
      cells.push_back(feature.field
                          ? Cell(samples[index].features.*feature.field)
                          : Cell());
    cells.insert(cells.end(), bounds.begin(), bounds.end());
    sheet.rows.push_back({std::move(cells)});
  }
  writeFileAtomically(file, render(sheet, Format::Csv));
}

Sheet scoreCounters(const EvaluateArguments &options, const Table &table,
                    const std::vector<Sample> &samples) {
  const Breakdown split(options);
  Sheet sheet{
      .kind = "gpufeat-feature-errors",
      .title =
          "Features against hardware counters, on data-independent kernels",
      .columns = errorColumns("feature", options.output.format())};
  for (const FeatureInfo &feature : featureTable()) {
    std::vector<Outcome> outcomes;
    for (std::size_t index = 0; feature.field && index < samples.size();
         ++index)
      if (const auto counter = static_cast<double>(
              parseNumber(table.cell(table.rows[index], feature.name))
                  .value_or(0));
          counter > (feature.unit == "percent" ? 0 : kSmallestScoredCount) &&
          !split.dependsOnData(samples[index]) &&
          feature.field != &Features::registers)
        outcomes.push_back({counter, {samples[index].features.*feature.field}});
    if (!outcomes.empty())
      sheet.rows.push_back(
          {errorCells(std::string(feature.name), score(outcomes))});
  }
  return sheet;
}

std::string describeFlags(const std::vector<Sample> &samples,
                          const Breakdown &split) {
  std::map<std::pair<std::string, std::string>, std::pair<bool, bool>> kernels;
  for (const Sample &sample : samples)
    if (!sample.isProbe()) {
      auto &[listed, flagged] = kernels[{sample.source, sample.kernel}];
      listed = split.dependsOnData(sample);
      flagged |= sample.flagged;
    }
  std::array<std::array<unsigned, 2>, 2> counts{};
  for (const auto &[name, kinds] : kernels)
    ++counts[kinds.first ? 1 : 0][kinds.second ? 1 : 0];
  return fmt::format(
      "flagged {} of the {} data-dependent kernels and {} of the {} others",
      counts[1][1], counts[1][0] + counts[1][1], counts[0][1],
      counts[0][0] + counts[0][1]);
}

Sheet scoreTimes(const EvaluateArguments &options,
                 const std::vector<Sample> &samples,
                 const std::vector<Estimate> &estimates, Cache cache) {
  const bool corpus = options.table.empty();
  const Breakdown split(options);
  const Format format = options.output.format();
  Sheet sheet{
      .kind = "gpufeat-errors",
      .title = fmt::format("Error on {}, launches of {} µs and more, {} cache",
                           corpus ? "unseen kernels" : options.table,
                           kShortestScoredUs, options.cache),
      .columns = scoreColumns(format)};
  const auto add = [&](const char *name, auto belongs,
                       bool analytical = false) {
    if (const Scores scores =
            scoreSamples(samples, estimates,
                         {.cache = cache, .analytical = analytical}, belongs);
        scores.count > 0)
      sheet.rows.push_back({scoreCells(name, scores, !analytical)});
  };
  const auto any = [](const Sample &) { return true; };
  add("all", any);
  if (corpus) {
    add("data-independent",
        [&](const Sample &sample) { return !split.dependsOnData(sample); });
    add("data-dependent",
        [&](const Sample &sample) { return split.dependsOnData(sample); });
  }
  add("unflagged", [](const Sample &sample) { return !sample.flagged; });
  add("flagged", [](const Sample &sample) { return sample.flagged; });
  add("all, without the trees", any, true);
  if (sheet.rows.empty())
    throw Error("no launch has a {} of {} or more to score",
                cache == Cache::Warm ? options.samples.timeColumn : "cold_us",
                kShortestScoredUs);
  std::vector<std::string> &notes = sheet.rows.back().notes;
  notes.push_back(fmt::format("{} of {} launches got a prediction",
                              std::ranges::count(samples, "", &Sample::error),
                              samples.size()));
  if (corpus)
    notes.push_back(describeFlags(samples, split));
  return sheet;
}

/// A folder for each source file, with the model that never saw it.
void writeFoldModels(const std::filesystem::path &folder,
                     const HeldOut &heldOut,
                     const std::vector<const Sample *> &samples) {
  std::set<std::string_view> written;
  for (std::size_t index = 0; index < samples.size(); ++index)
    if (const std::string &source = samples[index]->source;
        heldOut.folds[index] < kFolds && written.insert(source).second) {
      const auto own = folder / std::filesystem::path(source).filename();
      std::filesystem::create_directories(own);
      writeFileAtomically(own / kModelFileName,
                          serializeModel(heldOut.models[heldOut.folds[index]]));
    }
}

void evaluate(const EvaluateArguments &options) {
  const Device device = options.data.measuredDevice();
  const Cache cache = options.cache == "cold" ? Cache::Cold : Cache::Warm;
  const bool heldOut = options.table.empty() && !options.counters;
  const bool byNvcc = options.compiler == "nvcc";
  HeldOut models{
      {options.table.empty() ? Model{} : *chooseModel(options.model)}};
  SampleOptions asked = options.samples;
  asked.recordedRegisters = options.table.empty();
  Table launches = readMeasuredTable(
      !options.table.empty()
          ? std::filesystem::path(options.table)
          : options.data.measurements(options.counters ? "h100-counters.csv"
                                                       : kCorpusTimes));
  MeasuredLaunches measured = measure(
      std::move(launches), options.data.loadReports(), options.data, asked);
  MeasuredLaunches nvcc = byNvcc || (heldOut && options.data.reports.empty())
                              ? measureNvccCorpus(options.data, asked)
                              : MeasuredLaunches{};
  auto &[table, samples] = byNvcc ? nvcc : measured;

  // Those that are scored come first.
  std::vector<const Sample *> usable = usableSamples(samples);
  const std::size_t scored = usable.size();
  std::ranges::copy(usableSamples((byNvcc ? measured : nvcc).samples),
                    std::back_inserter(usable));
  models.folds.resize(scored);
  if (heldOut) {
    progress(fmt::format(
        "training {} models, each without a fifth of the source files",
        kFolds));
    models = crossValidate(usable, device, options.recordedSizes);
    if (!options.foldModels.empty())
      writeFoldModels(options.foldModels, models, usable);
  }
  std::vector<Estimate> estimates(samples.size());
  for (std::size_t index = 0; index < scored; ++index) {
    const std::size_t row = usable[index] - samples.data();
    const unsigned fold = models.folds[index];
    estimates[row] =
        estimateOf(samples[row], models.models[fold % kFolds], device, cache);
    // A launch that trained every model has no time to be scored on.
    if (fold == kFolds)
      samples[row].measuredUs = samples[row].coldUs = 0;
  }
  if (!options.rows.empty())
    writeRows(options.rows, table, samples, estimates);
  options.output.write(
      render(options.counters ? scoreCounters(options, table, samples)
                              : scoreTimes(options, samples, estimates, cache),
             options.output.format()));
}

} // namespace

void addEvaluate(CLI::App &app) {
  const auto options = std::make_shared<EvaluateArguments>();
  CLI::App &command = addSubcommand(
      app, "evaluate", "A model's error on kernels that it has not seen",
      "gpufeat evaluate --launches times.csv --reports build/");
  addDataOptions(command, options->data);
  CLI::Option *table =
      command
          .add_option("--launches", options->table,
                      "Scores the model on these measured launches, in place "
                      "of five folds over the corpus")
          ->type_name("TABLE")
          ->needs("--reports");
  command
      .add_option("--time-column", options->samples.timeColumn,
                  "Their column of measured times")
      ->capture_default_str()
      ->needs(table);
  command.add_option("--model", options->model, "The model to score on them")
      ->type_name("DIR")
      ->needs(table);
  CLI::Option *counters =
      command.add_flag("--counters", options->counters,
                       "Scores the features against hardware counters");
  command
      .add_option("--compiler", options->compiler,
                  "Whose build of the corpus is scored")
      ->check(CLI::IsMember({"clang", "nvcc"}))
      ->capture_default_str()
      ->excludes(table, counters);
  command
      .add_option("--recorded-sizes", options->recordedSizes,
                  "Trains on this many sizes of each unseen kernel, as on "
                  "recordings, and scores the others")
      ->check(CLI::Range(1, 100))
      ->excludes(table, counters);
  command
      .add_option(
          "--fold-models", options->foldModels,
          "Also writes, for each source file, the model that never saw it")
      ->type_name("DIR")
      ->excludes(table, counters);
  command.add_flag("--hints", options->samples.useHints,
                   "Uses the hints that the reports carry");
  command
      .add_option("--cache", options->cache, "Scores measured_us, or cold_us")
      ->check(CLI::IsMember({"warm", "cold"}))
      ->capture_default_str();
  command
      .add_option("--rows", options->rows,
                  "Also writes each launch with its prediction and features")
      ->type_name("CSV");
  addOutputOptions(command, options->output);
  const auto ranStudy =
      addStudy(command, {options->data, options->output, options->samples,
                         options->table, options->model, options->rows});
  command.callback([options, ranStudy] {
    if (!ranStudy())
      evaluate(*options);
  });
}

} // namespace gpufeat
