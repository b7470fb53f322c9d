#include "models/training/fit/Boosting.h"

#include "models/base/Error.h"

#include <nlohmann/json.hpp>
#include <xgboost/c_api.h>
#include <xgboost/version_config.h>

#include <cmath>
#include <memory>

namespace gpufeat {
namespace {

using Json = nlohmann::json;
using Owned = std::unique_ptr<void, int (*)(void *)>;

/// Each tree sees this share of the rows and each split this share of the
/// inputs, so that no one kernel or feature decides.
constexpr double kRowShare = 0.7, kColumnShare = 0.2;

/// XGBoost's own stack follows the first line of its message.
void check(int status) {
  if (status == 0)
    return;
  const std::string_view message = XGBGetLastError();
  throw Error("XGBoost: {}", message.substr(0, message.find('\n')));
}

/// The sum of the trees so far, for each row. Valid until the next call.
std::span<const float> margins(BoosterHandle booster, DMatrixHandle matrix) {
  const bst_ulong *shape = nullptr;
  bst_ulong dimensions = 0;
  const float *answers = nullptr;
  check(XGBoosterPredictFromDMatrix(
      booster, matrix,
      R"({"type": 1, "training": true, "iteration_begin": 0,
          "iteration_end": 0, "strict_shape": true})",
      &shape, &dimensions, &answers));
  return {answers, shape[0]};
}

void addRound(BoosterHandle booster, DMatrixHandle matrix,
              [[maybe_unused]] int round, std::vector<float> &gradients,
              std::vector<float> &curvatures) {
#if XGBOOST_VER_MAJOR >= 2
  const auto asArray = [](const std::vector<float> &values) {
    return fmt::format(R"({{"data": [{}, true], "shape": [{}, 1],
                            "typestr": "<f4", "version": 3}})",
                       reinterpret_cast<std::uintptr_t>(values.data()),
                       values.size());
  };
  check(XGBoosterTrainOneIter(booster, matrix, round,
                              asArray(gradients).c_str(),
                              asArray(curvatures).c_str()));
#else
  check(XGBoosterBoostOneIter(booster, matrix, gradients.data(),
                              curvatures.data(), gradients.size()));
#endif
}

/// Walks down from the root, since XGBoost also saves the nodes it pruned.
Tree treeOf(const Json &saved) {
  const Json &lefts = saved.at("left_children"),
             &rights = saved.at("right_children"),
             &inputs = saved.at("split_indices"),
             &values = saved.at("split_conditions");
  Tree tree;
  std::vector<int> ids{0};
  for (std::size_t next = 0; next < ids.size(); ++next) {
    const int id = ids[next], left = lefts.at(id);
    Tree::Node &node = tree.nodes.emplace_back(Tree::Node{values.at(id)});
    if (left < 0)
      continue;
    node.input = inputs.at(id);
    node.left = ids.size();
    ids.insert(ids.end(), {left, rights.at(id).get<int>()});
  }
  return tree;
}

std::vector<Tree> treesOf(BoosterHandle booster) {
  bst_ulong length = 0;
  const char *bytes = nullptr;
  check(XGBoosterSaveModelToBuffer(booster, R"({"format": "json"})", &length,
                                   &bytes));
  const Json model = Json::parse(bytes, bytes + length);
  std::vector<Tree> trees;
  for (const Json &tree :
       model.at("learner").at("gradient_booster").at("model").at("trees"))
    trees.push_back(treeOf(tree));
  return trees;
}

/// A leaf above the last level is copied to every place below it.
void flatten(const Tree &tree, std::size_t id, std::size_t position,
             std::size_t index, Forest &forest) {
  const std::size_t nodes = (std::size_t{1} << forest.depth) - 1;
  const auto [value, input, left] = tree.nodes[id];
  if (position >= nodes) {
    forest.leaves[(index << forest.depth) + position - nodes] = value;
    return;
  }
  if (left != 0) {
    forest.inputs[index * nodes + position] = input;
    forest.thresholds[index * nodes + position] = value;
  }
  flatten(tree, left == 0 ? id : left, 2 * position + 1, index, forest);
  flatten(tree, left == 0 ? id : left + 1, 2 * position + 2, index, forest);
}

} // namespace

std::vector<Tree> growTrees(const TrainingSet &set, const Growth &growth,
                            std::vector<float> *reference) {
  const std::size_t rows = set.labels.size();
  DMatrixHandle matrix = nullptr;
  check(
      XGDMatrixCreateFromMat(set.rows.data(), rows, set.columns, NAN, &matrix));
  const Owned ownedMatrix(matrix, XGDMatrixFree);
  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(&matrix, 1, &booster));
  const Owned ownedBooster(booster, XGBoosterFree);
  // The base stays at zero, since versions differ in how they save it. One
  // thread gives the same trees on every machine.
  auto parameters = growth.xgboostParameters;
  parameters.insert(
      parameters.end(),
      {{"base_score", "0"}, {"nthread", "1"}, {"verbosity", "0"}});
  for (const auto &[name, value] : parameters)
    check(XGBoosterSetParam(booster, name, value.c_str()));

  std::vector<float> gradients(rows), curvatures(rows);
  for (unsigned round = 0; round < growth.rounds; ++round) {
    const std::span<const float> answers = margins(booster, matrix);
    for (std::size_t row = 0; row < rows; ++row) {
      const double error = answers[row] - set.labels[row];
      const double damping =
          growth.usualError > 0
              ? 1 / (1 + std::pow(error / growth.usualError, 2))
              : 1;
      curvatures[row] = static_cast<float>(set.weights[row] * damping);
      gradients[row] = static_cast<float>(curvatures[row] * error);
    }
    addRound(booster, matrix, static_cast<int>(round), gradients, curvatures);
  }
  if (reference) {
    const std::span<const float> answers = margins(booster, matrix);
    reference->assign(answers.begin(), answers.end());
  }
  return treesOf(booster);
}

Forest boost(const TrainingSet &set, const BoostingOptions &options,
             std::vector<float> *reference) {
  const std::vector<Tree> trees =
      growTrees(set,
                {options.trees,
                 options.usualError,
                 {{"tree_method", "hist"},
                  {"max_bin", "64"},
                  {"max_depth", fmt::to_string(options.depth)},
                  {"eta", fmt::to_string(options.learningRate)},
                  {"min_child_weight", fmt::to_string(options.leastLeafWeight)},
                  {"lambda", fmt::to_string(options.leastLeafWeight)},
                  {"subsample", fmt::to_string(kRowShare)},
                  {"colsample_bynode", fmt::to_string(kColumnShare)}}},
                reference);
  Forest forest{.depth = options.depth};
  forest.leaves.resize(trees.size() << options.depth);
  forest.inputs.resize(forest.leaves.size() - trees.size());
  forest.thresholds.resize(forest.inputs.size());
  for (std::size_t index = 0; index < trees.size(); ++index)
    flatten(trees[index], 0, 0, index, forest);
  return forest;
}

} // namespace gpufeat
