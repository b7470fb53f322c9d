// Tries methods on rows that they have not seen, scores them, and trains one
// for use.
#pragma once

#include "models/kernel/methods/TrainedMethod.h"
#include "models/training/study/Selection.h"
#include "models/training/study/Splits.h"

namespace gpufeat {

struct StudyPlan {
  std::vector<Method> methods;
  std::vector<FeatureSet> featureSets;
  /// A learner that has more rows to learn from takes a sample of them.
  std::size_t mostTrainingRows = 10'000;
  /// Selects from all rows, the held-out ones too, as published scripts do.
  bool selectsOnce = false;
};

/// One method with one feature set, over all the folds of one split.
struct Trial {
  /// Of one column of the data.
  struct Importance {
    double share = 0;   ///< Of the error that scrambling the inputs adds.
    unsigned folds = 0; ///< Those in which it was an input.
  };

  Split split;
  Method method;
  FeatureSet featureSet;              ///< Means nothing but to a learner.
  std::vector<double> predicted;      ///< By row; 0 where it is not scored.
  std::vector<Importance> importance; ///< Of a learner.
  bool selectionFellBack = false;     ///< In any fold.
};

std::vector<Trial> runTrials(const Dataset &data, const StudyPlan &plan,
                             Split split, const std::vector<Fold> &folds);

/// As fractions.
struct Errors {
  std::size_t rows = 0;
  double mean = 0, median = 0; ///< Of |predicted - measured| / measured.
  double meanOfLogs = 0;       ///< The same, with each time's logarithm for it.
};

/// By application; the errors of all rows stand first, under "".
std::map<std::string, Errors> errorsOf(const Dataset &data, const Trial &trial);

struct Training {
  TrainedMethod trained;
  /// The one trial that gave its range; none for a table without groups.
  std::vector<Trial> heldOut;
};

/// Trains the plan's one method on all rows. Launches need a range, and so more
/// than one kernel.
Training trainMethod(const Dataset &data, const StudyPlan &plan);

} // namespace gpufeat
