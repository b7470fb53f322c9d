// From a launch site and the user's values to the launches that it makes.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Assumption.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/launch/Settings.h"
#include "models/formats/program/Kernel.h"
#include "models/formats/report/LaunchSite.h"

#include <map>
#include <set>

namespace gpufeat {

struct WeightedLaunch {
  Launch launch;
  double weight = 0; ///< Its share of the site's executions.
};

struct BoundSite {
  /// What must be set before the geometry is known. Unless this is empty,
  /// there are no launches.
  Names unset;

  /// How often the site runs. Where that is unknown, `countNeeds` says what to
  /// set; the launches may be known all the same. A site with doubts is never
  /// said to run 0 times.
  std::optional<std::uint64_t> count;
  Names countNeeds;

  /// Their weighted mean time is the mean over all executions; the weights add
  /// up to 1. The first is the site's first launch. A site that does not run
  /// (count 0) has the launch it would make, or none where that is unknown.
  std::vector<WeightedLaunch> launches;

  /// For each parameter, what to set where its value is unknown.
  std::vector<Names> parameterNeeds;
  Names pointerNeeds; ///< What would tell how far apart its pointers are.
  /// Likewise by variable, or else parameter and offset, and by place in there.
  std::map<std::tuple<std::string, unsigned, unsigned, unsigned>, Names>
      fieldNeeds;
  /// The functions that the count takes to be called once.
  Names assumedCalls;
  std::vector<Assumption> assumptions;
  std::string refusal; ///< Why CUDA refuses one of the launches, if it does.
  Settings defaults;   ///< The source's own values of what was not set.

  /// What to set for `Prediction::unsetParameters`.
  Names needs(const std::vector<unsigned> &parameters) const;
};

/// Throws where the site does not fit the kernel, or a value does not fit its
/// variable. Ignores settings that the site does not know. Thread-safe.
BoundSite bindSite(const LaunchSite &site, const Kernel &kernel,
                   const Device &device, const Settings &settings);

struct BoundCopies {
  double count = 0, bytes = 0; ///< The latter of all together.
};

/// Empty where either is unknown. Throws where a value does not fit its
/// variable.
std::optional<BoundCopies> bindSite(const CopySite &site, const Device &device,
                                    const Settings &settings);

struct BoundCalls {
  double count = 0, flops = 0; ///< The latter of all together; 0 where unknown.
  Names assumedCalls;          ///< As for a launch site.
  bool isConditional = false;  ///< An unknown condition is taken to let it run.
};

/// Empty where the count is unknown. Throws likewise.
std::optional<BoundCalls> bindSite(const LibraryCall &call,
                                   const Device &device,
                                   const Settings &settings);

/// The setting for how often a function is called, whose callers are not seen.
inline std::string callsName(const std::string &function) {
  return "calls@" + function;
}

/// What the count of a site with doubts leaves out; else empty.
std::string describeDoubts(const OtherCallers &others);

/// Every name that has a meaning in `bindSite`'s settings.
Names settableNames(const Expressions &expressions);
Names settableNames(const LaunchSite &site, const Kernel &kernel);

} // namespace gpufeat
