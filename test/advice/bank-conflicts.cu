// RUN: %advise | FileCheck %s --implicit-check-not='[bank-conflicts]'
// RUN: %agrees bank-conflicts 'sum<32>' 'sum<33>'
#include "common.h"

template <int Width> __global__ void sum(const float *in, float *out) {
  __shared__ float tile[32][Width];
  const int x = threadIdx.x, y = threadIdx.y, i = blockIdx.x * 256 + y * 32 + x;
  for (int row = y; row < 32; row += 8)
    tile[row][x] = in[i] + row;
  __syncthreads();
  float total = 0;
  for (int column = y; column < 32; column += 8)
    // CHECK: :[[@LINE+1]]:1: remark: sum<32>: a warp's load from 'tile' is a 32-way bank conflict; pad {{.*}} [bank-conflicts]
    total += tile[x][column] + tile[0][column];
  out[i] = total;
}

int main() {
  sum<32><<<16384, dim3(32, 8)>>>(buffer(), buffer());
  sum<33><<<16384, dim3(32, 8)>>>(buffer(), buffer());
}
