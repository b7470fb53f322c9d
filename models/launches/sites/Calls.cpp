// Binds the sites that launch no kernel of ours: copies and library calls.
#include "models/launches/sites/Calls.h"

#include "models/launches/sites/Executions.h"
#include "models/launches/sites/Inputs.h"
#include "models/launches/sites/Values.h"

#include <cmath>

namespace gpufeat {
namespace {

/// The executions of a site's paths, and the sum of `amount` over them, which
/// is NaN where one is unknown.
template <class Site, class Path>
std::optional<std::pair<BoundCalls, double>>
sumOver(const Site &site, Term Path::*amount, const Device &device,
        const Settings &settings) {
  ExpressionEvaluator evaluator(site.expressions,
                                inputsOf(site.expressions, device, settings),
                                kMaxBindingSteps);
  BoundCalls bound;
  double sum = 0;
  for (const Path &path : site.paths) {
    ExecutionWalk walk{{&(path.*amount), 1}, kLaunchVisits};
    const std::optional<double> calls = callsOf(path, settings);
    walkExecutions(path, evaluator, walk, [&](double executions) {
      executions *= calls.value_or(1);
      bound.count += executions;
      sum += executions * evaluator.real(path.*amount).value_or(NAN);
      bound.isConditional |= !walk.unknownBranches.empty();
      if (!calls)
        bound.assumedCalls.insert(path.entry);
    });
    if (!walk.unknownLoops.empty() || evaluator.exhausted())
      return std::nullopt;
  }
  return std::pair(std::move(bound), sum);
}

} // namespace

std::optional<double> callsOf(const HostPath &path, const Settings &settings) {
  if (path.entry.empty())
    return 1;
  const auto given = settings.find(callsName(path.entry));
  if (given == settings.end())
    return std::nullopt;
  return toDouble(settingAs(given->first, given->second, Scalar::U64),
                  Scalar::U64);
}

std::optional<BoundCopies> bindSite(const CopySite &site, const Device &device,
                                    const Settings &settings) {
  const auto sums = sumOver(site, &CopyPath::bytes, device, settings);
  if (!sums || std::isnan(sums->second))
    return std::nullopt;
  return BoundCopies{sums->first.count, sums->second};
}

std::optional<BoundCalls> bindSite(const LibraryCall &call,
                                   const Device &device,
                                   const Settings &settings) {
  auto sums = sumOver(call, &CallPath::flops, device, settings);
  if (!sums)
    return std::nullopt;
  auto &[bound, flops] = *sums;
  bound.flops = flops > 0 ? flops : 0;
  return std::move(bound);
}

} // namespace gpufeat
