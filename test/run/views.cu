// A run's folder answers what a recording and its reports would.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang_cuda --cuda-include-ptx=all -gline-tables-only %s -o program -lcudart
// RUN: gpufeat run -o run --param n=65536 -- ./program 65536 200 2> shown
// RUN: gpufeat report run > again && not grep -vxFf shown again
// RUN: FileCheck %s < again
// CHECK:     share time count limit data what
// CHECK-DAG: 3 {{.*}} real walk
// CHECK-DAG: 2 {{.*}} - spread
// CHECK:     Best advice
// CHECK:     spread, {{.*}} faster, at views.cu:{{[0-9]+}} [uncoalesced-access]
//
// Every view has the run's own total, and none has a measured time.
// RUN: gpufeat export run --each -o each.csv
// RUN: gpufeat export run -o distinct.csv
// RUN: gpufeat report run -o kernels.csv
// RUN: gpufeat predict --launches run -o predicted.csv
// RUN: gpufeat explain run -o explained.csv
// RUN: gpufeat roofline run --application --format csv | grep -E '^(kind|total)' \
// RUN:   | cut -d, -f4- | sed s/count/launches/ > whole.csv
// RUN: %python %S/Inputs/same-total.py each.csv distinct.csv kernels.csv \
// RUN:   predicted.csv explained.csv whole.csv
// RUN: count 6 < each.csv
// RUN: head -1 each.csv | grep predicted_us,low_us,high_us,limit,data_dependent,unmodelled,error
// RUN: gpufeat export run --copies -o copies.csv && grep predicted_us copies.csv
// RUN: not grep measured *.csv
// RUN: gpufeat export run --format perfetto | %python -m json.tool | grep '(predicted)'
// RUN: gpufeat report run -o page.html && grep -q 'caches as in the run' page.html
//
// The longest walk kept its data. The last one did not, and says so.
// RUN: gpufeat explain run --kernel walk | FileCheck %s --check-prefix=EXPLAIN \
// RUN:   --implicit-check-not=guessed --implicit-check-not='gpufeat run'
// EXPLAIN: walk<<<256, 256>>> at views.cu
// EXPLAIN: predicted from the run's real data
// RUN: tail -1 predicted.csv | grep 'from real data, but the rest from guessed data'
// RUN: gpufeat tune run --kernel walk | FileCheck %s --check-prefix=TUNE
// TUNE: 256 256 0 {{.*}} 1.00x {{.*}} now
// TUNE: ranked on guessed data
// RUN: gpufeat report run --device a100 | grep "times the run's own time"
//
// Without the run the data is guessed, which is said once.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-set=n=4096 -c %s -o k.o 2>&1 \
// RUN:   | grep 'gpufeat run would use the real data' | count 1
// RUN: gpufeat predict run/reports --launches each.csv | grep "'gpufeat run'" | count 1
//
// The two runs differ only in what a buffer holds.
// RUN: gpufeat run -o longer -- ./program 65536 600
// RUN: sh -c 'gpufeat diff run longer --fail-above 20% > changes; test $? = 1'
// RUN: FileCheck %s --check-prefix=DIFF < changes
// DIFF: 1 slower, 1 unchanged
// DIFF: FAILS {{.*}} walk
// DIFF: depends on data, which is real
// RUN: not gpufeat diff run run/reports 2>&1 | grep 'two runs or two builds'
//
// RUN: sh -ec 'for n in 1024 2048 4096 8192; do \
// RUN:   gpufeat run -o small/$n --param n=$n -- ./program $n 20; done'
// RUN: gpufeat extrapolate small --at n=1048576 | FileCheck %s --check-prefix=LARGE
// LARGE:     from 4 runs that were predicted by gpufeat run
// LARGE-DAG: spread time {{.*}} static model of <<<4096, 256>>>
// LARGE-DAG: its work depends on data, which only the runs had
//
// Nothing takes these times for measurements, nor their export.
// DEFINE: %{refused} = 2>&1 | grep 'holds predicted times, not measurements'
// RUN: not gpufeat compare run/reports run %{refused}
// RUN: not gpufeat compare run/reports each.csv %{refused}
// RUN: not gpufeat train -o model run %{refused}
// RUN: not gpufeat train -o model run/reports distinct.csv %{refused}
// RUN: not gpufeat calibrate --from run -o gpu.json %{refused}
// RUN: not gpufeat calibrate --from each.csv --device h100 -o gpu.json %{refused}
// RUN: not gpufeat evaluate --reports run/reports --launches run %{refused}
// RUN: not gpufeat evaluate --reports run/reports --launches each.csv %{refused}
// RUN: mkdir mixed && cp run/*.gpurec %root/test/formats/Inputs/recording/* mixed
// RUN: not gpufeat export mixed 2>&1 | grep 'predicted, not measured'
// RUN: not gpufeat extrapolate small %root/test/formats/Inputs/recording --at n=99999 2>&1 \
// RUN:   | grep 'give runs of one kind'
#include <cstdlib>
#include <vector>

__global__ void spread(float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    for (int k = 0; k < 32; ++k)
      out[32 * i + k] = out[32 * i + k] * k + 1;
}

__global__ void walk(const int *lengths, float *out, int step, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float x = step;
  for (int k = 0; k < lengths[i]; ++k)
    x = x * x + 0.25f;
  out[i] = x;
}

int main(int, char **argv) {
  const int n = std::atoi(argv[1]), longest = std::atoi(argv[2]);
  int *lengths;
  float *out;
  cudaMalloc(&lengths, sizeof(int) * n);
  cudaMalloc(&out, sizeof(float) * 32 * n);
  cudaMemset(out, 0, sizeof(float) * 32 * n);
  for (int i = 0; i < 2; ++i)
    spread<<<n / 256, 256>>>(out, n);
  for (int step = 0; step < 3; ++step) {
    const std::vector<int> all(n, longest >> step);
    cudaMemcpy(lengths, all.data(), sizeof(int) * n, cudaMemcpyHostToDevice);
    walk<<<n / 256, 256>>>(lengths, out, step, n);
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
