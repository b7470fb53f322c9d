// A kernel's fault is a CUDA error that shows when the host waits, and stays.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nvcc -O3 -lineinfo -arch=sm_90 -cudart shared %s -o program
// RUN: gpufeat run -o run -- ./program > out 2> err || true
// RUN: FileCheck %s --match-full-lines < out
// RUN: FileCheck %s --check-prefix=SAID < err
#include <cassert>
#include <cstdio>

__global__ void overrun(int *data) {
  // SAID: gpufeat: overrun{{.*}}faults.cu:[[@LINE+1]]{{.*}} it writes 4 bytes
  data[threadIdx.x] = 1;
}
__global__ void misalign(int *data) {
  // SAID: gpufeat: misalign{{.*}}faults.cu:[[@LINE+1]]
  *reinterpret_cast<int *>(reinterpret_cast<char *>(data) + 1) = 1;
}
// SAID: gpufeat: doubt{{.*}}data[0] == 7
__global__ void doubt(int *data) { assert(data[0] == 7); }
// SAID: gpufeat: giveUp{{.*}}it traps
__global__ void giveUp(int *) { __trap(); }

void attempt(void (*kernel)(int *), int *data = nullptr) {
  if (!data)
    cudaMalloc(&data, 16 * sizeof(int));
  kernel<<<1, 17>>>(data);
  std::printf("%s", cudaGetErrorName(cudaGetLastError()));
  std::printf(" %s", cudaGetErrorName(cudaDeviceSynchronize()));
  cudaGetLastError();
  std::printf(" %s\n", cudaGetErrorName(cudaMalloc(&data, 4)));
  cudaDeviceReset();
  cudaGetLastError();
}

int main() {
  // CHECK: cudaSuccess cudaErrorIllegalAddress cudaErrorIllegalAddress
  attempt(overrun);
  // CHECK-NEXT: cudaSuccess cudaErrorMisalignedAddress cudaErrorMisalignedAddress
  attempt(misalign);
  // CHECK-NEXT: cudaSuccess cudaErrorAssert cudaErrorAssert
  attempt(doubt);
  // CHECK-NEXT: cudaSuccess cudaErrorLaunchFailure cudaErrorLaunchFailure
  attempt(giveUp);

  // The program's own memory is out of a kernel's reach.
  static int own[17];
  // CHECK-NEXT: cudaSuccess cudaErrorIllegalAddress cudaErrorIllegalAddress
  attempt(overrun, own);
  // CHECK-NEXT: own 0
  std::printf("own %d\n", own[0]);

  // The GPU's capacity holds, though this machine has far less.
  void *first = nullptr, *second = nullptr;
  const cudaError_t fits = cudaMalloc(&first, 70ULL << 30);
  // CHECK-NEXT: no error, then out of memory
  std::printf("%s, then %s\n", cudaGetErrorString(fits),
              cudaGetErrorString(cudaMalloc(&second, 10ULL << 30)));
}
