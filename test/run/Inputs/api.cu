// Results and error codes of runtime calls.
#include "check.cuh"

#include <thread>

// Prints a call's result and clears the last error.
#define CALL(...) showError(#__VA_ARGS__, (__VA_ARGS__))
#define LAUNCH(...) ((__VA_ARGS__), showError(#__VA_ARGS__, cudaGetLastError()))
#define SHOW(...) std::printf("%s = %lld\n", #__VA_ARGS__, S64(__VA_ARGS__))
void showError(const char *what, cudaError_t error) {
  std::printf("%s -> %s\n", what, cudaGetErrorName(error));
  std::fflush(stdout);
  cudaGetLastError();
}

__device__ U32 table[4] = {1, 2, 3, 4};
__constant__ U32 factor = 3;
__global__ void empty() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void step(U32 *value, U32 digit) { *value = *value * 10 + digit; }
__global__ void scaleTable() { table[threadIdx.x] *= factor; }

U32 fetch(const U32 *value) {
  U32 result;
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(&result, value, 4, cudaMemcpyDefault));
  return result;
}

void launches() {
  LAUNCH(empty<<<0, 1>>>());
  LAUNCH(empty<<<1, 0>>>());
  LAUNCH(empty<<<1, 1024>>>());
  LAUNCH(empty<<<1, 1025>>>());
  LAUNCH(empty<<<1, dim3(32, 32, 2)>>>());
  LAUNCH(empty<<<1, dim3(1, 1, 65)>>>());
  LAUNCH(empty<<<dim3(1, 65536), 1>>>());
  LAUNCH(bounded<<<1, 65>>>());
  LAUNCH(empty<<<1, 1, 49152>>>());
  LAUNCH(empty<<<1, 1, 49153>>>());
  CALL(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize,
                            232449));
  CALL(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize,
                            232448));
  LAUNCH(empty<<<1, 1, 232448>>>());
  cudaFuncAttributes function = {};
  CALL(cudaFuncGetAttributes(&function, empty));
  SHOW(function.maxDynamicSharedSizeBytes);
  SHOW(function.sharedSizeBytes);
  SHOW(function.binaryVersion);
  CALL(cudaFuncGetAttributes(&function, bounded));
  SHOW(function.maxThreadsPerBlock);
  int blocks = 0;
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, empty, 256,
                                                     40000));
  SHOW(blocks);
  CALL(cudaLaunchCooperativeKernel(empty, 100000, 1024, nullptr));
  cudaLaunchAttribute cluster = {};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t even = {4, 1, 0, nullptr, &cluster, 1},
                           odd = {3, 1, 0, nullptr, &cluster, 1};
  CALL(cudaLaunchKernelEx(&even, empty));
  CALL(cudaLaunchKernelEx(&odd, empty));
  CALL(cudaDeviceSynchronize());
}

void lastErrors() {
  SHOW(cudaSetDevice(-1));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaPeekAtLastError());
  std::thread([] { SHOW(cudaGetLastError()); }).join();
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  for (const int code : {0,   1,   2,   9,   13,  21,  98,  101, 209, 400,  600,
                         700, 701, 710, 716, 719, 720, 801, 900, 901, 12345})
    std::printf("error %d %s: %s\n", code, cudaGetErrorName(cudaError_t(code)),
                cudaGetErrorString(cudaError_t(code)));
}

void showPointer(const char *name, const void *pointer) {
  cudaPointerAttributes attributes = {};
  MUST(cudaPointerGetAttributes(&attributes, pointer));
  std::printf(
      "%s: type %d, device %d, has device pointer %d, same host pointer %d\n",
      name, int(attributes.type), attributes.device,
      attributes.devicePointer != nullptr, attributes.hostPointer == pointer);
}

void allocations() {
  U32 *device = nullptr, *pinned = nullptr, *managed = nullptr,
      *mapped = nullptr;
  CALL(cudaMalloc(&device, 0));
  SHOW(device == nullptr);
  CALL(cudaMalloc(&device, 1ULL << 50));
  CALL(cudaFree(nullptr));
  MUST(cudaMalloc(&device, 64));
  SHOW(U64(device) % 256);
  MUST(cudaMallocHost(&pinned, 64));
  alignas(4096) static U32 page[1024];
  showPointer("device", device + 1);
  showPointer("pinned", pinned);
  showPointer("unregistered", page);
  *pinned = 4;
  step<<<1, 1>>>(pinned, 2);
  SHOW(fetch(pinned));
  CALL(cudaMemcpy(device, page, 0, cudaMemcpyHostToDevice));
  CALL(cudaMemcpy(device, page, 4, cudaMemcpyKind(7)));
  CALL(cudaMemset(nullptr, 0, 4));
  CALL(cudaMemset(device, 0x1a5, 64));
  SHOW(fetch(device));
  CALL(cudaFree(device + 1));
  CALL(cudaFree(device));
  CALL(cudaFree(device));
  CALL(cudaFreeHost(pinned));
  CALL(cudaHostUnregister(page));
  CALL(cudaHostRegister(page, sizeof page, cudaHostRegisterMapped));
  CALL(cudaHostRegister(page, sizeof page, cudaHostRegisterMapped));
  showPointer("registered", page);
  CALL(cudaHostGetDevicePointer(&mapped, page, 0));
  if (mapped)
    step<<<1, 1>>>(mapped, 7);
  SHOW(fetch(page));
  CALL(cudaHostUnregister(page));
  MUST(cudaMallocManaged(&managed, 64));
  showPointer("managed", managed);
  *managed = 8;
  step<<<1, 1>>>(managed, 1);
  CALL(cudaDeviceSynchronize());
  SHOW(*managed);
  CALL(cudaFree(managed));
}

void copies() {
  std::vector<U32> source = randomWords(1024), target(1024);
  void *plane = nullptr;
  size_t pitch = 0;
  MUST(cudaMallocPitch(&plane, &pitch, 100, 8));
  SHOW(pitch);
  CALL(cudaMemcpy2D(plane, pitch, source.data(), 128, 100, 8,
                    cudaMemcpyHostToDevice));
  CALL(cudaMemset2D(plane, pitch, 7, 13, 3));
  CALL(cudaMemcpy2D(target.data(), 64, plane, pitch, 100, 8,
                    cudaMemcpyDeviceToHost));
  CALL(cudaMemcpy2D(target.data(), 104, plane, pitch, 100, 8,
                    cudaMemcpyDeviceToHost));
  report("2d copy", target);
  CALL(cudaFree(plane));
  cudaPitchedPtr volume = {};
  MUST(cudaMalloc3D(&volume, {600, 5, 4}));
  SHOW(volume.pitch);
  CALL(cudaMemset3D(volume, 9, {600, 5, 4}));
  const cudaMemcpy3DParms up = {
      nullptr, {4, 1, 0},  {source.data(), 64, 64, 6}, nullptr, {8, 2, 1},
      volume,  {20, 3, 2}, cudaMemcpyHostToDevice};
  const cudaMemcpy3DParms down = {nullptr,    {},
                                  volume,     nullptr,
                                  {},         {target.data(), 40, 40, 5},
                                  {40, 5, 4}, cudaMemcpyDeviceToHost};
  CALL(cudaMemcpy3D(&up));
  CALL(cudaMemcpy3D(&down));
  report("3d copy", target);
  CALL(cudaFree(volume.ptr));

  const U32 five = 5;
  size_t size = 0;
  void *address = nullptr;
  CALL(cudaMemcpyToSymbol(factor, &five, 4));
  CALL(cudaMemcpyToSymbol(table, &five, 4, 8));
  CALL(cudaMemcpyToSymbol(table, &five, 4, 16));
  CALL(cudaGetSymbolSize(&size, five));
  CALL(cudaGetSymbolSize(&size, table));
  SHOW(size);
  scaleTable<<<1, 4>>>();
  CALL(cudaMemcpyFromSymbol(target.data(), table, 12, 4));
  SHOW(target[1]);
  MUST(cudaGetSymbolAddress(&address, table));
  SHOW(fetch(static_cast<U32 *>(address)));
}

void streams(cudaStream_t first, cudaStream_t second, cudaEvent_t event) {
  cudaEvent_t untimed;
  float time;
  unsigned flags = 0;
  int least = 0, greatest = 0;
  CALL(cudaStreamGetFlags(second, &flags));
  SHOW(flags);
  CALL(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  SHOW(least - greatest);
  MUST(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  CALL(cudaEventQuery(event));
  CALL(cudaEventElapsedTime(&time, event, event));
  U32 *value = nullptr, *seen = nullptr;
  MUST(cudaMallocHost(&seen, 4));
  MUST(cudaMallocAsync(&value, 4, first));
  CALL(cudaMemsetAsync(value, 0, 4, first));
  step<<<1, 1, 0, first>>>(value, 1);
  CALL(cudaEventRecord(event, first));
  CALL(cudaStreamWaitEvent(second, event));
  step<<<1, 1, 0, second>>>(value, 2);
  CALL(cudaMemcpyAsync(seen, value, 4, cudaMemcpyDeviceToHost, second));
  CALL(cudaLaunchHostFunc(
      second, [](void *p) { *static_cast<U32 *>(p) *= 2; }, seen));
  CALL(cudaStreamAddCallback(
      second,
      [](cudaStream_t, cudaError_t error, void *p) {
        *static_cast<U32 *>(p) += 100 + error;
      },
      seen, 0));
  CALL(cudaFreeAsync(value, second));
  CALL(cudaEventRecord(untimed, second));
  CALL(cudaEventSynchronize(untimed));
  CALL(cudaStreamSynchronize(second));
  SHOW(*seen);
  CALL(cudaStreamQuery(second));
  CALL(cudaEventElapsedTime(&time, event, event));
  CALL(cudaEventElapsedTime(&time, event, untimed));
  CALL(cudaEventDestroy(untimed));
  CALL(cudaFreeHost(seen));
}

void graphs(cudaStream_t first, cudaStream_t second, cudaEvent_t event) {
  Buffer<U32> value(1);
  const auto capture = [&](U32 digit) {
    cudaGraph_t captured;
    MUST(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    step<<<1, 1, 0, first>>>(value.data, digit);
    MUST(cudaEventRecord(event, first));
    MUST(cudaStreamWaitEvent(second, event));
    step<<<1, 1, 0, second>>>(value.data, digit + 1);
    MUST(cudaEventRecord(event, second));
    MUST(cudaStreamWaitEvent(first, event));
    MUST(cudaStreamEndCapture(first, &captured));
    return captured;
  };
  cudaGraph_t graph = capture(1), built;
  cudaGraphExec_t executable, explicitly;
  cudaGraphExecUpdateResultInfo update = {};
  size_t nodes = 0;
  SHOW(fetch(value.data));
  CALL(cudaGraphGetNodes(graph, nullptr, &nodes));
  SHOW(nodes);
  MUST(cudaGraphInstantiate(&executable, graph));
  CALL(cudaGraphLaunch(executable, first));
  CALL(cudaGraphLaunch(executable, first));
  CALL(cudaGraphExecUpdate(executable, capture(5), &update));
  CALL(cudaGraphLaunch(executable, first));
  SHOW(fetch(value.data));

  MUST(cudaGraphCreate(&built, 0));
  cudaGraphNode_t fill, kernel, child, copy, host;
  U32 digit = 3, *seen = nullptr;
  MUST(cudaMallocHost(&seen, 4));
  void *arguments[] = {&value.data, &digit};
  const cudaMemsetParams fillNode = {value.data, 4, 9, 4, 1, 1};
  const cudaKernelNodeParams kernelNode = {
      reinterpret_cast<void *>(step), 1, 1, 0, arguments, nullptr};
  const cudaHostNodeParams hostNode = {
      [](void *p) { *static_cast<U32 *>(p) *= 10; }, seen};
  MUST(cudaGraphAddMemsetNode(&fill, built, nullptr, 0, &fillNode));
  MUST(cudaGraphAddKernelNode(&kernel, built, &fill, 1, &kernelNode));
  MUST(cudaGraphAddChildGraphNode(&child, built, &kernel, 1, graph));
  MUST(cudaGraphAddMemcpyNode1D(&copy, built, &child, 1, seen, value.data, 4,
                                cudaMemcpyDeviceToHost));
  MUST(cudaGraphAddHostNode(&host, built, &copy, 1, &hostNode));
  MUST(cudaGraphInstantiate(&explicitly, built));
  digit = 4;
  CALL(cudaGraphLaunch(explicitly, first));
  SHOW(fetch(seen));
  CALL(cudaGraphExecKernelNodeSetParams(explicitly, kernel, &kernelNode));
  CALL(cudaGraphLaunch(explicitly, first));
  SHOW(fetch(seen));
  CALL(cudaGraphExecUpdate(executable, built, &update));
  SHOW(update.result);
  CALL(cudaGraphExecDestroy(executable));
  CALL(cudaGraphDestroy(graph));

  cudaStreamCaptureStatus status = {};
  CALL(cudaStreamEndCapture(first, &graph));
  CALL(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamSynchronize(first));
  CALL(cudaStreamIsCapturing(first, &status));
  SHOW(status);
  LAUNCH(empty<<<1, 1, 0, first>>>());
  CALL(cudaStreamEndCapture(first, &graph));
  CALL(cudaStreamSynchronize(first));
}

void hostThreads() {
  const Buffer<U32> values(4);
  std::vector<std::thread> threads(4);
  for (U32 i = 0; i < 4; ++i)
    threads[i] = std::thread([&values, i] {
      for (U32 digit = 0; digit < 20; ++digit)
        step<<<1, 1, 0, cudaStreamPerThread>>>(values.data + i, digit + i);
      MUST(cudaStreamSynchronize(cudaStreamPerThread));
    });
  for (std::thread &thread : threads)
    thread.join();
  values.report("host threads");
}

int main() {
  launches();
  lastErrors();
  copies();
  hostThreads();
  cudaStream_t first, second;
  cudaEvent_t event;
  MUST(cudaStreamCreate(&first));
  MUST(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  MUST(cudaEventCreate(&event));
  streams(first, second, event);
  graphs(first, second, event);
  allocations();
  CALL(cudaStreamDestroy(first));
  CALL(cudaDeviceReset());
  U32 restored = 0;
  CALL(cudaMemcpyFromSymbol(&restored, factor, 4));
  SHOW(restored);
}
