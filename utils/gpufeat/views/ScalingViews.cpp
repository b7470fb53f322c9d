// Orders call paths by what they will cost, and says so in words.
#include "utils/gpufeat/views/ScalingViews.h"

#include "models/analyses/scaling/Unroll.h"
#include "models/base/Text.h"
#include "models/launches/answer/Describe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using namespace scaling;

/// A call path below this share does not decide which run to add.
constexpr double kMinShareThatMatters = 0.01;

std::string mainMetricOf(const std::vector<Projection> &rows) {
  for (const char *word : {"time", "instr", "ir"})
    for (const Projection &row : rows)
      if (const std::string name = lowerCase(row.metric);
          (name.starts_with(word) || name.ends_with(word)) &&
          row.callpath != kWholeRun)
        return row.metric;
  return rows.empty() ? "" : rows.back().metric;
}

/// Without its parameter types, where those would push the columns apart.
std::string briefName(const std::string &callpath) {
  constexpr size_t kMaxLength = 44;
  const std::string name = shortName(callpath);
  const size_t open = name.rfind('(');
  return name.size() > kMaxLength && name.ends_with(')') && open != name.npos &&
                 open > 0
             ? name.substr(0, open) + "(…)"
             : name;
}

double measuredAt(const Projection &row, size_t point) {
  return std::isnan(row.byPoint[point]) ? 0 : row.byPoint[point];
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share,
                     share < 0.0995 ? share < 0.001 && share > 0 ? 3 : 1 : 0);
}

/// In the time of all ranks where that is known, else in the main metric.
std::string describeCost(const ScalingSummary &summary) {
  const Extrapolation &all = summary.extrapolation;
  const Projection *wall = all.find(kWholeRun, metric::kWallTime), *any = wall;
  double small = 0, large = 0;
  for (const Projection &row : all.rows) {
    if ((wall ? &row != wall : row.metric != summary.mainMetric) ||
        !row.error.empty())
      continue;
    any = &row;
    for (const size_t point : all.measurements().pointOfRun)
      small +=
          measuredAt(row, point) * (wall ? all.processesByPoint[point] : 1);
    large += row.fit.estimate.value * (wall ? all.processes : 1);
  }
  if (large <= 0)
    return "";
  return fmt::format(
      "The runs together cost {} of the large one: {} against {} ({}).",
      percent(small / large), describeAmount(summary, *any, small),
      describeAmount(summary, *any, large),
      wall ? "wall time of all ranks" : summary.mainMetric);
}

Sheet::Row rowForPrograms(const ScalingSummary &summary, const Projection &row,
                          Format format) {
  // A spreadsheet would run a cell that begins like a formula.
  const auto text = [&](const std::string &value) {
    const bool isActive =
        format == Format::Csv && value.find_first_of("=+-@") == 0;
    return value.empty() ? Cell() : Cell(isActive ? '\'' + value : value);
  };
  const auto number = [&](double value) {
    return row.error.empty() ? Cell(value) : Cell();
  };
  const Ranged estimate = summary.estimateOf(row);
  return {
      {text(row.callpath), text(row.metric), number(estimate.value),
       number(estimate.low), number(estimate.high), text(summary.modelOf(row)),
       text(row.runToAdd ? summary.extrapolation.describe(*row.runToAdd) : ""),
       text(row.mayOutgrowCache ? "the runs may all fit in the cache"
                                : row.note),
       text(row.error)}};
}

Sheet::Row rowForPeople(const ScalingSummary &summary,
                        const ScalingSummary::Callpath &callpath,
                        const Projection &row) {
  const Ranged estimate = summary.estimateOf(row);
  const auto amount = [&](double value) {
    return row.error.empty() ? describeAmount(summary, row, value) : "";
  };
  Sheet::Row line{
      {&row == callpath.rows.front() ? briefName(row.callpath) : "", row.metric,
       amount(estimate.value),
       amount(estimate.low) == amount(estimate.high)
           ? ""
           : amount(estimate.low) + " to " + amount(estimate.high),
       row.metric == summary.mainMetric ? percent(callpath.share) : "",
       summary.modelOf(row)}};
  for (const std::string *note : {&row.note, &row.error})
    if (!note->empty())
      line.notes.push_back(*note);
  return line;
}

void collectNames(const Timeline &timeline, const Part &part,
                  std::vector<std::string> &names) {
  for (const Part &inner : part.body)
    collectNames(timeline, inner, names);
  if (part.body.empty() &&
      std::ranges::count(names, timeline.kinds[part.symbol].name) == 0)
    names.push_back(timeline.kinds[part.symbol].name);
}

std::string labelOf(const Timeline &timeline, const Slice &slice) {
  if (slice.foldedRepeats == 0) {
    const EventKind &kind = timeline.kinds[slice.part->symbol];
    return PerfettoTrace::label(
        kind.category, kind.name,
        kind.category == "kernel"
            ? ""
            : fmt::format(R"("bytes":{:.0f})", slice.bytes));
  }
  std::vector<std::string> names;
  collectNames(timeline, *slice.part, names);
  return PerfettoTrace::label(
      "loop",
      fmt::format("{:.0f} more of: {}", slice.foldedRepeats, listSome(names)),
      fmt::format(R"("repeats":{:.0f})", slice.foldedRepeats));
}

} // namespace

ScalingSummary::ScalingSummary(const Extrapolation &extrapolation, bool perRank)
    : extrapolation(extrapolation), perRank(perRank),
      mainMetric(mainMetricOf(extrapolation.rows)),
      nearestPoint(extrapolation.measurements()
                       .pointOfRun[extrapolation.runsByNearness().front()]) {
  std::map<std::string_view, Callpath> byName;
  double before = 0, after = 0;
  for (const auto *rows : {&extrapolation.rows, &extrapolation.addedRows})
    for (const Projection &row : *rows) {
      Callpath &callpath = byName[row.callpath];
      const bool isMain = row.metric == mainMetric;
      callpath.rows.insert(isMain ? callpath.rows.begin() : callpath.rows.end(),
                           &row);
      if (isMain) {
        before += callpath.shareBefore =
            std::abs(measuredAt(row, nearestPoint));
        after += callpath.share = std::abs(row.fit.estimate.value);
      }
    }
  for (auto &[name, callpath] : byName) {
    callpath.shareBefore /= before > 0 ? before : 1;
    callpath.share /= after > 0 ? after : 1;
    callpaths.push_back(std::move(callpath));
  }
  std::ranges::stable_sort(
      callpaths, std::greater(), [](const Callpath &callpath) {
        return callpath.rows.front()->callpath == kWholeRun ? 2
                                                            : callpath.share;
      });
}

Ranged ScalingSummary::estimateOf(const Projection &row) const {
  const double ranks =
      perRank && row.callpath != kWholeRun ? extrapolation.processes : 1;
  const Ranged &all = row.fit.estimate;
  return {all.value / ranks, all.low / ranks, all.high / ranks};
}

std::string ScalingSummary::modelOf(const Projection &row) const {
  return perRank && row.callpath != kWholeRun && extrapolation.processes > 1 &&
                 row.error.empty()
             ? fmt::format("({}) / {} ranks", row.model,
                           extrapolation.processes)
             : row.model;
}

std::string ScalingSummary::origin() const {
  return extrapolation.measurements().runs.front().emulation
             ? "predicted by gpufeat run"
             : "measured";
}

std::string ScalingSummary::title() const {
  std::string text =
      fmt::format("{}, from {} runs",
                  extrapolation.describe(extrapolation.fitter().target()),
                  extrapolation.measurements().runs.size());
  if (extrapolation.measurements().runs.front().emulation)
    text += " that were " + origin();
  if (extrapolation.processes > 1)
    text += fmt::format("; {} over {} ranks", perRank ? "means" : "sums",
                        extrapolation.processes);
  return text;
}

std::vector<std::string> ScalingSummary::findings() const {
  std::vector<std::string> sentences;
  const auto top = std::ranges::max_element(callpaths, {}, &Callpath::share);
  if (callpaths.size() > 1 && top->share > 0)
    sentences.push_back(fmt::format(
        "{} will dominate, with {} of the {}; at {} it has {}.",
        briefName(top->rows.front()->callpath), percent(top->share), mainMetric,
        extrapolation.describe(extrapolation.fitter().runs()[nearestPoint]),
        percent(top->shareBefore)));
  if (std::string cost = describeCost(*this); !cost.empty())
    sentences.push_back(std::move(cost));
  std::map<scaling::Point, double> votes;
  bool mayOutgrowCache = false;
  for (const Callpath &callpath : callpaths)
    for (const Projection *row : callpath.rows) {
      if (callpath.share < kMinShareThatMatters || !isShown(*row))
        continue;
      mayOutgrowCache |= row->mayOutgrowCache;
      if (row->runToAdd)
        votes[*row->runToAdd] += callpath.share;
    }
  if (mayOutgrowCache)
    sentences.emplace_back("Some code hardly misses a cache in these runs. Its "
                           "range reaches up to data that no longer fits.");
  if (!votes.empty())
    sentences.push_back(fmt::format(
        "Some ranges are wide, as several formulas suit the runs. "
        "Add a run at {}.",
        extrapolation.describe(
            std::ranges::max_element(votes, {}, [](const auto &vote) {
              return vote.second;
            })->first)));
  return sentences;
}

Sheet ScalingSummary::sheet(Format format, size_t mostCallpaths) const {
  const bool forPrograms = isForPrograms(format);
  Sheet sheet{.kind = "gpufeat-extrapolation", .title = title()};
  if (forPrograms)
    sheet.columns = {"callpath", "metric",     "predicted", "low",  "high",
                     "model",    "run_to_add", "note",      "error"};
  else
    sheet.columns = {"callpath", "metric", "predicted",
                     "range",    "share",  "model"};
  for (size_t i = 0; i < callpaths.size() && (forPrograms || i < mostCallpaths);
       ++i)
    for (const Projection *row : callpaths[i].rows)
      if (forPrograms || isShown(*row))
        sheet.rows.push_back(forPrograms
                                 ? rowForPrograms(*this, *row, format)
                                 : rowForPeople(*this, callpaths[i], *row));
  return sheet;
}

bool ScalingSummary::isTime(const Projection &row) const {
  return extrapolation.measurements().runs.front().isComplete &&
         (row.metric == metric::kTime || row.metric == metric::kWallTime);
}

std::string describeAmount(const ScalingSummary &summary, const Projection &row,
                           double value) {
  if (summary.isTime(row))
    return describeTime(value);
  return std::abs(value) >= 1e3 && std::abs(value) < 1e7
             ? fmt::format("{:.0f}", value)
             : fmt::format("{:.4g}", value);
}

std::string renderScaling(const ScalingSummary &summary, Format format,
                          size_t mostCallpaths) {
  Sheet sheet = summary.sheet(format, mostCallpaths);
  if (isForPrograms(format))
    return render(sheet, format);
  Sheet findings{.columns = {"Findings"}};
  for (const std::string &sentence : summary.findings())
    findings.rows.push_back({{sentence}});
  if (summary.callpaths.size() > mostCallpaths)
    findings.rows.push_back({{fmt::format(
        "{} smaller call paths are not shown; see --top, or --format csv.",
        summary.callpaths.size() - mostCallpaths)}});
  return render(sheet, format) +
         (findings.rows.empty() ? "" : '\n' + render(findings, format));
}

void printTimeline(const Timeline &timeline, size_t maxSlices,
                   const Print &print) {
  const auto slicesWith = [&](double maxRepeats) {
    std::vector<double> byRole;
    for (const Timeline::Role &role : timeline.roles) {
      byRole.push_back(0);
      for (const Timeline::Track &track : role.tracks)
        byRole.back() += eventsIn(track, maxRepeats);
    }
    double slices = 0;
    for (const size_t role : timeline.roleOfRank)
      slices += byRole[role];
    return slices;
  };
  auto maxRepeats = double(maxSlices);
  while (maxRepeats > 0 && slicesWith(maxRepeats) > double(maxSlices))
    maxRepeats = std::floor(maxRepeats * 0.8);

  constexpr double kMaxNs = 0x1p62;
  PerfettoTrace trace(print);
  for (size_t rank = 0; rank < timeline.roleOfRank.size(); ++rank) {
    const Timeline::Role &role = timeline.roles[timeline.roleOfRank[rank]];
    trace.nameProcess(rank, fmt::format("rank {} (predicted)", rank));
    for (const Timeline::Track &track : role.tracks)
      unroll(track, maxRepeats, [&](const Slice &slice) {
        const Part *first = slice.part;
        while (!first->body.empty())
          first = &first->body.front();
        const auto startNs = std::uint64_t(std::min(slice.startNs, kMaxNs));
        const auto endNs = std::uint64_t(
            std::min(slice.startNs + std::max(slice.durationNs, 0.), kMaxNs));
        trace.addSlice(rank, role.lanes[timeline.kinds[first->symbol].lane],
                       startNs, endNs - startNs, labelOf(timeline, slice));
      });
  }
  trace.finish();
}

} // namespace gpufeat
