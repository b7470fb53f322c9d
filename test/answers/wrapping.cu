// ptxas sums a warp's additions to one address, but not its wrapping steps.
// RUN: %gpufeat_cuda -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat report %t.o.gpufeat.json --format json | %python %S/Inputs/twins.py

__global__ void up(unsigned *counter) { atomicInc(counter, 17); }
__global__ void down(unsigned *counter) { atomicDec(counter, 17); }
__global__ void add(unsigned *counter) { atomicAdd(counter, 1); }

int main() {
  unsigned *counter = nullptr;
  up<<<4096, 256>>>(counter);
  add<<<32 * 4096, 256>>>(counter);
  down<<<4096, 256>>>(counter);
  add<<<32 * 4096, 256>>>(counter);
}
