// A matrix product takes at least its flops at the fastest rate that its types
// allow.
#include "models/launches/answer/LibraryCalls.h"

#include "models/base/Error.h"
#include "models/kernel/bounds/Ceilings.h"
#include "models/launches/answer/Describe.h"
#include "models/launches/sites/Binding.h"

#include <fmt/ranges.h>

namespace gpufeat {
namespace {

double floorUs(const LibraryCall &call, double flops, const Device &device) {
  // A library has faster ways than the ceilings stand for: tensor cores double
  // the rate of FP64.
  constexpr double kFasterFp64 = 2;
  for (const Ceiling &pipe : ceilingsOf(device).pipes)
    if (pipe.name == call.arithmetic)
      return pipe.usFor(flops) / (pipe.name == "fp64"     ? kFasterFp64
                                  : pipe.name == "tensor" ? kFasterTensorCores
                                                          : 1);
  return 0;
}

std::string describeCalls(const LibraryCall &call,
                          const std::optional<BoundCalls> &bound,
                          double timeUs) {
  std::string text = fmt::format(
      "{} of {} ({}:{})",
      !bound || bound->count == 0 ? "calls"
      : bound->count == 1         ? "1 call"
                                  : fmt::format("{:.0f} calls", bound->count),
      call.callee, shortPath(call.location.file), call.location.line);
  if (timeUs > 0)
    text += ", at least " + describeTime(timeUs);
  std::vector<std::string> conditions;
  for (const std::string &function : bound ? bound->assumedCalls : Names())
    conditions.push_back(fmt::format("{} is called once (--set {}=N)", function,
                                     callsName(function)));
  if (bound && bound->isConditional)
    conditions.emplace_back("the host's conditions let it run");
  if (!conditions.empty())
    text += fmt::format(", if {}", fmt::join(conditions, " and "));
  if (!call.others.doubts.empty())
    text += "; " + describeDoubts(call.others);
  return text;
}

} // namespace

std::vector<std::string> describeLibraryCalls(const ReportSet &reports,
                                              const Device &device,
                                              const Settings &settings) {
  std::multimap<double, std::string, std::greater<>> byTime;
  for (const Report &report : reports.reports())
    for (const LibraryCall &call : report.libraryCalls) {
      std::optional<BoundCalls> bound;
      try {
        bound = bindSite(call, device, settings);
      } catch (const Error &) {
        bound.reset(); // The call is still listed.
      }
      if (bound && bound->count == 0 && call.others.doubts.empty())
        continue;
      const double timeUs = bound ? floorUs(call, bound->flops, device) : 0;
      byTime.emplace(timeUs, describeCalls(call, bound, timeUs));
    }
  std::vector<std::string> calls;
  for (auto &[timeUs, text] : byTime)
    calls.push_back(std::move(text));
  return calls;
}

Names settableNamesOfCalls(const ReportSet &reports) {
  Names names;
  for (const Report &report : reports.reports())
    for (const LibraryCall &call : report.libraryCalls) {
      names.merge(settableNames(call.expressions));
      for (const CallPath &path : call.paths)
        if (!path.entry.empty())
          names.insert(callsName(path.entry));
    }
  return names;
}

} // namespace gpufeat
