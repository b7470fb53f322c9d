// One library that answers as both libcuda and libcupti. A CUfunction is a
// standin::Kernel, and a CUgraph and its one node are both a standin::Launch.
#include "StandIn.h"

#pragma GCC visibility push(default)
#include <cupti.h>
#pragma GCC visibility pop

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace {

constexpr std::size_t kRecordBytes = 512;
constexpr std::uint32_t kSamplerStream = 99;

struct State {
  CUpti_CallbackFunc callback = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::recursive_mutex mutex;
  std::uint8_t *buffer = nullptr;
  std::size_t bufferBytes = 0, usedBytes = 0, dropped = 0;
  std::uint64_t clockNs = 1000000;
  std::atomic<std::uint32_t> calls = 0;
  std::map<CUdeviceptr, std::size_t> allocations;
  std::map<CUdeviceptr, standin::Memory> memoryOfAllocation;
  standin::Launch executable{};
};
State &state = *new State;

void deliver() {
  const std::lock_guard lock(state.mutex);
  if (state.buffer)
    state.complete(nullptr, 0, std::exchange(state.buffer, nullptr),
                   state.bufferBytes, std::exchange(state.usedBytes, 0));
}

template <class Record> void emit(const Record &record) {
  static_assert(sizeof record <= kRecordBytes);
  const std::lock_guard lock(state.mutex);
  if (!state.request)
    return;
  if (state.usedBytes + kRecordBytes > state.bufferBytes)
    deliver();
  std::size_t maxRecords = 0;
  if (!state.buffer)
    state.request(&state.buffer, &state.bufferBytes, &maxRecords);
  std::memcpy(state.buffer + state.usedBytes, &record, sizeof record);
  state.usedBytes += kRecordBytes;
}

template <class Record> void emitTimed(Record record, std::uint64_t ns) {
  const std::lock_guard lock(state.mutex);
  if (ns > 0) {
    record.start = state.clockNs;
    record.end = state.clockNs += ns;
  }
  emit(record);
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id,
            const void *data) {
  if (state.enabled.contains({domain, id}))
    state.callback(nullptr, domain, id, data);
}

template <class Work>
void call(CUpti_CallbackId id, const void *parameters, const char *symbol,
          Work work) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionParams = parameters,
                          .functionReturnValue = &result,
                          .symbolName = symbol,
                          .correlationId = ++state.calls};
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  work(data.correlationId);
  data.callbackSite = CUPTI_API_EXIT;
  notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

template <class Handle> Handle handleOf(const void *object) {
  return static_cast<Handle>(const_cast<void *>(object));
}

void run(const standin::Launch &launch, std::uint32_t call, const void *node) {
  CUpti_ActivityKernel9 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = launch.kernel->name;
  record.correlationId = call;
  record.graphNodeId = reinterpret_cast<std::uintptr_t>(node);
  record.deviceId = launch.gpu;
  record.streamId = launch.stream;
  record.gridX = launch.grid;
  record.blockX = launch.block;
  record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
  record.clusterX = launch.cluster;
  record.clusterY = record.clusterZ = launch.cluster > 0;
  record.registersPerThread = 24;
  record.staticSharedMemory = 256;
  emitTimed(record, launch.durationNs);
}

void copy(CUpti_ActivityMemcpyKind kind, std::uint64_t bytes,
          std::uint32_t stream) {
  emitTimed(
      CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                            .copyKind = std::uint8_t(kind),
                            .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
                            .bytes = bytes,
                            .streamId = stream},
      2000);
}

void notifyNode(CUpti_CallbackId id, const void *node, const void *original) {
  CUpti_GraphData graph{.node = handleOf<CUgraphNode>(node),
                        .originalNode = handleOf<CUgraphNode>(original)};
  CUpti_ResourceData data{.resourceDescriptor = &graph};
  notify(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

} // namespace

void standin::initialise() {
  // From now on this name means the stand-in, even beside a real driver.
  dlopen("libcuda.so.1", RTLD_LAZY);
  const char *path = std::getenv("CUDA_INJECTION64_PATH");
  if (void *library = path ? dlopen(path, RTLD_NOW) : nullptr)
    reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  const char *first = std::getenv("STANDIN_GPU");
  for (const std::uint32_t id : {0, 1})
    emit(CUpti_ActivityDevice4{.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                               .l2CacheSize = 48 << 20,
                               .numThreadsPerWarp = 32,
                               .numMultiprocessors = 70,
                               .maxWarpsPerMultiprocessor = 48,
                               .maxSharedMemoryPerMultiprocessor = 100 << 10,
                               .computeCapabilityMajor = 12,
                               .id = id,
                               .name = id      ? "Second GPU"
                                       : first ? first
                                               : "First GPU",
                               .isCudaVisible = 1});
}

void standin::launch(const Launch &launch) {
  auto *const f = handleOf<CUfunction>(launch.kernel);
  auto *const pointers = const_cast<void **>(launch.arguments.data());
  const auto through = [&](CUpti_CallbackId id, const auto &parameters) {
    call(id, &parameters, launch.kernel->name, [&](std::uint32_t number) {
      if (launch.call == Call::Captured)
        notifyNode(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &launch, nullptr);
      else if (launch.call != Call::Lost)
        run(launch, number, nullptr);
    });
  };
  if (launch.call == Call::Extended) {
    const CUlaunchConfig config{};
    return through(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
                   cuLaunchKernelEx_ptsz_params{&config, f, pointers});
  }
  if (launch.call == Call::Cooperative)
    return through(
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
        cuLaunchCooperativeKernel_params{.f = f, .kernelParams = pointers});
  if (launch.call != Call::Packed)
    return through(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                   cuLaunchKernel_params{.f = f, .kernelParams = pointers});
  char block[256];
  std::size_t offset = 0, bytes = 0;
  for (std::size_t i = 0; !cuFuncGetParamInfo(f, i, &offset, &bytes); ++i)
    std::memcpy(block + offset, pointers[i], bytes);
  bytes += offset;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, block,
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  through(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
          cuLaunchKernel_params{.f = f, .extra = extra});
}

void standin::copyToDevice(std::uint64_t bytes) {
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, 7);
}

void standin::dropRecords(std::size_t count) {
  const std::lock_guard lock(state.mutex);
  state.dropped += count;
}

void standin::unloadModule() {
  const CUpti_ResourceData data{};
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
         &data);
}

void standin::allocate(const void *data, std::size_t bytes, Memory memory) {
  state.allocations[reinterpret_cast<CUdeviceptr>(data)] = bytes;
  state.memoryOfAllocation[reinterpret_cast<CUdeviceptr>(data)] = memory;
}

void standin::encodeTensorMap(void *map, void *tensor) {
  const cuuint64_t extents[] = {1024, 512}, strides[] = {4096};
  const cuuint32_t tile[] = {64, 8}, steps[] = {1, 1};
  const cuTensorMapEncodeTiled_params parameters{
      static_cast<CUtensorMap *>(map),
      CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
      2,
      tensor,
      extents,
      strides,
      tile,
      steps};
  call(CUPTI_DRIVER_TRACE_CBID_cuTensorMapEncodeTiled, &parameters, nullptr,
       [&](std::uint32_t) { std::memset(map, 0xee, sizeof(CUtensorMap)); });
}

void standin::instantiateGraph(const Launch &node) {
  const cuGraphInstantiateWithFlags_params parameters{
      .hGraph = handleOf<CUgraph>(&node)};
  call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, &parameters,
       nullptr, [&](std::uint32_t) {
         state.executable = node;
         notifyNode(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &state.executable,
                    &node);
       });
}

void standin::updateGraph(const Launch &node) {
  const cuGraphExecUpdate_v2_params parameters{.hGraph =
                                                   handleOf<CUgraph>(&node)};
  call(CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, &parameters, nullptr,
       [&](std::uint32_t) {
         constexpr CUpti_CallbackId kNodeUpdated = 22, kNodeSet = 23;
         state.executable = node;
         notifyNode(kNodeUpdated, &node, &state.executable);
         notifyNode(kNodeSet, &state.executable, nullptr);
       });
}

void standin::launchGraph() {
  run(state.executable, ++state.calls, &state.executable);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *,
                           CUpti_CallbackFunc callback, void *) {
  if (std::getenv("STANDIN_PROFILER"))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.callback = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t, CUpti_SubscriberHandle,
                                CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  state.enabled.insert({domain, id});
  return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                               CUpti_BuffersCallbackCompleteFunc complete) {
  state.request = request;
  state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityFlushAll(std::uint32_t) {
  deliver();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t *buffer, std::size_t bytes,
                                       CUpti_Activity **record) {
  auto *next = *record
                   ? reinterpret_cast<std::uint8_t *>(*record) + kRecordBytes
                   : buffer;
  *record = reinterpret_cast<CUpti_Activity *>(next);
  return next < buffer + bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t,
                                              std::size_t *dropped) {
  *dropped = std::exchange(state.dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char **) {
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t *id) {
  *id = reinterpret_cast<std::uintptr_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream, std::uint8_t,
                               std::uint32_t *id) {
  *id = kSamplerStream;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext, std::uint32_t *gpu) {
  *gpu = 0;
  return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned) {
  return std::getenv("STANDIN_NO_GPU") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index,
                            std::size_t *offset, std::size_t *bytes) {
  const auto &sizes =
      reinterpret_cast<standin::Kernel *>(function)->parameterBytes;
  if (index >= sizes.size())
    return CUDA_ERROR_INVALID_VALUE;
  *offset = 16 * index;
  *bytes = sizes[index];
  return CUDA_SUCCESS;
}

CUresult cuKernelGetParamInfo(CUkernel, std::size_t, std::size_t *,
                              std::size_t *) {
  return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes,
                         std::size_t *count) {
  *count = 1;
  if (nodes)
    *nodes = reinterpret_cast<CUgraphNode>(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node,
                                    CUDA_KERNEL_NODE_PARAMS *parameters) {
  auto &launch = *reinterpret_cast<standin::Launch *>(node);
  parameters->func = handleOf<CUfunction>(launch.kernel);
  parameters->kernelParams = launch.arguments.data();
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, std::size_t *bytes,
                              CUdeviceptr address) {
  for (const auto [start, size] : state.allocations)
    if (address - start < size) {
      *base = start;
      *bytes = size;
      return CUDA_SUCCESS;
    }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked,
                                void **answers, CUdeviceptr address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (cuMemGetAddressRange(&start, &bytes, address) != CUDA_SUCCESS)
    return CUDA_ERROR_INVALID_VALUE;
  const standin::Memory memory = state.memoryOfAllocation.at(start);
  for (unsigned i = 0; i < count; ++i)
    if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
      *static_cast<CUdeviceptr *>(answers[i]) = start;
    else if (asked[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
      *static_cast<unsigned *>(answers[i]) = memory == standin::Memory::Managed;
    else
      *static_cast<unsigned *>(answers[i]) = memory == standin::Memory::Pinned
                                                 ? CU_MEMORYTYPE_HOST
                                                 : CU_MEMORYTYPE_DEVICE;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, std::size_t bytes,
                           CUstream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::memcpy(to, reinterpret_cast<const void *>(from), bytes);
  copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, kSamplerStream);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus *status) {
  *status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *) { return CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream *, unsigned) { return CUDA_SUCCESS; }
CUresult cuStreamQuery(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
