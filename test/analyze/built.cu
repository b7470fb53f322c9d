// PTX, and the binaries that hold it. Equal machine code gets an equal time.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: nvcc -arch=sm_90 -Xcompiler -fPIC -c %s -o k.o && nvcc -arch=sm_90 -ptx %s -o k.ptx
// RUN: echo '__global__ void other(int *p) { *p = 1; } int main() {}' > main.cu
// RUN: nvcc -gencode arch=compute_90,code=sm_90 -c main.cu -o main.o
// RUN: ar rc libk.a main.o k.o && nvcc -arch=sm_90 -shared k.o -o libk.so
// RUN: nvcc -arch=sm_90 k.o main.o -o program
// RUN: %clang_cuda --cuda-include-ptx=all -c %s -o clang.o
// RUN: sh -ec 'for file in %s k.ptx k.o libk.a libk.so program clang.o; do \
// RUN:   rm -rf out; gpufeat analyze -q $file -o out --compiler nvcc -- -arch=sm_90; \
// RUN:   gpufeat predict out --kernel rows --grid 4096 --block 128 \
// RUN:     --args "@0 @1 512" --format csv | tail -1; done' > times
// RUN: count 7 < times && head -6 times | uniq | count 1

// A kernel without PTX says so beside those that have it.
// RUN: gpufeat analyze -q program -o program.out
// RUN: not gpufeat report program.out 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED-DAG: cannot be analysed: it has no PTX: build it with nvcc's -arch=sm_90
// MIXED-DAG: rows

// The options that the build gave ptxas hold.
// RUN: nvcc -arch=sm_90 -maxrregcount=24 -c %s -o few.o && gpufeat analyze -q few.o -o few
// RUN: grep '"machine_origins":.*"registers":24,' few/few.o.gpufeat.json

// What cannot be read is refused by its cause.
// RUN: nvcc -arch=sm_90 -cubin %s -o k.cubin && head -c 3000 k.o > cut.o
// RUN: head -c 9000 libk.a > cut.a && echo 'int x;' | clang -x c -c - -o plain.o
// RUN: echo 'not code' > text.ptx && printf 'a\0b' > data.bin && touch a.f90 a.hip a.ll
// RUN: printf '#pragma omp target teams\n' > target.c
// RUN: not gpufeat analyze -j 1 main.o k.cubin cut.o cut.a plain.o text.ptx data.bin \
// RUN:   a.f90 a.hip a.ll target.c -o refused 2>&1 | FileCheck %s
// CHECK: main.o: it holds machine code, but no PTX: build it with
// CHECK: k.cubin: a cubin holds only machine code
// CHECK: cut.o: the ELF file is damaged or cut short
// CHECK: cut.a: the {{.*}} is damaged or cut short
// CHECK: plain.o: it holds no PTX
// CHECK: text.ptx: it is neither PTX
// CHECK: data.bin: it is neither source text nor an ELF
// CHECK: a.f90: Fortran source is not supported: link the program with gfortran
// CHECK: a.hip: HIP source is not supported
// CHECK: a.ll: LLVM IR is not supported
// CHECK: target.c: OpenMP target is not supported
// CHECK: 11 failed

// nvcc keeps the tile in registers without being told to unroll.
// RUN: gpufeat analyze -q k.o -o object
// RUN: gpufeat features object --kernel rows --grid 1 --block 32 --args '@0 @1 512' \
// RUN:   | FileCheck %s --check-prefix=TILE
// TILE: fp32_flops 2097152{{ }}
// TILE: local_requests 0{{ }}
// TILE: matched_share 1{{ }}
__global__ void rows(float *out, const float *in, int steps) {
  float sums[8][8] = {};
  for (int step = 0; step < steps; ++step)
    for (int i = 0; i < 8; ++i)
      for (int j = 0; j < 8; ++j)
        sums[i][j] += in[16 * step + i] * in[16 * step + 8 + j];
  for (int i = 0; i < 64; ++i)
    out[(blockIdx.x * 64 + i) * blockDim.x + threadIdx.x] = sums[i / 8][i % 8];
}
