// The folder of a `gpufeat run`, as something to ask about.
#pragma once

#include "models/launches/answer/RunAnswer.h"
#include "utils/gpufeat/query/Query.h"

namespace gpufeat {

/// A run's GPU and model stand in for those that were not chosen.
QuestionOptions withDefaults(QuestionOptions options,
                             const std::optional<Manifest::Emulation> &run);

/// So that what was observed of one holds for the other.
bool isSameCode(const Kernel &a, const Kernel &b);

class EmulatedRun {
public:
  /// Throws where it has no launches, or no reports.
  EmulatedRun(std::string folder, Recording read);

  /// About a group of its launches, perhaps for other code or another GPU than
  /// the run's. Throws where its kernel is unknown. Safe to call from several
  /// threads.
  Answer answer(const std::shared_ptr<const LaunchGroup> &group,
                const Answerer &asked, const Settings &settings) const;

  /// About the program and the kernels that take its time, the most saving
  /// first. None rests on guessed data.
  std::vector<Advice> advise(const Silence &silence) const;
  /// Empty where its reports lack the kernel.
  SourceLocation placeOf(const LaunchGroup &group) const;

  const std::string path;
  const Recording recording;

private:
  const Query asRun; ///< With the run's own reports, GPU and model.
};

} // namespace gpufeat
