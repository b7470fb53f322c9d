// For nvcc's builds, Clang reads only the host code, and its errors lose nothing
// but what they touch.
// RUN: rm -rf %t && gpufeat analyze -q %s -o %t/clean --compiler nvcc 2>&1 | count 0
// RUN: gpufeat report %t/clean | FileCheck %s --implicit-check-not=Clang
// CHECK: count<<<3, 32, 128>>>
// CHECK: (anonymous namespace)::apply<{{.*}}<<<4, 32>>>
// CHECK: (anonymous namespace)::apply<{{.*}}<<<5, 32>>>
// Each lambda's launch is joined with its own kernel.
// RUN: gpufeat features %t/clean | FileCheck %s --check-prefix=LAMBDAS
// LAMBDAS: <<<4, 32>>>
// LAMBDAS: global_store_requests 4{{ }}
// LAMBDAS: <<<5, 32>>>
// LAMBDAS: global_store_requests 10{{ }}

// RUN: gpufeat analyze %s -o %t/broken --compiler nvcc -- -DBROKEN 2>&1 | grep 'Clang cannot read'
// RUN: gpufeat report %t/broken | FileCheck %s --check-prefixes=CHECK,NOTE
// NOTE: launch sites may be missing or wrong, since Clang cannot read host-code.cu:

// Without Clang, the kernels still get their report.
// RUN: env GPUFEAT_CLANG=/bin/false gpufeat analyze -q %s -o %t/blind --compiler nvcc
// RUN: gpufeat predict %t/blind --kernel count --grid 3 --block 32 --args @0 \
// RUN:   | grep 'launch sites and parameter names are missing'

// A hint finds its loop by the line of the keyword.
// RUN: gpufeat features %t/clean --kernel count --grid 1 --block 1 --args @0 \
// RUN:   --hint trips:38=30 \
// RUN:   | grep 'global_atomic_requests  *30 '

__managed__ int total;
struct Tile {
  unsigned cells[32];
};

static __global__ void count(const int *more) {
  extern __shared__ Tile tile;
  asm volatile("mov.u32 %0, %smid;" : "=r"(tile.cells[threadIdx.x]));
  int at = 0;
  do {
    atomicAdd(&total, tile.cells[0]);
  } while (more[at++] > 100);
}

namespace {
template <class Body> __global__ void apply(Body body) { body(threadIdx.x); }
} // namespace

#ifdef BROKEN
__host__ __device__ int twice(int x);
int twice(int x) { return 2 * x; }

int widest(int n) {
  int widths[n] = {0};
  return widths[0];
}
#endif

void run(int *data) {
  count<<<3, 32, sizeof(Tile)>>>(data);
  apply<<<4, 32>>>([=] __device__(int i) { data[i] = 1; });
  apply<<<5, 32>>>([=] __device__(int i) { data[i] = data[i + 64] = 2; });
}
