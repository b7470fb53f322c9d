// gpufeat train: a new model from measured times, and its held-out error.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/training/fit/Validation.h"
#include "utils/gpufeat/learn/ErrorCells.h"
#include "utils/gpufeat/learn/Runs.h"
#include "utils/gpufeat/learn/Study.h"

namespace gpufeat {
namespace {

struct TrainArguments {
  DataOptions data;
  std::vector<std::string> runs;
  std::string output, errors;
};

using Samples = std::vector<const Sample *>;

/// `usable` points into `samples`, and begins with `bundled`.
Sheet heldOutErrors(const std::vector<Sample> &samples, const Samples &bundled,
                    const Samples &usable, const Device &device,
                    Format format) {
  const bool hasOwn = usable.size() > bundled.size();
  const HeldOut trained = crossValidate(usable, device);
  const auto estimatesBy = [&](const std::vector<Model> &models) {
    std::vector<Estimate> estimates(samples.size());
    for (std::size_t index = 0; index < usable.size(); ++index)
      estimates[usable[index] - samples.data()] =
          estimateOf(*usable[index], models[trained.folds[index] % kFolds],
                     device, Cache::Warm);
    return estimates;
  };
  const std::vector<Estimate> after = estimatesBy(trained.models);
  const std::vector<Estimate> before =
      hasOwn ? estimatesBy(crossValidate(bundled, device).models) : after;
  // Short launches are scored only for a user who has no others.
  const double shortestOwnUs =
      std::ranges::any_of(usable,
                          [](const Sample *sample) {
                            return sample->ownDevice &&
                                   sample->measuredUs >= kShortestScoredUs;
                          })
          ? kShortestScoredUs
          : 0;
  Sheet sheet{.kind = "gpufeat-errors",
              .title = "Error on launches that were left out of training",
              .columns = scoreColumns(format)};
  const auto add = [&](const std::string &name, double shortestUs,
                       auto belongs) {
    const auto addRow = [&](const char *when,
                            const std::vector<Estimate> &estimates) {
      if (const Scores scores = scoreSamples(
              samples, estimates, {.shortestUs = shortestUs}, belongs);
          scores.count > 0)
        sheet.rows.push_back({scoreCells(name + when, scores)});
    };
    if (hasOwn)
      addRow(", before", before);
    addRow(hasOwn ? ", after" : "", after);
  };
  add("your kernels at other sizes", shortestOwnUs,
      [](const Sample &sample) { return sample.ownDevice != nullptr; });
  for (const bool byNvcc : {false, true})
    add(byNvcc ? "unseen kernels by nvcc" : "unseen kernels", kShortestScoredUs,
        [&](const Sample &sample) {
          return !sample.ownDevice && sample.byNvcc == byNvcc;
        });
  return sheet;
}

void trainAndWrite(TrainArguments options, const MethodTraining &other) {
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

  std::vector<Sample> samples =
      measure(readLaunchTable(options.data.measurements(kCorpusTimes)), reports,
              options.data, {})
          .samples;
  if (options.data.reports.empty())
    std::ranges::move(measureNvccCorpus(options.data, {}).samples,
                      std::back_inserter(samples));
  samples.reserve(samples.size() + own.size());
  const Samples bundled = usableSamples(samples);
  Samples all = bundled;
  for (const Sample &sample : own)
    if (samples.push_back(sample); sample.error.empty())
      all.push_back(&samples.back());

  progress("training on four fifths at a time, for the held-out error");
  const OutputOptions errors{.file = options.errors};
  errors.write(
      render(heldOutErrors(samples, bundled, all, device, errors.format()),
             errors.format()));
  progress("training on everything");
  const auto path = std::filesystem::path(options.output) / kModelFileName;
  Model model = train(all, device);
  model.lessons = std::move(runs.lessons);
  const std::string bytes = serializeModel(model);
  parseModel(bytes); // One that would be refused must not replace a good one.
  writeFileAtomically(path, bytes);
  progress(fmt::format("wrote {}, from {} bundled launches and {} of yours",
                       path.string(), bundled.size(), usableOwn.size()));
}

} // namespace

void addTrain(CLI::App &app) {
  const auto options = std::make_shared<TrainArguments>();
  CLI::App &command =
      addSubcommand(app, "train", "A new model, from measured times",
                    "gpufeat train -o my-model build/ run1 run2");
  command
      .add_option(
          "RUN", options->runs,
          "Your recordings or launch tables with measured_us, and the "
          "reports of their kernels; or a model that was trained on some")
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
