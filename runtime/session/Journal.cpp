#include "runtime/session/Journal.h"

#include "models/base/Checksum.h"
#include "models/base/Files.h"
#include "models/formats/recording/Emulation.h"
#include "runtime/log/LaunchArguments.h"
#include "runtime/objects/Timeline.h"

#include <fmt/ranges.h>

namespace gpufeat::standin {
namespace {

using U32 = std::uint32_t;

std::uint8_t flagsOf(const emulator::Outcome &outcome, const Launch &launch) {
  using enum file::Outcome::Flag;
  return (outcome.dataDependent ? DataDependent : 0) |
         (outcome.isComputed ? 0 : NotComputed) |
         (outcome.isSkipped ? Skipped : 0) |
         (launch.cooperative ? Cooperative : 0);
}

} // namespace

Journal::Journal(std::filesystem::path folder, const char *prefix,
                 const emulator::Gpu &gpu)
    : folder(std::move(folder)), gpu(gpu), log(prefix) {
  const Device &device = gpu.device;
  log.add(file::GpuLimits{device.maxThreadsPerSm, device.maxBlocksPerSm,
                          device.registersPerSm, device.sharedBytesPerSm});
  log.add(file::Gpu{0, device.architecture, device.multiprocessors,
                    U32(device.clockMhz * 1000), std::uint64_t(device.l2Bytes),
                    std::uint64_t(device.memoryBytes)},
          device.name);
}

std::uint32_t Journal::idOf(const std::string &text) {
  if (text.empty())
    return 0;
  const auto [entry, isNew] = names.try_emplace(text, names.size() + 1);
  if (isNew)
    log.add(file::Name{entry->second}, text);
  return entry->second;
}

void Journal::saveOnce(const CudaFunction &function) {
  if (!saved.insert(&function).second)
    return;
  // Named by its contents, so that every rank writes the same file.
  const std::string text = serializeReport(function.report);
  const std::filesystem::path path =
      folder / emulation::kReportsFolder /
      fmt::format("{:016x}{}", checksum<std::uint64_t>(text), kReportSuffix);
  recorder::withoutExceptions([&] {
    if (!exists(path))
      writeFileAtomically(path, text);
  });
}

std::string Journal::describeArguments(const Launch &launch) const {
  recorder::ArgumentTail tail;
  for (const Argument &argument : launch.arguments) {
    tail.add(argument.bytes.data(), argument.bytes.size());
    std::uint64_t address = 0;
    if (argument.bytes.size() != sizeof address)
      continue;
    std::memcpy(&address, argument.bytes.data(), sizeof address);
    if (const emulator::Allocation *pointee = gpu.memory.find(address))
      tail.addPointee(address, pointee->address, pointee->placement);
  }
  return tail.finish();
}

void Journal::addLaunch(const CudaFunction &function, const Launch &launch,
                        const emulator::Outcome &outcome,
                        file::Interval interval, std::uint64_t node) {
  saveOnce(function);
  const Kernel &kernel = function.kernel();
  const U32 call = ++calls, name = idOf(kernel.mangledName);
  const auto idOfList = [&](const std::vector<std::string> &items) {
    return idOf(fmt::to_string(fmt::join(items, "\n")));
  };
  if (node == 0)
    log.add(file::Arguments{call}, describeArguments(launch));
  else
    log.add(file::NodeArguments{node, call}, describeArguments(launch));
  const double highUs = outcome.timeUs.high;
  log.add(file::Outcome{
      .lowNs = toNanoseconds(outcome.timeUs.low),
      .highNs = std::isfinite(highUs) && highUs > 0 ? toNanoseconds(highUs) : 0,
      .limit = idOf(std::string(outcome.limit)),
      .unmodelled = idOfList(outcome.unmodelled),
      .notes = idOfList(outcome.notes),
      .data = static_cast<file::Outcome::Data>(outcome.data),
      .flags = flagsOf(outcome, launch),
      .coldPerMille = std::uint16_t(std::lround(outcome.coldShare * 1000))});

  const Dim3 &grid = launch.grid, &block = launch.block,
             cluster = clusterOf(kernel, launch);
  std::string clusterTail;
  if (cluster.volume() > 1)
    for (const std::uint64_t extent : {cluster.x, cluster.y, cluster.z})
      recorder::appendBytes(clusterTail, U32(extent));
  const Occupancy &uses = function.uses;
  log.add(file::Kernel{.interval = interval,
                       .node = node,
                       .call = call,
                       .name = name,
                       .grid = {U32(grid.x), U32(grid.y), U32(grid.z)},
                       .block = {U32(block.x), U32(block.y), U32(block.z)},
                       .dynamicSharedBytes = U32(launch.dynamicSharedBytes),
                       .staticSharedBytes = uses.staticSharedBytes,
                       .localBytes = uses.stackBytes,
                       .registers = uses.registers},
          clusterTail);
  if (outcome.observation &&
      outcome.observation->size() <= file::Observation::kMaxBytes)
    log.add(file::Observation{call}, *outcome.observation);
  if (outcome.fault)
    log.add(file::Fault{call}, outcome.fault->cause);
  isFlushed = false;
}

void Journal::addFault(std::string_view cause) {
  log.add(file::Fault{++calls}, cause);
  log.flush();
}

void Journal::addCopy(const file::Copy &copy) {
  log.add(copy);
  isFlushed = false;
}

void Journal::addStop(file::Stopped::Reason reason, std::string_view cause) {
  log.add(file::Stopped{reason}, cause);
}

void Journal::addComputing() {
  const auto now = static_cast<std::uint64_t>(gpu.secondsSpent() * 1000);
  if (std::exchange(millisecondsSpent, now) != now)
    log.add(file::Computing{now});
}

void Journal::flushSoon() {
  constexpr int kPausePerFlush = 50;
  const auto start = std::chrono::steady_clock::now();
  if (isFlushed || (start < nextFlush && !isFinished))
    return;
  addComputing();
  log.flush();
  isFlushed = true;
  const auto end = std::chrono::steady_clock::now();
  nextFlush = end + (end - start) * kPausePerFlush;
}

void Journal::finish() {
  addComputing();
  log.finish();
  isFinished = true;
}

} // namespace gpufeat::standin
