// Events give predicted times, in which copies overlap other streams' kernels.
// And the less common ways to reach memory and kernels.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nvcc -O3 -arch=sm_90 -cudart shared %s -o program
// RUN: gpufeat run -o run -- ./program | FileCheck %s --match-full-lines
// RUN: gpufeat run -o older --device a100 -- ./program 2> err \
// RUN:   | FileCheck %s --check-prefix=OLDER
// RUN: grep 'code for sm_90 stands in' err
#include <cmath>
#include <cstdio>
#include <cuda.h>

__global__ void step(float *data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

constexpr int kCount = 1 << 18, kBytes = kCount * sizeof(float);
float *data, *other, *pinned;
cudaStream_t first, second;

/// In the legacy stream, which waits for the others.
template <class Work> float timeOf(Work work) {
  cudaEvent_t start, end;
  float time = 0;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaEventRecord(start);
  work();
  cudaEventRecord(end);
  cudaEventSynchronize(end);
  cudaEventElapsedTime(&time, start, end);
  return time;
}

void times() {
  const auto copyIn = [](cudaStream_t stream) {
    cudaMemcpyAsync(other, pinned, kBytes, cudaMemcpyDefault, stream);
  };
  const auto launch = [] { step<<<kCount / 256, 256, 0, first>>>(data); };
  launch();
  const float kernel = timeOf(launch), copy = timeOf([&] { copyIn(first); }),
              serial = timeOf([&] { launch(), copyIn(first); }),
              overlapped = timeOf([&] { launch(), copyIn(second); });
  // CHECK: plausible 1, serial 1, overlapped 1
  std::printf("plausible %d, serial %d, overlapped %d\n",
              kernel > 1e-3 && kernel < 1e-2 && copy > 2 * kernel,
              std::fabs(serial - copy - kernel) < 0.2 * kernel,
              std::fabs(overlapped - copy) < 1e-6);
}

void graphMemory() {
  size_t before = 0, after = 0, total = 0;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  float *scratch;
  cudaMemGetInfo(&before, &total);
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&scratch, 4, first);
  cudaMemcpyAsync(scratch, pinned, 4, cudaMemcpyDefault, first);
  step<<<1, 1, 0, first>>>(scratch);
  cudaMemcpyAsync(pinned, scratch, 4, cudaMemcpyDefault, first);
  cudaFreeAsync(scratch, first);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  *pinned = 0;
  for (int launch = 0; launch < 3; ++launch)
    cudaGraphLaunch(executable, first);
  cudaStreamSynchronize(first);
  cudaGraphExecDestroy(executable);
  cudaMemGetInfo(&after, &total);
  // CHECK-NEXT: graph 3, leaked 0
  std::printf("graph %g, leaked %zu\n", *pinned, before - after);
}

void loadedPtx() {
  const char *text = R"(.version 8.0
    .target sm_75
    .address_size 64
    .visible .global .u32 result = 40;
    .visible .entry add(.param .u8 small, .param .align 16 .b8 wide[16]) {
      .reg .u32 %r<3>;
      ld.param.u32 %r1, [wide+4];
      atom.global.add.u32 %r2, [result], %r1;
      ret;
    })";
  cudaLibrary_t library;
  cudaKernel_t kernel;
  void *result, *found;
  cudaLibraryLoadData(&library, text, nullptr, nullptr, 0, nullptr, nullptr, 0);
  const cudaError_t absent = cudaLibraryGetKernel(&kernel, library, "ad");
  cudaLibraryGetKernel(&kernel, library, "add");
  cudaLibraryGetGlobal(&result, nullptr, library, "result");
  cudaGetDriverEntryPointByVersion("cuLaunchKernel", &found, 12000, 0);
  int packed[8] = {0, 0, 0, 0, 0, 2}, value = 0;
  size_t bytes = sizeof packed;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed,
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  reinterpret_cast<decltype(&cuLaunchKernel)>(found)(
      CUfunction(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra);
  cudaMemcpy(&value, result, sizeof value, cudaMemcpyDefault);
  // CHECK-NEXT: loaded 42, named symbol not found
  std::printf("loaded %d, %s\n", value, cudaGetErrorString(absent));
}

int main() {
  cudaMalloc(&data, kBytes);
  cudaMalloc(&other, kBytes);
  cudaMallocHost(&pinned, kBytes);
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  times();
  graphMemory();
  loadedPtx();
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  // CHECK-NEXT: NVIDIA H100 80GB HBM3: 9.0, 132 of 233472, 232448, 1024, clusters 1
  // OLDER: A100{{.*}}: 8.0, 108 of 167936, 166912, 1024, clusters 0
  std::printf("%s: %d.%d, %d of %zu, %zu, %zu, clusters %d\n", gpu.name,
              gpu.major, gpu.minor, gpu.multiProcessorCount,
              gpu.sharedMemPerMultiprocessor, gpu.sharedMemPerBlockOptin,
              gpu.reservedSharedMemPerBlock, gpu.clusterLaunch);
}
