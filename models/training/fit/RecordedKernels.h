// Fits what a model keeps of each kernel that the user has timed.
#pragma once

#include "models/training/fit/Samples.h"

namespace gpufeat {

/// From the user's own among `samples`, in the order of their identities.
/// `model` has no recorded kernels yet.
std::vector<RecordedKernel>
fitRecordedKernels(const std::vector<const Sample *> &samples,
                   const Model &model);

} // namespace gpufeat
