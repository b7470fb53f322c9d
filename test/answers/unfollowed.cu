// A count that host code out of sight may change is unknown, or says so.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %S/Inputs/caller.cu -o %t.caller.o
// RUN: not gpufeat report %t.o.gpufeat.json %t.caller.o.gpufeat.json | FileCheck %s
// RUN: not gpufeat roofline %t.o.gpufeat.json %t.caller.o.gpufeat.json --application \
// RUN:   | FileCheck %s --check-prefix=TOTAL

// CHECK:      mark<1>
// CHECK-NEXT: the count leaves out the calls of step(float*) in caller.cu
// CHECK-NEXT: launch 30 {{.*}}mark<2>
// CHECK-NEXT: launch 40 {{.*}}mark<3>
// CHECK-NEXT: mark<4><<<900, 32>>>
// CHECK-NEXT: tiled<1>
// CHECK-NEXT: 98304 dynamic bytes, and cudaFuncSetAttribute allows 65536

// TOTAL:      1 launch site may run more often than the totals count
// TOTAL-NEXT: the totals leave out kernels with no launch site: mark<5>
// TOTAL-NEXT: the totals leave out copies and memsets

#include <stdexcept>
#include <vector>

template <int> __global__ void mark(float *v) { v[blockIdx.x] = 1; }
template <int> __global__ void tiled(float *v) {
  extern __shared__ float tile[];
  v[blockIdx.x] = tile[threadIdx.x];
}
float *v;

void step(float *v) { mark<1><<<1, 32>>>(v); }

struct Layer {
  ~Layer() { mark<2><<<1, 32>>>(v); }
};

bool isDone(int round) {
  if (round == 40)
    return true;
  mark<3><<<1, 32>>>(v);
  return false;
}

int main() {
  step(v);
  delete[] new Layer[30];
  for (int round = 0; !isDone(round); ++round)
    ;
  int blocks = 1;
  const std::vector<int> sizes(3);
  try {
    blocks = sizes.at(7);
  } catch (const std::out_of_range &) {
    blocks = 900;
  }
  mark<4><<<blocks, 32>>>(v);
  cudaFuncSetAttribute(tiled<1>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       64 << 10);
  tiled<1><<<1, 32, 96 << 10>>>(v);
  cudaMemset(v, 0, 1 << 30);

  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  void *arguments[] = {&v};
  const cudaKernelNodeParams parameters{(void *)mark<5>, 1, 32, 0, arguments};
  cudaGraphNode_t node;
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
}
