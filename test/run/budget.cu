// The program keeps its output and status, unless the budget stops it.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang_cuda --cuda-include-ptx=all %s -o program -lcudart
//
// RUN: sh -c 'gpufeat run -o whole -- ./program 7 > out 2> err; test $? = 7'
// RUN: echo 'sum 96' | diff - out
// RUN: FileCheck %s --check-prefix=WHOLE --implicit-check-not=stopped < err
// WHOLE: Predicted GPU time on NVIDIA H100 80GB HBM3: {{.*}} µs ({{.*}} to {{.*}} µs)
// WHOLE-DAG: % {{.*}} µs 3 {{.*}} - count
// WHOLE-DAG: % {{.*}} µs 1 {{.*}} real chase
// WHOLE-DAG: copies device to host, 4 bytes
// RUN: not gpufeat run -o whole -- ./program 2>&1 | grep 'already holds'
//
// With no budget it is stopped before it reads the sum, and a script around it
// does not hide that.
// RUN: sh -c 'gpufeat run -o cut --budget 0 -- sh -c "./program; true" \
// RUN:   > out 2> err; test $? = 2'
// RUN: count 0 < out
// RUN: FileCheck %s --check-prefix=CUT < err
// CUT: until the program was stopped
// CUT: the results of 4 of 4 launches, which were timed but not computed
// CUT: stopped after 4 launches: {{.*}} larger --budget {{.*}} --timing-only
// RUN: gpufeat report cut --format json | grep '"stopped": true'
// RUN: gpufeat diff cut whole 2>&1 | grep 'cut holds only the launches until'
// RUN: not gpufeat extrapolate cut --at n=2 2>&1 | grep 'only part of a run'
//
// RUN: gpufeat run -o timed --budget 0 --timing-only -- ./program > out 2> err
// RUN: grep sum out && not grep 96 out
// RUN: grep 'do not trust what the program printed' err
// RUN: gpufeat export timed --each --format csv | cut -d, -f2,25,28,29 \
// RUN:   | FileCheck %s --check-prefix=TIMED --match-full-lines
// TIMED:         name,data_dependent,data,computed
// TIMED-COUNT-3: count,false,,false
// TIMED-NEXT:    chase,true,guessed,false
//
// Inside a launcher, each rank says only what it ran.
// RUN: env PMI_RANK=0 gpufeat run -o ranks -- ./program
// RUN: env PMI_RANK=1 gpufeat run -o ranks -- ./program 2>&1 | grep 'rank 1 ran 4 launches'
// RUN: gpufeat report ranks | grep 'summed over 2 processes'
//
// A device's own file is kept with the run.
// RUN: sed 's/NVIDIA H100 80GB HBM3/Mine/' %root/models/data/devices/h100.json > mine.json
// RUN: gpufeat run -o own --device mine.json -- ./program 2>&1 | grep 'time on Mine:'
// RUN: rm mine.json && gpufeat explain own | grep 'chase.* on Mine'
//
// Bad options and the static runtime are refused before the program starts.
// RUN: not gpufeat run -o no --budget -1 -- ./program 2>&1 | grep 'from 0 up'
// RUN: not gpufeat run -o no --device g80 -- ./program 2>&1 | grep g80
// RUN: not gpufeat run -o no --reports absent -- ./program 2>&1 | grep absent
// RUN: %clang_cuda %s -o static
// RUN: sh -c 'gpufeat run -o no -- env ./static > err 2>&1; test $? = 2'
// RUN: count 1 < err && grep 'static CUDA runtime.*-cudart shared' err
// RUN: not ls no
#include <cstdio>
#include <cstdlib>

__global__ void count(int *lengths) { ++lengths[threadIdx.x]; }

__global__ void chase(const int *lengths, int *sum) {
  for (int i = 0; i < lengths[threadIdx.x]; ++i)
    atomicAdd(sum, 1);
}

int main(int argc, char **argv) {
  int *cells, sum = 0;
  cudaMalloc(&cells, 33 * sizeof(int));
  cudaMemset(cells, 0, 33 * sizeof(int));
  for (int i = 0; i < 3; ++i)
    count<<<1, 32>>>(cells);
  chase<<<1, 32>>>(cells, cells + 32);
  cudaMemcpy(&sum, cells + 32, sizeof sum, cudaMemcpyDeviceToHost);
  std::printf("sum %d\n", sum);
  return argc > 1 ? std::atoi(argv[1]) : 0;
}
