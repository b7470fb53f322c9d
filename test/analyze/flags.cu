// nvcc's flags show in the time, and none swallows the next.
// RUN: rm -rf %t && mkdir -p %t/include && cd %t && echo '#define ROWS 64' > include/rows.h
// DEFINE: %{analyze} = gpufeat analyze -q %s --compiler nvcc -o
// DEFINE: %{flags} = -Werror -DBLOCKS=4096 -Xcompiler -I,include -Xcompiler -include,rows.h
// RUN: %{analyze} plain -- %{flags}
// RUN: gpufeat features plain | grep 'global_store_requests  *2097152 '
// RUN: %{analyze} restricted -- %{flags} --restrict
// RUN: gpufeat features restricted | grep 'global_store_requests  *32768 '

// RUN: %{analyze} debug -- %{flags} -G
// RUN: not gpufeat diff plain debug --fail-above 100% | grep 'now built with -G'
// RUN: %{analyze} optimised -- %{flags} -G -dopt=on
// RUN: gpufeat diff plain optimised --fail-above 1%

// -arch adds to -gencode, and every architecture's machine code is recognised.
// RUN: %{analyze} many -- %{flags} -arch=sm_75 -gencode arch=compute_86,code=sm_89 \
// RUN:   -gencode arch=compute_100,code=sm_100 -gencode arch=compute_120,code=sm_120
// RUN: grep -o '"architecture":[0-9]*' many/*.json | tr -dc '0-9 \n' | xargs | grep -x '100 120 75 89'
// RUN: grep -o machine_origins many/*.json | count 4
// RUN: not grep unknown_opcodes many/*.json

// Kokkos's wrapper, and --x cu, compile C++ files as CUDA.
// RUN: cp %s a.cpp && cp %s b.cpp && touch c.f90
// RUN: echo '[{"directory": "%t", "file": "a.cpp", "command": "/opt/nvcc_wrapper %{flags} -c a.cpp"},' \
// RUN:   '{"directory": "%t", "file": "b.cpp", "command": "nvcc --x cu %{flags} -c b.cpp"},' \
// RUN:   '{"directory": "%t", "file": "c.f90", "command": "gfortran -fopenacc -c c.f90"}]' \
// RUN:   > compile_commands.json
// RUN: gpufeat analyze -p . -o wrapped 2>&1 | FileCheck %s
// CHECK: warning: c.f90: Fortran source is not supported
// CHECK: 2 analysed
__global__ void sums(float *out, const float *in, int rows) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  for (int row = 0; row < rows; ++row)
    out[i] += in[row * 256 + threadIdx.x];
}

void run(float *out, float *in) { sums<<<BLOCKS, 256>>>(out, in, ROWS); }
