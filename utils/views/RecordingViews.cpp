// Lays a recording out for people, for other programs and for Perfetto.
#include "utils/views/RecordingViews.h"

#include "models/answer/Describe.h"
#include "utils/views/Console.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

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
  const Recording::DistinctLaunch &distinct = recording.launches[index];
  const Launch &launch = distinct.launch;
  return {distinct.kernel,
          distinct.name,
          launch.grid.x,
          launch.grid.y,
          launch.grid.z,
          launch.block.x,
          launch.block.y,
          launch.block.z,
          launch.dynamicSharedBytes,
          distinct.args,
          Count{distinct.registers},
          Count{distinct.staticSharedBytes},
          Count{distinct.localBytes},
          recording.gpus[distinct.gpu].name};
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

struct Times {
  size_t launch;
  Count count, totalNs;
  double medianUs, minUs, maxUs;
};

std::vector<Times> timesOfLaunches(const Recording &recording) {
  std::vector<std::vector<Count>> durations(recording.launches.size());
  for (const Recording::KernelRun &run : recording.runs)
    durations[run.launch].push_back(run.span.durationNs);
  std::vector<Times> times;
  for (size_t launch = 0; launch < durations.size(); ++launch) {
    std::vector<Count> &ns = durations[launch];
    std::ranges::sort(ns);
    times.push_back(
        {launch, ns.size(), std::reduce(ns.begin(), ns.end()),
         microseconds(ns[ns.size() / 2] + ns[(ns.size() - 1) / 2]) / 2,
         microseconds(ns.front()), microseconds(ns.back())});
  }
  return times;
}

/// Libraries' kernels have names and arguments of thousands of characters.
std::string shortened(const std::string &text) {
  constexpr size_t maxLength = 56;
  return text.size() > maxLength ? text.substr(0, maxLength) + "..." : text;
}

Sheet launchesForPeople(const Recording &recording, std::vector<Times> times) {
  Sheet sheet{.title = describeTotals(recording),
              .columns = {"kernel", "median", "count", "total", "grid", "block",
                          "args"}};
  for (const Recording::Gpu &gpu : recording.gpus)
    sheet.title += ", " + gpu.name;
  for (const auto &[name, value] : recording.manifest.parameters)
    sheet.title += fmt::format(", {}={}", name, value);
  std::ranges::stable_sort(times, std::greater(), &Times::totalNs);
  for (const Times &time : times) {
    const Recording::DistinctLaunch &distinct = recording.launches[time.launch];
    sheet.rows.push_back(
        {{shortened(distinct.name), describeTime(time.medianUs), time.count,
          describeTime(microseconds(time.totalNs)),
          describeDimensions(distinct.launch.grid),
          describeDimensions(distinct.launch.block),
          shortened(distinct.args)}});
  }
  return sheet;
}

/// Rendered so many rows at a time, since cells take ten times their text.
constexpr size_t RowsInBatch = 1 << 14;

/// As `render`, of `sheet` with a row for each event. Text and Markdown repeat
/// their heading for each batch.
template <class Event, class CellsOf>
void printEach(const Recording &recording, const std::vector<Event> &events,
               const Sheet &sheet, CellsOf cellsOf, Format format,
               const Print &print) {
  constexpr std::string_view jsonEnd = "\n]}\n";
  const size_t headingBytes =
      isForPrograms(format)
          ? render(withParameters(sheet, recording), format).size() -
                (format == Format::Json ? jsonEnd.size() : 0)
          : 0;
  for (size_t first = 0; first == 0 || first < events.size();
       first += RowsInBatch) {
    const size_t end = std::min(events.size(), first + RowsInBatch);
    Sheet batch = sheet;
    for (size_t i = first; i < end; ++i)
      batch.rows.push_back({cellsOf(events[i])});
    std::string text =
        render(withParameters(std::move(batch), recording), format);
    if (first > 0)
      text.erase(0, headingBytes);
    if (format == Format::Json && end < events.size())
      text.replace(text.size() - jsonEnd.size(), jsonEnd.size(), ",");
    print(text);
  }
}

Sheet distinctHeading() {
  return {.kind = "gpufeat-recorded-launches",
          .columns = joined(launchColumns(), {"count", "measured_us", "min_us",
                                              "max_us", "total_us"})};
}

Cells distinctCells(const Recording &recording, const Times &time) {
  return joined(launchCells(recording, time.launch),
                {time.count, time.medianUs, time.minUs, time.maxUs,
                 microseconds(time.totalNs)});
}

} // namespace

Sheet distinctLaunchesSheet(const Recording &recording, Format format) {
  const std::vector<Times> times = timesOfLaunches(recording);
  if (!isForPrograms(format))
    return launchesForPeople(recording, times);
  Sheet sheet = distinctHeading();
  for (const Times &time : times)
    sheet.rows.push_back({distinctCells(recording, time)});
  return withParameters(std::move(sheet), recording);
}

void printDistinctLaunches(const Recording &recording, Format format,
                           const Print &print) {
  if (!isForPrograms(format))
    return print(render(distinctLaunchesSheet(recording, format), format));
  printEach(
      recording, timesOfLaunches(recording), distinctHeading(),
      [&](const Times &time) { return distinctCells(recording, time); }, format,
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
  std::vector<std::string> labels;
  for (const Recording::DistinctLaunch &distinct : recording.launches)
    labels.push_back(PerfettoTrace::label(
        "kernel", distinct.name,
        fmt::format(
            R"("grid":"{}","block":"{}","args":"{}","registers":{},"shared_bytes":{})",
            describeDimensions(distinct.launch.grid),
            describeDimensions(distinct.launch.block), distinct.args,
            distinct.registers,
            distinct.staticSharedBytes + distinct.launch.dynamicSharedBytes)));
  for (const Recording::KernelRun &run : recording.runs) {
    addCopiesBefore(run.span.startNs);
    add(run.span, false, labels[run.launch]);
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
