// Blocks without work add their start, and do not multiply the others' time.
// RUN: %gpufeat_tiny -fplugin-arg-gpufeat-quiet -c %s -o %t.o
// RUN: gpufeat predict %t.o.gpufeat.json --kernel rows --grid blocks --block 128 \
// RUN:   --args '1000 @0 @1' --set blocks=8,8448 --format json > %t.json
// RUN: %python -c 'import json, sys; tight, loose = (row["predicted_us"] \
// RUN:   for row in json.load(sys.stdin)["rows"]); assert 0.8 < loose / tight < 1.4' < %t.json

__global__ void rows(int n, const double *matrix, double *sums) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n)
    return;
  double sum = 0;
  for (int column = 0; column < n; ++column)
    sum += matrix[row * n + column];
  sums[row] = sum;
}
