// A build fails where its total rises past the threshold. So it does where one
// kernel's total does, unless removed work makes up for that, as when two
// kernels are fused. Removed work is the launches that are gone, at their old
// times, less the kernels that are new. Another kernel's being faster excuses
// nothing.
#include "models/analyses/diff/Gate.h"

namespace gpufeat {
namespace {

/// Rounding alone fails no threshold.
constexpr double kRoundingShare = 1e-9;

struct KernelTotals {
  Cost old, now;
  bool isNew = false;
  std::vector<Change *> changes;
};

bool exceeds(double oldUs, double newUs, double threshold) {
  return newUs > oldUs * (1 + threshold + kRoundingShare);
}

BuildTotals judgeTotals(const std::map<std::size_t, KernelTotals> &kernels,
                        Gate gate) {
  BuildTotals build;
  double removedUs = 0, addedUs = 0, excessUs = 0;
  for (const auto &[number, kernel] : kernels) {
    const auto &[old, now, isNew, changes] = kernel;
    build.oldUs += old.timeUs;
    build.newUs += now.timeUs;
    if (isNew)
      addedUs += now.timeUs;
    else if (now.launches < old.launches && now.timeUs < old.timeUs)
      removedUs += std::min(old.timeUs * (1 - now.launches / old.launches),
                            old.timeUs - now.timeUs);
    else if (gate)
      excessUs += std::max(0.0, now.timeUs - old.timeUs * (1 + *gate));
  }
  if (!gate)
    return build;
  const bool buildFails = exceeds(build.oldUs, build.newUs, *gate);
  // New kernels are blamed where they alone, or no others, explain the total.
  const bool newOnesFail =
      buildFails &&
      (excessUs == 0 || exceeds(build.oldUs, build.oldUs + addedUs, *gate));
  for (const auto &[number, kernel] : kernels)
    if (exceeds(kernel.old.timeUs, kernel.now.timeUs, *gate) &&
        (kernel.isNew ? newOnesFail
                      : buildFails || excessUs > removedUs - addedUs))
      for (Change *change : kernel.changes)
        change->fails = exceeds(change->oldCost.value_or(Cost()).timeUs,
                                change->newCost.value_or(Cost()).timeUs, *gate);
  return build;
}

const Report *reportOf(const AnswerRow &row) { return row.answer.found.report; }

} // namespace

BuildTotals applyGate(std::vector<Change> &changes, Gate gate,
                      const Names &missingSources) {
  std::map<Settings, std::map<std::size_t, KernelTotals>> bySettings;
  for (Change &change : changes) {
    if (!change.oldCost || !change.newCost ||
        (!change.after && reportOf(*change.before) &&
         missingSources.contains(reportOf(*change.before)->source)))
      continue;
    KernelTotals &kernel = bySettings[change.newest().settings][change.kernel];
    kernel.old = {kernel.old.launches + change.oldCost->launches,
                  kernel.old.timeUs + change.oldCost->timeUs};
    kernel.now = {kernel.now.launches + change.newCost->launches,
                  kernel.now.timeUs + change.newCost->timeUs};
    kernel.isNew = !change.before;
    kernel.changes.push_back(&change);
  }
  BuildTotals worst;
  for (const auto &[settings, kernels] : bySettings)
    if (const BuildTotals build = judgeTotals(kernels, gate);
        build.newUs * worst.oldUs >= worst.newUs * build.oldUs)
      worst = build;
  return worst;
}

Names findMissingSources(const std::vector<Change> &changes,
                         const ReportSet &after) {
  Names gone, kept;
  for (const Change &change : changes)
    if (change.before && reportOf(*change.before))
      (change.after ? kept : gone).insert(reportOf(*change.before)->source);
  std::erase_if(gone, [&](const std::string &source) {
    return kept.contains(source) ||
           std::ranges::any_of(after.reports(), [&](const Report &report) {
             return sharedPathTail(report.source, source) != 0;
           });
  });
  return gone;
}

} // namespace gpufeat
