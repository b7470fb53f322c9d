#include "models/training/study/Study.h"

#include "models/base/Parallel.h"
#include "models/base/Quantile.h"
#include "models/training/fit/Scores.h"
#include "models/training/study/Learners.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace gpufeat {
namespace {

/// The held-out rows, over all folds, on which inputs are scrambled.
constexpr std::size_t kImportanceRows = 500;
/// Of the held-out errors, this share lies beyond each end of the range.
constexpr double kRangeTail = 0.05;

using Row = Dataset::Row;

/// Fits λ of each kernel and GPU that has none yet to its largest launch among
/// `rows`, which overheads disturb the least. Gives those launches.
Indices addLambdas(const Dataset &data, Indices rows, Lambdas &lambdas) {
  std::ranges::stable_sort(rows, std::greater(), [&](std::size_t row) {
    return data.rows[row].size;
  });
  Indices measured;
  for (const std::size_t index : rows)
    if (const Row &row = data.rows[index];
        lambdas.byKernelAndGpu.emplace(row.identity, row.bspTime / row.time)
            .second)
      measured.push_back(index);
  std::ranges::sort(measured);
  return measured;
}

Lambdas fitLambdas(const Dataset &data, const Indices &rows) {
  Lambdas lambdas;
  std::vector<double> values;
  for (const std::size_t index : addLambdas(data, rows, lambdas))
    if (const Row &row = data.rows[index]; row.scored)
      values.push_back(row.bspTime / row.time);
  if (!values.empty())
    lambdas.typical = quantile(values, 0.5);
  return lambdas;
}

/// A launch whose time gave its own λ gets 0, and so is not scored.
std::vector<double> referenceTimes(const Dataset &data, const Fold &fold,
                                   Method method) {
  if (method == Method::Shipped)
    return data.shippedTimes(fold);
  Lambdas lambdas = fitLambdas(data, fold.training);
  const Indices measured = method == Method::Bsp
                               ? addLambdas(data, fold.heldOut, lambdas)
                               : Indices();
  std::vector<double> times;
  for (const std::size_t index : fold.heldOut) {
    const Row &row = data.rows[index];
    times.push_back(method == Method::Roofline ? row.rooflineTime
                    : std::ranges::binary_search(measured, index)
                        ? 0
                        : row.bspTime / lambdas.of(row.identity));
  }
  return times;
}

/// For each input, the log error that is added over `rows` when it takes the
/// values of other rows. Those come from training: within a held-out kernel or
/// GPU, many inputs do not vary.
std::vector<double> scramble(const Dataset &data, const Indices &rows,
                             const Indices &donors, const Inputs &inputs,
                             const Regressor &regressor) {
  std::vector<double> added(inputs.columns.size());
  std::mt19937 random(rows.size());
  for (const std::size_t row : rows) {
    std::vector<float> scaled = inputs.scaledRow(data, row),
                       other = inputs.scaledRow(
                           data, donors[random() % donors.size()]);
    const auto error = [&] {
      return std::abs(
          std::log(regressor.predict(scaled) / data.rows[row].time));
    };
    const double before = error();
    for (std::size_t input = 0; input < scaled.size(); ++input)
      if (scaled[input] != other[input]) {
        std::swap(scaled[input], other[input]);
        added[input] += error() - before;
        std::swap(scaled[input], other[input]);
      }
  }
  return added;
}

/// What the learners of one fold share.
struct Lesson {
  Indices rows;
  std::map<FeatureSet, Inputs> inputs;
};

Lesson prepare(const Dataset &data, const Indices &rows,
               const StudyPlan &plan) {
  Lesson lesson{someOf(rows, plan.mostTrainingRows)};
  if (std::ranges::any_of(plan.methods, isLearner))
    for (const FeatureSet set : plan.featureSets)
      lesson.inputs[set] = chooseInputs(data, lesson.rows, set);
  return lesson;
}

Lesson prepareWithInputsOf(const Lesson &whole, const Dataset &data,
                           const Indices &rows, const StudyPlan &plan) {
  Lesson lesson{someOf(rows, plan.mostTrainingRows)};
  for (const auto &[set, chosen] : whole.inputs) {
    lesson.inputs[set] = scaleInputs(data, lesson.rows, chosen.columns);
    lesson.inputs[set].fellBack = chosen.fellBack;
  }
  return lesson;
}

Indices allRows(const Dataset &data) {
  Indices rows(data.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

struct FoldResult {
  std::vector<double> times;      ///< By held-out row.
  std::vector<double> addedError; ///< By input.
};

FoldResult tryFold(const Dataset &data, const Fold &fold, const Lesson &lesson,
                   const Trial &trial, std::size_t scrambledRows) {
  if (!isLearner(trial.method))
    return {referenceTimes(data, fold, trial.method)};
  const Inputs &inputs = lesson.inputs.at(trial.featureSet);
  const Regressor regressor =
      fitLearner(trial.method, data, lesson.rows, inputs);
  FoldResult result{.addedError =
                        scramble(data, someOf(fold.heldOut, scrambledRows),
                                 lesson.rows, inputs, regressor)};
  for (const std::size_t row : fold.heldOut)
    result.times.push_back(regressor.predict(inputs.scaledRow(data, row)));
  return result;
}

void addResult(const Fold &fold, const Lesson &lesson, const FoldResult &result,
               Trial &trial) {
  for (std::size_t index = 0; index < result.times.size(); ++index)
    trial.predicted[fold.heldOut[index]] = result.times[index];
  if (!isLearner(trial.method))
    return;
  const Inputs &inputs = lesson.inputs.at(trial.featureSet);
  trial.selectionFellBack |= inputs.fellBack;
  for (std::size_t input = 0; input < inputs.columns.size(); ++input) {
    Trial::Importance &importance = trial.importance[inputs.columns[input]];
    importance.share += result.addedError[input];
    ++importance.folds;
  }
}

void makeShares(std::vector<Trial::Importance> &importance) {
  double sum = 0;
  for (Trial::Importance &each : importance)
    sum += each.share = std::max(each.share, 0.0);
  for (Trial::Importance &each : importance)
    each.share /= sum > 0 ? sum : 1;
}

} // namespace

std::vector<Trial> runTrials(const Dataset &data, const StudyPlan &plan,
                             Split split, const std::vector<Fold> &folds) {
  const Lesson whole =
      plan.selectsOnce ? prepare(data, allRows(data), plan) : Lesson();
  std::vector<Lesson> lessons(folds.size());
  parallelFor(folds.size(), [&](std::size_t fold) {
    lessons[fold] =
        plan.selectsOnce
            ? prepareWithInputsOf(whole, data, folds[fold].training, plan)
            : prepare(data, folds[fold].training, plan);
  });
  std::vector<Trial> trials;
  for (const Method method : plan.methods)
    for (const FeatureSet set :
         isLearner(method) ? plan.featureSets : std::vector{FeatureSet::All})
      trials.push_back({split, method, set,
                        std::vector<double>(data.rows.size()),
                        std::vector<Trial::Importance>(data.columns.size())});

  std::vector<FoldResult> results(trials.size() * folds.size());
  parallelFor(results.size(), [&](std::size_t task) {
    const std::size_t fold = task % folds.size();
    results[task] =
        tryFold(data, folds[fold], lessons[fold], trials[task / folds.size()],
                kImportanceRows / folds.size());
  });
  for (std::size_t task = 0; task < results.size(); ++task)
    addResult(folds[task % folds.size()], lessons[task % folds.size()],
              results[task], trials[task / folds.size()]);
  for (Trial &trial : trials)
    makeShares(trial.importance);
  return trials;
}

std::map<std::string, Errors> errorsOf(const Dataset &data,
                                       const Trial &trial) {
  std::map<std::string, std::vector<Outcome>> outcomes;
  std::vector<Outcome> &all = outcomes[""];
  for (std::size_t row = 0; row < data.rows.size(); ++row)
    if (trial.predicted[row] > 0)
      outcomes[data.rows[row].application].push_back(all.emplace_back(
          Outcome{data.rows[row].time, {trial.predicted[row]}}));
  std::map<std::string, Errors> errors;
  for (const auto &[application, own] : outcomes) {
    double sum = 0, count = 0;
    for (const Outcome &each : own)
      if (const double logTime = std::log(each.actual * data.logTimeFactor);
          logTime != 0) {
        sum += std::abs(std::log(each.predicted.value / each.actual) / logTime);
        ++count;
      }
    const Scores scores = score(own);
    errors[application] = {own.size(), own.empty() ? NAN : scores.mean,
                           own.empty() ? NAN : scores.median, sum / count};
  }
  return errors;
}

Training trainMethod(const Dataset &data, const StudyPlan &plan) {
  TrainedMethod trained{plan.methods.at(0), data.target,
                        data.isOfLaunches() ? data.rows.front().gpu : ""};
  const Indices rows = allRows(data);
  if (trained.method == Method::Bsp)
    trained.lambdas = fitLambdas(data, rows);
  if (isLearner(trained.method)) {
    const Lesson lesson = prepare(data, rows, plan);
    trained.regressor = fitLearner(trained.method, data, lesson.rows,
                                   lesson.inputs.at(plan.featureSets.at(0)));
  }
  const bool hasGroups = std::ranges::any_of(data.rows, [&](const Row &row) {
    return row.application != data.rows.front().application;
  });
  if (!hasGroups && !data.isOfLaunches())
    return {std::move(trained)};

  // The range must hold for a kernel that the BSP model has no λ for.
  StudyPlan unseen = plan;
  std::ranges::replace(unseen.methods, Method::Bsp, Method::BspBlind);
  std::vector<Trial> trials =
      runTrials(data, unseen, Split::Kernel, makeFolds(data, Split::Kernel));
  const Trial &trial = trials.front();
  std::vector<double> errors;
  for (const std::size_t row : rows)
    if (trial.predicted[row] > 0)
      errors.push_back(std::log(data.rows[row].time / trial.predicted[row]));
  trained.below = std::min(quantile(errors, kRangeTail), 0.0);
  trained.above = std::max(quantile(errors, 1 - kRangeTail), 0.0);
  return {std::move(trained), std::move(trials)};
}

} // namespace gpufeat
