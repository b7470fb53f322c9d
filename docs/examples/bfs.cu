// A breadth-first search. The graph decides how many launches there are and
// what each does, so only running the program can tell its time.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

__global__ void expand(const int *firstEdge, const int *neighbour, int *depth,
                       int *reached, int level, int n) {
  const int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= n || depth[node] != level)
    return;
  for (int edge = firstEdge[node]; edge < firstEdge[node + 1]; ++edge)
    if (atomicCAS(&depth[neighbour[edge]], -1, level + 1) == -1)
      atomicAdd(reached, 1);
}

static int *toGpu(const std::vector<int> &values) {
  int *copy;
  cudaMalloc(&copy, sizeof(int) * values.size());
  cudaMemcpy(copy, values.data(), sizeof(int) * values.size(),
             cudaMemcpyHostToDevice);
  return copy;
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? std::atoi(argv[1]) : 100000;
  std::minstd_rand random;
  std::vector<int> firstEdge{0}, neighbour, depth(n, -1);
  for (int node = 0; node < n; ++node) {
    // One node in a thousand is a hub.
    for (int left = node % 1000 == 0 ? 2000 : 4; left > 0; --left)
      neighbour.push_back(random() % n);
    firstEdge.push_back(neighbour.size());
  }
  depth[0] = 0;

  int *edges = toGpu(firstEdge), *neighbours = toGpu(neighbour),
      *depths = toGpu(depth), *counter = toGpu({1});
  int level = 0, reached = 1;
  for (int before = 0; reached > before; ++level) {
    before = reached;
    expand<<<(n + 255) / 256, 256>>>(edges, neighbours, depths, counter, level,
                                     n);
    cudaMemcpy(&reached, counter, sizeof reached, cudaMemcpyDeviceToHost);
  }
  std::printf("reached %d of %d nodes in %d levels\n", reached, n, level);
  return cudaGetLastError() != cudaSuccess;
}
