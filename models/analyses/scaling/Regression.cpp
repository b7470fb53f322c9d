// In each round, the best unexplored subset of each size gains a column or
// loses one. One pass over the matrix rates every column that it could gain.
#include "models/analyses/scaling/Regression.h"

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

using Eigen::VectorXd;
using Gram = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic,
                           Eigen::ColMajor, kMaxColumns, kMaxColumns>;

/// The share of a column's square that must lie outside the others' span.
constexpr double kMinIndependence = 1e-11;

class Explorer {
public:
  Explorer(const SubsetSearch &search, const Regression &regression)
      : search(search), regression(regression), bySize(search.maxSize + 1),
        squares(regression.columns.colwise().squaredNorm()),
        penalties((Eigen::Map<const Eigen::ArrayXd>(search.costs.data(),
                                                    squares.size()) *
                   (2 / search.evidence))
                      .exp()) {}

  std::vector<Subset> run() {
    consider({}, regression.values.squaredNorm());
    consider({0});
    for (size_t round = 0; round < search.rounds; ++round)
      for (size_t size = 0; size < bySize.size() && size <= exactSize; ++size)
        exploreBest(size);
    std::vector<Subset> best;
    for (size_t size = 1; size < bySize.size() && size <= exactSize + 1;
         ++size) {
      std::vector<Entry> &entries = bySize[size];
      std::ranges::stable_sort(entries, {}, &Entry::badness);
      for (size_t i = 0; i < std::min(entries.size(), search.keptOfEachSize);
           ++i)
        best.push_back(std::move(entries[i].subset));
    }
    return best;
  }

private:
  struct Entry {
    Subset subset;
    double badness; ///< The score, without its logarithm.
    bool explored = false;
  };

  double noiseSquares() const {
    return search.noise * search.noise * double(regression.values.size());
  }

  bool isKnown(const Subset &subset) const {
    return std::ranges::count(bySize[subset.size()], subset, &Entry::subset);
  }

  void consider(const Subset &subset) {
    if (subset.size() > search.maxSize || isKnown(subset))
      return;
    if (const auto solved = regression.solve(subset))
      consider(subset, regression.residuals(subset, *solved).squaredNorm());
  }

  void consider(Subset subset, double residualSquares) {
    if (isKnown(subset))
      return;
    if (residualSquares < noiseSquares())
      exactSize = std::min(exactSize, subset.size());
    double badness = residualSquares + noiseSquares();
    for (const int column : subset)
      badness *= penalties[column];
    bySize[subset.size()].push_back({std::move(subset), badness});
  }

  void exploreBest(size_t size) {
    Entry *best = nullptr;
    for (Entry &entry : bySize[size])
      if (!entry.explored && (!best || entry.badness < best->badness))
        best = &entry;
    if (!best)
      return;
    best->explored = true;
    const Subset subset = best->subset;
    for (size_t i = 0; i < size && size > 1; ++i) {
      Subset smaller = subset;
      smaller.erase(smaller.begin() + std::ptrdiff_t(i));
      consider(smaller);
    }
    if (size < std::min(search.maxSize, exactSize))
      grow(subset);
  }

  void grow(const Subset &subset) {
    const Eigen::MatrixXd &columns = regression.columns;
    Eigen::MatrixXd basis(columns.rows(), subset.size());
    VectorXd residual = regression.values;
    outside = squares;
    for (Eigen::Index k = 0; k < basis.cols(); ++k) {
      basis.col(k) = columns.col(subset[k]);
      for (Eigen::Index j = 0; j < k; ++j)
        basis.col(k) -= basis.col(j).dot(basis.col(k)) * basis.col(j);
      basis.col(k).normalize();
      residual -= residual.dot(basis.col(k)) * basis.col(k);
      products.noalias() = columns.transpose() * basis.col(k);
      outside -= products.array().square();
    }
    products.noalias() = columns.transpose() * residual;
    left = (outside > kMinIndependence * squares)
               .select((residual.squaredNorm() -
                        products.array().square() / outside)
                           .max(0),
                       INFINITY);
    badnesses = (left + noiseSquares()) * penalties;
    for (size_t taken = 0; taken <= search.keptOfEachSize; ++taken) {
      // The last is the closest fit at any cost, which may lead to an exact
      // one.
      const Eigen::ArrayXd &key =
          taken < search.keptOfEachSize ? badnesses : left;
      const int column =
          std::min_element(key.data(), key.data() + key.size()) - key.data();
      if (!std::isfinite(key[column]))
        return;
      badnesses[column] = INFINITY;
      Subset larger = subset;
      larger.insert(std::ranges::upper_bound(larger, column), column);
      consider(std::move(larger), left[column]);
    }
  }

  const SubsetSearch &search;
  const Regression &regression;
  std::vector<std::vector<Entry>> bySize;
  size_t exactSize = kMaxColumns;
  const Eigen::ArrayXd squares, penalties;
  Eigen::ArrayXd outside, left, badnesses;
  VectorXd products;
};

} // namespace

std::optional<Coefficients> Regression::solve(const Subset &subset,
                                              const VectorXd &used) const {
  const auto size = std::ssize(subset);
  const auto dot = [&](const auto &a, const auto &b) {
    return used.size() > 0 ? a.cwiseProduct(used).dot(b) : a.dot(b);
  };
  Gram gram(size, size);
  Coefficients right(size);
  for (Eigen::Index i = 0; i < size; ++i) {
    right[i] = dot(columns.col(subset[i]), values);
    for (Eigen::Index j = 0; j <= i; ++j)
      gram(i, j) = dot(columns.col(subset[i]), columns.col(subset[j]));
  }
  const Eigen::LLT<Gram> cholesky(gram);
  if (cholesky.info() != Eigen::Success ||
      !(cholesky.matrixLLT().diagonal().array().square() >
        kMinIndependence * gram.diagonal().array())
           .all())
    return std::nullopt;
  return cholesky.solve(right);
}

VectorXd Regression::residuals(const Subset &subset,
                               const Coefficients &coefficients) const {
  VectorXd residuals = values;
  for (Eigen::Index i = 0; i < coefficients.size(); ++i)
    residuals -= coefficients[i] * columns.col(subset[i]);
  return residuals;
}

std::vector<Subset> SubsetSearch::run(const Regression &regression) const {
  return Explorer(*this, regression).run();
}

} // namespace gpufeat::scaling
