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

double microseconds(Count nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e3;
}

Columns launchColumns() {
  return {"kernel",      "name",      "grid_x",
          "grid_y",      "grid_z",    "block_x",
          "block_y",     "block_z",   "dynamic_shared_bytes",
          "args",        "registers", "static_shared_bytes",
          "local_bytes", "gpu"};
}

Cells launchCells(const Recording &recording, size_t index) {
  const Recording::DistinctLaunch &launch = recording.launches[index];
  const Recording::Build &build = recording.buildOf(index);
  return {build.kernel,
          build.name,
          launch.grid.x,
          launch.grid.y,
          launch.grid.z,
          launch.block.x,
          launch.block.y,
          launch.block.z,
          Count{launch.dynamicSharedBytes},
          launch.args,
          Count{build.registers},
          Count{build.staticSharedBytes},
          Count{build.localBytes},
          recording.gpus[build.gpu].name};
}

Cell rankCell(int rank) { return rank < 0 ? Cell{} : Cell{Count(rank)}; }

Columns spanColumns() {
  return {"host",   "pid",      "rank",       "gpu_ordinal",
          "stream", "start_us", "measured_us"};
}

Cells spanCells(const Recording &recording, const Recording::Span &span) {
  const Recording::Process &process = recording.processes[span.process];
  return {process.host,
          Count(process.pid),
          rankCell(process.rank),
          Count{span.gpuOrdinal},
          Count{span.stream},
          microseconds(span.startNs - recording.originNs),
          microseconds(span.durationNs)};
}

/// The prefix keeps a label named `count` or `source` from being read as such.
Sheet withParameters(Sheet sheet, const Recording &recording) {
  for (const auto &[name, text] : recording.manifest.parameters) {
    sheet.columns.push_back("param_" + name);
    for (Sheet::Row &row : sheet.rows)
      row.cells.emplace_back(text);
  }
  return sheet;
}

Count totalOf(std::span<const Count> ns) {
  return std::reduce(ns.begin(), ns.end());
}

double medianUs(std::span<const Count> sortedNs) {
  const size_t count = sortedNs.size();
  return microseconds(sortedNs[count / 2] + sortedNs[(count - 1) / 2]) / 2;
}

/// Libraries' kernels have names and arguments of thousands of characters.
std::string shortened(const std::string &text) {
  constexpr size_t maxLength = 56;
  return text.size() > maxLength ? text.substr(0, maxLength) + "..." : text;
}

/// Rendered so many rows at a time, since cells take ten times their text.
constexpr size_t RowsInBatch = 1 << 14;

void printInBatches(size_t rows,
                    const std::function<Sheet(size_t first, size_t end)> &batch,
                    Format format, const Print &print) {
  SheetPrinter printer(format);
  for (size_t first = 0; first == 0 || first < rows; first += RowsInBatch)
    print(printer.print(batch(first, std::min(rows, first + RowsInBatch))));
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
                .columns = {"kernel", "median", "count", "total", "grid",
                            "block", "args"}};
  for (const Recording::Gpu &gpu : recording.gpus)
    heading.title += ", " + gpu.name;
  for (const auto &[name, value] : recording.manifest.parameters)
    heading.title += fmt::format(", {}={}", name, value);

  using Total = std::pair<Count, size_t>;
  std::vector<Total> totals(recording.launches.size());
  for (size_t launch = 0; launch < totals.size(); ++launch)
    totals[launch] = {totalOf(launches.durationsOf(launch)), launch};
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
                describeTime(medianUs(ns)), Count{ns.size()},
                describeTime(microseconds(totalNs)),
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

DistinctLaunches::DistinctLaunches(const Recording &recording)
    : recording(recording), starts(recording.launches.size() + 1),
      durations(recording.runs.size()) {
  for (const Recording::KernelRun &run : recording.runs)
    ++starts[run.launch];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Recording::KernelRun &run : recording.runs)
    durations[--starts[run.launch]] = run.span.durationNs;
  for (size_t launch = 0; launch < recording.launches.size(); ++launch)
    std::sort(durations.data() + starts[launch],
              durations.data() + starts[launch + 1]);
}

std::span<const Count> DistinctLaunches::durationsOf(size_t launch) const {
  return {durations.data() + starts[launch],
          durations.data() + starts[launch + 1]};
}

Sheet DistinctLaunches::sheet(size_t first, size_t end) const {
  Sheet sheet{.kind = "gpufeat-recorded-launches",
              .columns =
                  joined(launchColumns(), {"count", "measured_us", "min_us",
                                           "max_us", "total_us"})};
  for (size_t launch = first; launch < end; ++launch) {
    const auto ns = durationsOf(launch);
    sheet.rows.push_back(
        {joined(launchCells(recording, launch),
                {Count{ns.size()}, medianUs(ns), microseconds(ns.front()),
                 microseconds(ns.back()), microseconds(totalOf(ns))})});
  }
  return withParameters(std::move(sheet), recording);
}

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
  for (const auto &[key, sum] : sums) {
    const std::string name(key.second);
    sheet.rows.push_back({byRank ? Cells{name, rankCell(key.first), sum.calls,
                                         sum.bytes, microseconds(sum.ns)}
                                 : Cells{name, sum.calls, sum.bytes,
                                         describeTime(microseconds(sum.ns))}});
  }
  return byRank ? withParameters(std::move(sheet), recording) : sheet;
}

void printEveryLaunch(const Recording &recording, Format format,
                      const Print &print) {
  printEach(
      recording, recording.runs,
      {.kind = "gpufeat-recorded-launches",
       .columns = joined(joined(launchColumns(), spanColumns()), {"in_graph"})},
      [&](const Recording::KernelRun &run) {
        return joined(joined(launchCells(recording, run.launch),
                             spanCells(recording, run.span)),
                      {run.inGraph});
      },
      format, print);
}

void printCopies(const Recording &recording, Format format,
                 const Print &print) {
  printEach(
      recording, recording.copies,
      {.kind = "gpufeat-recorded-copies",
       .columns = joined({"kind", "bytes", "pageable"}, spanColumns())},
      [&](const Recording::Copy &copy) {
        return joined({describeCopy(copy.kind), copy.bytes, copy.pageable},
                      spanCells(recording, copy.span));
      },
      format, print);
}

void printEveryMpiCall(const Recording &recording, Format format,
                       const Print &print) {
  printEach(
      recording, recording.mpiCalls,
      {.kind = "gpufeat-recorded-mpi-calls",
       .columns = {"function", "bytes", "rank", "thread", "start_us",
                   "measured_us"}},
      [&](const Recording::MpiCall &call) {
        return Cells{recording.mpiFunctions[call.function],
                     call.bytes,
                     rankCell(recording.processes[call.span.process].rank),
                     Count{call.span.stream},
                     microseconds(call.span.startNs - recording.originNs),
                     microseconds(call.span.durationNs)};
      },
      format, print);
}

void printTrace(const Recording &recording, const Print &print) {
  PerfettoTrace trace(print);
  for (size_t i = 0; i < recording.processes.size(); ++i)
    trace.nameProcess(i, describeProcess(recording.processes[i]));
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
  constexpr size_t KeptLabels = 4096;
  std::vector<std::pair<size_t, std::string>> labels(KeptLabels,
                                                     {SIZE_MAX, ""});
  for (const Recording::KernelRun &run : recording.runs) {
    addCopiesBefore(run.span.startNs);
    auto &[launch, label] = labels[run.launch % KeptLabels];
    if (std::exchange(launch, run.launch) != run.launch)
      label = traceLabel(recording, launch);
    add(run.span, false, label);
  }
  addCopiesBefore(~Count{0});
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
      fmt::format("{} ({} in kernels){} {}",
                  count(recording.kernelCount, "launch", "launches"),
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

void reportGapsAndErrors(const Recording &recording) {
  for (const std::string &gap : recording.gaps)
    fmt::print(stderr, "gpufeat: warning: {}\n", gap);
  for (const std::string &error : recording.errors)
    reportFailure(error);
}

} // namespace gpufeat
