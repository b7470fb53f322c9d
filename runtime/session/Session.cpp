// A session's start and end, its streams, and waiting for them.
#include "runtime/session/Session.h"

#include "models/base/Text.h"
#include "models/formats/recording/Emulation.h"

#include <unistd.h>

namespace gpufeat::standin {
namespace {

std::string setting(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

emulator::Gpu::Options optionsFromEnvironment() {
  constexpr double kSecondsBetweenLines = 10;
  emulator::Gpu::Options options;
  const double budget = options.budgetSeconds =
      parseNumber(setting(emulation::kBudgetVariable))
          .value_or(options.budgetSeconds);
  options.timingOnly = std::getenv(emulation::kTimingOnlyVariable) != nullptr;
  options.progress = [budget](const Kernel &kernel, double spent) {
    static std::atomic<long> shown;
    if (const auto due = static_cast<long>(spent / kSecondsBetweenLines);
        shown.exchange(due) < due)
      recorder::warn(fmt::format("computing {:.80}: {:.0f} s of {:g}",
                                 kernel.name, spent, budget));
  };
  return options;
}

std::shared_ptr<const Model> modelFromEnvironment() {
  const std::string folder = setting(emulation::kModelVariable);
  return folder.empty() ? bundledModel() : loadModel(folder);
}

std::vector<std::filesystem::path> reportsFromEnvironment() {
  const std::string list = setting(emulation::kReportsVariable);
  const std::vector<std::string_view> lines = splitWords(list, "\n");
  return {lines.begin(), lines.end()};
}

} // namespace

thread_local bool nullStreamIsPerThread;

Session::Session()
    : gpu(findDevice(setting(emulation::kDeviceVariable)),
          modelFromEnvironment(), optionsFromEnvironment()),
      journal(setting(emulation::kFolderVariable),
              setting(file::kPrefixVariable).c_str(), gpu),
      loader(gpu, CudaToolkit::at(setting(emulation::kToolkitVariable)),
             setting(emulation::kFolderVariable), reportsFromEnvironment(),
             [this](const std::string &message) { sayOnce(message); }),
      system(offload::findSystem(offload::kDefaultSystem)) {}

std::shared_ptr<Graph> Session::shareGraph(const void *handle) {
  Graph::of(handle);
  const auto found = kept.find(handle);
  require(found != kept.end());
  return std::static_pointer_cast<Graph>(found->second);
}

cudaStream_t Session::addStream(unsigned flags, int priority) {
  return keep(std::make_shared<Stream>(++lastStreamId, flags, priority));
}

Stream &Session::stream(cudaStream_t handle) {
  if (handle == cudaStreamPerThread || (!handle && nullStreamIsPerThread)) {
    cudaStream_t &own = threadStreams[std::this_thread::get_id()];
    handle = own = own ? own : addStream(cudaStreamDefault, 0);
  }
  return !handle || handle == cudaStreamLegacy ? *legacyStream
                                               : Stream::of(handle);
}

Stream &Session::streamForWork(cudaStream_t handle) {
  Stream &found = stream(handle);
  std::erase_if(captures, [](const auto &each) { return each.expired(); });
  if (found.isLegacy())
    for (const auto &each : captures)
      if (const auto capture = each.lock();
          std::ranges::any_of(capture->streams, &Stream::isBlocking))
        capture->refuse(cudaErrorStreamCaptureImplicit);
  return found;
}

void Session::submit(cudaStream_t handle, Work work) {
  Stream &to = streamForWork(handle);
  if (!to.capture)
    return perform(*to.shared_from_this(), work, 0);
  require(!to.capture->isInvalidated, cudaErrorStreamCaptureInvalidated);
  to.frontier = {&to.capture->graph->add(std::move(work), to.frontier)};
}

void Session::record(cudaStream_t handle, Event &event) {
  const Stream &in = stream(handle);
  if (!in.capture)
    return submit(handle, RecordWork{event.shared_from_this()});
  event.capture = in.capture;
  event.frontier = in.frontier;
}

void Session::launchGraph(cudaStream_t handle, const Graph &graph) {
  Stream &to = streamForWork(handle);
  if (to.capture)
    submit(handle, ChildWork{graph.clone()});
  else
    perform(*to.shared_from_this(), graph);
}

void Session::showPrinted() {
  if (printed.empty())
    return;
  std::fwrite(printed.data(), 1, printed.size(), stdout);
  std::fflush(stdout);
  printed.clear();
}

void Session::synchronise(std::uint64_t untilNs) {
  timeline.delayHost(untilNs);
  showPrinted();
  stickyError = pendingError;
  require(stickyError == cudaSuccess, stickyError);
  gpu.checkHostVisible();
}

void Session::synchronise(Stream &stream) {
  if (stream.capture)
    stream.capture->refuse(cudaErrorStreamCaptureUnsupported);
  synchronise(timeline.readyNs(stream));
}

void Session::reset() {
  timeline.delayHost(timeline.endNs());
  showPrinted();
  kept.clear();
  threadStreams.clear();
  textures.clear();
  limits.clear();
  buffers.freeAll();
  currentPool = defaultPool;
  defaultPool->usedBytes = 0;
  stickyError = pendingError = cudaSuccess;
  for (const auto &module : registry().modules)
    module->reset(loader);
}

void Session::finish() {
  showPrinted();
  journal.finish();
}

void Session::stop(file::Stopped::Reason reason, std::string_view cause) {
  journal.addStop(reason, cause);
  finish();
  // Not `exit`: the program's own handlers might write results.
  std::fflush(nullptr);
  _exit(emulation::kStoppedStatus);
}

void Session::sayOnce(const std::string &message) {
  if (said.insert(message).second)
    recorder::warn(message);
}

} // namespace gpufeat::standin
