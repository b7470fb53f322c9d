// What gpufeat says about one launch or one launch site. The plugin's remarks
// and the command's rows are both views of it.
#pragma once

#include "models/kernel/predict/Predictor.h"
#include "models/launches/input/ReportSet.h"
#include "models/launches/input/UserHint.h"

namespace gpufeat {

/// What the user chose, whichever launch is asked about.
struct Question {
  std::optional<Device> device; ///< Else that of the kernel's architecture.
  std::shared_ptr<const Model> model;
  Cache cache = Cache::Warm;
  std::vector<UserHint> hints; ///< They override a report's own.
  bool keepsEvidence = false;  ///< Spares advice a second run of each launch.
};

/// The model in `folder`, else in GPUFEAT_MODEL, else the bundled one.
std::shared_ptr<const Model> chooseModel(std::string folder);

std::string_view limitOf(const Prediction &prediction);

/// A launch site, or a kernel that has none.
struct Subject {
  const Report *report = nullptr;
  const LaunchSite *site = nullptr;
  FoundKernel found; ///< Empty where no report defines the site's kernel.
  std::string error; ///< Set where several do.

  const SourceLocation &location() const {
    return site ? site->location : found.kernel->location;
  }
  const std::string &name() const {
    return found.kernel ? found.kernel->name : site->kernelName;
  }
};

class Answerer;
struct LaunchGroup;

/// Ties an answer to launches whose time `gpufeat run` has predicted.
struct RunAnchor {
  std::shared_ptr<const LaunchGroup> launches;
  /// What the answer's launch alone comes to, for the run's own code, GPU and
  /// model. Another question changes the run's time as it changes this.
  Ranged staticUs;
};

struct Answer {
  FoundKernel found;
  const Device *device = nullptr;
  std::optional<Launch> launch; ///< A site's first.
  std::optional<std::uint64_t> count;
  Names countNeeds;
  Names assumedCalls; ///< The functions that `count` takes to be called once.
  bool launchesDiffer = false;
  std::optional<Prediction> prediction; ///< For a site, the mean.
  /// Without a prediction, one of these says why.
  Names unset;
  std::string error;
  std::string note;                   ///< A reason that is nobody's fault.
  const Answerer *answerer = nullptr; ///< Set wherever `device` is.
  const LaunchSite *site = nullptr;
  std::optional<RunAnchor> run; ///< See RunAnswer.h.

  /// Of its kernel. Throws where that has no program.
  const Plan &plan() const;
};

/// May be used from several threads. It borrows the reports, and its answers
/// borrow from both.
class Answerer {
public:
  /// Throws for a report with a malformed hint.
  Answerer(const ReportSet &reports, Question asked);
  Answerer(const Answerer &) = delete;

  /// Throws as `ReportSet::find` does.
  FoundKernel findKernel(std::string_view name, std::string_view source) const;

  /// `settings` give unknown scalar arguments their values, by parameter name.
  Answer launch(FoundKernel found, Launch launch,
                const Settings &settings) const;

  /// Every site, joined with its kernel from whichever report defines it, and
  /// every kernel that no site launches.
  std::vector<Subject> subjects() const;
  Answer answer(const Subject &subject, const Settings &settings) const;

  /// The names that a setting could change the answer by.
  Names settableNames(const Subject &subject) const;

  const ReportSet &reports;
  const Question question;

private:
  unsigned architecture() const;
  Answer begin(FoundKernel found) const;
  std::optional<Prediction> predictOne(Answer &answer, Launch launch,
                                       const Settings &settings,
                                       const BoundSite *site) const;
  void predictSite(Answer &answer, const BoundSite &bound,
                   const Settings &settings) const;

  std::map<const Report *, std::vector<UserHint>> storedHints;
};

} // namespace gpufeat
