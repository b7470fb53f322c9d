// The programs that the search for scaling models is scored on, never tuned to.
#include "Programs.h"

#include <list>
#include <set>

STEP double dot(const Reals &a, const Reals &b) {
  double s = 0;
  for (size_t i = 0; i < a.size(); ++i)
    s += a[i] * b[i];
  return s;
}
STEP void axpy(Reals &y, double a, const Reals &x) {
  for (size_t i = 0; i < y.size(); ++i)
    y[i] += a * x[i];
}
STEP double sparseRow(const int *columns, const Reals &x) {
  double s = 0;
  for (int k = 0; k < 5; ++k)
    s += x[columns[k]];
  return s;
}
STEP void gatherFrom(Reals &all, const Reals &part, int rank) {
  std::copy(part.begin(), part.end(), &all[rank * part.size()]);
}
double gradients(int n, int p) {
  const int m = n / p;
  Integers columns(5 * m);
  for (int &c : columns)
    c = draw() % n;
  Reals all(n), x(m), q(m);
  for (int step = 0; step * step * 100 < n; ++step) {
    for (int rank = 0; rank < p; ++rank)
      gatherFrom(all, x, rank);
    for (int i = 0; i < m; ++i)
      q[i] = sparseRow(&columns[5 * i], all);
    axpy(x, dot(q, x), q);
  }
  return x[0];
}

STEP void heatPencil(const double *a, double *b, int m) {
  for (int k = 1; k < m - 1; ++k)
    b[k] =
        a[k - 1] + a[k + 1] + a[k - m] + a[k + m] + a[k - m * m] + a[k + m * m];
}
STEP void packFace(const Reals &a, Reals &face, int stride) {
  for (size_t i = 0; i < face.size(); ++i)
    face[i] = a[i * stride];
}
STEP double hottest(const Reals &a) {
  return *std::max_element(a.begin(), a.end());
}
double heat(int n, int p) {
  const int m = std::lround(std::cbrt(1.0 * n / p)) + 2;
  Reals a(m * m * m), b(a), face(m * m);
  for (int step = 0; step < 8; ++step) {
    packFace(a, face, 1);
    packFace(a, face, m);
    for (int i = 1; i < m - 1; ++i)
      for (int j = 1; j < m - 1; ++j)
        heatPencil(&a[(i * m + j) * m], &b[(i * m + j) * m], m);
    a.swap(b);
  }
  return hottest(a);
}

STEP double distance(const double *a, const double *b) {
  double s = 0;
  for (int d = 0; d < 4; ++d)
    s += (a[d] - b[d]) * (a[d] - b[d]);
  return s;
}
STEP int nearest(const double *point, const Reals &centres) {
  int best = 0;
  double least = 1e300;
  for (size_t c = 0; c < centres.size(); c += 4)
    if (const double d = distance(point, &centres[c]); d < least) {
      least = d;
      best = c;
    }
  return best;
}
STEP void accumulate(double *sum, const double *point) {
  for (int d = 0; d < 4; ++d)
    sum[d] += point[d];
}
double clusters(int n, int p) {
  Reals points(4 * (n / p)), centres(32), sums(32);
  for (double &x : points)
    x = draw();
  for (double &x : centres)
    x = draw();
  for (int step = 0; step < 4; ++step) {
    for (size_t i = 0; i < points.size(); i += 4)
      accumulate(&sums[nearest(&points[i], centres)], &points[i]);
    for (int rank = 1; rank < p; ++rank)
      axpy(centres, 1e-9, sums);
  }
  return centres[0];
}

STEP void mergeRuns(int *a, int *spare, int half, int n) {
  std::merge(a, a + half, a + half, a + n, spare);
  std::copy(spare, spare + n, a);
}
STEP void mergeSort(int *a, int *spare, int n) {
  if (n < 2)
    return;
  mergeSort(a, spare, n / 2);
  mergeSort(a + n / 2, spare, n - n / 2);
  mergeRuns(a, spare, n / 2, n);
}
STEP void mergeRanks(Integers &a, int width) {
  for (size_t i = 0; i + 2 * width <= a.size(); i += 2 * width)
    std::inplace_merge(&a[i], &a[i] + width, &a[i] + 2 * width);
}
double merging(int n, int p) {
  const int m = n / p;
  Integers a(m * p), spare(m);
  for (int &x : a)
    x = draw();
  for (int rank = 0; rank < p; ++rank)
    mergeSort(&a[rank * m], spare.data(), m);
  for (int width = m; width < m * p; width *= 2)
    mergeRanks(a, width);
  return a[0];
}

STEP void alignRow(const Integers &above, Integers &row,
                   const std::string &text, char c) {
  for (size_t j = 1; j < row.size(); ++j)
    row[j] =
        std::max({above[j] - 1, row[j - 1] - 1, above[j - 1] + (text[j] == c)});
}
STEP void passEdge(Integers &edge, int i, int score) { edge[i] = score; }
double alignment(int n, int p) {
  std::string text(n / p + 1, 'a');
  for (char &c : text)
    c += draw() % 4;
  Integers above(text.size()), row(above), edge(n);
  for (int i = 0; i < n; ++i) {
    alignRow(above, row, text, 'a' + draw() % 4);
    passEdge(edge, i, row.back());
    above.swap(row);
  }
  return edge.back();
}

STEP void deposit(Reals &field, double x) {
  field[static_cast<size_t>(x * field.size())] += 1;
}
STEP bool push(double &x, const Reals &field) {
  x += 1e-2 + 1e-9 * field[static_cast<size_t>(x * field.size())];
  return x >= 1;
}
STEP void migrate(std::list<double> &leaving, double &x) {
  leaving.push_back(x);
  x -= 1;
}
STEP void solveField(Reals &field) {
  for (size_t i = 1; i < field.size(); ++i)
    field[i] = (field[i] + field[i - 1]) / 4;
}
double particles(int n, int p) {
  Reals x(4 * n / p), field(n / p);
  std::list<double> leaving;
  for (double &one : x)
    one = draw() / 2147483648.0;
  for (int step = 0; step < 5; ++step) {
    for (double one : x)
      deposit(field, one);
    solveField(field);
    for (double &one : x)
      if (push(one, field))
        migrate(leaving, one);
  }
  return leaving.size();
}

STEP void transposeTile(const Reals &from, Reals &to, int n, int m, int tile) {
  for (int i = 0; i < m; ++i)
    for (int j = 0; j < m; ++j)
      to[j * n + tile * m + i] = from[i * n + tile * m + j];
}
STEP void scanRow(double *row, int n) {
  for (int j = 1; j < n; ++j)
    row[j] += row[j - 1];
}
double directions(int n, int p) {
  const int m = n / p;
  Reals a(m * n), b(a);
  for (int step = 0; step < 4; ++step) {
    for (int i = 0; i < m; ++i)
      scanRow(&a[i * n], n);
    for (int tile = 0; tile < p; ++tile)
      transposeTile(a, b, n, m, tile);
    a.swap(b);
  }
  return a[0];
}

STEP int findRoot(Integers &parent, int v) {
  while (parent[v] != v)
    v = parent[v] = parent[parent[v]];
  return v;
}
STEP void noteBorder(std::set<int> &border, int v) { border.insert(v); }
STEP void strike(std::vector<char> &composite, int prime) {
  for (size_t i = prime; i < composite.size(); i += prime)
    composite[i] = 1;
}
double components(int n, int p) {
  const int m = n / p;
  Integers parent(m);
  std::set<int> border;
  std::vector<char> composite(8 * m);
  for (int v = 0; v < m; ++v)
    parent[v] = v;
  for (int e = 0; e < 2 * m; ++e) {
    const int a = draw() % m;
    parent[findRoot(parent, a)] = findRoot(parent, draw() % m);
    if (draw() % n >= m)
      noteBorder(border, a);
  }
  for (int d = 2; d * d < 8 * m; ++d)
    if (!composite[d])
      strike(composite, d);
  return border.size();
}

int main(int, char **arguments) {
  return runOneOf({{"gradients", gradients},
                   {"heat", heat},
                   {"clusters", clusters},
                   {"merging", merging},
                   {"alignment", alignment},
                   {"particles", particles},
                   {"directions", directions},
                   {"components", components}},
                  arguments);
}
