#include "models/training/study/Learners.h"

#include "models/base/Error.h"
#include "models/training/fit/Boosting.h"
#include "models/training/study/Splits.h"

#include <Eigen/Cholesky>
#include <svm.h>

#include <cmath>
#include <memory>
#include <mutex>

namespace gpufeat {
namespace {

constexpr double kRidgePenalty = 1;
/// For each row: just enough to settle inputs that are multiples of each other.
constexpr double kLinearPenaltyPerRow = 1e-10;
/// In deviations of the log time, which is about 2: a tube of 10%.
constexpr double kSvrTube = 0.05;
constexpr double kSvrCost = 10, kSvrTolerance = 1e-3, kSvrCacheMegabytes = 64;
constexpr unsigned kDeepestTree = 20;
/// The forest's size, and the fewest inputs that a split may choose from, are
/// those of Amaris et al. It draws as many distinct rows as a bootstrap does.
constexpr unsigned kForestTrees = 50;
constexpr double kForestFewestInputs = 3, kForestInputShare = 1.0 / 3,
                 kForestRowShare = 0.632, kForestLeafRows = 2;
constexpr unsigned kBoostingRounds = 150, kBoostingDepth = 6;
constexpr double kBoostingRate = 0.15;

/// Inputs and labels have mean 0, so the line needs no intercept.
void fitLine(const TrainingSet &set, double penalty, Regressor &regressor) {
  const auto rows = static_cast<Eigen::Index>(set.labels.size());
  const Eigen::MatrixXd inputs =
      Eigen::Map<const Eigen::MatrixXf>(set.rows.data(), set.columns, rows)
          .cast<double>();
  const Eigen::VectorXd labels =
      Eigen::Map<const Eigen::VectorXf>(set.labels.data(), rows).cast<double>();
  Eigen::MatrixXd normal = inputs * inputs.transpose();
  normal.diagonal().array() += penalty;
  const Eigen::VectorXd weights = normal.ldlt().solve(inputs * labels);
  regressor.weights.assign(weights.begin(), weights.end());
}

void fitSupportVectors(const TrainingSet &set, Regressor &regressor) {
  static std::once_flag silenced;
  std::call_once(silenced, svm_set_print_string_function, +[](const char *) {});
  std::vector<double> labels(set.labels.begin(), set.labels.end());
  std::vector<svm_node> nodes;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    for (int index = 0; const float value : set.row(row))
      nodes.push_back({++index, value});
    nodes.push_back({-1, 0});
  }
  std::vector<svm_node *> rows;
  for (std::size_t row = 0; row < labels.size(); ++row)
    rows.push_back(&nodes[row * (set.columns + 1)]);
  const svm_problem problem{static_cast<int>(rows.size()), labels.data(),
                            rows.data()};
  regressor.gamma = 1 / static_cast<double>(set.columns);
  const svm_parameter parameters{.svm_type = EPSILON_SVR,
                                 .kernel_type = RBF,
                                 .gamma = regressor.gamma,
                                 .cache_size = kSvrCacheMegabytes,
                                 .eps = kSvrTolerance,
                                 .C = kSvrCost,
                                 .p = kSvrTube,
                                 .shrinking = 1};
  if (const char *fault = svm_check_parameter(&problem, &parameters))
    throw Error("libsvm: {}", fault);
  const std::unique_ptr<svm_model, void (*)(svm_model *)> model(
      svm_train(&problem, &parameters),
      [](svm_model *done) { svm_free_and_destroy_model(&done); });
  regressor.base = -model->rho[0];
  regressor.supportWeights.assign(model->sv_coef[0],
                                  model->sv_coef[0] + model->l);
  for (std::size_t input = 0; input < set.columns; ++input)
    for (const svm_node *support : std::span(model->SV, model->l))
      regressor.supports.push_back(static_cast<float>(support[input].value));
}

/// One unshrunk round without a penalty gives a tree's leaves their rows' mean.
Growth growthOf(Method learner, std::size_t inputs) {
  using fmt::to_string;
  if (learner == Method::Xgboost)
    return {kBoostingRounds,
            0,
            {{"tree_method", "hist"},
             {"max_depth", to_string(kBoostingDepth)},
             {"eta", to_string(kBoostingRate)}}};
  Growth growth{1,
                0,
                {{"tree_method", "exact"},
                 {"max_depth", to_string(kDeepestTree)},
                 {"eta", "1"},
                 {"lambda", "0"}}};
  // XGBoost rounds the count down, and its exact splits draw for a whole level.
  const double inputShare =
      std::clamp((kForestFewestInputs + 0.5) / static_cast<double>(inputs),
                 kForestInputShare, 1.0);
  if (learner == Method::Forest)
    growth.xgboostParameters.insert(
        growth.xgboostParameters.end(),
        {{"num_parallel_tree", to_string(kForestTrees)},
         {"subsample", to_string(kForestRowShare)},
         {"min_child_weight", to_string(kForestLeafRows)},
         {"colsample_bylevel", to_string(inputShare)}});
  return growth;
}

void fitLogTimes(const Dataset &data, const Indices &rows,
                 Regressor &regressor) {
  const auto count = static_cast<double>(rows.size());
  double variance = 0;
  for (const std::size_t row : rows)
    regressor.logMean += std::log(data.rows[row].time) / count;
  for (const std::size_t row : rows)
    variance +=
        std::pow(std::log(data.rows[row].time) - regressor.logMean, 2) / count;
  regressor.logDeviation = variance > 0 ? std::sqrt(variance) : 1;
}

} // namespace

Regressor fitLearner(Method learner, const Dataset &data, const Indices &rows,
                     const Inputs &inputs) {
  Regressor regressor{inputs.scales};
  fitLogTimes(data, rows, regressor);
  TrainingSet set{inputs.columns.size()};
  for (const std::size_t row :
       learner == Method::Svr ? someOf(rows, kMostSvrRows) : rows) {
    const std::vector<float> scaled = inputs.scaledRow(data, row);
    set.rows.insert(set.rows.end(), scaled.begin(), scaled.end());
    set.labels.push_back(
        static_cast<float>((std::log(data.rows[row].time) - regressor.logMean) /
                           regressor.logDeviation));
  }
  set.weights.assign(set.labels.size(), 1);
  if (learner == Method::Linear)
    fitLine(set, kLinearPenaltyPerRow * static_cast<double>(rows.size()),
            regressor);
  else if (learner == Method::Ridge)
    fitLine(set, kRidgePenalty, regressor);
  else if (learner == Method::Svr)
    fitSupportVectors(set, regressor);
  else
    regressor.trees = growTrees(set, growthOf(learner, set.columns));
  return regressor;
}

} // namespace gpufeat
