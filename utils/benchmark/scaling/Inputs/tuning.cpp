// The programs that the search for scaling models was tuned to.
#include "Programs.h"

STEP void packRow(const double *from, double *to, int n) {
  for (int i = 0; i < n; ++i)
    to[i] = from[i];
}
STEP void relaxRow(const double *a, double *b, int n) {
  for (int j = 1; j < n - 1; ++j)
    b[j] = (a[j - 1] + a[j + 1] + a[j - n] + a[j + n]) / 4;
}
STEP double norm(const Reals &a) {
  double s = 0;
  for (double x : a)
    s += x * x;
  return s;
}
STEP double combine(double a, double b) { return a + b; }
STEP double allReduce(double x, int p) {
  for (int d = 1; d < p; d *= 2)
    x = combine(x, x);
  return x;
}
double jacobi(int n, int p) {
  const int rows = n / p + 2;
  Reals a(rows * n, 1), b(a), halo(n);
  double sum = 0;
  for (int step = 0; step < 6; ++step) {
    packRow(&a[n], halo.data(), n);
    packRow(halo.data(), &a[(rows - 1) * n], n);
    for (int i = 1; i < rows - 1; ++i)
      relaxRow(&a[i * n], &b[i * n], n);
    a.swap(b);
    sum += allReduce(norm(a), p);
  }
  return sum;
}

STEP int compareKeys(const void *a, const void *b) {
  return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}
STEP int bucketOf(const Integers &splitters, int key) {
  return std::lower_bound(splitters.begin(), splitters.end(), key) -
         splitters.begin();
}
STEP void scatterKeys(const Integers &keys, const Integers &splitters,
                      std::vector<Integers> &out) {
  for (int key : keys)
    out[bucketOf(splitters, key)].push_back(key);
}
double sampleSort(int n, int p) {
  Integers keys(n / p), samples(p * p), splitters;
  for (int &key : keys)
    key = draw() >> 2;
  for (int &key : samples)
    key = draw() >> 2;
  std::sort(samples.begin(), samples.end());
  for (int i = 1; i < p; ++i)
    splitters.push_back(samples[i * p]);
  std::vector<Integers> out(p);
  scatterKeys(keys, splitters, out);
  std::qsort(keys.data(), keys.size(), sizeof(int), compareKeys);
  return keys[0];
}

STEP double rowTimesColumn(const double *a, const double *b, int m) {
  double s = 0;
  for (int k = 0; k < m; ++k)
    s += a[k] * b[k * m];
  return s;
}
STEP void shiftBlock(Reals &a, Reals &buffer) {
  for (size_t i = 0; i < a.size(); ++i)
    std::swap(a[i], buffer[i]);
}
STEP void multiplyBlock(const Reals &a, const Reals &b, Reals &c, int m) {
  for (int i = 0; i < m; ++i)
    for (int j = 0; j < m; ++j)
      c[i * m + j] += rowTimesColumn(&a[i * m], &b[j], m);
}
double cannon(int n, int p) {
  const int side = std::lround(std::sqrt(p)), m = n / side;
  Reals a(m * m, 1), b(a), c(a), buffer(a);
  for (int s = 0; s < side; ++s) {
    multiplyBlock(a, b, c, m);
    shiftBlock(a, buffer);
    shiftBlock(b, buffer);
  }
  return c[0];
}

STEP double pairForce(const double *a, const double *b) {
  const double d = a[0] - b[0] + a[1] - b[1];
  return 1 / (d * d + 1);
}
STEP void ringStep(const Reals &own, const Reals &other, Reals &force) {
  for (size_t i = 0; i < force.size(); ++i)
    for (size_t j = 0; j < force.size(); ++j)
      force[i] += pairForce(&own[16 * i], &other[16 * j]);
}
STEP void advance(Reals &own, const Reals &force) {
  for (size_t i = 0; i < force.size(); ++i)
    own[16 * i] += force[i];
}
double nbody(int n, int p) {
  const int m = (n + p - 1) / p;
  Reals own(16 * m, 1), other(own), force(m);
  for (int s = 0; s < p; ++s) {
    packRow(own.data(), other.data(), 16 * m);
    ringStep(own, other, force);
  }
  advance(own, force);
  return own[0];
}

STEP void update(std::vector<long> &table, unsigned key) {
  table[key % table.size()] ^= key;
}
STEP void countWord(std::unordered_map<int, int> &counts, int word) {
  ++counts[word];
}
STEP long mergeCounts(const std::unordered_map<int, int> &counts) {
  long s = 0;
  for (auto [word, count] : counts)
    s += word * count;
  return s;
}
double wordCount(int n, int p) {
  std::vector<long> table(n);
  double sum = 0;
  for (int rank = 0; rank < p; ++rank) {
    std::unordered_map<int, int> counts;
    for (int i = 0; i < n / p; ++i) {
      update(table, draw());
      countWord(counts, draw() % 3000);
    }
    sum += mergeCounts(counts);
  }
  return sum;
}

STEP void smooth(Reals &u, int m) {
  for (int i = m; i < m * m - m; ++i)
    u[i] = (u[i - 1] + u[i + 1] + u[i - m] + u[i + m]) / 4;
}
STEP void packColumn(const Reals &u, Reals &halo, int m) {
  for (int i = 0; i < m; ++i)
    halo[i] = u[i * m];
}
STEP void restrictTo(const Reals &u, Reals &coarse, int m) {
  for (int i = 0; i < m / 2; ++i)
    for (int j = 0; j < m / 2; ++j)
      coarse[i * (m / 2) + j] = u[2 * i * m + 2 * j];
}
STEP void cycle(Reals &u, int m, int p) {
  Reals halo(m), coarse(m * m / 4 + 1);
  smooth(u, m);
  packColumn(u, halo, m);
  if (m > 3) {
    restrictTo(u, coarse, m);
    cycle(coarse, m / 2, p);
  } else
    u[0] = allReduce(u[0], p);
  smooth(u, m);
}
double multigrid(int n, int p) {
  const int m = n / std::sqrt(p);
  Reals u(m * m, 1);
  for (int i = 0; i < 3; ++i)
    cycle(u, m, p);
  return u[m];
}

STEP void visit(int v, Integers &level, std::queue<int> &frontier, int depth) {
  level[v] = depth;
  frontier.push(v);
}
STEP void sendVertex(std::vector<Integers> &out, int v) {
  out[v % out.size()].push_back(v);
}
STEP void expand(const Integers &edges, int v, Integers &level,
                 std::queue<int> &frontier, std::vector<Integers> &out) {
  for (int e = 4 * v; e < 4 * v + 4; ++e) {
    if (edges[e] % out.size() != v % out.size())
      sendVertex(out, edges[e]);
    if (level[edges[e]] < 0)
      visit(edges[e], level, frontier, level[v] + 1);
  }
}
double search(int n, int p) {
  Integers edges(4 * n), level(n, -1);
  for (int &e : edges)
    e = draw() % n;
  std::queue<int> frontier;
  std::vector<Integers> out(p);
  for (visit(0, level, frontier, 0); !frontier.empty(); frontier.pop())
    expand(edges, frontier.front(), level, frontier, out);
  return level[1];
}

STEP void butterfly(double *a, double *b) {
  const double t = *a;
  *a += *b;
  *b = t - *b;
}
STEP void transform(double *x, int n) {
  if (n < 2)
    return;
  transform(x, n / 2);
  transform(x + n / 2, n / 2);
  for (int i = 0; i < n / 2; ++i)
    butterfly(x + i, x + n / 2 + i);
}
STEP void packFor(const Reals &x, Reals &out, int rank, int p) {
  for (size_t i = rank, k = 0; i < x.size(); i += p)
    out[k++] = x[i];
}
STEP void sendChunk(const double *x, Reals &wire, int n) {
  std::memcpy(wire.data(), x, n * sizeof *x);
}
double fourier(int n, int p) {
  Reals x(n / p, 1), out(n / p), wire(256);
  transform(x.data(), n / p);
  for (int rank = 0; rank < p; ++rank)
    packFor(x, out, rank, p);
  for (int i = 0; i < n / p; i += 256)
    sendChunk(&x[i], wire, std::min(256, n / p - i));
  return x[0];
}

STEP void eliminate(double *row, const double *pivot, int n) {
  for (int j = 1; j < n; ++j)
    row[j] -= row[0] * pivot[j];
}
STEP int findPivot(const Reals &a, int n, int first, int k) {
  int best = first;
  for (size_t i = first; i < a.size() / n; ++i)
    if (a[i * n + k] > a[best * n + k])
      best = i;
  return best;
}
double gauss(int n, int p) {
  const int rows = (n + p - 1) / p;
  Reals a(rows * n), pivot(n);
  for (int k = 0; k < n; ++k) {
    packRow(&a[findPivot(a, n, k / p, k) * n + k], pivot.data(), n - k);
    allReduce(k, p);
    for (int i = k / p + 1; i < rows; ++i)
      eliminate(&a[i * n + k], pivot.data(), n - k);
  }
  return a[0];
}

STEP void insertKey(std::map<int, int> &tree, int key) { tree[key] = key; }
STEP void schedule(std::priority_queue<int> &events, int time) {
  events.push(time);
}
STEP int nextEvent(std::priority_queue<int> &events) {
  const int time = events.top();
  events.pop();
  return time;
}
STEP int earliest(const Integers &clocks) {
  return *std::min_element(clocks.begin(), clocks.end());
}
double simulate(int n, int p) {
  std::map<int, int> tree;
  std::priority_queue<int> events;
  Integers clocks(p);
  for (int i = 0; i < n / p; ++i) {
    schedule(events, draw());
    insertKey(tree, draw());
  }
  for (int i = 0; i < n; ++i) {
    schedule(events, nextEvent(events) / 2);
    if (i % 50 == 0)
      clocks[i % p] = earliest(clocks) + 1;
  }
  return clocks[0];
}

int main(int, char **arguments) {
  return runOneOf({{"jacobi", jacobi},
                   {"sampleSort", sampleSort},
                   {"cannon", cannon},
                   {"nbody", nbody},
                   {"wordCount", wordCount},
                   {"multigrid", multigrid},
                   {"search", search},
                   {"fourier", fourier},
                   {"gauss", gauss},
                   {"simulate", simulate}},
                  arguments);
}
