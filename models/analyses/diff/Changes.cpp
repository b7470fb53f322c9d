#include "models/analyses/diff/Changes.h"

#include "models/analyses/diff/Pairing.h"
#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

/// Below this a change of time rounds to nothing that anyone would act on.
constexpr double kNoticeableGrowth = 0.005;
/// Counts come from samples, so small differences may mean nothing.
constexpr double kNoticeableCountChange = 0.05;

struct Amount {
  std::string_view name;
  double (*read)(const Features &);
};

constexpr double kSectorBytes = 32;
constexpr Amount kAmounts[] = {
    {"occupancy (%)", [](const Features &f) { return f.occupancy; }},
    {"DRAM bytes",
     [](const Features &f) { return f.dramReadBytes + f.dramWriteBytes; }},
    {"L2 bytes",
     [](const Features &f) {
       return kSectorBytes * (f.l2ReadSectors + f.l2WriteSectors);
     }},
    {"global sectors",
     [](const Features &f) {
       return f.globalLoadSectors + f.globalStoreSectors;
     }},
    {"local-memory requests",
     [](const Features &f) { return f.localRequests; }},
    {"bank conflicts", [](const Features &f) { return f.bankConflicts; }},
    {"atomic requests", [](const Features &f) { return f.atomicRequests; }},
    {"barriers", [](const Features &f) { return f.barriers; }},
    {"FP64 flops", [](const Features &f) { return f.fp64Flops; }},
    {"instructions", [](const Features &f) { return f.warpInstructions; }}};

std::string describeAmount(double amount) {
  for (const auto &[size, suffix] :
       {std::pair{1e12, 'T'}, {1e9, 'G'}, {1e6, 'M'}, {1e3, 'k'}})
    if (amount >= size)
      return fmt::format("{:.1f}{}", amount / size, suffix);
  return fmt::format("{:.0f}", amount);
}

std::vector<std::string> causesOf(const Answer &before, const Answer &after) {
  std::vector<std::string> causes;
  const auto note = [&](std::string_view name, const auto &was,
                        const auto &is) {
    if (was != is)
      causes.push_back(fmt::format("{} {} → {}", name, was, is));
  };
  if (after.found.kernel->debugBuild != before.found.kernel->debugBuild)
    causes.emplace_back(after.found.kernel->debugBuild
                            ? "now built with -G"
                            : "no longer built with -G");
  note("device", before.device->id, after.device->id);
  if (const auto &was = before.launch, &is = after.launch; was && is) {
    note("grid", describeDimensions(was->grid), describeDimensions(is->grid));
    note("block", describeDimensions(was->block),
         describeDimensions(is->block));
    note("dynamic shared bytes", was->dynamicSharedBytes,
         is->dynamicSharedBytes);
  }
  if (const auto &was = before.found.kernel->resources,
      &is = after.found.kernel->resources;
      was && is) {
    note("registers", was->registers, is->registers);
    note("stack and spill bytes", was->stackBytes, is->stackBytes);
    note("static shared bytes", was->staticSharedBytes, is->staticSharedBytes);
  }
  if (const auto &was = before.prediction, &is = after.prediction; was && is) {
    note("limit", limitOf(*was), limitOf(*is));
    for (const Amount &amount : kAmounts)
      if (const double a = amount.read(was->features),
          b = amount.read(is->features);
          std::abs(b - a) > kNoticeableCountChange * a)
        note(amount.name, describeAmount(a), describeAmount(b));
  }
  return causes;
}

double timeUsOf(const Answer &answer) {
  return answer.prediction ? answer.prediction->timeUs.value : 0;
}

/// What a build pays for some sites; empty where one that runs has no time.
std::optional<Cost> costOf(const Rows &rows, bool areSites) {
  Cost cost;
  for (const AnswerRow *row : rows) {
    const Answer &answer = row->answer;
    const double count = !areSites                       ? 1
                         : !answer.site && !answer.count ? 0
                         : answer.count ? static_cast<double>(*answer.count)
                                        : kAssumedCount;
    if (count > 0 && !answer.prediction)
      return std::nullopt;
    cost.launches += count;
    cost.timeUs += count * timeUsOf(answer);
  }
  return cost;
}

const AnswerRow *weightiestOf(const Rows &rows, bool areSites) {
  return rows.empty() ? nullptr
                      : std::ranges::max(rows, {}, [&](const AnswerRow *row) {
                          return costOf({row}, areSites)
                              .value_or(Cost{0, INFINITY})
                              .timeUs;
                        });
}

Change compare(const Paired &sites, bool areSites) {
  Change change{weightiestOf(sites.before, areSites),
                weightiestOf(sites.after, areSites),
                costOf(sites.before, areSites), costOf(sites.after, areSites)};
  if (!change.before || !change.after)
    return change;
  const Answer &was = change.before->answer, &is = change.after->answer;
  if (was.found.kernel && was.device && is.found.kernel && is.device)
    change.causes = causesOf(was, is);
  const auto &old = change.oldCost, &now = change.newCost;
  if (!old || !now)
    return change;
  if (old->launches != now->launches)
    change.causes.insert(
        change.causes.begin(),
        fmt::format("launches {:.0f} → {:.0f}", old->launches, now->launches));
  if (old->timeUs > 0 || now->timeUs > 0)
    change.growth = now->timeUs / old->timeUs - 1;
  else if (was.prediction && is.prediction)
    change.growth = timeUsOf(is) / timeUsOf(was) - 1;
  // What a lower bound leaves out may have changed.
  if (was.prediction && is.prediction && is.prediction->isLowerBound &&
      change.status() == "unchanged" &&
      !haveSameCode(*change.before, *change.after))
    change.growth.reset();
  return change;
}

} // namespace

std::string_view Change::status() const {
  if (!before || !after)
    return before ? "removed" : "added";
  if (growth && std::abs(*growth) >= kNoticeableGrowth)
    return *growth > 0 ? "slower" : "faster";
  return !causes.empty() ? "changed" : growth ? "unchanged" : "not compared";
}

std::vector<Change> findChanges(const Answers &before, const Answers &after) {
  std::vector<Change> changes;
  std::size_t number = 0;
  for (const Paired &kernel : pairKernels(before, after)) {
    for (const Paired &sites : pairSites(kernel))
      changes.emplace_back(compare(sites, after.areSites)).kernel = number;
    ++number;
  }
  std::ranges::stable_sort(changes, std::greater(), [](const Change &change) {
    return change.growth.value_or(0);
  });
  return changes;
}

Names findOpenCounts(const Answers &before, const Answers &after) {
  Names counts, sizes;
  for (const Answers *answers : {&before, &after})
    for (const AnswerRow &row : answers->rows) {
      counts.merge(Names(row.answer.countNeeds));
      sizes.merge(Names(row.answer.unset));
    }
  std::erase_if(counts,
                [&](const std::string &name) { return sizes.contains(name); });
  return counts;
}

} // namespace gpufeat
