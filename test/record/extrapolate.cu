// With reports, launches are extrapolated and the static model times them.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o k.o
// RUN: sh -ec 'for n in 500000 1000000 1500000 2000000; do STANDIN_SIZE=$n \
// RUN:   gpufeat record -o runs/$n --param n=$n -- on-standin sized; done'
// RUN: env STANDIN_SIZE=40000000 gpufeat record -o large -- on-standin sized
// DEFINE: %{at} = --at n=40000000
//
// RUN: gpufeat extrapolate runs %{at} --format csv | sort | FileCheck %s --check-prefix=CURVE
// CURVE: host to device,bytes,160000000,
// CURVE: step,calls,400,
// CURVE: step,time,40400,
// CURVE: sweep,calls,800,
//
// The runs fit in L2, and the large one does not.
// RUN: gpufeat extrapolate runs %{at} --report . --device h100 -o with.csv
// RUN: sort with.csv | FileCheck %s
// CHECK: step,l2_misses,{{[12][0-9]{9},}}
// CHECK: step,time,{{.*}}static model of <<<156250, 256>>>(@0 x:03000000005a6202) on h100, limited by {{dram|latency}}
// RUN: gpufeat compare . large --device h100 -o large.csv
// RUN: gpufeat extrapolate runs k.o.gpufeat.json %{at} --device h100 --format perfetto -o with.json
// RUN: %python -c 'import csv, json; \
// RUN:   ours = {r["callpath"]: float(r["predicted"]) for r in csv.DictReader(open("with.csv")) if r["metric"] == "time"}; \
// RUN:   real = {r["name"]: float(r["predicted_us"]) for r in csv.DictReader(open("large.csv"))}; \
// RUN:   assert all(abs(ours[k] / real[k] - 1) < 0.15 for k in ("step", "sweep")), (ours, real); \
// RUN:   slices = json.load(open("with.json"))["traceEvents"]; \
// RUN:   assert abs(sum(e["dur"] for e in slices if e["name"] == "step") / ours["step"] - 1) < 0.01'
//
// Exported tables serve as well.
// RUN: sh -ec 'for run in runs/*; do gpufeat export $run -o table-${run#*/}.csv; done'
// RUN: gpufeat extrapolate table-*.csv %{at} --report . --device h100 --format csv | grep ^s > tables.csv
// RUN: grep ^s with.csv | diff - tables.csv
//
// The timeline by curves: every event, each within 5% of when it really starts.
// RUN: gpufeat extrapolate runs %{at} --format perfetto -o ours.json
// RUN: gpufeat export large --format perfetto -o real.json
// RUN: %python -c 'import json; \
// RUN:   a, b = ([e for e in json.load(open(f))["traceEvents"] if e["ph"] == "X"] for f in ("ours.json", "real.json")); \
// RUN:   assert [e["name"] for e in a] == [e["name"] for e in b]; \
// RUN:   assert all(abs(x["ts"] - y["ts"]) <= 0.05 * y["ts"] for x, y in zip(a, b))'
//
// Events that form no loops keep their totals.
// RUN: sh -ec 'for n in 300 600 900; do STANDIN_SIZE=$n gpufeat record -o mixed/$n --param n=$n -- on-standin shuffled; done'
// RUN: gpufeat extrapolate mixed --at n=9000 --format perfetto -o mixed.json 2>&1 | grep 'form no loops'
// RUN: grep -c '"name":"b"' mixed.json | grep -x 3000
//
// RUN: not gpufeat extrapolate runs %{at} --device h100 2>&1 | grep 'need --report'

struct Grid {
  int margin, cells;
};

__global__ void step(float *x, Grid grid) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < grid.cells)
    x[i] += grid.margin;
}

__global__ void sweep(float *x, int left) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < left)
    x[i] *= 2;
}
