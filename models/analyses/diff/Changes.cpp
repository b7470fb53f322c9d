// Among launches of equally named kernels, the most alike pair off first.
#include "models/analyses/diff/Changes.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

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
  if (before.count && after.count)
    note("launches", *before.count, *after.count);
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

Change compare(const AnswerRow &before, const AnswerRow &after) {
  const Answer &was = before.answer;
  const Answer &is = after.answer;
  Change change{&before, &after};
  if (was.found.kernel && was.device && is.found.kernel && is.device)
    change.causes = causesOf(was, is);
  if (was.prediction && is.prediction) {
    const double launches =
        was.count > 0 && is.count ? double(*is.count) / *was.count : 1;
    change.growth =
        launches * is.prediction->timeUs.value / was.prediction->timeUs.value -
        1;
  }
  return change;
}

/// Ordered from the strongest evidence that two rows are one launch.
auto likeness(const AnswerRow &a, const AnswerRow &b) {
  const Kernel *one = a.answer.found.kernel;
  const Kernel *other = b.answer.found.kernel;
  const auto &first = a.answer.launch;
  const auto &second = b.answer.launch;
  const bool launched = first && second;
  return std::tuple(
      a.name == b.name, sharedPathTail(a.location.file, b.location.file),
      one && other && one->mangledName == other->mangledName,
      launched && first->arguments == second->arguments,
      launched && first->grid == second->grid && first->block == second->block,
      one && other && one->resources && other->resources &&
          one->resources->codeInstructions ==
              other->resources->codeInstructions);
}

struct Group {
  std::vector<const AnswerRow *> before, after;
};

void pairOff(Group &group, std::vector<Change> &changes) {
  struct Candidate {
    decltype(likeness({}, {})) score;
    size_t before, after;
  };
  std::vector<Candidate> candidates;
  for (size_t i = 0; i < group.before.size(); ++i)
    for (size_t j = 0; j < group.after.size(); ++j)
      candidates.push_back({likeness(*group.before[i], *group.after[j]), i, j});
  // Being stable, this pairs equally alike launches in their order.
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  for (const auto &[score, i, j] : candidates)
    if (group.before[i] && group.after[j])
      changes.push_back(compare(*std::exchange(group.before[i], nullptr),
                                *std::exchange(group.after[j], nullptr)));
  for (const AnswerRow *row : group.before)
    if (row)
      changes.push_back({.before = row});
  for (const AnswerRow *row : group.after)
    if (row)
      changes.push_back({.after = row});
}

} // namespace

std::string_view Change::status() const {
  if (!before || !after)
    return before ? "removed" : "added";
  if (growth && std::abs(*growth) >= kNoticeableGrowth)
    return *growth > 0 ? "slower" : "faster";
  return causes.empty() ? "unchanged" : "changed";
}

std::vector<Change> findChanges(const Answers &before, const Answers &after) {
  // Rows of one table are paired already. A kernel whose template arguments
  // changed, as a tile size does, is still the same kernel.
  const auto keyOf = [&](const AnswerRow &row) {
    return std::pair(after.areSites ? row.name.substr(0, row.name.find('<'))
                                    : row.place(),
                     row.settings);
  };
  std::map<std::pair<std::string, Settings>, Group> groups;
  for (const AnswerRow &row : before.rows)
    groups[keyOf(row)].before.push_back(&row);
  for (const AnswerRow &row : after.rows)
    groups[keyOf(row)].after.push_back(&row);
  std::vector<Change> changes;
  for (auto &[key, group] : groups)
    pairOff(group, changes);
  std::ranges::stable_sort(changes, std::greater(), [](const Change &change) {
    return change.growth.value_or(0);
  });
  return changes;
}

} // namespace gpufeat
