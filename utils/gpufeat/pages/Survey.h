// Answers gathered by kernel, with all that a page says about each.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "models/analyses/explain/Explanation.h"
#include "models/analyses/roofline/Application.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

/// One launch or site on one device, as one name takes its values.
struct Sweep {
  struct Step {
    double value = 0;
    Ranged timeUs;
    std::string_view limit;
    RooflinePoint point;
  };

  std::string name;
  const Device *device = nullptr;
  std::vector<Step> steps; ///< At least two, by rising value.
};

/// It borrows the answers. But for `sweeps`, it is of the first device and the
/// last combination of settings.
struct KernelSurvey {
  std::string label, anchor;           ///< Each tells it from the others.
  std::vector<const AnswerRow *> rows; ///< The costliest first.
  Total total;
  double measuredUs = 0;
  /// Each id once, the most saving first: as it is worded for the costliest
  /// launch that has the fault, but with the time that all of them save.
  std::vector<Advice> advice;

  /// These three are of `main()`.
  Explanation explanation;
  std::vector<Advice> mainAdvice;
  std::vector<Sweep> sweeps;

  const AnswerRow &main() const { return *rows.front(); }
};

struct Survey {
  std::vector<KernelSurvey> kernels; ///< The costliest first.
  std::vector<Advice> advice;        ///< All of it, the most saving first.
  Application application;
  /// Of the rows as they were answered, which may be on several GPUs.
  Total total;
};

/// Where no setting has several values, it sweeps the sizes of the costliest
/// kernels around those that were answered.
Survey surveyAnswers(const Answers &answers, const std::vector<Advice> &ofRun,
                     const Silence &silence);

/// The names that have several values.
std::vector<std::string> sweptNames(const Answers &answers);

/// The combinations that differ from the last in `name` at most, by its value.
std::vector<size_t> combinationsAlong(const Answers &answers,
                                      const std::string &name);

} // namespace gpufeat
