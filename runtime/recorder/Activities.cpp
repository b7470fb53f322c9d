// Turns CUPTI's activity records into the log's. It reads them as CUDA 12's
// structs, which later versions only extend.
#include "runtime/recorder/Activities.h"

#include <cupti.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <span>
#include <utility>

namespace gpufeat::recorder {
namespace {

/// CUPTI keeps a buffer until it is full and all its kernels have ended, and a
/// killed program loses it. So buffers are sized to last about 50 ms: a few
/// records for slow kernels, many for a stream of short ones.
class BufferPool {
public:
  std::span<std::uint8_t> lend() {
    const std::lock_guard lock(mutex);
    const auto now = std::chrono::steady_clock::now();
    const double lifetimes = (now - std::exchange(lastLent, now)) / kLifetime;
    nextBytes = std::clamp(nextBytes / std::max(lifetimes, 1 / kMaxGrowth),
                           kMinBytes, kMaxBytes);
    const auto bytes = static_cast<std::size_t>(nextBytes / 8) * 8;
    void *buffer = lentBytes < kMaxLentBytes ? std::malloc(bytes) : nullptr;
    if (!buffer)
      return {};
    lentBytes += bytes;
    return {static_cast<std::uint8_t *>(buffer), bytes};
  }

  void takeBack(std::span<std::uint8_t> buffer) {
    std::free(buffer.data());
    const std::lock_guard lock(mutex);
    lentBytes -= buffer.size();
  }

private:
  static constexpr std::chrono::duration<double, std::milli> kLifetime{50};
  static constexpr double kMinBytes = 2 << 10, kMaxBytes = 1 << 20;
  /// Slow, since a burst of launches may be a queue of long kernels.
  static constexpr double kMaxGrowth = 1.125;
  /// Past this CUPTI gets no buffer and drops records, which are counted.
  static constexpr std::size_t kMaxLentBytes = 256 << 20;

  std::mutex mutex;
  std::chrono::steady_clock::time_point lastLent;
  double nextBytes = kMinBytes;
  std::size_t lentBytes = 0;
};

template <class Activity> file::Interval intervalOf(const Activity &activity) {
  return {activity.start, activity.end, activity.deviceId, activity.streamId};
}

file::CopyKind kindOf(const CUpti_ActivityMemcpy5 &copy) {
  switch (copy.copyKind) {
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
    return file::CopyKind::HostToDevice;
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
    return file::CopyKind::DeviceToHost;
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
    return file::CopyKind::HostToHost;
  case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
    return file::CopyKind::PeerToPeer;
  default:
    return file::CopyKind::DeviceToDevice;
  }
}

class Translator {
public:
  explicit Translator(Log &log) : log(log) {}

  void translate(std::uint8_t *buffer, std::size_t validBytes,
                 std::size_t dropped) {
    const std::lock_guard lock(mutex);
    records.clear();
    CUpti_Activity *activity = nullptr;
    while (validBytes > 0 &&
           cuptiActivityGetNextRecord(buffer, validBytes, &activity) ==
               CUPTI_SUCCESS)
      add(activity);
    if (dropped > 0)
      encode(records, file::Dropped{dropped});
    log.addEncoded(records);
  }

private:
  void add(const void *activity) {
    switch (static_cast<const CUpti_Activity *>(activity)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return add(*static_cast<const CUpti_ActivityKernel9 *>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return add(*static_cast<const CUpti_ActivityMemcpy5 *>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return add(*static_cast<const CUpti_ActivityMemcpyPtoP4 *>(activity),
                 file::CopyKind::PeerToPeer);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return add(*static_cast<const CUpti_ActivityMemset4 *>(activity),
                 file::CopyKind::Fill);
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return add(*static_cast<const CUpti_ActivityDevice4 *>(activity));
    default:
      return;
    }
  }

  void add(const CUpti_ActivityKernel9 &kernel) {
    using U32 = std::uint32_t;
    std::string cluster;
    if (kernel.clusterX * kernel.clusterY * kernel.clusterZ > 1)
      for (const U32 extent :
           {kernel.clusterX, kernel.clusterY, kernel.clusterZ})
        appendBytes(cluster, extent);
    encode(records,
           file::Kernel{.interval = intervalOf(kernel),
                        .node = kernel.graphNodeId,
                        .call = kernel.correlationId,
                        .name = idOfName(kernel.name ? kernel.name : ""),
                        .grid = {U32(kernel.gridX), U32(kernel.gridY),
                                 U32(kernel.gridZ)},
                        .block = {U32(kernel.blockX), U32(kernel.blockY),
                                  U32(kernel.blockZ)},
                        .dynamicSharedBytes = U32(kernel.dynamicSharedMemory),
                        .staticSharedBytes = U32(kernel.staticSharedMemory),
                        .localBytes = kernel.localMemoryPerThread,
                        .registers = kernel.registersPerThread},
           cluster);
  }

  void add(const CUpti_ActivityMemcpy5 &copy) {
    add(copy, kindOf(copy),
        copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
            copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
  }

  template <class Activity>
  void add(const Activity &copy, file::CopyKind kind, bool pageable = false) {
    encode(records, file::Copy{intervalOf(copy), copy.bytes, kind, pageable});
  }

  void add(const CUpti_ActivityDevice4 &gpu) {
    if (!gpu.isCudaVisible)
      return;
    encode(records, file::GpuLimits{gpu.maxWarpsPerMultiprocessor *
                                        gpu.numThreadsPerWarp,
                                    gpu.maxBlocksPerMultiprocessor,
                                    gpu.maxRegistersPerMultiprocessor,
                                    gpu.maxSharedMemoryPerMultiprocessor});
    encode(
        records,
        file::Gpu{gpu.id,
                  gpu.computeCapabilityMajor * 10 + gpu.computeCapabilityMinor,
                  gpu.numMultiprocessors, gpu.coreClockRate, gpu.l2CacheSize,
                  gpu.globalMemorySize},
        gpu.name ? gpu.name : "");
  }

  std::uint32_t idOfName(std::string_view name) {
    auto known = names.find(name);
    if (known == names.end()) {
      known = names.emplace(name, names.size()).first;
      encode(records, file::Name{known->second}, name);
    }
    return known->second;
  }

  Log &log;
  std::mutex mutex;
  std::string records;
  std::map<std::string, std::uint32_t, std::less<>> names;
};

Translator *translator;
BufferPool *pool;

void CUPTIAPI lendBuffer(std::uint8_t **buffer, std::size_t *bytes,
                         std::size_t *maxRecords) {
  const std::span<std::uint8_t> lent = pool->lend();
  *buffer = lent.data();
  *bytes = lent.size();
  *maxRecords = 0;
}

void CUPTIAPI takeBuffer(CUcontext context, std::uint32_t stream,
                         std::uint8_t *buffer, std::size_t bytes,
                         std::size_t validBytes) {
  std::size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  withoutExceptions(
      [&] { translator->translate(buffer, validBytes, dropped); });
  pool->takeBack({buffer, bytes});
}

} // namespace

void countLastDrops() { takeBuffer(nullptr, 0, nullptr, 0, 0); }

CUptiResult traceActivities(Log &log) {
  translator = new Translator(log);
  pool = new BufferPool;
  CUptiResult result = cuptiActivityRegisterCallbacks(lendBuffer, takeBuffer);
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
        CUPTI_ACTIVITY_KIND_MEMSET})
    if (result == CUPTI_SUCCESS)
      result = cuptiActivityEnable(kind);
  return result;
}

} // namespace gpufeat::recorder
