// Joins a launch or a bound site with settings and hints, and predicts it.
#include "models/launches/answer/Answer.h"

#include "models/base/Error.h"
#include "models/formats/launch/Arguments.h"
#include "models/kernel/features/Extraction.h"
#include "models/kernel/methods/TrainedMethod.h"

#include <algorithm>
#include <cassert>
#include <cstdlib>

namespace gpufeat {
namespace {

void bindSettings(Launch &launch, const Kernel &kernel,
                  const Settings &settings) {
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const auto setting = settings.find(parameterName(kernel, i));
    if (setting == settings.end())
      continue;
    try {
      launch.arguments[i] =
          numberArgument(setting->second, kernel.parameters[i]);
    } catch (const Error &error) {
      throw Error("{}={} {}", setting->first, setting->second, error.what());
    }
  }
}

/// A footprint that rests on guessed data is no reason to refuse a launch.
void checkMemory(const Prediction &prediction, const Device &device) {
  const bool allOnDevice =
      std::ranges::all_of(prediction.evidence->execution.regions,
                          [](const Execution::Region &region) {
                            return region.placement == Placement::Device;
                          });
  if (allOnDevice && !prediction.dataDependent &&
      prediction.features.footprintBytes > device.memoryBytes)
    throw Error(
        "out of memory: the launch reaches {:.1f} GB, and {} has {:.1f}",
        prediction.features.footprintBytes / 1e9, device.id,
        device.memoryBytes / 1e9);
}

/// What to set for the lengths of loops that the host copied to the GPU.
Names findFieldNeeds(const Kernel &kernel, const Plan &plan,
                     const Execution &execution, const BoundSite &site) {
  const Dataflow &data = plan.data;
  Names names;
  for (ValueId id = 0; !site.fieldNeeds.empty() && id < data.code.size();
       ++id) {
    const ValueId load = data.loadOf(id);
    if (!execution.guessed[id] || !plan.dependence.bounds[id] ||
        load == kNone || data.rootOf(load) == kNone)
      continue;
    const Instruction &root = data.code[data.rootOf(load)];
    const unsigned place =
        data.code[load].immediate + (id == load ? 0 : data.code[id].immediate);
    const auto needs =
        root.op == Op::Variable
            ? site.fieldNeeds.find(
                  {kernel.program->variables[root.immediate].name, 0, 0, place})
            : site.fieldNeeds.find({"", root.immediate, root.size, place});
    if (needs != site.fieldNeeds.end())
      names.insert(needs->second.begin(), needs->second.end());
  }
  return names;
}

void addNew(std::vector<Assumption> &all, const std::vector<Assumption> &more) {
  for (const Assumption &assumption : more)
    if (std::ranges::none_of(all, [&](const Assumption &known) {
          return known.location == assumption.location &&
                 known.text == assumption.text;
        }))
      all.push_back(assumption);
}

} // namespace

std::shared_ptr<const Model> chooseModel(std::string folder) {
  if (const char *named = std::getenv("GPUFEAT_MODEL"); named && folder.empty())
    folder = named;
  if (folder.empty())
    return bundledModel();
  const std::filesystem::path path = folder;
  if (std::error_code unreadable; exists(path / kModelFileName, unreadable) ||
                                  !exists(path / kMethodFileName, unreadable))
    return loadModel(path);
  return std::make_shared<const Model>(Model{
      .constants = bundledModel()->constants,
      .otherMethod = asOtherMethod(loadMethod(path, TaughtBy::Launches))});
}

std::string_view limitOf(const Prediction &prediction) {
  return prediction.bounds.empty() ? "" : prediction.bounds.front().limit;
}

const Plan &Answer::plan() const {
  assert(found.kernel && answerer);
  return answerer->reports.plans().of(*found.kernel);
}

Answerer::Answerer(const ReportSet &reports, Question asked)
    : reports(reports), question(std::move(asked)) {
  for (const Report &report : reports.reports()) {
    std::vector<UserHint> &hints = storedHints[&report];
    for (const StoredHint &hint : report.hints)
      hints.emplace_back(hint);
  }
}

unsigned Answerer::architecture() const {
  return question.device ? question.device->architecture : 0;
}

FoundKernel Answerer::findKernel(std::string_view name,
                                 std::string_view source) const {
  return reports.find(name, source, architecture());
}

Answer Answerer::begin(FoundKernel found) const {
  const Kernel &kernel = *found.kernel;
  Answer answer{.found = found,
                .device = question.device ? &*question.device
                                          : &defaultDevice(kernel.architecture),
                .answerer = this};
  if (!kernel.program)
    answer.error = "cannot be analysed: " + kernel.failure;
  return answer;
}

std::optional<Prediction> Answerer::predictOne(Answer &answer, Launch launch,
                                               const Settings &settings,
                                               const BoundSite *site) const {
  const auto &[report, kernel] = answer.found;
  for (const auto *hints : {&storedHints.at(report), &question.hints})
    for (const UserHint &hint : *hints)
      answer.unset.merge(
          hint.addTo(launch, answer.found, reports.plans(), settings));
  Prediction prediction =
      predict(*kernel, reports.plans().of(*kernel), launch, *answer.device,
              question.model.get(), question.cache);
  if (prediction.evidence) {
    checkMemory(prediction, *answer.device);
    if (site)
      answer.unset.merge(findFieldNeeds(*kernel, answer.plan(),
                                        prediction.evidence->execution, *site));
  }
  if (!question.keepsEvidence)
    prediction.evidence.reset();
  if (site)
    answer.unset.merge(site->needs(prediction.unsetParameters));
  if (answer.unset.empty())
    for (const unsigned parameter : prediction.unsetParameters)
      answer.unset.insert(parameterName(*kernel, parameter));
  if (!answer.unset.empty())
    return std::nullopt;
  if (kernel->architecture != answer.device->architecture)
    prediction.assumptions.push_back(
        {.text = fmt::format(
             "built for sm_{}, but this GPU is sm_{}, so the range is wider",
             kernel->architecture, answer.device->architecture)});
  if (const auto shared =
          static_cast<std::uint64_t>(prediction.features.sharedBytes);
      answer.site && answer.site->lacksOptIn &&
      shared > kSharedBytesWithoutOptIn)
    prediction.assumptions.insert(
        prediction.assumptions.begin() + prediction.isLowerBound,
        {.text = fmt::format(
             "warning: CUDA refuses {} bytes of shared memory unless "
             "cudaFuncSetAttribute has raised the kernel's limit of {}, "
             "and this file does not",
             shared, kSharedBytesWithoutOptIn)});
  const std::uint64_t cluster = clusterOf(*kernel, launch).volume();
  if (cluster > kPortableCluster)
    prediction.assumptions.push_back(
        {.text = fmt::format(
             "warning: CUDA refuses a cluster of over {} blocks unless "
             "cudaFuncAttributeNonPortableClusterSizeAllowed is set",
             kPortableCluster)});
  if (cluster > 1)
    prediction.assumptions.push_back(
        {.text = "any access to another block's shared memory is timed as one "
                 "to the block's own, so the true time may be longer"});
  for (const std::string &note : report->notes)
    prediction.assumptions.push_back({.text = note});
  return prediction;
}

Answer Answerer::launch(FoundKernel found, Launch launch,
                        const Settings &settings) const {
  Answer answer = begin(found);
  try {
    bindSettings(launch, *found.kernel, settings);
    answer.launch = launch;
    if (answer.error.empty())
      answer.prediction =
          predictOne(answer, std::move(launch), settings, nullptr);
  } catch (const std::exception &error) {
    answer.error = error.what();
  }
  return answer;
}

std::vector<Subject> Answerer::subjects() const {
  std::vector<Subject> subjects;
  std::set<const Kernel *> launched;
  for (const Report &report : reports.reports()) {
    const auto kernels = kernelsFor(report, architecture());
    std::map<std::string_view, const Kernel *> named;
    for (const Kernel *kernel : kernels)
      named[withoutInternalSuffix(kernel->mangledName)] = kernel;
    for (const LaunchSite &site : report.sites) {
      Subject &subject = subjects.emplace_back(Subject{&report, &site});
      if (const auto own = named.find(site.kernel); own != named.end())
        subject.found = {&report, own->second};
      try {
        if (!subject.found.kernel && reports.defines(site.kernel))
          subject.found = findKernel(site.kernel, "");
      } catch (const Error &error) {
        subject.error = error.what();
      }
      launched.insert(subject.found.kernel);
    }
    for (const Kernel *kernel : kernels)
      subjects.push_back({.report = &report, .found = {&report, kernel}});
  }
  std::erase_if(subjects, [&](const Subject &subject) {
    return !subject.site && launched.contains(subject.found.kernel);
  });
  return subjects;
}

Names Answerer::settableNames(const Subject &subject) const {
  const auto &[report, kernel] = subject.found;
  if (!kernel)
    return {};
  Names names;
  if (subject.site)
    names = gpufeat::settableNames(*subject.site, *kernel);
  else
    for (size_t i = 0; i < kernel->parameters.size(); ++i)
      names.insert(parameterName(*kernel, i));
  for (const auto *hints : {&storedHints.at(report), &question.hints})
    for (const UserHint &hint : *hints)
      if (hint.appliesTo(subject.found, reports.plans()))
        names.insert(hint.names().begin(), hint.names().end());
  return names;
}

/// The times are weighted means. The limit and the features are those of the
/// launch that contributes most time.
void Answerer::predictSite(Answer &answer, const BoundSite &bound,
                           const Settings &settings) const {
  Prediction mean{.assumptions = bound.assumptions};
  Prediction weightiest;
  double largestShareUs = -1;
  for (const auto &[launch, weight] : bound.launches) {
    auto one = predictOne(answer, launch, settings, &bound);
    if (!one)
      return;
    mean.timeUs += weight * one->timeUs;
    mean.dataDependent |= one->dataDependent;
    mean.isLowerBound |= one->isLowerBound;
    for (const std::string &name : one->unmodelled)
      if (std::ranges::count(mean.unmodelled, name) == 0)
        mean.unmodelled.push_back(name);
    // What makes the time a lower bound is said first, whichever launch has it.
    if (one->isLowerBound) {
      std::vector<Assumption> notes{one->assumptions.front()};
      addNew(notes, mean.assumptions);
      mean.assumptions = std::move(notes);
    }
    if (weight * one->timeUs.value > largestShareUs) {
      largestShareUs = weight * one->timeUs.value;
      weightiest = std::move(*one);
    }
  }
  addNew(mean.assumptions, weightiest.assumptions);
  mean.bounds = std::move(weightiest.bounds);
  mean.features = weightiest.features;
  mean.launch = std::move(weightiest.launch);
  mean.evidence = std::move(weightiest.evidence);
  answer.prediction = std::move(mean);
}

Answer Answerer::answer(const Subject &subject,
                        const Settings &settings) const {
  if (!subject.error.empty())
    return {.error = subject.error};
  if (!subject.found.kernel)
    return {.note = subject.site->kernel.empty()
                        ? "the kernel is chosen at run time"
                        : "defined in another file: give both reports to "
                          "gpufeat report"};
  Answer answer = begin(subject.found);
  answer.site = subject.site;
  if (!answer.error.empty())
    return answer;
  if (!subject.site) {
    answer.note = "no launch site";
    for (const std::string &note : subject.report->notes)
      answer.note += "; " + note;
    return answer;
  }
  try {
    const BoundSite bound = bindSite(*subject.site, *subject.found.kernel,
                                     *answer.device, settings);
    answer.unset = bound.unset;
    answer.count = bound.count;
    answer.countNeeds = bound.countNeeds;
    answer.assumedCalls = bound.assumedCalls;
    answer.launchesDiffer = bound.launches.size() > 1;
    if (!bound.launches.empty()) {
      answer.launch = bound.launches.front().launch;
      if (!bound.refusal.empty())
        throw Error("{}", bound.refusal);
      try {
        predictSite(answer, bound, settings);
      } catch (const UnknownSpan &) {
        answer.unset = bound.pointerNeeds;
        if (answer.unset.empty())
          throw;
      }
    }
  } catch (const std::exception &error) {
    answer.error = error.what();
  }
  if (!answer.prediction && answer.count == 0) {
    answer.error.clear();
    answer.unset.clear();
  }
  if (!answer.prediction && answer.error.empty() && answer.unset.empty())
    answer.note = subject.site->others.doubts.empty()
                      ? "never launched"
                      : describeDoubts(subject.site->others);
  return answer;
}

} // namespace gpufeat
