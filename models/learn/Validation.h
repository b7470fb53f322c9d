// Models that never saw the launches on which they are scored.
#pragma once

#include "models/learn/Training.h"

namespace gpufeat {

struct HeldOut {
  std::vector<Model> models;   ///< By fold: trained on all the others.
  std::vector<unsigned> folds; ///< By sample; `kFolds` where all have seen it.
};

/// The user's launches are dealt to the folds by their problem sizes. With
/// `recordedSizes`, each model also gets that many sizes of every kernel that
/// it lacks, as if the user had recorded them: the smallest, the largest, and
/// others evenly between.
HeldOut crossValidate(const std::vector<const Sample *> &samples,
                      const Device &device, unsigned recordedSizes = 0);

} // namespace gpufeat
