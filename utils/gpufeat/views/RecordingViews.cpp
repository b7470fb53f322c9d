// Lays a recording out for people, for other programs and for Perfetto.
#include "utils/gpufeat/views/RecordingViews.h"

#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/console/Console.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpufeat {
namespace {

using Cells = std::vector<Cell>;
using Columns = std::vector<std::string>;
using Count = std::uint64_t;

template <class List> List joined(List first, const List &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Cell rankCell(int rank) { return rank < 0 ? Cell{} : Cell{Count(rank)}; }

std::string timeColumn(const Recording &recording) {
  return recording.isPredicted() ? "predicted_us" : "measured_us";
}

Columns spanColumns() {
  return {"host", "pid", "rank", "gpu_ordinal", "stream", "start_us"};
}

Cells spanCells(const Recording &recording, const Recording::Span &span) {
  const Recording::Process &process = recording.processes[span.process];
  return {
      process.host,           Count(process.pid),
      rankCell(process.rank), Count{span.gpuOrdinal},
      Count{span.stream},     microseconds(span.startNs - recording.originNs)};
}

/// Libraries' kernels have names and arguments of thousands of characters.
std::string shortened(const std::string &text) {
  constexpr size_t kMaxLength = 56;
  return text.size() > kMaxLength ? text.substr(0, kMaxLength) + "..." : text;
}

/// Rendered so many rows at a time, since cells take ten times their text.
constexpr size_t kRowsInBatch = 1 << 14;

void printInBatches(size_t rows,
                    const std::function<Sheet(size_t first, size_t end)> &batch,
                    Format format, const Print &print) {
  SheetPrinter printer(format);
  for (size_t first = 0; first == 0 || first < rows; first += kRowsInBatch)
    print(printer.print(batch(first, std::min(rows, first + kRowsInBatch))));
  print(printer.finish());
}

/// `heading` with a row for each event.
template <class Event, class CellsOf>
void printEach(const Recording &recording, const std::vector<Event> &events,
               const Sheet &heading, CellsOf cellsOf, Format format,
               const Print &print) {
  printInBatches(
      events.size(),
      [&](size_t first, size_t end) {
        Sheet batch = heading;
        for (size_t i = first; i < end; ++i)
          batch.rows.push_back({cellsOf(events[i])});
        return withParameters(std::move(batch), recording);
      },
      format, print);
}

void printLaunchesForPeople(const Recording &recording,
                            const DistinctLaunches &launches, Format format,
                            const Print &print) {
  Sheet heading{.title = describeTotals(recording),
                .columns = {"kernel",
                            recording.isPredicted() ? "predicted" : "median",
                            "count", "total", "grid", "block", "args"}};
  for (const Recording::Gpu &gpu : recording.gpus)
    heading.title += ", " + gpu.name;
  for (const auto &[name, value] : recording.manifest.parameters)
    heading.title += fmt::format(", {}={}", name, value);

  using Total = std::pair<Count, size_t>;
  std::vector<Total> totals(recording.launches.size());
  for (size_t launch = 0; launch < totals.size(); ++launch)
    totals[launch] = {launches.totalNs(launch), launch};
  std::ranges::stable_sort(totals, std::greater(), &Total::first);
  printInBatches(
      totals.size(),
      [&](size_t first, size_t end) {
        Sheet batch = heading;
        for (const auto &[totalNs, index] :
             std::span(totals).subspan(first, end - first)) {
          const Recording::DistinctLaunch &launch = recording.launches[index];
          const auto ns = launches.durationsOf(index);
          batch.rows.push_back(
              {{shortened(recording.buildOf(index).name),
                describeTime(recording.isPredicted()
                                 ? microseconds(totalNs) / double(ns.size())
                                 : launches.medianUs(index)),
                Count{ns.size()}, describeTime(microseconds(totalNs)),
                describeDimensions(launch.grid),
                describeDimensions(launch.block), shortened(launch.args)}});
        }
        return batch;
      },
      format, print);
}

std::string traceLabel(const Recording &recording, size_t index) {
  const Recording::DistinctLaunch &launch = recording.launches[index];
  const Recording::Build &build = recording.buildOf(index);
  return PerfettoTrace::label(
      "kernel", build.name,
      fmt::format(
          R"("grid":"{}","block":"{}","args":"{}","registers":{},"shared_bytes":{})",
          describeDimensions(launch.grid), describeDimensions(launch.block),
          launch.args, build.registers,
          Count{build.staticSharedBytes} + launch.dynamicSharedBytes));
}

} // namespace

void printDistinctLaunches(const Recording &recording, Format format,
                           const Print &print) {
  const DistinctLaunches launches(recording);
  if (!isForPrograms(format))
    return printLaunchesForPeople(recording, launches, format, print);
  printInBatches(recording.launches.size(),
                 std::bind_front(&DistinctLaunches::sheet, &launches), format,
                 print);
}

Sheet mpiSheet(const Recording &recording, Format format) {
  struct Sum {
    Count calls = 0, bytes = 0, ns = 0;
  };
  // People get the sums over all ranks.
  const bool byRank = isForPrograms(format);
  std::map<std::pair<int, std::string_view>, Sum> sums;
  for (const Recording::MpiCall &call : recording.mpiCalls) {
    Sum &sum = sums[{byRank ? recording.processes[call.span.process].rank : 0,
                     recording.mpiFunctions[call.function]}];
    sum = {sum.calls + 1, sum.bytes + call.bytes,
           sum.ns + call.span.durationNs};
  }
  Sheet sheet{
      .kind = "gpufeat-recorded-mpi",
      .columns = byRank
                     ? Columns{"function", "rank", "count", "bytes", "total_us"}
                     : Columns{"function", "count", "bytes", "total"}};
  sheet.columns.resize(sheet.columns.size() - recording.isPredicted());
  for (const auto &[key, sum] : sums) {
    const std::string name(key.second);
    sheet.rows.push_back({byRank ? Cells{name, rankCell(key.first), sum.calls,
                                         sum.bytes, microseconds(sum.ns)}
                                 : Cells{name, sum.calls, sum.bytes,
                                         describeTime(microseconds(sum.ns))}});
    sheet.rows.back().cells.resize(sheet.columns.size());
  }
  return byRank ? withParameters(std::move(sheet), recording) : sheet;
}

void printEveryLaunch(const Recording &recording, Format format,
                      const Print &print) {
  const bool isPredicted = recording.isPredicted();
  printEach(
      recording, recording.runs,
      {.kind = isPredicted ? "gpufeat-predicted-launches"
                           : "gpufeat-recorded-launches",
       .columns = joined(
           joined(recordedLaunchColumns(recording), spanColumns()),
           joined(isPredicted ? outcomeColumns() : Columns{"measured_us"},
                  {"in_graph"}))},
      [&](const Recording::KernelRun &run) {
        return joined(joined(recordedLaunchCells(recording, run.launch),
                             spanCells(recording, run.span)),
                      joined(isPredicted
                                 ? outcomeCells(groupOfOne(recording, run))
                                 : Cells{microseconds(run.span.durationNs)},
                             {run.inGraph}));
      },
      format, print);
}

void printCopies(const Recording &recording, Format format,
                 const Print &print) {
  printEach(
      recording, recording.copies,
      {.kind = recording.isPredicted() ? "gpufeat-predicted-copies"
                                       : "gpufeat-recorded-copies",
       .columns = joined(joined({"kind", "bytes", "pageable"}, spanColumns()),
                         {timeColumn(recording)})},
      [&](const Recording::Copy &copy) {
        return joined(
            joined({describeCopy(copy.kind), copy.bytes, copy.pageable},
                   spanCells(recording, copy.span)),
            {microseconds(copy.span.durationNs)});
      },
      format, print);
}

void printEveryMpiCall(const Recording &recording, Format format,
                       const Print &print) {
  const bool isTimed = !recording.isPredicted();
  printEach(
      recording, recording.mpiCalls,
      {.kind = "gpufeat-recorded-mpi-calls",
       .columns =
           joined({"function", "bytes", "rank", "thread"},
                  isTimed ? Columns{"start_us", "measured_us"} : Columns())},
      [&](const Recording::MpiCall &call) {
        const Recording::Span &span = call.span;
        return joined(
            {recording.mpiFunctions[call.function], call.bytes,
             rankCell(recording.processes[span.process].rank),
             Count{span.stream}},
            isTimed ? Cells{microseconds(span.startNs - recording.originNs),
                            microseconds(span.durationNs)}
                    : Cells());
      },
      format, print);
}

void printTrace(const Recording &recording, const Print &print) {
  PerfettoTrace trace(print);
  for (size_t i = 0; i < recording.processes.size(); ++i)
    trace.nameProcess(i, describeProcess(recording.processes[i]) +
                             (recording.isPredicted() ? " (predicted)" : ""));
  const auto add = [&](const Recording::Span &span, bool isMpi,
                       const std::string &label) {
    trace.addSlice(span.process, {isMpi, span.gpuOrdinal, span.stream},
                   span.startNs - recording.originNs, span.durationNs, label);
  };
  auto copy = recording.copies.begin();
  const auto addCopiesBefore = [&](Count timeNs) {
    for (; copy != recording.copies.end() && copy->span.startNs < timeNs;
         ++copy)
      add(copy->span, false,
          PerfettoTrace::label("copy", describeCopy(copy->kind),
                               fmt::format(R"("bytes":{},"pageable":{})",
                                           copy->bytes, copy->pageable)));
  };
  // Most runs repeat a recent launch.
  constexpr size_t kKeptLabels = 4096;
  std::vector<std::pair<size_t, std::string>> labels(kKeptLabels,
                                                     {SIZE_MAX, ""});
  for (const Recording::KernelRun &run : recording.runs) {
    addCopiesBefore(run.span.startNs);
    auto &[launch, label] = labels[run.launch % kKeptLabels];
    if (std::exchange(launch, run.launch) != run.launch)
      label = traceLabel(recording, launch);
    add(run.span, false, label);
  }
  addCopiesBefore(~Count{0});
  if (!recording.isPredicted())
    for (const Recording::MpiCall &call : recording.mpiCalls)
      add(call.span, true,
          PerfettoTrace::label("mpi", recording.mpiFunctions[call.function],
                               fmt::format(R"("bytes":{})", call.bytes)));
  trace.finish();
}

std::string describeTotals(const Recording &recording) {
  const auto count = [](Count n, const char *one, const char *many) {
    return fmt::format("{} {}", n, n == 1 ? one : many);
  };
  const std::string onGpu =
      fmt::format("{} ({}{} in kernels){} {}",
                  count(recording.kernelCount, "launch", "launches"),
                  recording.isPredicted() ? "a predicted " : "",
                  describeTime(microseconds(recording.kernelNs)),
                  recording.mpiCallCount > 0 ? "," : " and",
                  count(recording.copyCount, "copy", "copies"));
  const std::string inMpi =
      count(recording.mpiCallCount, "MPI call", "MPI calls");
  return fmt::format("{} in {}",
                     recording.mpiCallCount == 0 ? onGpu
                     : recording.kernelCount + recording.copyCount == 0
                         ? inMpi
                         : onGpu + " and " + inMpi,
                     count(recording.processes.size(), "process", "processes"));
}

} // namespace gpufeat
