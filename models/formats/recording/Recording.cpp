// Joins each timed kernel with its arguments and samples, and merges processes.
#include "models/formats/recording/Recording.h"

#include "models/formats/launch/Arguments.h"
#include "models/formats/recording/LaunchIndex.h"
#include "models/formats/recording/Manifest.h"
#include "models/formats/recording/OutcomeReader.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace gpufeat {
namespace {

namespace file = process_file;

constexpr size_t kMaxKindsOfGpu = 256, kMaxMpiFunctions = 4096;
constexpr size_t kMaxRememberedLaunches = 1 << 12;

constexpr std::uint32_t kAnyGpu = ~0U;

using ProcessIndices = std::unordered_map<std::string, unsigned>;

/// Adds one process. The recorder writes names, arguments and samples before
/// the kernels that they belong to.
class ProcessMerger {
public:
  /// Without an `index`, it keeps only the totals.
  ProcessMerger(Recording &recording, ProcessIndices &processIndices,
                LaunchIndex *index)
      : recording(recording), processIndices(processIndices), index(index) {}

  void merge(const std::filesystem::path &path) {
    ProcessReader reader(path);
    if (!reader.next() || reader.tag() != file::Tag::Process)
      throw Error("it ends before its first record; was the disk full?");
    const auto [first, host] = reader.as<file::Process>();
    process =
        indexOf(Recording::Process{std::string(host), first.pid, first.rank});
    while (reader.next())
      add(reader);
    noteGaps(first.state, reader.wasCutShort());
  }

private:
  void add(const ProcessReader &reader) {
    const auto addAs = [&]<class Record>(Record) {
      if (reader.tag() == Record::kTag)
        std::apply([&](auto... parts) { add(parts...); }, reader.as<Record>());
    };
    std::apply(
        [&](auto... kinds) { (addAs(kinds), ...); },
        std::tuple<file::Gpu, file::Name, file::Arguments, file::NodeArguments,
                   file::Kernel, file::Copy, file::Sample, file::SamplerStream,
                   file::Dropped, file::NotStarted, file::GpuLimits,
                   file::MpiStart, file::MpiCall>());
    outcomes.read(reader);
  }

  void add(const file::Gpu &gpu, std::string_view name) {
    gpus[gpu.ordinal] = indexOf(
        Recording::Gpu{std::string(name), gpu.architecture, gpu.multiprocessors,
                       gpu.clockKhz, gpu.l2Bytes, gpu.memoryBytes, nextLimits});
  }
  void add(file::GpuLimits limits, std::string_view) { nextLimits = limits; }
  void add(file::Name name, std::string_view text) { names[name.id] = text; }
  void add(file::Arguments record, std::string_view bytes) {
    argumentsOfCall[record.call] = bytes;
  }
  void add(file::NotStarted record, std::string_view) {
    argumentsOfCall.erase(record.call);
    samplesOfCall.erase(record.call);
  }
  void add(file::NodeArguments record, std::string_view bytes) {
    argumentsOfNode[record.node][record.call] = bytes;
  }
  void add(file::SamplerStream record, std::string_view tail) {
    std::uint32_t gpu = kAnyGpu;
    if (tail.size() == sizeof gpu)
      std::memcpy(&gpu, tail.data(), sizeof gpu);
    samplerStreams.emplace(gpu, record.stream);
  }
  void add(file::Dropped record, std::string_view) {
    dropped += record.records;
  }

  void add(const file::Sample &sample, std::string_view bytes) {
    if (bytes.empty() || !index)
      return;
    samplesOfCall[sample.call].push_back(
        {.parameter = sample.parameter,
         .offset = sample.offset,
         .contents = {.pattern = Contents::Pattern::Bytes,
                      .bytes = std::make_shared<std::vector<std::uint8_t>>(
                          bytes.begin(), bytes.end())},
         .origin = bytes.size() == sample.bufferBytes
                       ? "the recording"
                       : fmt::format("the recording's first {} of {} bytes",
                                     bytes.size(), sample.bufferBytes)});
  }

  void add(const file::Kernel &kernel, std::string_view cluster) {
    const std::string arguments = takeArguments(kernel);
    auto samples = samplesOfCall.extract(kernel.call);
    if (!isTimed(kernel.interval))
      return;
    if (!names.contains(kernel.name))
      throw Error("damaged: a kernel has no name");
    withoutArguments += arguments == file::kUnknownArguments;
    ++recording.kernelCount;
    recording.kernelNs += spanOf(kernel.interval).durationNs;
    if (!index)
      return;
    const unsigned outcome = recording.isPredicted() ? outcomes.take() : 0;
    const unsigned launch = launchOf(kernel, cluster, arguments);
    auto &hints = recording.launches[launch].samples;
    if (samples && hints.empty())
      hints = std::move(samples.mapped());
    recording.runs.push_back(
        {spanOf(kernel.interval), launch, kernel.node != 0, outcome});
  }

  void add(const file::Copy &copy, std::string_view) {
    if (copy.kind > file::CopyKind::Fill)
      throw Error("damaged: a copy is of no known kind");
    if (samplerStreams.contains({copy.interval.gpu, copy.interval.stream}) ||
        samplerStreams.contains({kAnyGpu, copy.interval.stream}) ||
        !isTimed(copy.interval))
      return;
    ++recording.copyCount;
    if (index)
      recording.copies.push_back(
          {spanOf(copy.interval), copy.bytes, copy.kind, copy.pageable != 0});
  }

  void add(file::MpiStart start, std::string_view) {
    if (recording.isPredicted())
      return;
    recording.processes[process].mpiStartNs = start.timeNs;
    recording.originNs = std::min(recording.originNs, start.timeNs);
  }

  void add(const file::MpiCall &call, std::string_view) {
    file::Interval interval{call.startNs, call.endNs, 0, call.thread};
    if (recording.isPredicted())
      interval.startNs = interval.endNs = 0;
    else if (!isTimed(interval))
      return;
    if (!names.contains(call.name))
      throw Error("damaged: an MPI call has no name");
    ++recording.mpiCallCount;
    if (!index)
      return;
    const auto [function, isNew] = mpiFunctions.try_emplace(call.name);
    if (isNew)
      function->second = indexOfMpiFunction(names[call.name]);
    recording.mpiCalls.push_back(
        {spanOf(interval), call.bytes, function->second});
  }

  /// Most launches repeat an earlier one byte for byte, and need no decoding.
  unsigned launchOf(file::Kernel kernel, std::string_view cluster,
                    const std::string &arguments) {
    const unsigned ordinal = kernel.interval.gpu;
    kernel.interval = {.gpu = ordinal};
    kernel.node = kernel.call = 0;
    key.assign(reinterpret_cast<const char *>(&kernel), sizeof kernel);
    key.append(1, static_cast<char>(cluster.size())).append(cluster) +=
        arguments;
    if (launchOfBytes.size() > kMaxRememberedLaunches)
      launchOfBytes.clear();
    const auto [launch, isNew] = launchOfBytes.try_emplace(key);
    if (isNew)
      launch->second = index->find(kernel, cluster, names[kernel.name],
                                   arguments, gpuOfOrdinal(ordinal));
    return launch->second;
  }

  std::string takeArguments(const file::Kernel &kernel) {
    if (kernel.node == 0) {
      if (auto entry = argumentsOfCall.extract(kernel.call))
        return std::move(entry.mapped());
    } else {
      const auto &history = argumentsOfNode[kernel.node];
      if (auto later = history.upper_bound(kernel.call);
          later != history.begin())
        return std::prev(later)->second;
    }
    return std::string(file::kUnknownArguments);
  }

  /// A process's GPU work and its MPI calls come in two files.
  unsigned indexOf(const Recording::Process &described) {
    const auto [entry, isNew] = processIndices.try_emplace(
        describeProcess(described), recording.processes.size());
    if (isNew)
      recording.processes.push_back(described);
    return entry->second;
  }

  unsigned indexOf(const Recording::Gpu &gpu) {
    if (recording.gpus.size() > kMaxKindsOfGpu)
      throw Error("damaged: more than {} kinds of GPU", kMaxKindsOfGpu);
    if (std::ranges::count(recording.gpus, gpu) == 0)
      recording.gpus.push_back(gpu);
    return std::ranges::find(recording.gpus, gpu) - recording.gpus.begin();
  }

  unsigned indexOfMpiFunction(const std::string &name) {
    std::vector<std::string> &all = recording.mpiFunctions;
    const unsigned place = std::ranges::find(all, name) - all.begin();
    if (place >= kMaxMpiFunctions)
      throw Error("damaged: more than {} MPI functions", kMaxMpiFunctions);
    if (place == all.size())
      all.push_back(name);
    return place;
  }

  unsigned gpuOfOrdinal(unsigned ordinal) {
    const auto known = gpus.find(ordinal);
    return known == gpus.end() ? indexOf(Recording::Gpu{}) : known->second;
  }

  bool isTimed(const file::Interval &interval) {
    const bool timed =
        interval.startNs > 0 && interval.endNs >= interval.startNs;
    untimed += !timed;
    if (timed)
      recording.originNs = std::min(recording.originNs, interval.startNs);
    return timed;
  }

  Recording::Span spanOf(const file::Interval &interval) const {
    return {interval.startNs, interval.endNs - interval.startNs, process,
            interval.gpu, interval.stream};
  }

  void noteGaps(int state, bool cutShort) {
    const auto note = [&](const std::string &text) {
      recording.gaps.push_back(fmt::format(
          "{}: {}", describeProcess(recording.processes[process]), text));
    };
    if (state > 0)
      note(fmt::format("its end is missing, since writing failed: {}",
                       std::strerror(state)));
    else if (state == file::Process::kRunning || cutShort)
      note("its end may be missing: it was killed or is still running, or its "
           "file was cut short");
    if (dropped > 0)
      note(fmt::format("CUPTI dropped {} records", dropped));
    untimed += argumentsOfCall.size();
    if (untimed > 0)
      note(fmt::format("kernels or copies left out for lack of a time: {}",
                       untimed));
    if (withoutArguments > 0)
      note(fmt::format("launches whose arguments are unknown: {}",
                       withoutArguments));
  }

  Recording &recording;
  ProcessIndices &processIndices;
  LaunchIndex *index;
  unsigned process = 0;
  std::string key;
  std::unordered_map<std::string, unsigned> launchOfBytes;
  file::GpuLimits nextLimits{};
  std::unordered_map<std::uint32_t, unsigned> gpus, mpiFunctions;
  std::unordered_map<std::uint32_t, std::string> names, argumentsOfCall;
  std::unordered_map<std::uint64_t, std::map<std::uint64_t, std::string>>
      argumentsOfNode;
  std::unordered_map<std::uint32_t, std::vector<BufferHint>> samplesOfCall;
  std::set<std::pair<std::uint32_t, std::uint32_t>> samplerStreams;
  OutcomeReader outcomes{recording, names};
  std::uint64_t dropped = 0, untimed = 0, withoutArguments = 0;
};

void mergeProcesses(const std::string &prefix, Recording &recording,
                    LaunchIndex *index) {
  ProcessIndices processIndices;
  for (const std::filesystem::path &path : processFiles(prefix))
    try {
      ProcessMerger(recording, processIndices, index).merge(path);
    } catch (const Error &error) {
      recording.errors.push_back(
          fmt::format("{}: {}", path.string(), error.what()));
    }
}

template <class Event> void sortByStart(std::vector<Event> &events) {
  const auto start = [](const Event &event) { return event.span.startNs; };
  if (!std::ranges::is_sorted(events, {}, start))
    std::ranges::stable_sort(events, {}, start);
}

} // namespace

Launch recordedLaunch(const Recording::DistinctLaunch &launch,
                      const Kernel &kernel) {
  const auto [x, y, z] = launch.cluster;
  return {.grid = launch.grid,
          .block = launch.block,
          .dynamicSharedBytes = launch.dynamicSharedBytes,
          .arguments = parseArguments(launch.args, kernel),
          .cluster = {x, y, z}};
}

std::string describeCopy(file::CopyKind kind) {
  constexpr const char *kNames[] = {"host to device",   "device to host",
                                    "device to device", "host to host",
                                    "peer to peer",     "fill"};
  return kNames[static_cast<size_t>(kind)];
}

std::string describeProcess(const Recording::Process &process) {
  const std::string place =
      fmt::format("process {} on {}", process.pid, process.host);
  return process.rank < 0 ? place
                          : fmt::format("rank {} ({})", process.rank, place);
}

Recording summariseProcesses(const std::string &prefix, Manifest manifest) {
  Recording recording{.manifest = std::move(manifest)};
  mergeProcesses(prefix, recording, nullptr);
  return recording;
}

Recording readRecording(const std::filesystem::path &folder) {
  Recording recording{.manifest = readManifest(folder)};
  mergeProcesses(folder / "", recording,
                 std::make_unique<LaunchIndex>(recording).get());
  if (recording.processes.empty() && recording.errors.empty())
    throw Error("{}: nothing was recorded there", folder.string());
  sortByStart(recording.runs);
  sortByStart(recording.copies);
  sortByStart(recording.mpiCalls);
  orderLaunchesByFirstRun(recording);
  return recording;
}

} // namespace gpufeat
