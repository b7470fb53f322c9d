// Least squares on a few columns of many, and the search for which ones.
#pragma once

#include <Eigen/Core>

#include <optional>
#include <span>
#include <vector>

namespace gpufeat::scaling {

constexpr int kMaxColumns = 16;
using Coefficients =
    Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::ColMajor, kMaxColumns, 1>;
using Subset = std::vector<int>; ///< Indices of columns, ascending.

/// Rows are runs, already weighted so that residuals are relative errors.
struct Regression {
  Eigen::MatrixXd columns;
  Eigen::VectorXd values;

  /// On the rows where `used` is 1; on all where it is empty. Nothing where
  /// those rows cannot tell the columns apart.
  std::optional<Coefficients> solve(const Subset &subset,
                                    const Eigen::VectorXd &used = {}) const;
  Eigen::VectorXd residuals(const Subset &subset,
                            const Coefficients &coefficients) const;
};

/// Ranks subsets by `evidence` * log(error + `noise`) + their columns' costs.
struct SubsetSearch {
  std::span<const double> costs;
  double evidence = 1, noise = 0;
  size_t maxSize = 1, rounds = 1;
  size_t keptOfEachSize = 1;

  /// The best that it comes across, of each size. It begins with no column,
  /// and with the first.
  std::vector<Subset> run(const Regression &regression) const;
};

} // namespace gpufeat::scaling
