// RUN: rm -rf %t && mkdir %t && cd %t && cp %s k.cu
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c k.cu && rm k.cu

__global__ void step(float *x, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    x[i] += 1;
}
__global__ void unused() {}

int main(int, char **argv) {
  int size = atoi(argv[1]);
  float *x;
  cudaMalloc((void **)&x, 4 * size);
  for (int round = 0; round < 12; ++round)
    step<<<(size + 127) / 128, 128>>>(x, size);
}

// A size that is not set is no error.
// RUN: gpufeat report . --format csv | FileCheck %s --check-prefix=UNSET
// UNSET:      source,line,kernel,grid_x,grid_y,grid_z,block_x,block_y,block_z,dynamic_shared_bytes,args,count,predicted_us,low_us,high_us,limit,data_dependent,unmodelled,error,
// UNSET-NEXT: k.cu,15,_Z4stepPfi,,,,,,,,,{{(12)?}},,,,,,,,step,h100,size,
// UNSET-NEXT: k.cu,8,_Z6unusedv,,,,,,,,,,,,,,,,,unused,h100,,no launch site

// RUN: gpufeat report . --set size=128,1000 --cache cold | FileCheck %s --check-prefix=SET
// SET:      H100{{.*}}, cold caches
// SET:      time 90% range limit count set where launch
// SET-NEXT: µs {{.*}} 12 size=128 k.cu:15 step<<<1, 128>>>
// SET-NEXT: µs {{.*}} 12 size=1000 k.cu:15 step<<<8, 128>>>

// Its output is a table of launches in turn, with the same time.
// RUN: gpufeat report . --set size=1000000 --format csv | grep -v unused > sites.csv
// RUN: gpufeat predict . --launches sites.csv --format csv | FileCheck %s --check-prefix=AGAIN
// AGAIN: input_predicted_us,{{.*}},predicted_us,
// AGAIN: @0 1000000,12,[[TIMES:[0-9.]+,[0-9.]+,[0-9.]+]],{{.*}},[[TIMES]],

// A damaged report is named, and the others are still answered.
// DEFINE: %{damaged} = not gpufeat report . > out 2> log && grep -q step out && FileCheck %s < log
// RUN: head -c 300 k.o.gpufeat.json > bad.gpufeat.json && %{damaged} -DCAUSE='not a whole gpufeat report'
// RUN: echo '[1]' > bad.gpufeat.json && %{damaged} -DCAUSE='not a gpufeat report'
// RUN: sed 's/"version":2/"version":9/' k.o.gpufeat.json > bad.gpufeat.json
// RUN: %{damaged} -DCAUSE='the report has version 9'
// RUN: sed 's/"registers":/"registers":-/' k.o.gpufeat.json > bad.gpufeat.json
// RUN: %{damaged} -DCAUSE="'registers' is not a count"
// CHECK: gpufeat: ./bad.gpufeat.json: [[CAUSE]]

// A file is not given another format than its name says.
// RUN: not gpufeat features . -o %t.html 2>&1 | grep 'this command writes no html'
