// Code and flags that only nvcc accepts, and the resources of nvcc's own object.
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s k.cu
// RUN: echo '-DA=3,B=5 -isystem=/nowhere -Xcompiler -Wall,-DC=2 -lineinfo' > flags.rsp
// RUN: echo '[{"directory": "%t", "file": "k.cu", "command": "nvcc' \
// RUN:   '--options-file flags.rsp -gencode arch=compute_80,code=sm_86 -c k.cu -o k.o"}]' \
// RUN:   > compile_commands.json
// RUN: nvcc --options-file flags.rsp -arch=sm_86 -Xptxas -v -c k.cu -o k.o 2> log
// RUN: gpufeat analyze -p . -o out -v 2>> log
// RUN: cat log out/k.cu.gpufeat.json | FileCheck %s
// CHECK: Used [[#REGISTERS:]] registers
// CHECK: dropped: -Wall -lineinfo -c
// CHECK: "architecture":86,{{.*}}"registers":[[#REGISTERS]],

// It needs no object, and leaves nothing behind.
// RUN: rm -r k.o out && gpufeat analyze -p . -o out && ls . out/.gpufeat | count 9
// RUN: cat log out/k.cu.gpufeat.json | FileCheck %s

// RUN: not gpufeat analyze -p . -o other -- -ccbin /nowhere 2>&1 | grep 'nvcc failed'

// nvcc's name for a static kernel finds it too. Its atomicCAS has no fence.
// RUN: gpufeat features out --kernel _Z7dialectPfPi --grid 1 --block 32 \
// RUN:   | FileCheck %s --check-prefix=FEATURES
// FEATURES: {{^}}fences 0
// FEATURES: system_fences 0
// RUN: gpufeat report out | FileCheck %s --check-prefix=SITE
// SITE: RTX 3090
// SITE: dialect<<<30, 32>>>

#include <cuda/barrier>
#include <cuda_fp16.h>
#include <omp.h>

#if !defined(__NVCC__) || __CUDACC_VER_MAJOR__ < 12
#error needs nvcc
#endif

extern const int hostTable[100000] = {1};

struct Counter {
  __device__ Counter() : count(1) {}
  template <int N> __device__ int plus(int x) { return count + N + x; }
  int count;
};
template <class T> __device__ int lax(int i) {
  static __shared__ T one, many[4];
  return many[i].plus<1>(one.count);
}

static __global__ void dialect(float *x, int *lock) {
  register int i = threadIdx.x;
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  half2 pair;
  pair = {x[0], x[1]};
  pair = {};
  int narrowed[] = {x[2]};
  __stcs(x + i, sqrtf(__ldca(x + i)) + __low2float(pair));
  atomicCAS(lock, narrowed[0], lax<Counter>(i));
#if __CUDACC_VER_MAJOR__ >= 13
  __nv_atomic_fetch_add(lock, 1, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
#endif
}

int run(float *x, int *lock, const char *name) {
  // clang-format off
  dialect << <min(A * B * C, 100), max(32U, 1) >> > (x, lock);
  // clang-format on
  return isfinite(rsqrtf(x[0])) + strcmp(name, "") + clock() + omp_get_wtime();
}
