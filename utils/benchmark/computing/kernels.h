// Ten computations, in what CUDA, OpenCL and C++ have in common. Each but the
// last two gives one element of its result, so that a plain loop can call it.
#define ARGUMENTS                                                              \
  GLOBAL const float *a, GLOBAL const float *b, GLOBAL const int *index,       \
      GLOBAL float *out, int side, float scale
#define ELEMENTWISE(name)                                                      \
  FUNCTION float name##At(int i, ARGUMENTS);                                   \
  KERNEL void name(ARGUMENTS) {                                                \
    const int i = BLOCK * 256 + THREAD;                                        \
    out[i] = name##At(i, a, b, index, out, side, scale);                       \
  }                                                                            \
  FUNCTION float name##At(int i, ARGUMENTS)

ELEMENTWISE(triad) { return a[i] + scale * b[i]; }

ELEMENTWISE(stencil) {
  const int x = i % side, y = i / side;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
    return a[i];
  return scale * (a[i - 1] + a[i + 1] + a[i - side] + a[i + side] - 4 * a[i]);
}

ELEMENTWISE(transpose) { return scale * a[i % side * side + i / side]; }

ELEMENTWISE(sparse) {
  float sum = 0;
  for (int k = 16 * i, end = k + 1 + index[i] % 16; k < end; ++k)
    sum += a[k] * b[index[k]];
  return scale * sum;
}

ELEMENTWISE(bodies) {
  float force = 0;
  for (int j = 0; j < side; ++j) {
    const float dx = a[j] - a[i], dy = b[j] - b[i];
    const float squared = dx * dx + dy * dy + scale;
    force += dx / (squared * sqrt(squared));
  }
  return force;
}

ELEMENTWISE(mandelbrot) {
  const float cx = 3.0f * (i % side) / side - 2,
              cy = 2.0f * (i / side) / side - 1;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 100 && x * x + y * y < 4; ++steps) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  return scale * steps;
}

ELEMENTWISE(options) {
  const float spot = 1 + a[i], years = 0.5f + b[i];
  const float d = (log(spot) + scale * years) / sqrt(years);
  return spot / (1 + exp(-1.7f * d)) - exp(-scale * years);
}

ELEMENTWISE(hash) {
  unsigned state = index[i];
  for (int round = 0; round < side; ++round) {
    state = (state ^ state >> 15) * 0x2c1b3c6du + round;
    state = (state << 7 | state >> 25) ^ i;
  }
  return scale * (state >> 8);
}

KERNEL void reduce(ARGUMENTS) {
  SHARED float sums[256];
  float sum = 0;
  for (int k = 0; k < 16; ++k)
    sum += a[(BLOCK * 16 + k) * 256 + THREAD];
  sums[THREAD] = sum;
  for (int width = 128; width > 0; width /= 2) {
    BARRIER;
    if (THREAD < width)
      sums[THREAD] += sums[THREAD + width];
  }
  if (THREAD == 0)
    out[BLOCK] = scale * sums[0];
}

KERNEL void product(ARGUMENTS) {
  SHARED float left[16][16], right[16][16];
  const int x = THREAD % 16, y = THREAD / 16;
  const int column = BLOCK % (side / 16) * 16 + x,
            row = BLOCK / (side / 16) * 16 + y;
  float sum = 0;
  for (int tile = 0; tile < side; tile += 16) {
    left[y][x] = a[row * side + tile + x];
    right[y][x] = b[(tile + y) * side + column];
    BARRIER;
    for (int k = 0; k < 16; ++k)
      sum += left[y][k] * right[k][x];
    BARRIER;
  }
  out[row * side + column] = scale * sum;
}
