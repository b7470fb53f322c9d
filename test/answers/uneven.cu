// Loops whose lengths differ widely. Each launch does the work of the plainer
// one that follows it.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json --format json | %python %S/Inputs/twins.py

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__device__ float churn(float value, int rounds) {
  for (int round = 0; round < rounds; ++round)
    value = value * 0.9f + 1;
  return value;
}

__global__ void everywhere(float *v, int rounds) {
  v[ID] = churn(v[ID], rounds);
}
__global__ void oneIsLong(float *v, int special, int rounds) {
  v[ID] = churn(v[ID], blockIdx.x == special ? rounds : 4);
}
__constant__ const int kLengths[32] = {4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
                                       4, 4, 4, 4, 4, 4, 4, 4, 4, 90000};
__global__ void fromTable(float *v) {
  for (int phase = 0; phase < 32; ++phase)
    v[ID] = churn(v[ID], kLengths[phase]);
}
__global__ void harmonic(float *v, int steps, int most) {
  for (int step = 1; step <= steps; ++step)
    v[ID] = churn(v[ID], most / step / step);
}
__global__ void leavesEarly(float *v, int steps, int rounds) {
  float value = v[ID];
  for (int step = 0; step < steps; ++step) {
    value = churn(value, rounds);
    if (step % 101 == 100 && step % 7 == 3)
      break;
  }
  v[ID] = value;
}

__global__ void scheduled(float *v, int steps, int rounds) {
  float value = v[ID], time = 0, next = 5;
  for (int step = 0; step < steps; ++step) {
    time += 0.001f;
    if (time >= next) {
      next += 10;
      value = churn(value, rounds);
    }
  }
  v[ID] = value;
}

int main() {
  float *v = nullptr;
  oneIsLong<<<1000, 32>>>(v, 617, 200000);
  everywhere<<<1, 32>>>(v, 200000);
  fromTable<<<132, 32>>>(v);
  everywhere<<<132, 32>>>(v, 90000);
  // The inverse squares add up to 1.645.
  harmonic<<<132, 32>>>(v, 3000, 4000000);
  everywhere<<<132, 32>>>(v, 6580000);
  // 605 is the first such step.
  leavesEarly<<<132, 32>>>(v, 1000000, 500);
  everywhere<<<132, 32>>>(v, 606 * 500);
  scheduled<<<132, 256>>>(v, 200000, 2000000);
  everywhere<<<132, 256>>>(v, 20 * 2000000);
}
