// DEFINE: %{remarks} = %gpufeat_cuda -fno-caret-diagnostics -c %s -o %t.o
// RUN: %{remarks} -fplugin-arg-gpufeat-set=copying=1 -fplugin-arg-gpufeat-set=steps=100 2>&1 | FileCheck %s
// DEFINE: %{advice} = gpufeat explain %t.o.gpufeat.json --advice
// RUN: %{advice} --set copying=0 --set steps=1 | FileCheck %s --check-prefix=ONCE
//
// Silent: the kernels outweigh the copies; and it is not known whether they do.
// RUN: %{advice} --set copying=0 --set steps=10000 > %t.out
// RUN: %{advice} --set copying=0 >> %t.out
// RUN: not grep costly-copies %t.out
#include <cstdlib>

__global__ void step(float *data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main(int, char **argv) {
  const int steps = std::atoi(argv[1]), copying = std::atoi(argv[2]);
  const size_t bytes = 1 << 26;
  float *data, *other, *host = static_cast<float *>(std::malloc(bytes));
  cudaMalloc(&data, bytes);
  cudaMalloc(&other, bytes);
  // ONCE: costly-copies {{.*}}.cu:[[@LINE+2]]
  // ONCE-NEXT: take 8.{{[0-9]+}} ms{{.*}} pinned memory
  cudaMemcpy(data, host, bytes, cudaMemcpyHostToDevice);
  for (int i = 0; i < steps; ++i) {
    step<<<65536, 256>>>(data);
    cudaMemcpy(other, data, bytes, cudaMemcpyDeviceToDevice);
    if (copying)
      // CHECK: :[[@LINE+1]]:{{[0-9]+}}: remark: copies between host and GPU take 8{{[0-9][0-9]}} ms, {{.*}} keep the data on the GPU {{.*}} [costly-copies]
      cudaMemcpy(host, data, bytes, cudaMemcpyDeviceToHost);
  }
}
