void step(float *v);

void solve(float *v) {
  for (int round = 0; round < 1000; ++round)
    step(v);
}
