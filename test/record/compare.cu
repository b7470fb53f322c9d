// Predicted beside measured, for a recording and for a table.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o k.o
// RUN: gpufeat record -o run -- on-standin basic
// RUN: gpufeat compare . run 2>&1 | FileCheck %s
// CHECK: warning: the run was on "First GPU", but the predictions are for another
// CHECK: kernel count measured predicted error range limit device
// CHECK-NEXT: blas::axpy<float> 3 13.5 µs {{.*}} -{{[0-9.]+}}% {{.*}} h100
// CHECK-NEXT: blas::axpy<float> 1 1.50 µs
// CHECK-NEXT: total 4 15.0 µs
//
// The table has nvcc's name for the static kernel, and names its GPU.
// RUN: gpufeat compare k.o.gpufeat.json %S/Inputs/times.csv --format csv > both.csv
// RUN: FileCheck %s --check-prefix=CSV < both.csv
// CSV: kind,name,device,count,measured_us,predicted_us,low_us,high_us,error_percent,
// CSV-NEXT: kernel,clear,h200,5,1400,{{.*}},-99.{{[0-9]+}},
// CSV-NEXT: kernel,blas::axpy<float>,h200,1,2,
// CSV-NEXT: kernel,ampere_sgemm,,2,598,,,,,,,unknown kernel
// CSV-NEXT: total,,,6,1402,
// RUN: gpufeat compare . %S/Inputs/times.csv | grep 'leaves out the 598 µs .* 30%'
//
// The total is that of `predict`, with each launch counted as often as it ran.
// RUN: not gpufeat predict . --launches %S/Inputs/times.csv --device h200 -o each.csv
// RUN: %python -c 'from csv import DictReader as R; \
// RUN:   a = sum(int(r["count"]) * float(r["predicted_us"] or 0) for r in R(open("each.csv"))); \
// RUN:   b = float(list(R(open("both.csv")))[-1]["predicted_us"]); assert abs(a / b - 1) < 1e-4'
//
// A spreadsheet's row of sums is no kernel.
// RUN: sed -e '$a Total,83,448,,,8,1401' -e '$a ,Sum:,,,,8,1401' %S/Inputs/times.csv > sums.csv
// RUN: gpufeat compare . sums.csv --format csv | diff - both.csv
// RUN: sed 's/^Total/total/' sums.csv | gpufeat compare . - --format csv | diff - both.csv
// RUN: sed '$a sum,1,32,@0,,1,5' sums.csv | gpufeat compare . - | grep '^sum '
//
// RUN: sed 's/,299$/,soon/' %S/Inputs/times.csv > bad.csv
// RUN: not gpufeat compare . bad.csv 2>&1 | grep "bad.csv:5: measured_us is 'soon'"
// RUN: grep -e ^kernel -e sgemm %S/Inputs/times.csv > other.csv
// RUN: not gpufeat compare . other.csv 2>&1 | grep 'no kernel of other.csv is in these'
// RUN: gpufeat record -o other -- on-standin probes
// RUN: not gpufeat compare . other 2>&1 | grep 'no kernel of other is in these'
// RUN: not gpufeat compare run 2>&1 | grep 'REPORT RUN'
//
// A step counter makes every launch another, and those are taken in parts.
// RUN: gpufeat record -o steps -- on-standin steps
// RUN: gpufeat export steps --format csv | cut -d, -f10 | uniq | count 20001
// RUN: gpufeat compare . steps --device h100 --format csv | grep '^kernel,mark,h100,20000,'
// RUN: gpufeat predict . --launches steps --format csv | tail -n 1 | grep ',@0 19999,'

namespace blas {
template <class T> __global__ void axpy(unsigned n, T a, const T *x, T *y) {
  if (threadIdx.x < n)
    y[threadIdx.x] += a * x[threadIdx.x];
}
template __global__ void axpy(unsigned, float, const float *, float *);
} // namespace blas

static __global__ void clear(float *out) { out[threadIdx.x] = 0; }
void start(float *out) { clear<<<1, 32>>>(out); }
__global__ void mark(int *cell, int tag) { *cell = tag; }
