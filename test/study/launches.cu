// A study of launches, whose made-up times are the bundled model's, doubled.
// RUN: rm -rf %t && mkdir -p %t/data/measurements && cd %t
// RUN: %gpufeat_tiny -c %s -o k.o
// RUN: %python %S/Inputs/make-launches.py > launches.csv
// RUN: sh -ec 'for gpu in h100 h200; do \
// RUN:   gpufeat predict k.o.gpufeat.json --launches launches.csv --device $gpu -o $gpu.csv; \
// RUN:   %python %S/Inputs/make-launches.py $gpu.csv $gpu > data/measurements/$gpu-clang.csv; done'
// RUN: cat data/measurements/* > both.csv

// RUN: gpufeat evaluate --launches both.csv --gpu gpu --reports k.o.gpufeat.json \
// RUN:   --learner ridge,roofline,bsp,bsp-blind,shipped --features bsp,all --format csv | FileCheck %s
// CHECK: kernel,ridge,bsp,,[[#ROWS:]],{{.*}}threads
// CHECK: kernel,ridge,all,,[[#ROWS]],
// CHECK: kernel,roofline,,,[[#ROWS]],{{[56][0-9]}}
// One launch of each kernel and GPU gives λ.
// CHECK: kernel,bsp,,,[[#ROWS - 6]],
// CHECK: kernel,bsp-blind,,,[[#ROWS]],
// CHECK: kernel,shipped,,,[[#ROWS]],50,50,
// CHECK: kernel,shipped,,_Z4copy{{.*}},50,50,
// CHECK: gpu,shipped,,,[[#ROWS]],50,50,
// CHECK: size,shipped,,,24,50,50,

// On a corpus, the shipped model is trained in each fold, and finds the factor.
// DEFINE: %{corpus} = --data data --reports k.o.gpufeat.json
// RUN: gpufeat evaluate %{corpus} --learner shipped --split gpu | grep -E '^shipped +[0-9]+ +1?[0-9](\.[0-9]+)? '

// Trained methods stand in for the model.
// RUN: sh -ec 'for method in forest bsp roofline; do \
// RUN:   gpufeat train %{corpus} --learner $method -o $method; \
// RUN:   gpufeat predict k.o.gpufeat.json --launches data/measurements/h100-clang.csv \
// RUN:     --model $method -o $method.csv; done'
// DEFINE: %{ratio} = awk -F, 'NR > 1 && $6 > 50 { sum += $8 / $6; ++rows; bad += !($9 <= $8 && $8 <= $10 && $9 < $10) } END { print sum / rows, bad }'
// RUN: %{ratio} forest.csv | grep -E '^(0\.[89]|1\.[01])[0-9]* 0$'
// RUN: %{ratio} bsp.csv | grep -E '^(0\.[89]|1\.[0-3])[0-9]* 0$'
// RUN: %{ratio} roofline.csv | grep -E '^0\.[34][0-9]* 0$'

// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-model=forest -c %s -o again.o 2>&1 | grep "remark: copy: [0-9.]* µs"

// DEFINE: %{ask} = gpufeat predict k.o.gpufeat.json --kernel copy --grid 9 --block 32 --args '@0 @1 99'
// RUN: not %{ask} --model forest --device a100 2>&1 | grep 'knows only the GPU that it was trained on, h100'
// RUN: not gpufeat apply both.csv --model forest 2>&1 | grep "give it to 'gpufeat predict'"
// RUN: gpufeat train --table both.csv --target measured_us --learner linear -o table
// RUN: not %{ask} --model table 2>&1 | grep "give it to 'gpufeat apply'"

__global__ void copy(const float *in, float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i];
}

__global__ void pair(const float *in, float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] + in[i + n];
}

__global__ void horner(const float *in, float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float sum = 0;
  for (int step = 0; step < 200; ++step)
    sum = sum * in[i] + 1;
  out[i] = sum;
}

void run(const float *in, float *out) { copy<<<8192, 256>>>(in, out, 1 << 21); }
