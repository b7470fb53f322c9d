// Lists the checks, runs them, and keeps what is worth showing.
#include "models/analyses/advice/Checks.h"
#include "models/analyses/advice/HostChecks.h"
#include "models/analyses/advice/OpenAccRemedies.h"
#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/launches/answer/Describe.h"

#include <fmt/ranges.h>

namespace gpufeat {
namespace {

struct Check {
  AdviceKind kind;
  Finding (*find)(const Inspection &);
};

Finding findTinySite(const Inspection &at) {
  const Answer &answer = at.answer;
  // The advice on a whole run knows which launches are already in graphs.
  if (answer.run)
    return {};
  return findTinyLaunches(placeOfLaunch(answer),
                          static_cast<double>(answer.count.value_or(1)),
                          answer.prediction->timeUs.value, at.device);
}

constexpr std::array<Check, 13> kChecks{
    {{{"uncoalesced-access", "A warp's threads reach global memory far apart"},
      findUncoalescedAccess},
     {{"bank-conflicts", "A warp's threads meet in a bank of shared memory"},
      findBankConflicts},
     {{"divergence", "A warp's threads take different paths"}, findDivergence},
     {{"double-precision", "A kernel on floats computes in double"},
      findDoublePrecision},
     {{"local-memory", "Spills or an array live in local memory"},
      findLocalMemory},
     {{"register-occupancy", "Registers leave too few warps to hide latency"},
      findRegisterOccupancy},
     {{"shared-occupancy",
       "Shared memory leaves too few warps to hide latency"},
      findSharedOccupancy},
     {{"small-grid", "The grid is too small for the GPU"}, findSmallGrid},
     {{"tail-wave", "The last wave of blocks is nearly empty"}, findTailWave},
     {{"contended-atomics", "Atomic updates queue at a few addresses"},
      findContendedAtomics},
     {{"costly-division", "Divisions take much of the time"},
      findCostlyDivision},
     {{"missing-restrict", "Loads wait for stores that cannot change them"},
      findMissingRestrict},
     {kTinyLaunches, findTinySite}}};

} // namespace

std::vector<AdviceKind> adviceKinds() {
  std::vector<AdviceKind> kinds;
  for (const Check &check : kChecks)
    kinds.push_back(check.kind);
  kinds.push_back(kCostlyCopies);
  return kinds;
}

void Silence::add(std::string_view text) {
  const std::size_t at = text.rfind('@');
  const std::string kernel(at == text.npos ? "" : trim(text.substr(0, at)));
  std::vector<std::string_view> known;
  for (const AdviceKind &kind : adviceKinds())
    known.push_back(kind.id);
  for (const std::string_view word : splitWords(text.substr(at + 1), ",")) {
    const std::string id = lowerCase(word);
    if (id != "all" && std::ranges::count(known, id) == 0)
      throw Error("no advice has the id '{}'; the ids are {} and all", word,
                  fmt::join(known, ", "));
    kernelsAndIds.emplace_back(kernel, id);
  }
}

bool Silence::covers(std::string_view id, const Kernel *kernel) const {
  return std::ranges::any_of(kernelsAndIds, [&](const auto &entry) {
    return (entry.second == id || entry.second == "all") &&
           (entry.first.empty() || (kernel && isNameOf(entry.first, *kernel)));
  });
}

std::vector<Advice> adviseOn(const Inspection &launch, const Silence &silence) {
  const Answer &answer = launch.answer;
  const double totalUs = answer.prediction->timeUs.value *
                         static_cast<double>(answer.count.value_or(1));
  std::vector<Advice> all;
  if (answer.count == 0)
    return all;
  for (const auto &[kind, find] : kChecks) {
    if (silence.covers(kind.id, &launch.kernel))
      continue;
    Finding found = find(launch);
    if (!found || !(found->speedUp >= kLeastSpeedUp))
      continue;
    found->id = kind.id;
    if (!suitToLanguage(*found, *answer.found.report))
      continue;
    found->kernel = &launch.kernel;
    if (found->savedUs == 0)
      found->savedUs = totalUs * (1 - 1 / found->speedUp);
    all.push_back(std::move(*found));
  }
  std::ranges::stable_sort(all, std::greater(), &Advice::speedUp);
  return all;
}

std::vector<Advice> adviseOn(const Answer &answer, const Silence &silence) {
  if (!answer.prediction || silence.covers("all", answer.found.kernel))
    return {};
  return adviseOn(Inspection(answer), silence);
}

std::vector<Advice> distinctAdvice(std::vector<Advice> all) {
  std::ranges::stable_sort(all, std::greater(), &Advice::savedUs);
  std::set<std::tuple<std::string_view, SourceLocation, std::string>> seen;
  std::erase_if(all, [&](const Advice &advice) {
    return !seen.emplace(advice.id, advice.location,
                         advice.kernel ? advice.kernel->name : "")
                .second;
  });
  return all;
}

std::string describeSpeedUp(double speedUp) {
  return speedUp < 1.495
             ? fmt::format("{:.0f}% faster", 100 * (speedUp - 1))
             : fmt::format("{:.{}f}x faster", speedUp, speedUp < 9.95 ? 1 : 0);
}

std::string describeAdvice(const Advice &advice) {
  std::vector<std::string> lines;
  for (const SourceLocation &other : advice.alsoAt)
    lines.push_back(
        other.file == advice.location.file
            ? fmt::to_string(other.line)
            : fmt::format("{}:{}",
                          std::filesystem::path(other.file).filename().string(),
                          other.line));
  return fmt::format("{}{}; {}", advice.fault,
                     lines.empty() ? ""
                                   : fmt::format(" (also line{} {})",
                                                 lines.size() > 1 ? "s" : "",
                                                 fmt::join(lines, ", ")),
                     advice.remedy);
}

std::string summariseAdvice(const Advice &advice) {
  return fmt::format("{}{}: {}",
                     advice.kernel ? shortName(advice.kernel->name) + ": " : "",
                     describeAdvice(advice), describeSpeedUp(advice.speedUp));
}

} // namespace gpufeat
