// Reads buffers on a stream of its own once the launch's stream is idle. It
// never blocks on the program's work, which may itself wait for this launch.
#include "runtime/recorder/Sampler.h"

#include "runtime/recorder/Driver.h"

#include <cupti.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace gpufeat::recorder {
namespace {

using namespace std::chrono_literals;

// These keep a recording small and a long program near its own speed.
constexpr std::size_t kMaxLaunchesOfKernel = 8;
constexpr std::size_t kMaxBytesOfBuffer = 16 << 20;
constexpr std::uint64_t kMaxBytesOfProcess = 1 << 30;
constexpr auto kMaxWaitForStream = 2s;

bool containsAnyOf(std::string_view name, std::string_view words) {
  for (;;) {
    const std::size_t comma = words.find(',');
    if (name.find(words.substr(0, comma)) != std::string_view::npos)
      return true;
    if (comma == std::string_view::npos)
      return false;
    words.remove_prefix(comma + 1);
  }
}

bool isCapturing(CUstream stream) {
  CUstreamCaptureStatus status{};
  return !GPUFEAT_DRIVER(cuStreamIsCapturing, stream, &status) ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool becomesIdle(CUstream stream) {
  const auto deadline = std::chrono::steady_clock::now() + kMaxWaitForStream;
  while (!GPUFEAT_DRIVER(cuStreamQuery, stream)) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

/// A stream for the sampler's copies. While it lives, this thread's calls do
/// not spoil a graph that another stream is capturing.
struct OwnStream {
  OwnStream() {
    GPUFEAT_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    CUcontext context = nullptr;
    ready = GPUFEAT_DRIVER(cuCtxGetCurrent, &context) &&
            GPUFEAT_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING) &&
            cuptiGetStreamIdEx(context, stream, 0, &id) == CUPTI_SUCCESS &&
            cuptiGetDeviceId(context, &gpu) == CUPTI_SUCCESS;
  }
  OwnStream(const OwnStream &) = delete;
  ~OwnStream() {
    if (stream)
      GPUFEAT_DRIVER(cuStreamDestroy, stream);
    GPUFEAT_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
  }

  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUstream stream = nullptr;
  std::uint32_t id = 0, gpu = 0;
  bool ready = false;
};

} // namespace

bool Sampler::isWanted(const SampledLaunch &launch) {
  if (savedBytes >= kMaxBytesOfProcess || !containsAnyOf(launch.kernel, words))
    return false;
  auto &hashes = seen[std::string(launch.kernel)];
  return hashes.size() < kMaxLaunchesOfKernel && !isCapturing(launch.stream) &&
         hashes.insert(std::hash<std::string_view>{}(launch.arguments)).second;
}

void Sampler::sample(const SampledLaunch &launch) {
  if (const std::lock_guard lock(mutex); !isWanted(launch))
    return;
  const OwnStream own;
  if (!own.ready || !becomesIdle(launch.stream))
    return warn("the buffers of " + std::string(launch.kernel) +
                " were not sampled: its stream did not become idle");
  std::string gpu;
  appendBytes(gpu, own.gpu);
  log.add(file::SamplerStream{own.id}, gpu);

  // Whatever the driver knows as an address counts as a pointer.
  std::string_view rest = launch.arguments;
  for (std::uint16_t parameter = 0;; ++parameter) {
    const std::string_view value = file::takeArgument(rest);
    if (value.empty())
      return;
    CUdeviceptr address = 0;
    for (std::size_t offset = 0; offset + sizeof address <= value.size();
         offset += sizeof address) {
      std::memcpy(&address, &value[offset], sizeof address);
      saveBuffer(address,
                 {.call = launch.call,
                  .parameter = parameter,
                  .offset = static_cast<std::uint16_t>(offset)},
                 own.stream);
    }
  }
}

void Sampler::saveBuffer(CUdeviceptr address, file::Sample sample,
                         CUstream stream) {
  CUdeviceptr base = 0;
  std::size_t allocationBytes = 0;
  if (!address ||
      !GPUFEAT_DRIVER(cuMemGetAddressRange, &base, &allocationBytes, address))
    return;
  sample.bufferBytes = base + allocationBytes - address;
  std::string bytes(
      std::min<std::size_t>(sample.bufferBytes, kMaxBytesOfBuffer), '\0');
  if (!GPUFEAT_DRIVER(cuMemcpyDtoHAsync, bytes.data(), address, bytes.size(),
                      stream) ||
      !GPUFEAT_DRIVER(cuStreamSynchronize, stream))
    return;
  log.add(sample, bytes);
  const std::lock_guard lock(mutex);
  const bool hadRoom = savedBytes < kMaxBytesOfProcess;
  savedBytes += bytes.size();
  if (hadRoom && savedBytes >= kMaxBytesOfProcess)
    warn("1 GiB of buffers has been sampled; later kernels get no samples");
}

} // namespace gpufeat::recorder
