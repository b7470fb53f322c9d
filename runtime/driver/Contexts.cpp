// The driver's devices, contexts, streams, events and graphs. There is one
// context, the primary one, and it is current in every thread.
#include "runtime/cudart/Properties.h"
#include "runtime/driver/Forward.h"

namespace gpufeat::standin {
namespace {

CUcontext primaryContext() {
  static char place;
  return reinterpret_cast<CUcontext>(&place);
}

} // namespace

extern "C" {

CUresult cuInit(unsigned) { return viaRuntime(cudaSetDevice, 0); }

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return driverCall([&](Session &) { requireDevice(given(device) = ordinal); });
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
  return driverCall([&](Session &session) {
    requireDevice(device);
    require(name && room > 0);
    std::snprintf(name, room, "%s", session.gpu.device.name.c_str());
  });
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return driverCall([&](Session &session) {
    requireDevice(device);
    given(uuid) = uuidOf(session.gpu.device);
  });
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  return driverCall([&](Session &session) {
    requireDevice(device);
    given(major) = session.gpu.device.architecture / 10;
    given(minor) = session.gpu.device.architecture % 10;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  offer(context, primaryContext());
  return viaRuntime(cudaSetDevice, device);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags,
                                    int *isActive) {
  offer(isActive, 1);
  return device == 0 ? viaRuntime(cudaGetDeviceFlags, flags)
                     : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *, unsigned,
                     CUdevice device) {
  return cuDevicePrimaryCtxRetain(context, device);
}

GPUFEAT_EXPORT CUresult cuCtxCreate_v2(CUcontext *context, unsigned,
                                       CUdevice device) {
  return cuDevicePrimaryCtxRetain(context, device);
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  offer(context, primaryContext());
  return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  offer(context, primaryContext());
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return context == primaryContext() ? CUDA_SUCCESS
                                     : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context) { return cuCtxPushCurrent(context); }

CUresult cuStreamGetCtx(CUstream, CUcontext *context) {
  return cuCtxGetCurrent(context);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback,
                             void *data, unsigned flags) {
  // It is called before this returns.
  std::pair target(callback, data);
  const cudaStreamCallback_t relay = [](cudaStream_t from, cudaError_t error,
                                        void *erased) {
    const auto [function, argument] = *static_cast<decltype(target) *>(erased);
    function(from, static_cast<CUresult>(error), argument);
  };
  return viaRuntime(cudaStreamAddCallback, stream, callback ? relay : nullptr,
                    &target, flags);
}

CUresult cuDriverGetVersion(int *version) {
  return viaRuntime(cudaDriverGetVersion, version);
}

CUresult cuDeviceGetCount(int *count) {
  return viaRuntime(cudaGetDeviceCount, count);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) {
  return viaRuntime(cudaMemGetInfo, nullptr, bytes);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  return viaRuntime(cudaDeviceGetAttribute, value,
                    static_cast<cudaDeviceAttr>(attribute), device);
}

CUresult cuDeviceGetPCIBusId(char *text, int room, CUdevice device) {
  return viaRuntime(cudaDeviceGetPCIBusId, text, room, device);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return viaRuntime(cudaSetDevice, device);
}

CUresult cuDevicePrimaryCtxReset(CUdevice) {
  return viaRuntime(cudaDeviceReset);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice, unsigned flags) {
  return viaRuntime(cudaSetDeviceFlags, flags);
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return viaRuntime(cudaGetDevice, device);
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext) {
  return viaRuntime(cudaGetDevice, device);
}

CUresult cuCtxSynchronize() { return viaRuntime(cudaDeviceSynchronize); }

CUresult cuCtxSynchronize_v2(CUcontext) {
  return viaRuntime(cudaDeviceSynchronize);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return viaRuntime(cudaDeviceSetLimit, static_cast<cudaLimit>(limit), value);
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
  return viaRuntime(cudaDeviceGetLimit, value, static_cast<cudaLimit>(limit));
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  return viaRuntime(cudaDeviceGetStreamPriorityRange, least, greatest);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return viaRuntime(cudaStreamCreateWithFlags, stream, flags);
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags,
                                    int priority) {
  return viaRuntime(cudaStreamCreateWithPriority, stream, flags, priority);
}

CUresult cuStreamDestroy(CUstream stream) {
  return viaRuntime(cudaStreamDestroy, stream);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
  return viaRuntime(cudaStreamGetId, stream, id);
}

CUresult cuStreamQuery(CUstream stream) {
  return viaRuntime(cudaStreamQuery, stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
  return viaRuntime(cudaStreamSynchronize, stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return viaRuntime(cudaStreamWaitEvent, stream, event, flags);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  return viaRuntime(cudaLaunchHostFunc, stream, function, data);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return viaRuntime(cudaEventCreateWithFlags, event, flags);
}

CUresult cuEventDestroy(CUevent event) {
  return viaRuntime(cudaEventDestroy, event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return viaRuntime(cudaEventRecord, event, stream);
}

CUresult cuEventQuery(CUevent event) {
  return viaRuntime(cudaEventQuery, event);
}

CUresult cuEventSynchronize(CUevent event) {
  return viaRuntime(cudaEventSynchronize, event);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return viaRuntime(cudaEventElapsedTime, milliseconds, start, end);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return viaRuntime(cudaStreamBeginCapture, stream,
                    static_cast<cudaStreamCaptureMode>(mode));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return viaRuntime(cudaStreamEndCapture, stream, graph);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return viaRuntime(cudaStreamIsCapturing, stream,
                    as<cudaStreamCaptureStatus>(status));
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph,
                            unsigned long long flags) {
  return viaRuntime(cudaGraphInstantiate, executable, graph, flags);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return viaRuntime(cudaGraphLaunch, executable, stream);
}

CUresult cuGraphDestroy(CUgraph graph) {
  return viaRuntime(cudaGraphDestroy, graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return viaRuntime(cudaGraphExecDestroy, executable);
}

// Its name before CUDA 12.8, which the header hides.
#undef cuEventElapsedTime
GPUFEAT_EXPORT CUresult cuEventElapsedTime(float *milliseconds, CUevent start,
                                           CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

} // extern "C"

} // namespace gpufeat::standin
