#include "models/kernel/predict/Doubts.h"

#include "models/base/Text.h"
#include "models/formats/hardware/System.h"
#include "models/kernel/features/Omissions.h"

#include <fmt/format.h>

#include <cmath>

namespace gpufeat {
namespace {

// What the residuals on one calibrated GPU cannot show widens the range by
// these logarithms, added in quadrature.
constexpr double kUncalibrated = 0.35, kOtherArchitecture = 0.15,
                 kNoCubin = 0.15, kOtherCompiler = 0.5, kEstimatedLength = 0.5;
/// A stored tile is seldom more than this far from a loaded one's size.
constexpr double kAssumedTile = 0.5;
/// Real data leaves irregular work, which the model times less well than the
/// regular launches that its range was fitted to.
constexpr double kIrregularWork = 0.17;

/// How far `wgmma` and `tcgen05` may beat `mma.sync`.
constexpr double kWarpGroupRate = 0.8, kTensorMemoryRate = 2.8;
/// Nine samples in ten lie within so many standard errors, and a smaller error
/// than this is part of every range.
constexpr double kStandardErrors = 1.65, kUsualStandardError = 0.04;
/// The share of a loop's iterations that take a branch, where only a few tell.
constexpr double kCoarseShares = 1.5;
/// The machine code confirms more of the instructions in nearly every launch.
constexpr double kFewMatched = 0.75;

/// Gives how much wider the range must be.
double addSamplingDoubts(const Program &program, const Plan &plan,
                         const Execution &execution, Prediction &prediction) {
  std::vector<Assumption> &assumptions = prediction.assumptions;
  const auto locationOf = [&](ValueId id) {
    return program.locations[plan.data.code[id].location];
  };
  const ControlFlow &flow = plan.data.flow;
  const auto locationOfLoop = [&](std::size_t loop) {
    return locationOf(flow.blocks[flow.loops[loop].latch].end - 1);
  };
  if (!execution.unreached.empty()) {
    const ValueId id = execution.unreached.front();
    prediction.isLowerBound = true;
    assumptions.insert(
        assumptions.begin(),
        {locationOf(id),
         fmt::format("no sampled block or iteration {}, but others may: this "
                     "is a lower bound",
                     plan.data.code[id].op == Op::Branch
                         ? "takes this branch to costly code"
                         : "makes this loop long")});
  }
  double doubt = 0;
  // The range of a launch that depends on data allows for blocks that differ.
  if (execution.standardError > kUsualStandardError &&
      !prediction.dataDependent) {
    doubt = std::log1p(kStandardErrors * execution.standardError);
    assumptions.push_back(
        {{},
         fmt::format("its blocks differ, and their work is estimated "
                     "from a sample, to about {:.0f}%",
                     100 * kStandardErrors * execution.standardError)});
  }
  if (execution.loopError > kUsualStandardError && !prediction.dataDependent) {
    doubt =
        std::hypot(doubt, std::log1p(kStandardErrors * execution.loopError));
    assumptions.push_back(
        {locationOfLoop(execution.unevenLoop),
         fmt::format("this loop's iterations differ, and their work is "
                     "estimated from a sample, to about {:.0f}%",
                     100 * kStandardErrors * execution.loopError)});
  }
  if (execution.unboundedLoop != kNone && !prediction.dataDependent)
    assumptions.push_back(
        {locationOfLoop(execution.unboundedLoop),
         "this loop's length is taken from a sample of the blocks, and a few "
         "others could make it far longer; 'gpufeat run' counts them all"});
  const auto coarse = std::ranges::find(execution.coarseLoops, true);
  if (coarse == execution.coarseLoops.end())
    return doubt;
  assumptions.push_back(
      {locationOfLoop(coarse - execution.coarseLoops.begin()),
       "how often the branches in this loop are taken is estimated from a "
       "sample"});
  return std::hypot(doubt, kCoarseShares);
}

} // namespace

void addDoubts(const Kernel &kernel, const Plan &plan,
               const Execution &execution, const Device &device,
               const DataDependence &dependence, Prediction &prediction) {
  const Omissions omissions = findOmissions(*kernel.program, plan, execution);
  CodeProvenance &provenance = prediction.provenance;
  std::vector<Assumption> &assumptions = prediction.assumptions;
  const auto widen = [&](double below, double above) {
    provenance.doubtBelow = std::hypot(provenance.doubtBelow, below);
    provenance.doubtAbove = std::hypot(provenance.doubtAbove, above);
  };
  prediction.unmodelled = omissions.names;
  prediction.isLowerBound = dependence.truncated || omissions.couldMatter;
  if (!omissions.names.empty())
    assumptions.insert(
        assumptions.begin(),
        {{},
         fmt::format("the time of {} is not counted{}",
                     listSome(omissions.names),
                     omissions.couldMatter ? ": this is a lower bound" : "")});
  for (const Assumption &each : omissions.assumptions) {
    widen(kAssumedTile, kAssumedTile);
    assumptions.push_back(each);
  }
  if (dependence.truncated) {
    assumptions.insert(assumptions.begin(),
                       {kernel.location,
                        "its loops or recursion run longer than could be "
                        "followed: the time is a lower bound"});
  }
  if (const double doubt =
          addSamplingDoubts(*kernel.program, plan, execution, prediction);
      doubt > 0)
    widen(doubt, doubt);
  if (dependence.flagged && execution.isObserved)
    widen(kIrregularWork, kIrregularWork);
  if (dependence.estimatesLength)
    widen(kEstimatedLength, kEstimatedLength);
  if (usesAsynchronousTensorCores(prediction.features)) {
    widen(kernel.program->tensorColumns != 0 ? kTensorMemoryRate
                                             : kWarpGroupRate,
          0);
    assumptions.push_back({{},
                           "its tensor instructions are timed at the rate and "
                           "latency of mma.sync, "
                           "so the true time may be much shorter"});
  }
  if (!kernel.optimised)
    assumptions.push_back({{},
                           "built without optimisation: the time is that of "
                           "the optimised kernel"});
  if (!kernel.resources || !kernel.optimised)
    widen(kNoCubin, kNoCubin);
  if (!kernel.resources)
    assumptions.push_back({{},
                           fmt::format("no cubin: assumed {} registers",
                                       prediction.features.registers)});
  else if (kernel.optimised && prediction.features.matchedShare < kFewMatched)
    assumptions.push_back(
        {{},
         "much of its work could not be found in the machine code: its "
         "instruction count is an estimate, and the time may be far off"});
  if (kernel.architecture != device.architecture)
    widen(kOtherArchitecture, kOtherArchitecture);
  if (kernel.outdated == Kernel::Outdated::Compiler)
    widen(kOtherCompiler, kOtherCompiler);
  if (kernel.outdated != Kernel::Outdated::No)
    assumptions.push_back(
        {{},
         fmt::format("its report is from an earlier gpufeat, which {}: rebuild "
                     "the report for a more exact time",
                     kernel.outdated == Kernel::Outdated::Compiler
                         ? "read Clang's code in place of nvcc's"
                         : "may have missed some of its inline assembly")});
  if (!device.calibrated)
    widen(kUncalibrated, kUncalibrated);
}

void addFloors(const Kernel &kernel, const Plan &plan, const Floors &floors,
               Prediction &prediction) {
  constexpr double kNoticeableShare = 0.2;
  std::vector<Bound> &bounds = prediction.bounds;
  const double noticeable =
      kNoticeableShare *
      std::max({bounds.front().timeUs, floors.link, floors.retries});
  if (floors.link > 0) {
    bounds.push_back({kLinkLimit, floors.link});
    prediction.assumptions.push_back(
        {{},
         fmt::format("it reaches the host's memory, over a link assumed to "
                     "carry {} GB/s",
                     offload::kPinnedGbPerSecond)});
  }
  if (floors.retries > noticeable) {
    double &atomics =
        std::ranges::find(bounds, kLimitNames[static_cast<int>(Limit::Atomics)],
                          &Bound::limit)
            ->timeUs;
    atomics = std::max(atomics, floors.retries);
    prediction.assumptions.push_back(
        {plan.retries.empty()
             ? SourceLocation()
             : kernel.program->locations
                   [plan.data.code[plan.retries.front().atomic].location],
         plan.retries.empty() ? "a 16-bit atomic is a compare-and-swap loop: "
                                "threads at one address take turns"
                              : "threads retry this atomic, and at one address "
                                "they succeed one at a time"});
    if (std::ranges::any_of(plan.retries, &Retry::isLock))
      prediction.assumptions.push_back(
          {.text = "a lock is taken to be held for one access: longer work "
                   "under it takes turns too, and can take far longer"});
  }
  std::ranges::stable_sort(bounds, std::greater(), &Bound::timeUs);
}

} // namespace gpufeat
