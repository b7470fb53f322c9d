// A model learns from the user's runs, here on top of three corpus files.
// RUN: rm -rf %t && mkdir -p %t/data/corpus/kernels %t/data/measurements %t/build
// RUN: cd %root/models/data/corpus && cp corpus.cuh %t/data/corpus
// RUN: cp kernels/blas1.cu kernels/matadd.cu kernels/transpose.cu %t/data/corpus/kernels
// RUN: cd %t
// RUN: grep -E '^(source|kernels/(blas1|matadd|transpose).cu),' \
// RUN:   %root/models/data/measurements/h100-clang.csv > data/measurements/h100-clang.csv
// RUN: grep -E '^(source|kernels/(blas1|matadd|transpose).cu),' \
// RUN:   %root/models/data/measurements/h100-nvcc.csv > data/measurements/h100-nvcc.csv
// RUN: cp %s k.cu && %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c k.cu -o build/k.o
// DEFINE: %{train} = env XDG_CACHE_HOME=%t.cache gpufeat train --data data -o model
// DEFINE: %{ask} = gpufeat predict build --kernel axpy --grid 49152 --block 256 \
// DEFINE:   --args '12582912 2 @0 @1'
//
// These made-up times are 0.03 ns a thread, well over twice the true ones.
// RUN: %python -c 'print("kernel,grid_x,block_x,args,measured_us"); \
// RUN:   [print(f"axpy,{g},256,{256 * g} 2 @0 @1,{256 * g * 3e-5}") for g in (32768, 65536, 262144, 524288)]; \
// RUN:   print("ampere_sgemm,1,1,,7")' > times.csv
// RUN: %{train} times.csv --errors errors.csv 2>&1 | FileCheck %s --check-prefix=LOG
// LOG: times.csv: left out, as no one report defines them: ampere_sgemm
// LOG: wrote model/model.cbor, from {{[0-9]+}} bundled launches and 4 of yours
// RUN: %python %root/test/learn/Inputs/within.py errors.csv \
// RUN:   'your kernels at other sizes, before:median_percent:60:95' \
// RUN:   'your kernels at other sizes, after:median_percent:0:10'
//
// At a size between them, that makes 377 µs; another GPU is not affected.
// RUN: env GPUFEAT_MODEL=model %{ask} | FileCheck %s --check-prefix=LEARNT
// LEARNT: {{3[5-9][0-9]}} µs
// LEARNT: corrected by its recorded launches (4)
// RUN: %{ask} --model model --device h200 | not grep recorded
//
// The model keeps its launches, so it can be trained again without them.
// RUN: env XDG_CACHE_HOME=%t.cache gpufeat train --data data -o again model
// RUN: %{ask} --model again | FileCheck %s --check-prefix=LEARNT
//
// Neither is a kernel whose code has changed, though its lines may move.
// RUN: sed -i '1i\\' k.cu && %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c k.cu -o build/k.o
// RUN: %{ask} --model model | FileCheck %s --check-prefix=LEARNT
// RUN: sed -i 's/+= a/*= a/' k.cu && %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c k.cu -o build/k.o
// RUN: %{ask} --model model | grep 'its recorded launches are not used'
//
// A launch that gets no prediction counts as 100% off.
// RUN: sed '$a axpy,1,4096,1 2 @0 @1,50' times.csv > refused.csv
// RUN: not %{train} refused.csv --errors errors.csv
// RUN: %python %root/test/learn/Inputs/within.py errors.csv \
// RUN:   'your kernels at other sizes, after:launches:5:5' \
// RUN:   'your kernels at other sizes, after:mean_percent:20:30'
//
// A run that cannot be used leaves the model as it was.
// RUN: cp model/model.cbor before && gpufeat record -o run -- on-standin basic
// RUN: not %{train} build run 2>&1 | grep 'on "First GPU", which is not a bundled GPU'
// RUN: grep -v axpy times.csv > others.csv
// RUN: not %{train} others.csv 2>&1 | grep 'no report defines its kernels (ampere_sgemm)'
// RUN: cut -d, -f1-4 times.csv > untimed.csv
// RUN: not %{train} untimed.csv 2>&1 | grep 'untimed.csv has no column measured_us'
// RUN: not %{train} build 2>&1 | grep 'only reports were given'
// RUN: cmp before model/model.cbor
//
// RUN: %{train} build run --device t4 2>&1 | FileCheck %s --check-prefix=RECORDING
// RECORDING: your kernels at other sizes, after
// RECORDING: and 2 of yours

namespace blas {
template <class T> __global__ void axpy(unsigned n, T a, const T *x, T *y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] += a * x[i];
}
template __global__ void axpy(unsigned, float, const float *, float *);
} // namespace blas
