// The times are the run's own. Only the advice predicts anything again.
#include "utils/gpufeat/views/RunViews.h"

#include "models/analyses/offload/Describe.h"
#include "models/base/Text.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/query/EmulatedRun.h"
#include "utils/gpufeat/query/RecordedLaunches.h"
#include "utils/gpufeat/views/AdviceViews.h"
#include "utils/gpufeat/views/RooflineViews.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace gpufeat {
namespace {

constexpr size_t kKernelsOnScreen = 8, kAdviceOnScreen = 2, kFaultsOnScreen = 3;

struct CopyTotal {
  std::uint64_t count = 0, bytes = 0;
  double timeUs = 0;
};

std::string headlineOf(const Advice &advice) {
  std::string text = "saves " + describeTime(advice.savedUs);
  if (advice.kernel)
    text += fmt::format(": {}, {}", shortName(advice.kernel->name),
                        describeSpeedUp(advice.speedUp));
  if (advice.location.line != 0)
    text += ", at " + fileAndLine(advice.location);
  return fmt::format("{} [{}]", text, advice.id);
}

class RunSummary {
public:
  /// Without a launch there is no `run`.
  RunSummary(const Recording &recording, const EmulatedRun *run,
             const Silence &silence)
      : recording(recording), run(run),
        kernels(groupLaunches(recording, GroupBy::Kernel)),
        advice(run ? run->advise(silence) : std::vector<Advice>()) {
    for (const LaunchGroup &kernel : kernels)
      kernelsUs += kernel.totalUs;
    for (const Recording::Copy &copy : recording.copies) {
      CopyTotal &total = copies[copy.kind];
      const double us = microseconds(copy.span.durationNs);
      total = {total.count + 1, total.bytes + copy.bytes, total.timeUs + us};
      copiesUs += us;
    }
    (totalUs = kernelsUs) += {copiesUs, copiesUs, copiesUs};
  }

  std::string forPeople(Format format) const {
    SheetPrinter printer(format);
    std::string text = printer.print(sharesSheet());
    Sheet lacking{.columns = {"Left out"}}, best{.columns = {"Best advice"}};
    for (const std::string &line : leftOut())
      lacking.rows.push_back({{line}});
    for (const Advice &each :
         std::span(advice).first(std::min(advice.size(), kAdviceOnScreen)))
      best.rows.push_back({{headlineOf(each)}, {describeAdvice(each)}});
    text += printer.print(lacking);
    return best.rows.empty() ? text : text + printer.print(best);
  }

  Sheet kernelsSheet() const {
    Sheet sheet{.kind = "gpufeat-run", .columns = siteColumns()};
    std::ranges::move(outcomeColumns(), std::back_inserter(sheet.columns));
    sheet.columns.insert(sheet.columns.end(), {"name", "share_percent"});
    for (const LaunchGroup &kernel : kernels) {
      const auto &launch = recording.launches[kernel.launch];
      const Recording::Build &build = recording.buildOf(kernel.launch);
      const SourceLocation place = run->placeOf(kernel);
      std::vector<Cell> &cells = sheet.rows.emplace_back().cells = {
          textCell(shortPath(place.file)),
          std::uint64_t{place.line},
          build.kernel,
          launch.grid.x,
          launch.grid.y,
          launch.grid.z,
          launch.block.x,
          launch.block.y,
          launch.block.z,
          std::uint64_t{launch.dynamicSharedBytes},
          launch.args,
          kernel.count};
      std::ranges::move(outcomeCells(kernel), std::back_inserter(cells));
      cells.insert(cells.end(),
                   {build.name, 100 * kernel.totalUs.value / totalUs.value});
    }
    return sheet;
  }

  std::string json() const {
    using Json = nlohmann::ordered_json;
    Json all = Json::parse(render(kernelsSheet(), Format::Json));
    all.update({{"gpu", gpu()},
                {"predicted_us", totalUs.value},
                {"low_us", totalUs.low},
                {"high_us", totalUs.isBounded() ? Json(totalUs.high) : Json()},
                {"kernels_us", kernelsUs.value},
                {"computing_seconds", recording.computingSeconds},
                {"stopped", !recording.stops.empty()},
                {"left_out", leftOut()},
                {"copies", Json::array()},
                {"advice", Json::array()}});
    for (const auto &[kind, total] : copies)
      all["copies"].push_back({{"kind", describeCopy(kind)},
                               {"count", total.count},
                               {"bytes", total.bytes},
                               {"predicted_us", total.timeUs}});
    for (const Advice &each : advice)
      all["advice"].push_back({{"id", each.id},
                               {"source", shortPath(each.location.file)},
                               {"line", each.location.line},
                               {"saved_us", each.savedUs},
                               {"text", summariseAdvice(each)}});
    return all.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  }

private:
  std::string gpu() const {
    return recording.gpus.empty() ? recording.manifest.emulation->device
                                  : recording.gpus.front().name;
  }

  std::string headline() const {
    std::string text = fmt::format(
        "Predicted GPU time on {}{}: {} ({})", gpu(),
        recording.stops.empty() ? "" : ", until the program was stopped",
        describeTime(totalUs.value), describeRange(totalUs));
    if (copiesUs > 0)
      text += fmt::format(", of which {} in kernels",
                          describeTime(kernelsUs.value));
    std::map<unsigned, std::uint64_t> nsOfProcess;
    const auto add = [&](const auto &events) {
      for (const auto &event : events)
        nsOfProcess[event.span.process] += event.span.durationNs;
    };
    add(recording.runs);
    add(recording.copies);
    std::uint64_t mostNs = 0;
    for (const auto &[process, ns] : nsOfProcess)
      mostNs = std::max(mostNs, ns);
    if (nsOfProcess.size() > 1)
      text +=
          fmt::format("; summed over {} processes, of which the busiest "
                      "has {}",
                      nsOfProcess.size(), describeTime(microseconds(mostNs)));
    return text;
  }

  Sheet sharesSheet() const {
    Sheet sheet{.title = headline(),
                .columns = {"share", "time", "count", "limit", "data", "what"}};
    const auto add = [&](double us, std::uint64_t count, std::string_view limit,
                         std::string_view data, std::string what) {
      sheet.rows.push_back(
          {{describeShare(totalUs.value > 0 ? us / totalUs.value : 0),
            describeTime(us), count, std::string(limit.empty() ? "-" : limit),
            std::string(data.empty() ? "-" : data), std::move(what)}});
    };
    LaunchGroup rest;
    for (const LaunchGroup &kernel : kernels)
      if (sheet.rows.size() < kKernelsOnScreen) {
        add(kernel.totalUs.value, kernel.count, kernel.limit, kernel.data(),
            shortName(recording.buildOf(kernel.launch).name));
        sheet.rows.back().notes = {kernel.notes.begin(), kernel.notes.end()};
      } else {
        rest.count += kernel.count;
        rest.totalUs += kernel.totalUs;
        rest.onRealData += kernel.onRealData;
        rest.onGuessedData += kernel.onGuessedData;
      }
    if (rest.count > 0)
      add(rest.totalUs.value, rest.count, "", rest.data(),
          fmt::format("{} more, which --format csv lists",
                      kernels.size() - kKernelsOnScreen));
    for (const auto &[kind, total] : copies)
      add(total.timeUs, total.count, "", "",
          fmt::format(
              "{} {}, {}",
              kind == process_file::CopyKind::Fill ? "memory" : "copies",
              describeCopy(kind), offload::describeBytes(double(total.bytes))));
    return sheet;
  }

  std::vector<std::string> leftOut() const {
    std::vector<std::string> lines;
    for (const Recording::Stop &stop : recording.stops)
      lines.push_back("the rest of the program, since " + stop.cause);
    size_t faults = 0;
    for (const auto &[cause, count] : recording.faults)
      if (++faults <= kFaultsOnScreen)
        lines.push_back(fmt::format(
            "error{}: {}", count > 1 ? fmt::format(", {} times", count) : "",
            cause));
    if (faults > kFaultsOnScreen)
      lines.push_back(fmt::format("{} more errors", faults - kFaultsOnScreen));
    std::uint64_t notComputed = 0, guessed = 0;
    Names unmodelled;
    for (const LaunchGroup &kernel : kernels) {
      notComputed += kernel.notComputed;
      guessed += kernel.onGuessedData;
      for (const std::string_view name : kernel.unmodelled)
        unmodelled.emplace(name);
    }
    if (notComputed > 0)
      lines.push_back(fmt::format(
          "the results of {} of {} launches, which were timed but not "
          "computed{}{}",
          notComputed, recording.kernelCount,
          guessed > 0
              ? fmt::format("; the data of {} had to be guessed", guessed)
              : "",
          recording.manifest.emulation->timingOnly
              ? "; do not trust what the program printed or wrote"
              : ""));
    if (!unmodelled.empty())
      lines.push_back("the time of " +
                      listSome({unmodelled.begin(), unmodelled.end()}));
    lines.push_back(
        fmt::format("the host's own time{}, and any overlap of streams",
                    recording.mpiCallCount > 0 ? ", MPI's" : ""));
    return lines;
  }

  const Recording &recording;
  const EmulatedRun *run;
  const std::vector<LaunchGroup> kernels;
  const std::vector<Advice> advice;
  std::map<process_file::CopyKind, CopyTotal> copies;
  Ranged kernelsUs, totalUs;
  double copiesUs = 0;
};

std::string renderSummary(const RunSummary &summary, Format format) {
  return format == Format::Json  ? summary.json()
         : format == Format::Csv ? render(summary.kernelsSheet(), format)
                                 : summary.forPeople(format);
}

} // namespace

std::string renderRun(const std::string &path, Recording recording,
                      const Silence &silence, Format format) {
  if (recording.runs.empty())
    return renderSummary({recording, nullptr, silence}, format);
  const EmulatedRun run(path, std::move(recording));
  return renderSummary({run.recording, &run, silence}, format);
}

} // namespace gpufeat
