// Host threads share a GPU, each rank of MPI has its own, and a forked child
// has none.
// REQUIRES: mpi
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mpicxx -cxx=clang++ -O3 --offload-arch=sm_90 --cuda-include-ptx=all %s \
// RUN:   -lcudart -o program
// RUN: gpufeat run -o run -- mpiexec -n 2 ./program > out
// RUN: FileCheck %s --match-full-lines < out
// CHECK: sum 600, children refused 2
//
// Both ranks wrote the one report.
// RUN: ls run/reports | count 1
// RUN: gpufeat export run --format csv | FileCheck %s --check-prefix=LAUNCHES
// LAUNCHES: add
#include <cstdio>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include <mpi.h>

__device__ int total;
__global__ void add(int term) { atomicAdd(&total, term); }

int main(int argc, char **argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<std::thread> threads(4);
  for (std::thread &thread : threads)
    thread = std::thread([&] {
      for (int launch = 0; launch < 25; ++launch)
        add<<<1, 2, 0, cudaStreamPerThread>>>(rank + 1);
    });
  for (std::thread &thread : threads)
    thread.join();

  int status = 0;
  if (fork() == 0)
    _exit(cudaDeviceSynchronize());
  wait(&status);
  int own[2] = {0, WEXITSTATUS(status) == cudaErrorInitializationError}, all[2];
  cudaMemcpyFromSymbol(own, total, sizeof(int));
  MPI_Reduce(own, all, 2, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("sum %d, children refused %d\n", all[0], all[1]);
  MPI_Finalize();
}
