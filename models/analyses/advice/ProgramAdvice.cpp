// Sums up a whole program for the checks of its host, from its launch sites or
// from a recording.
#include "models/analyses/advice/Checks.h"
#include "models/analyses/advice/HostChecks.h"
#include "models/analyses/advice/OpenAccRemedies.h"
#include "models/base/Error.h"
#include "models/formats/recording/Recording.h"

namespace gpufeat {
namespace {

void keep(Finding found, const Silence &silence, std::vector<Advice> &all) {
  if (found && found->speedUp >= kLeastSpeedUp &&
      !silence.covers(found->id, found->kernel))
    all.push_back(std::move(*found));
}

struct Tally {
  double count = 0, totalUs = 0;

  void add(const Recording::Span &span) {
    count += 1;
    totalUs += static_cast<double>(span.durationNs) / 1000;
  }
};

/// A recording does not know where a copy was made, so its size tells it apart.
std::vector<Copies> recordedCopies(const Recording &recording,
                                   const SourceLocation &location) {
  std::map<std::pair<CopyRoute, std::uint64_t>, Tally> alike;
  for (const Recording::Copy &copy : recording.copies)
    if (copy.kind <= process_file::CopyKind::DeviceToHost)
      alike[{{copy.kind == process_file::CopyKind::HostToDevice,
              !copy.pageable},
             copy.bytes}]
          .add(copy.span);
  std::vector<Copies> all;
  for (const auto &[key, tally] : alike)
    all.push_back({location, tally.count, static_cast<double>(key.second),
                   key.first, tally.totalUs / tally.count});
  return all;
}

} // namespace

std::vector<Advice> adviseOnReport(const Report &report,
                                   std::span<const Answer *const> sites,
                                   const Settings &settings,
                                   const Silence &silence) {
  double kernelsUs = 0, mostLaunches = 0;
  const Device *device = nullptr;
  for (const Answer *site : sites) {
    if (site->count == 0 || (site->found.kernel && !site->site))
      continue;
    // A kernel without a time may outweigh any copy.
    if (!site->prediction || !site->count)
      return {};
    const auto count = static_cast<double>(*site->count);
    kernelsUs += count * site->prediction->timeUs.value;
    mostLaunches = std::max(mostLaunches, count);
    device = site->device;
  }
  std::vector<Advice> all;
  if (device)
    keep(findCostlyCopies(bindCopies(report, *device, settings), kernelsUs,
                          mostLaunches),
         silence, all);
  for (Advice &advice : all)
    suitToLanguage(advice, report);
  return all;
}

std::vector<Advice> adviseOnRecording(const Recording &recording,
                                      const Answerer &answerer,
                                      const Silence &silence) {
  std::vector<std::array<Tally, 2>> byBuild(recording.builds.size());
  for (const Recording::KernelRun &run : recording.runs)
    byBuild[recording.launches[run.launch].build][run.inGraph ? 1 : 0].add(
        run.span);
  std::map<std::string_view, Tally> queued;
  double kernelsUs = 0, mostLaunches = 0;
  for (std::size_t build = 0; build < byBuild.size(); ++build) {
    const auto &[alone, inGraph] = byBuild[build];
    Tally &tally = queued[recording.builds[build].kernel];
    tally = {tally.count + alone.count, tally.totalUs + alone.totalUs};
    kernelsUs += alone.totalUs + inGraph.totalUs;
    mostLaunches = std::max(mostLaunches, tally.count + inGraph.count);
  }
  std::vector<Advice> all;
  SourceLocation anywhere;
  for (const auto &[name, tally] : queued)
    try {
      const Kernel &kernel = *answerer.findKernel(name, "").kernel;
      anywhere = {kernel.location.file};
      const auto &device = answerer.question.device;
      Finding found = findTinyLaunches(
          kernel.location, tally.count, tally.totalUs / tally.count,
          device ? *device : defaultDevice(kernel.architecture));
      if (found)
        found->kernel = &kernel;
      keep(std::move(found), silence, all);
    } catch (const Error &) {
      continue; // A library's kernel, which the user cannot change.
    }
  keep(findCostlyCopies(recordedCopies(recording, anywhere), kernelsUs,
                        mostLaunches),
       silence, all);
  return all;
}

} // namespace gpufeat
