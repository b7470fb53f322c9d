#include "models/emulator/gpu/Timer.h"

#include "models/kernel/execute/Observation.h"
#include "models/kernel/features/Extraction.h"

#include <cmath>

namespace gpufeat::emulator {
namespace {

constexpr std::size_t kMostTimings = 4096;
/// Launches whose counts agree to this share have one time.
constexpr double kCountTolerance = 0.03;
/// A launch is kept for `explain` if it takes so many times as long as any that
/// was.
constexpr double kLongerToSave = 1.5;
/// The time on guessed data stands where the real data gives it to this share.
constexpr double kConfirmingShare = 0.1;

bool branchesOnData(const Plan &plan, const Execution &execution) {
  for (BlockId block = 0; block < execution.warps.size(); ++block)
    if (const auto &each = plan.data.flow.blocks[block];
        execution.warps[block] > 0 && each.successors.size() > 1 &&
        plan.dependence.taint[each.end - 1] != 0)
      return true;
  return false;
}

template <class Value> void appendBytes(std::string &key, const Value &value) {
  key.append(reinterpret_cast<const char *>(&value), sizeof value);
}

const Timing &remember(std::unordered_map<std::string, Timing> &known,
                       std::string key, Timing timing) {
  if (known.size() >= kMostTimings)
    known.clear();
  return known[std::move(key)] = std::move(timing);
}

/// Counts that are too small to matter all round to zero.
std::string countsKeyOf(const Execution &execution) {
  std::string key;
  const auto add = [&](double count, double largest) {
    appendBytes(key, static_cast<std::int16_t>(
                         std::log(count + kCountTolerance * largest + 1) /
                         kCountTolerance));
  };
  for (const auto *counts : {&execution.warps, &execution.slowestBlock})
    for (const double largest = std::ranges::max(*counts);
         const double count : *counts)
      add(count, largest);
  double sectors = 0, passes = 0, collisions = 0;
  for (const AccessCounts &each : execution.accesses) {
    sectors += each.sectors;
    passes += each.wavefronts;
    collisions += each.sameAddress;
  }
  for (const double count : {sectors, passes, collisions})
    add(count, 0);
  for (const Execution::Region &region : execution.regions)
    add(region.read.sectors() + region.written.sectors(), sectors);
  return key;
}

} // namespace

std::string geometryKeyOf(const Launch &launch) {
  std::string key;
  appendBytes(key,
              std::array{launch.grid, launch.block, launch.cluster,
                         Dim3{launch.dynamicSharedBytes, launch.cooperative}});
  return key;
}

/// Of the arguments, only those count that reach an address or a branch.
std::string Timer::keyOf(const Launch &launch) const {
  std::string key = geometryKeyOf(launch);
  for (const Steps::Frame &frame : plan.steps.frames)
    for (const ValueId id : frame.presets) {
      const Instruction &each = plan.data.code[id];
      if ((each.op != Op::Argument && each.op != Op::ArgumentAddress) ||
          each.immediate >= std::ssize(launch.arguments))
        continue;
      const std::vector<std::uint8_t> &bytes =
          launch.arguments[each.immediate].bytes;
      const std::size_t first = std::min<std::size_t>(each.size, bytes.size());
      key.append(reinterpret_cast<const char *>(bytes.data()) + first,
                 each.op == Op::Argument
                     ? std::min<std::size_t>((each.type.bits + 7) / 8,
                                             bytes.size() - first)
                     : bytes.size() - first);
    }
  return key;
}

Timing Timer::timingOf(const Prediction &prediction, bool isReal) const {
  const auto timeWith = [&](Cache cache, bool isGuessed) {
    const Ranged time = estimate(model, prediction.features, device,
                                 {cache, isGuessed, prediction.provenance})
                            .timeUs;
    return prediction.isLowerBound ? Ranged::atLeast(time.low) : time;
  };
  const bool isGuessed = prediction.dataDependent && !isReal;
  Timing timing{{.timeUs = timeWith(Cache::Warm, isGuessed),
                 .limit = prediction.bounds.front().limit,
                 .dataDependent = prediction.dataDependent,
                 .data = !prediction.dataDependent ? DataUsed::None
                         : isReal                  ? DataUsed::Real
                                                   : DataUsed::Guessed,
                 .unmodelled = prediction.unmodelled},
                timeWith(Cache::Cold, isGuessed),
                prediction.features.footprintBytes};
  for (const Assumption &each : prediction.assumptions)
    if (!each.text.ends_with("taken as given"))
      timing.outcome.notes.push_back(each.text);
  if (prediction.dataDependent && isReal && !prediction.isLowerBound) {
    const Ranged wide = timeWith(Cache::Warm, true),
                 &known = timing.outcome.timeUs;
    timing.guessedLow = std::min(1.0, wide.low / known.low);
    timing.guessedHigh = std::max(1.0, wide.high / known.high);
  }
  return timing;
}

std::optional<Timing> Timer::withoutData(const Launch &launch) {
  std::string key = keyOf(launch);
  auto known = byArguments.find(key);
  if (known == byArguments.end() && !needsData)
    try {
      const Prediction prediction =
          predict(kernel, plan, launch, device, &model);
      const Execution &execution = prediction.evidence->execution;
      needsData = prediction.dataDependent || execution.truncated ||
                  !execution.unreached.empty() ||
                  execution.unboundedLoop != kNone;
      if (!needsData) {
        Timing timing = timingOf(prediction, false);
        timing.needsChecking = branchesOnData(plan, execution);
        remember(byArguments, key, std::move(timing));
        known = byArguments.find(key);
      }
    } catch (const UnknownSpan &) {
      needsData = true;
    }
  if (known == byArguments.end() || known->second.needsChecking)
    return std::nullopt;
  return known->second;
}

Timing Timer::observed(const Launch &launch, Execution execution) {
  std::string key = geometryKeyOf(launch) + countsKeyOf(execution);
  const auto guess = byArguments.find(keyOf(launch));
  const auto confirms = [&](double timeUs) {
    return guess != byArguments.end() &&
           std::abs(timeUs / guess->second.outcome.timeUs.value - 1) <
               kConfirmingShare;
  };
  if (const auto known = byCounts.find(key); known != byCounts.end())
    return remember(lastReal, keyOf(launch),
                    confirms(known->second.outcome.timeUs.value)
                        ? guess->second
                        : known->second);
  Prediction prediction = predict(kernel, plan, launch, device, &model,
                                  Cache::Warm, {}, &execution);
  prediction.dataDependent |= guess != byArguments.end();
  Timing timing =
      remember(byCounts, std::move(key), timingOf(prediction, true));
  if (confirms(prediction.timeUs.value))
    return remember(lastReal, keyOf(launch), guess->second);
  remember(lastReal, keyOf(launch), timing);
  if (prediction.timeUs.value > kLongerToSave * longestSavedUs) {
    longestSavedUs = prediction.timeUs.value;
    timing.outcome.observation = std::make_shared<const std::string>(
        saveObservation(prediction.evidence->execution, plan, launch));
  }
  return timing;
}

Timing Timer::sampled(const Launch &launch, const Pointers &pointers) {
  // Without the data, the same launch on earlier data is the best guess.
  const bool lacksData =
      std::ranges::any_of(pointers.named, &Allocation::isStale);
  std::string key = keyOf(launch);
  if (const auto guess = byArguments.find(key);
      guess != byArguments.end() && !lastReal.contains(key))
    return guess->second;
  if (const auto known = lastReal.find(key);
      lacksData && known != lastReal.end()) {
    Timing timing = known->second;
    if (timing.outcome.data != DataUsed::Real)
      return timing;
    timing.outcome.data = DataUsed::Guessed;
    timing.outcome.notes.emplace_back("timed as its last launch on real data");
    for (Ranged *time : {&timing.outcome.timeUs, &timing.coldUs}) {
      time->low *= timing.guessedLow;
      time->high *= timing.guessedHigh;
    }
    return timing;
  }
  const Prediction prediction =
      predict(kernel, plan, pointers.withContents(), device, &model);
  const Execution &execution = prediction.evidence->execution;
  // What the kernel itself writes, and what its atomics find, is still a guess.
  const bool isReal = std::ranges::count(execution.guessed, true) +
                          std::ranges::count(execution.endless, true) ==
                      0;
  return remember(lastReal, std::move(key), timingOf(prediction, isReal));
}

} // namespace gpufeat::emulator
