// RUN: %advise | FileCheck %s --implicit-check-not='[uncoalesced-access]'
// RUN: %agrees uncoalesced-access columns rows
// RUN: %agrees uncoalesced-access structs arrays
#include "common.h"

__global__ void columns(const float *in, float *out, int n) {
  const int row = GLOBAL_ID, column = blockIdx.y;
  // CHECK-DAG: :[[@LINE+1]]:1: remark: columns: a warp's store to 'out' touches 32 sectors where 4 would do; let threadIdx.x run {{.*}}x faster [uncoalesced-access]
  out[row * n + column] = in[row * n + column];
}

__global__ void rows(const float *in, float *out, int n) {
  const int column = GLOBAL_ID, row = blockIdx.y;
  out[row * n + column] = in[row * n + column];
}

struct Body {
  float x, rest[7];
};

__global__ void structs(const Body *bodies, float *out) {
  // CHECK-DAG: :[[@LINE+1]]:1: remark: structs: a warp's load from 'bodies' {{.*}} an array of its own{{.*}} [uncoalesced-access]
  out[GLOBAL_ID] = bodies[GLOBAL_ID].x;
}

__global__ void arrays(const float *x, float *out) {
  out[GLOBAL_ID] = x[GLOBAL_ID];
}

// Silent: one value for all, rows that begin inside a sector, and indices that
// are only guessed to be random.
__global__ void innocent(const float *in, const int *index, float *out) {
  out[GLOBAL_ID + 1] =
      in[blockIdx.x] + in[GLOBAL_ID + 3] + in[index[GLOBAL_ID]];
}

int main() {
  columns<<<dim3(16, 4096), 256>>>(buffer(), buffer(), 4096);
  rows<<<dim3(16, 4096), 256>>>(buffer(), buffer(), 4096);
  structs<<<65536, 256>>>(buffer<Body>(), buffer());
  arrays<<<65536, 256>>>(buffer(), buffer());
  innocent<<<65536, 256>>>(buffer(), buffer<int>(), buffer());
}
