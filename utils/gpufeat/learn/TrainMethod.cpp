// gpufeat train --learner: one of the study's methods, as a model to use.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/launches/input/LaunchTable.h"
#include "utils/gpufeat/learn/Study.h"
#include "utils/gpufeat/learn/StudyData.h"
#include "utils/gpufeat/learn/StudyViews.h"

namespace gpufeat {
namespace {

struct TrainMethodArguments : StudyOptions {
  const CLI::App &command;
  const std::string &folder, &errorsFile;

  bool isOfTable() const { return !table.files.empty(); }
  bool isAsked() const {
    return isStudyAsked(command) &&
           (isOfTable() || methods != std::vector<std::string>{"shipped"});
  }
};

/// Throws for all that can be refused before the long work.
StudyPlan checkedPlan(TrainMethodArguments options) {
  if (options.featureSets.empty())
    options.featureSets = {"all"};
  const StudyPlan plan = options.plan();
  if (plan.methods.size() != 1 || plan.featureSets.size() != 1 ||
      plan.methods[0] > Method::Bsp)
    throw Error("give one feature set at most, and one --learner of linear, "
                "ridge, svr, tree, forest, xgboost, roofline and bsp");
  if (!options.isOfTable() && !options.table.gpu.empty())
    throw Error("--gpu needs --table");
  if (std::filesystem::exists(options.folder /
                              std::filesystem::path(kModelFileName)))
    throw Error("{} already holds {}, which would be used instead: give "
                "another folder",
                options.folder, kModelFileName);
  return plan;
}

/// These methods know one GPU: that of the user's launches, if there are any.
/// The corpus joins them where it was measured on the same.
Dataset launchesOfOneGpu(const DataOptions &corpus, const ReportSet &reports,
                         const std::vector<const Sample *> &own) {
  std::vector<GpuLaunches> gpus;
  if (!own.empty() && own.front()->ownDevice->id != corpus.measuredDevice().id)
    gpus.push_back({*own.front()->ownDevice});
  else
    gpus.push_back(
        loadLaunches(readLaunchTable(corpus.measurements(kCorpusTimes)),
                     reports, corpus, {}));
  auto &[device, samples] = gpus.front();
  for (const Sample *sample : own) {
    if (sample->ownDevice->id != device.id)
      throw Error("this method learns one GPU, but the runs are of {} and {}",
                  device.id, sample->ownDevice->id);
    samples.push_back(*sample);
  }
  return datasetOfLaunches(std::move(gpus), nullptr);
}

void trainAndWrite(const TrainMethodArguments &options, const Dataset &data) {
  std::filesystem::create_directories(options.folder);
  const auto [trained, heldOut] = trainMethod(data, checkedPlan(options));
  const OutputOptions errors{.file = options.errorsFile};
  if (heldOut.empty())
    progress("without several values of --group there is no held-out error, "
             "and so no range");
  else
    errors.write(renderStudy(data, heldOut, errors.format()));
  const std::string text = serializeMethod(trained);
  parseMethod(text); // One that would be refused must not replace a good one.
  const auto path = std::filesystem::path(options.folder) / kMethodFileName;
  writeFileAtomically(path, text);
  progress(fmt::format("wrote {}, for the --model of 'gpufeat {}'",
                       path.string(),
                       options.isOfTable() ? "apply" : "predict"));
}

} // namespace

MethodTraining addMethodTraining(CLI::App &train, const std::string &folder,
                                 const std::string &errorsFile) {
  const auto options = std::make_shared<TrainMethodArguments>(
      TrainMethodArguments{{}, train, folder, errorsFile});
  addStudyOptions(train, *options);
  train.get_option("--table")->excludes("RUN");
  return {[options] {
            if (options->isAsked())
              checkedPlan(*options);
            if (options->isOfTable())
              trainAndWrite(*options, loadTable(options->table));
            return options->isOfTable();
          },
          [options](const DataOptions &corpus, const ReportSet &reports,
                    const std::vector<const Sample *> &own) {
            if (options->isAsked())
              trainAndWrite(*options, launchesOfOneGpu(corpus, reports, own));
            return options->isAsked();
          }};
}

} // namespace gpufeat
