// The functions whose name or parameters were different in CUDA 12. A program
// asks for each symbol in the version that it was linked with, so one name can
// have both forms; exports.map lists those.
#include "runtime/cudart/Properties.h"
#include "runtime/session/Call.h"

namespace gpufeat::standin {

extern "C" {

GPUFEAT_EXPORT cudaError_t cudaGetDeviceProperties_v2(void *properties,
                                                      int device) {
  return query([&](Session &session) {
    requireDevice(device);
    require(properties != nullptr);
    writeProperties(session.gpu.device, 12, properties);
  });
}

GPUFEAT_EXPORT cudaError_t cudaEventElapsedTime_v2(float *milliseconds,
                                                   cudaEvent_t start,
                                                   cudaEvent_t end) {
  return cudaEventElapsedTime(milliseconds, start, end);
}

GPUFEAT_EXPORT cudaError_t cudaStreamGetCaptureInfo_v2(
    cudaStream_t stream, cudaStreamCaptureStatus *status,
    unsigned long long *id, cudaGraph_t *graph, const cudaGraphNode_t **after,
    size_t *count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, after, nullptr,
                                  count);
}

GPUFEAT_EXPORT cudaError_t cudaMemAdvise_v2(const void *start, size_t bytes,
                                            cudaMemoryAdvise advice,
                                            cudaMemLocation location) {
  return cudaMemAdvise(start, bytes, advice, location);
}

/// Prefetching and advice read only their first two arguments, which never
/// changed.
GPUFEAT_EXPORT cudaError_t cudaMemPrefetchAsync_v2(const void *start,
                                                   size_t bytes) {
  return cudaMemPrefetchAsync(start, bytes, {}, 0, nullptr);
}

GPUFEAT_EXPORT cudaError_t cudaThreadSynchronize() {
  return cudaDeviceSynchronize();
}

GPUFEAT_EXPORT cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

/// Declares the function that has `name` in CUDA 12.
#define GPUFEAT_IN_CUDA_12(name)                                               \
  asm(".symver " #name "In12, " #name "@libcudart.so.12");                     \
  GPUFEAT_EXPORT cudaError_t name##In12

GPUFEAT_IN_CUDA_12(cudaRuntimeGetVersion)(int *version) {
  constexpr int kLast = 12090;
  return query([&](Session &) { given(version) = kLast; });
}

GPUFEAT_IN_CUDA_12(cudaGraphAddDependencies)(cudaGraph_t graph,
                                             const cudaGraphNode_t *from,
                                             const cudaGraphNode_t *to,
                                             size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

GPUFEAT_IN_CUDA_12(cudaGraphRemoveDependencies)(cudaGraph_t graph,
                                                const cudaGraphNode_t *from,
                                                const cudaGraphNode_t *to,
                                                size_t count) {
  return cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

GPUFEAT_IN_CUDA_12(cudaGraphGetEdges)(cudaGraph_t graph, cudaGraphNode_t *from,
                                      cudaGraphNode_t *to, size_t *count) {
  return cudaGraphGetEdges(graph, from, to, nullptr, count);
}

GPUFEAT_IN_CUDA_12(cudaGraphNodeGetDependencies)(cudaGraphNode_t node,
                                                 cudaGraphNode_t *nodes,
                                                 size_t *count) {
  return cudaGraphNodeGetDependencies(node, nodes, nullptr, count);
}

GPUFEAT_IN_CUDA_12(cudaGraphNodeGetDependentNodes)(cudaGraphNode_t node,
                                                   cudaGraphNode_t *nodes,
                                                   size_t *count) {
  return cudaGraphNodeGetDependentNodes(node, nodes, nullptr, count);
}

GPUFEAT_IN_CUDA_12(cudaGraphAddNode)(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count,
                                     cudaGraphNodeParams *asked) {
  return cudaGraphAddNode(node, graph, after, nullptr, count, asked);
}

GPUFEAT_IN_CUDA_12(cudaStreamUpdateCaptureDependencies)(cudaStream_t stream,
                                                        cudaGraphNode_t *after,
                                                        size_t count,
                                                        unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(stream, after, nullptr, count,
                                             flags);
}

GPUFEAT_IN_CUDA_12(cudaMemcpyBatchAsync)(void **to, void **from, size_t *bytes,
                                         size_t count,
                                         cudaMemcpyAttributes *attributes,
                                         size_t *places, size_t attributeCount,
                                         size_t *, cudaStream_t stream) {
  return cudaMemcpyBatchAsync(to, from, bytes, count, attributes, places,
                              attributeCount, stream);
}

GPUFEAT_IN_CUDA_12(cudaMemcpy3DBatchAsync)(size_t count,
                                           cudaMemcpy3DBatchOp *copies,
                                           size_t *, unsigned long long flags,
                                           cudaStream_t stream) {
  return cudaMemcpy3DBatchAsync(count, copies, flags, stream);
}

} // extern "C"

} // namespace gpufeat::standin
