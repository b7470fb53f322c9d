#include "models/kernel/predict/Predictor.h"

#include "models/kernel/features/Extraction.h"

#include "models/base/Error.h"
#include "models/kernel/execute/SharedExecutions.h"
#include "models/kernel/predict/Doubts.h"

#include <fmt/ranges.h>

#include <cassert>
#include <cmath>

namespace gpufeat {
namespace {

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
                   const Effort &effort, Execution *observed) {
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
  evidence->execution =
      observed ? std::move(*observed)
               : SharedExecutions::obtain(kernel, plan, launch, effort);
  assert(evidence->execution.accesses.size() == plan.steps.accesses.size());
  for (std::size_t loop = 0; loop < plan.loops.size(); ++loop)
    if (plan.loops[loop].waits &&
        evidence->execution.warps[plan.data.flow.loops[loop].header] > 0)
      checkResident(launch, evidence->occupancy, device);

  // Follow its accesses through the caches, and sum all up in features.
  evidence->traffic = findTraffic(plan, evidence->execution, launch,
                                  evidence->occupancy, device);
  Features &features = prediction.features =
      extractFeatures(kernel, plan, launch, device, *evidence, plan.costs);
  DataDependence dependence =
      findDataDependence(kernel, plan, evidence->execution, features);
  prediction.dataDependent = dependence.flagged;
  prediction.assumptions = std::move(dependence.assumptions);
  addDoubts(kernel, plan, evidence->execution, device, dependence, prediction);
  prediction.launch = std::move(launch);
  prediction.evidence = evidence;
  if (!model)
    return prediction;

  // Bound the time by each resource.
  const Limits limits = findLimits(features, device, model->constants, cache);
  prediction.bounds = largestFirst(limits);
  addFloors(kernel, plan, findFloors(features, device, cache), prediction);

  if (model->isOutdated && (!kernel.program->machineOrigins.empty() ||
                            kernel.outdated == Kernel::Outdated::Compiler))
    prediction.assumptions.push_back(
        {{},
         "the model is from an earlier gpufeat, and its fit to nvcc's code is "
         "not used: retrain it with 'gpufeat train -o DIR REPORT RUN'"});

  // Correct it by the trees and by recorded launches, and give it a range.
  if (!model->recorded.empty() || model->otherMethod) {
    prediction.provenance.identity =
        identityOf(kernel, given, device, prediction.dataDependent);
    noteRecordings(*model, prediction);
  }
  const auto [time, low, high] = prediction.timeUs = correct(
      *model, limits, features, device,
      {cache, prediction.dataDependent && !evidence->execution.isObserved,
       prediction.provenance});
  if (!(low > 0 && low <= time && time <= high && high < INFINITY))
    throw Error("no finite time follows from this kernel, device and model");
  if (prediction.isLowerBound)
    prediction.timeUs = Ranged::atLeast(low);
  return prediction;
}

} // namespace gpufeat
