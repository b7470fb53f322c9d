// Counts a launch's operations, and its bytes at each level of memory, from its
// features.
#include "models/analyses/roofline/Roofline.h"

#include "models/launches/answer/RunAnswer.h"

#include "models/kernel/execute/Trace.h"
#include "models/kernel/predict/Model.h"

#include <algorithm>

namespace gpufeat {
namespace {

constexpr double kLanes = 32;
/// Index arithmetic outnumbers the flops of most floating-point kernels. Only
/// beyond this factor is it taken for the kernel's real work.
constexpr double kIntegerOperationsPerFlop = 64;
/// Below this share of misses, L2 is taken to hold the whole footprint.
constexpr double kNegligibleMissShare = 0.01;

double dramBytes(const Features &f, Cache cache, double missShare) {
  if (cache == Cache::Cold)
    return f.dramReadBytes + f.dramWriteBytes;
  const double moved =
      f.readFootprintBytes + f.writeFootprintBytes + f.partlyWrittenBytes;
  return (missShare < kNegligibleMissShare ? 0 : missShare * moved) +
         f.dramRereadBytes + f.dramRewriteBytes + f.localDramBytes;
}

} // namespace

unsigned boundClassOf(std::string_view limit) {
  if (limit == kLinkLimit)
    return 0;
  switch (static_cast<Limit>(std::ranges::find(kLimitNames, limit) -
                             kLimitNames.begin())) {
  case Limit::Shared:
  case Limit::L1:
  case Limit::L2:
  case Limit::Dram:
  case Limit::Atomics:
    return 0;
  case Limit::Latency:
    return 2;
  case Limit::Dispatch:
  case Limit::Launch:
    return 3;
  default:
    return 1;
  }
}

RooflinePoint placeOnRoofline(const Answer &answer) {
  const Question &question = answer.answerer->question;
  const Features &f = answer.prediction->features;
  const Estimate one =
      estimate(*question.model, f, *answer.device,
               {question.cache, answer.prediction->dataDependent,
                answer.prediction->provenance});
  const double l2Bytes =
      kSectorBytes * (f.l2ReadSectors + f.l2WriteSectors + f.atomicSectors);
  const double l1Bytes =
      kSectorBytes *
          (f.globalLoadSectors + f.globalStoreSectors + f.atomicSectors) +
      kLineBytes * (f.sharedPasses + f.localLines + f.textureRequests);
  // A run's mean says more than the time of one launch on guessed data.
  const bool takesOne =
      answer.launchesDiffer && !(answer.run && hasGuessedCauses(answer));
  RooflinePoint point{
      .timeUs = takesOne ? one.timeUs.value : answer.prediction->timeUs.value,
      .bytes = {std::max(l1Bytes, l2Bytes), l2Bytes,
                dramBytes(f, question.cache, one.limits.missShare)},
      .operationsByPipe = {f.fp32Flops, f.fp64Flops, f.halfFlops, f.tensorFlops,
                           kLanes * f.laneUse *
                               (f.aluInstructions + f.multiplyInstructions)}};

  const Ceilings ceilings = ceilingsOf(*answer.device);
  const auto approach = [&](const Ceiling &ceiling, double amount) {
    const double us = ceiling.usFor(amount);
    if (us > point.roofUs) {
      point.roof = ceiling.name;
      point.roofUs = us;
    }
    return us;
  };
  for (unsigned level = 0; level < kRoofLevels.size(); ++level)
    approach(ceilings.levels[level], point.bytes[level]);
  std::array<double, kRoofPipes.size()> busyUs;
  for (unsigned pipe = 0; pipe < kRoofPipes.size(); ++pipe)
    busyUs[pipe] = approach(ceilings.pipes[pipe], point.operationsByPipe[pipe]);
  point.pipe = std::max_element(busyUs.begin(), busyUs.begin() + kIntegerPipe) -
               busyUs.begin();
  if (point.operationsByPipe[kIntegerPipe] >
      kIntegerOperationsPerFlop * point.operations())
    point.pipe = kIntegerPipe;
  return point;
}

} // namespace gpufeat
