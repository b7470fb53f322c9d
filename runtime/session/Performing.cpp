// Does each kind of work, and puts it on the predicted clock and in the
// journal.
#include "models/emulator/grid/DefaultRounding.h"
#include "models/kernel/bounds/CopyTime.h"
#include "runtime/session/Call.h"
#include "runtime/session/Checks.h"

namespace gpufeat::standin {
namespace {

using emulator::Fault;

cudaError_t errorFor(Fault::Kind kind) {
  switch (kind) {
  case Fault::Kind::IllegalAddress:
    return cudaErrorIllegalAddress;
  case Fault::Kind::MisalignedAddress:
    return cudaErrorMisalignedAddress;
  case Fault::Kind::Assertion:
    return cudaErrorAssert;
  case Fault::Kind::Deadlock:
    return cudaErrorLaunchTimeout;
  default:
    return cudaErrorLaunchFailure;
  }
}

/// Calls `visit(y, z, bytes)` for each run of bytes that has no gap in any box.
template <class Visit>
void forEachRun(cudaExtent extent, std::initializer_list<Box> boxes,
                Visit visit) {
  if (std::ranges::all_of(
          boxes, [&](const Box &box) { return box.rowBytes == extent.width; }))
    extent = {extent.width * extent.height, 1, extent.depth};
  for (std::size_t z = 0; z < extent.depth; ++z)
    for (std::size_t y = 0; y < extent.height; ++y)
      visit(y, z, extent.width);
}

std::uint64_t bytesIn(cudaExtent extent) {
  return extent.width * extent.height * extent.depth;
}

/// The GPU copies and fills its own memory with a kernel.
double streamingUs(const Device &device, double bytes) {
  constexpr double kBytesPerUs = 1000; // At 1 GB/s.
  return device.emptyKernelUs + bytes / device.dramGbPerSecond / kBytesPerUs;
}

} // namespace

void Session::launch(Stream &stream, const KernelWork &work,
                     std::uint64_t node) {
  const emulator::DefaultRounding rounding;
  CudaFunction &function = *work.function;
  const emulator::Outcome outcome =
      gpu.launch(function.load(loader), work.launch);
  printed += outcome.printed;
  if (outcome.fault && outcome.fault->kind != Fault::Kind::Unsupported) {
    recorder::warn(outcome.fault->cause);
    journal.addFault(outcome.fault->cause);
    pendingError = errorFor(outcome.fault->kind);
    return;
  }
  if (outcome.fault)
    sayOnce(outcome.fault->cause);
  journal.addLaunch(
      function, work.launch, outcome,
      timeline.schedule(stream, Engine::Kernels, outcome.timeUs.value), node);
}

void Session::copy(Stream &stream, const CopyWork &work) {
  const std::uint64_t bytes = bytesIn(work.extent);
  if (bytes == 0)
    return;
  const emulator::Allocation *to = gpu.memory.find(addressOf(work.to.start)),
                             *from =
                                 gpu.memory.find(addressOf(work.from.start));
  forEachRun(work.extent, {work.to, work.from},
             [&](std::size_t y, std::size_t z, std::size_t length) {
               gpu.copy(work.to.row(y, z), work.from.row(y, z), length);
             });

  using enum file::CopyKind;
  const bool toGpu = to && to->placement != Placement::Host,
             fromGpu = from && from->placement != Placement::Host,
             pageable = !to || !from;
  const file::CopyKind kind = toGpu ? (fromGpu ? DeviceToDevice : HostToDevice)
                                    : (fromGpu ? DeviceToHost : HostToHost);
  const file::Interval interval =
      kind == DeviceToDevice
          ? timeline.schedule(stream, Engine::Kernels,
                              streamingUs(gpu.device, 2.0 * bytes))
          : timeline.schedule(
                stream, toGpu ? Engine::Upload : Engine::Download,
                CopyVolume::of(1, bytes, {toGpu, !pageable}).timeUs(system));
  // The host itself moves pageable memory through the driver's buffers.
  if (pageable)
    timeline.delayHost(interval.endNs);
  journal.addCopy({interval, bytes, kind, pageable});
}

void Session::fill(Stream &stream, const FillWork &work) {
  const std::uint64_t bytes = bytesIn(work.extent);
  if (bytes == 0)
    return;
  const std::span pattern(reinterpret_cast<const std::uint8_t *>(&work.value),
                          work.valueBytes);
  forEachRun(work.extent, {work.to},
             [&](std::size_t y, std::size_t z, std::size_t length) {
               gpu.fill(work.to.row(y, z), pattern, length);
             });
  journal.addCopy({timeline.schedule(stream, Engine::Kernels,
                                     streamingUs(gpu.device, bytes)),
                   bytes, file::CopyKind::Fill, 0});
}

void Session::perform(Stream &stream, const Graph &graph) {
  for (const Node *node : graph.inOrder())
    if (node->isEnabled)
      perform(stream, node->work, node->id);
}

void Session::perform(Stream &stream, const Work &work, std::uint64_t node) {
  if (pendingError != cudaSuccess)
    return;
  if (const auto *kernel = std::get_if<KernelWork>(&work)) {
    launch(stream, *kernel, node);
  } else if (const auto *copying = std::get_if<CopyWork>(&work)) {
    // A graph may outlive the memory that it names.
    copy(stream, node == 0 ? *copying : checkCopy(gpu, copying->asked));
  } else if (const auto *filling = std::get_if<FillWork>(&work)) {
    fill(stream, checkFill(gpu, *filling));
  } else if (const auto *host = std::get_if<HostWork>(&work)) {
    gpu.checkHostVisible();
    showPrinted();
    callProgram(host->run);
  } else if (const auto *child = std::get_if<ChildWork>(&work)) {
    perform(stream, *child->graph);
  } else if (const auto *wait = std::get_if<WaitWork>(&work)) {
    timeline.delay(stream, wait->event->timeNs.value_or(0));
  } else if (const auto *record = std::get_if<RecordWork>(&work)) {
    timeline.delay(stream, 0);
    record->event->timeNs = stream.endNs;
    record->event->capture.reset();
  } else if (const auto *allocation = std::get_if<AllocationWork>(&work)) {
    allocation->buffer->isAllocated = true;
  } else if (const auto *freeing = std::get_if<FreeWork>(&work)) {
    buffers.free(freeing->address, false);
  }
}

} // namespace gpufeat::standin
