// gpufeat train: a new model from measured times, and its held-out error.
#include "models/learn/Validation.h"
#include "models/support/Error.h"
#include "models/support/Files.h"
#include "utils/learn/ErrorCells.h"
#include "utils/learn/Runs.h"
#include "utils/learn/Study.h"

namespace gpufeat {
namespace {

struct Options {
  DataOptions data;
  std::vector<std::string> runs;
  std::string output, errors;
};

using Samples = std::vector<const Sample *>;

/// `models` are by fold, and `folds` by sample.
template <class Belongs>
Scores scoreHeldOut(const Samples &samples, const std::vector<unsigned> &folds,
                    const std::vector<Model> &models, const Device &device,
                    Belongs belongs) {
  std::vector<Outcome> outcomes;
  for (std::size_t index = 0; index < samples.size(); ++index)
    if (const Sample &sample = *samples[index];
        !sample.isProbe() && belongs(sample)) {
      const Estimate guess =
          estimate(models[folds[index]], sample.features,
                   sample.ownDevice ? *sample.ownDevice : device,
                   sample.circumstances(Cache::Warm));
      outcomes.push_back(
          {sample.measuredUs, guess.timeUs, guess.lowUs(), guess.highUs()});
    }
  return score(outcomes);
}

/// `all` begins with `bundled`.
Sheet heldOutErrors(const Samples &bundled, const Samples &all,
                    const Device &device, Format format) {
  const bool hasOwn = all.size() > bundled.size();
  const HeldOut after = crossValidate(all, device);
  const HeldOut before = hasOwn ? crossValidate(bundled, device) : HeldOut{};
  // Short launches are scored only for a user who has no others.
  const double shortestOwnUs =
      std::ranges::any_of(all,
                          [](const Sample *sample) {
                            return sample->ownDevice &&
                                   sample->measuredUs >= kShortestScoredUs;
                          })
          ? kShortestScoredUs
          : 0;
  Sheet sheet{.kind = "gpufeat-errors",
              .title = "Error on launches that were left out of training",
              .columns = scoreColumns(format)};
  const auto add = [&](const std::string &name, auto belongs) {
    const auto addRow = [&](const char *when, const HeldOut &trained) {
      if (const Scores scores =
              scoreHeldOut(all, after.folds, trained.models, device, belongs);
          scores.count > 0)
        sheet.rows.push_back({scoreCells(name + when, scores)});
    };
    if (hasOwn)
      addRow(", before", before);
    addRow(hasOwn ? ", after" : "", after);
  };
  add("your kernels at other sizes", [&](const Sample &sample) {
    return sample.ownDevice && sample.measuredUs >= shortestOwnUs;
  });
  for (const bool byNvcc : {false, true})
    add(byNvcc ? "unseen kernels by nvcc" : "unseen kernels",
        [&](const Sample &sample) {
          return !sample.ownDevice && sample.provenance.builtByNvcc == byNvcc &&
                 sample.measuredUs >= kShortestScoredUs;
        });
  return sheet;
}

void trainAndWrite(Options options, const MethodTraining &other) {
  if (other.onTable())
    return;
  // With runs, --reports and --device are about them.
  std::string runDevice;
  if (!options.runs.empty()) {
    options.runs.insert(options.runs.end(), options.data.reports.begin(),
                        options.data.reports.end());
    options.data.reports.clear();
    runDevice = std::exchange(options.data.device, "");
  }
  Runs runs(options.runs, runDevice);
  if (std::error_code error;
      std::filesystem::create_directories(options.output, error), error)
    throw Error("cannot make {}: {}", options.output, error.message());
  const Device device = options.data.measuredDevice();
  const ReportSet reports = options.data.loadReports();
  const std::vector<Sample> own = runs.samples(reports);
  const Samples usableOwn = usableSamples(own);
  if (!runs.empty() && usableOwn.empty())
    throw Error("no launch of the runs can be used, so no model is written");
  if (other.onLaunches(options.data, reports, usableOwn))
    return;

  std::vector<Sample> corpus =
      measure(readLaunchTable(options.data.measurements(kCorpusTimes)), reports,
              options.data, {})
          .samples;
  if (options.data.reports.empty())
    std::ranges::move(measureNvccCorpus(options.data, {}).samples,
                      std::back_inserter(corpus));
  const Samples bundled = usableSamples(corpus);
  Samples all = bundled;
  all.insert(all.end(), usableOwn.begin(), usableOwn.end());

  progress("training on four fifths at a time, for the held-out error");
  const OutputOptions errors{.file = options.errors};
  errors.write(render(heldOutErrors(bundled, all, device, errors.format()),
                      errors.format()));
  progress("training on everything");
  const auto path = std::filesystem::path(options.output) / kModelFileName;
  const std::string bytes = serializeModel(train(all, device));
  parseModel(bytes); // One that would be refused must not replace a good one.
  writeFileAtomically(path, bytes);
  progress(fmt::format("wrote {}, from {} bundled launches and {} of yours",
                       path.string(), bundled.size(), usableOwn.size()));
}

} // namespace

void addTrain(CLI::App &app) {
  const auto options = std::make_shared<Options>();
  CLI::App &command =
      addSubcommand(app, "train", "A new model, from measured times",
                    "gpufeat train -o my-model build/ run1 run2");
  command
      .add_option("RUN", options->runs,
                  "Your recordings or launch tables with measured_us, and the "
                  "reports of their kernels")
      ->type_name("");
  command
      .add_option("-o,--output", options->output, "The folder for the model")
      ->type_name("DIR")
      ->required();
  command
      .add_option(
          "--errors", options->errors,
          "Writes the held-out errors there, in the format of its extension")
      ->type_name("FILE");
  addDataOptions(command, options->data);
  const MethodTraining other =
      addMethodTraining(command, options->output, options->errors);
  command.callback([options, other] { trainAndWrite(*options, other); });
}

} // namespace gpufeat
