// A person gets the verdict, the formulas and a short table; a program gets one
// wide table in plain units.
#include "utils/gpufeat/views/OffloadViews.h"

#include "models/analyses/offload/Describe.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/html/Page.h"

#include <fmt/ranges.h>

#include <cmath>

namespace gpufeat::offload {
namespace {

Cell numberCell(double value) {
  return value == std::trunc(value) && std::abs(value) < 0x1p62
             ? Cell(static_cast<long long>(value))
             : Cell(value);
}

Names columnsOf(std::span<const Decision> decisions) {
  Names names;
  for (const Decision &decision : decisions)
    for (const Decision::Row &row : decision.rows)
      for (const auto &[name, value] : row.given)
        names.insert(name);
  return names;
}

std::vector<Cell> sizeCells(const Decision::Row &row, const Names &names) {
  std::vector<Cell> cells;
  for (const std::string &name : names)
    cells.push_back(row.given.contains(name) ? numberCell(row.given.at(name))
                                             : Cell());
  return cells;
}

std::string whyNoTime(const Decision::Row &row) {
  return describeMissingTime({.unset = row.unset, .error = row.error},
                             "--set ");
}

std::string sideOf(const Estimate &estimate) {
  return estimate.offloads() ? "device" : "host";
}

void addTimes(std::map<std::string, Cell> &cells, const Estimate &estimate) {
  const Times &times = estimate.times;
  double flops = 0;
  for (const LoopDemand &loop : estimate.demand.loops)
    flops += loop.operations.flops();
  cells.insert({{"host_us", times.hostUs},
                {"device_us", times.deviceUs()},
                {"transfer_us", times.transferUs},
                {"choice", sideOf(estimate)},
                {"host_low_us", times.hostUs / estimate.hostFactor},
                {"host_high_us", times.hostUs * estimate.hostFactor},
                {"device_low_us", times.deviceUs() / estimate.deviceFactor},
                {"device_high_us", times.deviceUs() * estimate.deviceFactor},
                {"kernel_us", times.kernelUs},
                {"launch_us", times.launchUs},
                {"allocation_us", times.allocationUs},
                {"reduction_us", times.reductionUs},
                {"flops", numberCell(std::round(flops))},
                {"memory_bytes", numberCell(estimate.demand.peakBytes)},
                {"copied_bytes", numberCell(std::round(
                                     estimate.demand.copies.uploadedBytes +
                                     estimate.demand.copies.downloadedBytes))},
                {"data_dependent", estimate.demand.dataDependent},
                {"reason", describeReason(estimate)}});
}

void addCrossover(std::map<std::string, Cell> &cells, const Ray &ray,
                  const Crossover &crossover) {
  const auto addSize = [&](const char *column, double size) {
    if (size > 0)
      cells[column] = numberCell(size);
  };
  cells["crossover_name"] = ray.ratios[0].first;
  addSize("crossover", crossover.size);
  addSize("crossover_low", crossover.low);
  addSize("crossover_high", crossover.high);
  addSize("crossover_end", crossover.until);
  if (crossover.kind == Crossover::Kind::Never)
    addSize("not_up_to", crossover.largest);
}

Sheet programSheet(const std::vector<Decision> &decisions) {
  constexpr const char *kColumns[] = {
      "host_us",        "device_us",     "transfer_us",    "choice",
      "host_low_us",    "host_high_us",  "device_low_us",  "device_high_us",
      "kernel_us",      "launch_us",     "allocation_us",  "reduction_us",
      "crossover_name", "crossover",     "crossover_low",  "crossover_high",
      "crossover_end",  "not_up_to",     "flops",          "memory_bytes",
      "copied_bytes",   "flops_formula", "memory_formula", "copied_formula",
      "data_dependent", "reason",        "source",         "line",
      "error"};
  const Names names = columnsOf(decisions);
  Sheet sheet{.kind = "gpufeat-offload", .columns = {"function"}};
  sheet.columns.insert(sheet.columns.end(), names.begin(), names.end());
  sheet.columns.insert(sheet.columns.end(), std::begin(kColumns),
                       std::end(kColumns));
  for (const Decision &decision : decisions) {
    const Function &function = *decision.subject.function;
    const std::map<std::string, Cell> common{
        {"flops_formula", decision.complexity.flops.text()},
        {"memory_formula", decision.complexity.bytes.text()},
        {"copied_formula", decision.complexity.copiedBytes.text()},
        {"source", function.location.file},
        {"line", numberCell(function.location.line)}};
    for (const Decision::Row &row : decision.rows) {
      std::map<std::string, Cell> cells = common;
      if (row.estimate)
        addTimes(cells, *row.estimate);
      else
        cells[row.error.empty() ? "reason" : "error"] = whyNoTime(row);
      if (const auto &[ray, crossover] = decision.curves[row.curve]; crossover)
        addCrossover(cells, ray, *crossover);
      std::vector<Cell> &out =
          sheet.rows.emplace_back(sizeCells(row, names)).cells;
      out.insert(out.begin(), function.name);
      for (const char *column : kColumns)
        out.push_back(cells[column]);
    }
  }
  return sheet;
}

Sheet personSheet(const Decision &decision) {
  const Names names = columnsOf({&decision, 1});
  Sheet sheet{.columns = {names.begin(), names.end()}};
  for (const char *column : {"host", "device", "copies", "choice", "why"})
    sheet.columns.emplace_back(column);
  for (const Decision::Row &row : decision.rows) {
    std::vector<Cell> &cells =
        sheet.rows.emplace_back(sizeCells(row, names)).cells;
    if (!row.estimate) {
      cells.resize(sheet.columns.size());
      cells.back() = whyNoTime(row);
      continue;
    }
    const Times &times = row.estimate->times;
    const bool close = std::abs(std::log(times.deviceUs() / times.hostUs)) <
                       std::log(row.estimate->ratioFactor);
    cells.insert(cells.end(),
                 {describeTime(times.hostUs), describeTime(times.deviceUs()),
                  describeTime(times.transferUs),
                  sideOf(*row.estimate) + (close ? ", narrowly" : ""),
                  describeReason(*row.estimate)});
  }
  return sheet;
}

std::string titleOf(const Decision &decision, const System &system) {
  const Function &function = *decision.subject.function;
  return fmt::format("{} ({}:{}) on {}", shortName(function.name),
                     shortPath(function.location.file), function.location.line,
                     system.id);
}

std::vector<std::string> verdictsOf(const Decision &decision) {
  const Complexity &complexity = decision.complexity;
  std::vector<std::string> lines;
  for (const auto &[ray, crossover] : decision.curves)
    if (crossover)
      lines.push_back(fmt::format(
          "{}{}; there {}",
          ray.fixed.empty() ? "" : "with " + describeSettings(ray.fixed) + " ",
          describeCrossover(*crossover, ray),
          describeReason(crossover->decisive())));
  if (!decision.subject.function->regions.empty())
    lines.push_back(fmt::format(
        "{}; {} copied, {} launch{}", describeComplexity(complexity),
        describeBytes(complexity.copiedBytes), complexity.launches.text(),
        complexity.launches.text() == "1" ? "" : "es"));
  return lines;
}

std::vector<std::string> assumptionsOf(const Decision &decision) {
  std::vector<std::string> lines = decision.notes;
  for (const Decision::Row &row : decision.rows)
    for (std::size_t i = 0;
         row.estimate && i < row.estimate->demand.assumptions.size(); ++i)
      if (std::string line =
              describeAssumption(row.estimate->demand.assumptions[i]);
          std::ranges::count(lines, line) == 0)
        lines.push_back(std::move(line));
  return lines;
}

std::vector<std::string> fixesOf(const Decision &decision) {
  std::vector<std::string> lines;
  for (const Edit &edit : decision.edits)
    lines.push_back(fmt::format("{}:{}: {}", shortPath(edit.location.file),
                                edit.location.line, edit.clause));
  if (!decision.noEdits.empty())
    lines.push_back("none: " + decision.noEdits);
  return lines;
}

constexpr const char *kAssumptionsHeading = "Assumptions";
constexpr const char *kFixesHeading = "Fix-it (--fix applies it)";

Plot plotOf(const Decision::Curve &curve, const Decision &decision,
            const System &system) {
  const auto &[ray, crossover] = curve;
  const std::string &name = ray.ratios[0].first;
  Plot plot{ray.fixed.empty() ? "Time of one call"
                              : describeSettings(ray.fixed),
            {name, /*logarithmic=*/true},
            {"time", /*logarithmic=*/true, /*isTime=*/true},
            {{"host"},
             {"device"},
             {"copies alone", Series::Style::Dashed},
             {"host", Series::Style::Rings},
             {"device", Series::Style::Rings}}};
  for (const auto &[size, estimate] : crossover->curve) {
    const Times &times = estimate.times;
    plot.series[0].points.push_back({size, times.hostUs,
                                     times.hostUs / estimate.hostFactor,
                                     times.hostUs * estimate.hostFactor});
    plot.series[1].points.push_back(
        {size, times.deviceUs(), times.deviceUs() / estimate.deviceFactor,
         times.deviceUs() * estimate.deviceFactor, describeReason(estimate)});
    if (times.transferUs > 0)
      plot.series[2].points.push_back({size, times.transferUs});
  }
  for (const Timing &timing : system.timings)
    if (const auto size = timing.sizes.find(name);
        size != timing.sizes.end() && !timing.benchmark &&
        isTimingOf(timing, decision.subject))
      for (const auto &[series, us] :
           {std::pair(3, timing.hostUs), std::pair(4, timing.deviceUs)})
        if (us)
          plot.series[series].points.push_back(
              {size->second, *us, 0, 0, "measured"});
  std::erase_if(plot.series,
                [](auto &series) { return series.points.empty(); });
  if (crossover->size > 1)
    plot.x.marks.push_back({crossover->size, "crossover"});
  return plot;
}

} // namespace

std::string renderDecisions(const std::vector<Decision> &decisions,
                            const System &system, Format format) {
  if (isForPrograms(format))
    return render(programSheet(decisions), format);
  const bool markdown = format == Format::Markdown;
  // Markdown gets its lines as tables of one column, which keeps text as text.
  const auto list = [&](const std::string &heading,
                        const std::vector<std::string> &lines) {
    Sheet sheet{.columns = {heading}};
    for (const std::string &line : lines)
      sheet.rows.push_back({{line}});
    return markdown
               ? render(sheet, format)
               : fmt::format("{}\n  {}\n", heading, fmt::join(lines, "\n  "));
  };
  std::vector<std::string> parts;
  for (const Decision &decision : decisions) {
    parts.push_back(list(titleOf(decision, system), verdictsOf(decision)));
    parts.push_back(render(personSheet(decision), format));
    if (const auto lines = assumptionsOf(decision); !lines.empty())
      parts.push_back(list(kAssumptionsHeading, lines));
    if (const auto lines = fixesOf(decision); !lines.empty())
      parts.push_back(list(kFixesHeading, lines));
  }
  return fmt::to_string(fmt::join(parts, "\n"));
}

std::string decisionsPage(const std::vector<Decision> &decisions,
                          const System &system) {
  Page page("Host or GPU");
  page.addText(fmt::format("{}; {}; {}.", system.hostName, system.device.name,
                           system.compilerName));
  std::vector<Page> choices;
  for (const Decision &decision : decisions) {
    Page &own = choices.emplace_back(titleOf(decision, system),
                                     fmt::format("f{}", choices.size()));
    own.addList(verdictsOf(decision));
    for (const Decision::Curve &curve : decision.curves)
      if (curve.crossover)
        own.addPlot(plotOf(curve, decision, system));
    own.addTable(personSheet(decision));
    for (const auto &[heading, lines] :
         {std::pair(kAssumptionsHeading, assumptionsOf(decision)),
          std::pair(kFixesHeading, fixesOf(decision))})
      if (!lines.empty()) {
        own.addHeading(heading);
        own.addList(lines);
      }
  }
  page.addChoices(choices);
  return page.html();
}

} // namespace gpufeat::offload
