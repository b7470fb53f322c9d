#include "models/kernel/predict/Predictor.h"

#include "models/kernel/features/Extraction.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/kernel/execute/SharedExecutions.h"
#include "models/kernel/features/Omissions.h"

#include <fmt/ranges.h>

#include <cassert>
#include <cmath>

namespace gpufeat {
namespace {

// What the residuals on one calibrated GPU cannot show widens the range by
// these logarithms, added in quadrature.
constexpr double kUncalibrated = 0.35, kOtherArchitecture = 0.15,
                 kNoCubin = 0.15, kOtherCompiler = 0.5, kEstimatedLength = 0.5;
/// A stored tile is seldom more than this far from a loaded one's size.
constexpr double kAssumedTile = 0.5;

/// Unknown floats are like data: any ordinary value will do.
constexpr double kUnknownFloat = 0.5;

std::vector<unsigned> findUnset(const Plan &plan, Launch &launch) {
  std::vector<unsigned> unset;
  for (const ValueId id : plan.steps.frames[0].presets) {
    const Instruction &each = plan.data.code[id];
    const auto index = static_cast<std::size_t>(each.immediate);
    if (each.op != Op::Argument || each.type.kind == Type::Pointer ||
        index >= launch.arguments.size())
      continue;
    Argument &argument = launch.arguments[index];
    const std::size_t bytes = (each.type.bits + 7) / 8;
    if (each.size + bytes >
            std::min(argument.unknown.size(), argument.bytes.size()) ||
        !argument.unknown[each.size])
      continue;
    const bool handle =
        std::ranges::all_of(plan.data.users[id], [&](ValueId user) {
          return plan.data.code[user].op == Op::Texture &&
                 plan.data.code[user].operands[0] == id;
        });
    if (each.type.kind == Type::Float && !plan.dependence.bounds[id]) {
      const Word bits = fromReal(kUnknownFloat, each.type.bits);
      std::copy_n(reinterpret_cast<const std::uint8_t *>(&bits), bytes,
                  &argument.bytes[each.size]);
    } else if (!handle && std::ranges::count(unset, index) == 0) {
      unset.push_back(index);
    }
  }
  return unset;
}

void addDoubts(const Kernel &kernel, const Device &device,
               const DataDependence &dependence, const Omissions &omissions,
               Prediction &prediction) {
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
  if (dependence.estimatesLength)
    widen(kEstimatedLength, kEstimatedLength);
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

void noteRecordings(const Model &model, Prediction &prediction) {
  const Identity identity = prediction.provenance.identity;
  if (const RecordedKernel *recorded = model.findRecorded(identity))
    prediction.assumptions.push_back(
        {{},
         fmt::format("corrected by its recorded launches ({})",
                     recorded->correction.places.size())});
  else if (std::ranges::binary_search(
               model.recorded, identity.name, {},
               [](const RecordedKernel &each) { return each.identity.name; }))
    prediction.assumptions.push_back(
        {{},
         "its recorded launches are not used: they were of other code or other "
         "hints"});
}

std::vector<Bound> largestFirst(const Limits &limits) {
  std::vector<Bound> bounds;
  for (unsigned limit = 0; limit < kLimits; ++limit)
    bounds.push_back({kLimitNames[limit], limits.boundsUs[limit]});
  std::ranges::stable_sort(bounds, std::greater(), &Bound::timeUs);
  return bounds;
}

} // namespace

Prediction predict(const Kernel &kernel, const Plan &plan, const Launch &given,
                   const Device &device, const Model *model, Cache cache,
                   const Effort &effort) {
  assert(kernel.program &&
         plan.data.entries.size() == kernel.program->functions.size() + 1 &&
         "the plan is of this kernel");

  // Fit the launch to the GPU. A refusal holds whatever the arguments are.
  const auto evidence =
      std::make_shared<Evidence>(findOccupancy(kernel, given, device));
  Launch launch = given;
  Prediction prediction{.unsetParameters = findUnset(plan, launch)};
  if (!prediction.unsetParameters.empty())
    return prediction;

  // Execute a sample of its blocks and iterations.
  evidence->execution = SharedExecutions::obtain(kernel, plan, launch, effort);
  assert(evidence->execution.accesses.size() == plan.steps.accesses.size());

  // Follow its accesses through the caches, and sum all up in features.
  evidence->traffic = findTraffic(plan, evidence->execution, launch,
                                  evidence->occupancy, device);
  Features &features = prediction.features =
      extractFeatures(kernel, plan, launch, device, *evidence, plan.costs);
  DataDependence dependence =
      findDataDependence(kernel, plan, evidence->execution, features);
  prediction.dataDependent = dependence.flagged;
  prediction.assumptions = std::move(dependence.assumptions);
  addDoubts(kernel, device, dependence,
            findOmissions(*kernel.program, plan, evidence->execution),
            prediction);
  prediction.launch = std::move(launch);
  prediction.evidence = evidence;
  if (!model)
    return prediction;

  // Bound the time by each resource.
  const Limits limits = findLimits(features, device, model->constants, cache);
  prediction.bounds = largestFirst(limits);

  if (model->isOutdated && (!kernel.program->machineOrigins.empty() ||
                            kernel.outdated == Kernel::Outdated::Compiler))
    prediction.assumptions.push_back(
        {{},
         "the model is from an earlier gpufeat, and its fit to nvcc's code is "
         "not "
         "used: retrain it with 'gpufeat train -o DIR REPORT RUN'"});

  // Correct it by the trees and by recorded launches, and give it a range.
  if (!model->recorded.empty() || model->otherMethod) {
    prediction.provenance.identity =
        identityOf(kernel, given, device, prediction.dataDependent);
    noteRecordings(*model, prediction);
  }
  const auto [time, low, high] = prediction.timeUs =
      correct(*model, limits, features, device,
              {cache, prediction.dataDependent, prediction.provenance});
  if (!(low > 0 && low <= time && time <= high && high < INFINITY))
    throw Error("no finite time follows from this kernel, device and model");
  if (prediction.isLowerBound)
    prediction.timeUs = Ranged::atLeast(low);
  return prediction;
}

} // namespace gpufeat
