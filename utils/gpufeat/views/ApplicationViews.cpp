// Every speed-up is against the total on the application's own GPU.
#include "utils/gpufeat/views/ApplicationViews.h"

#include "models/base/Text.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/RooflineViews.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace gpufeat {
namespace {

/// A person gets the rest as one row.
constexpr size_t kMaxListedKernels = 10;

/// A ranking is no better than the total that it is made from.
std::string withWarning(const std::string &title,
                        const Application &application) {
  // A total of kernels is complete without the copies.
  return caveatsOf(application).size() == size_t{application.movesData}
             ? title
             : title + " (by a total that is incomplete)";
}

Sheet sheetForPrograms(const Application &application,
                       const Settings &settings) {
  Sheet sheet{.kind = "gpufeat-application",
              .columns = {"kind", "name", "device", "predicted_us", "low_us",
                          "high_us", "count", "bound", "share_percent",
                          "speedup", "notes"}};
  for (const auto &[name, value] : settings)
    sheet.columns.push_back(
        std::ranges::count(sheet.columns, name) ? "set_" + name : name);
  if (!application.device)
    return sheet;
  const double allUs = application.total.timeUs.value;
  const auto add = [&](std::string kind, std::string_view name,
                       const Device &device, const std::optional<Total> &total,
                       const std::string &notes = "") {
    std::vector<Cell> cells = {kind, std::string(name), device.id};
    if (total)
      cells.emplace_back(total->timeUs.value);
    if (total && total->launches > 0)
      cells.insert(cells.end(),
                   {total->timeUs.low, total->timeUs.high, total->launches,
                    std::string(kBoundClasses[total->mainBound()])});
    cells.resize(8);
    const bool isOtherHardware = kind == "upgrade" || kind == "device";
    cells.insert(
        cells.end(),
        {total && !isOtherHardware ? Cell(100 * total->timeUs.value / allUs)
                                   : Cell(),
         total && isOtherHardware ? Cell(allUs / total->timeUs.value) : Cell(),
         notes.empty() ? Cell() : Cell(notes)});
    for (const auto &[setName, value] : settings)
      cells.emplace_back(value);
    sheet.rows.push_back({std::move(cells)});
  };
  const Device &device = *application.device;
  add("total", "total", device, application.total,
      fmt::to_string(fmt::join(caveatsOf(application), "; ")));
  for (const auto &[kernel, total] : application.kernels)
    add("kernel", kernel->name, device, total);
  for (size_t i = 0; i < kBoundClasses.size(); ++i)
    add("bound", kBoundClasses[i], device,
        Total{.timeUs = {application.total.usByBound[i]}});
  for (const auto &[id, description, timeUs] : application.upgrades)
    add("upgrade", id, device, Total{.timeUs = {timeUs}},
        std::string(description));
  for (const auto &[other, total, obstacle] : application.devices)
    add("device", other->name, *other, total, obstacle);
  return sheet;
}

} // namespace

std::vector<Work> workOf(const Answers &answers, size_t combination) {
  std::vector<Work> work;
  for (const AnswerRow *row : answers.rowsAt(combination))
    work.push_back({&row->answer, row->settings});
  return work;
}

Sheet kernelSharesSheet(const Application &application,
                        const Settings &settings) {
  Sheet sheet{.title = fmt::format(
                  "Where the time goes on {}{}{}", application.device->name,
                  settings.empty() ? "" : ", at ", describeSettings(settings)),
              .columns = {"share", "time", "launches", "bound", "kernel"}};
  const auto add = [&](const Total &total, std::string bound,
                       std::string name) {
    sheet.rows.push_back(
        {{describeShare(total.timeUs.value / application.total.timeUs.value),
          describeTime(total.timeUs.value), total.launches, std::move(bound),
          std::move(name)}});
  };
  Total rest;
  for (const auto &[kernel, total] : application.kernels)
    if (sheet.rows.size() < kMaxListedKernels) {
      add(total, std::string(kBoundClasses[total.mainBound()]),
          shortName(kernel->name));
    } else {
      rest += total;
    }
  if (rest.launches > 0)
    add(rest, "",
        fmt::format("{} more", application.kernels.size() - kMaxListedKernels));
  add(application.total, "", "total");
  std::vector<std::string> &notes = sheet.rows.back().notes =
      caveatsOf(application);
  notes.insert(notes.begin(),
               fmt::format("{}; bound by {}",
                           describeRange(application.total.timeUs),
                           describeBounds(application.total)));
  return sheet;
}

Sheet upgradesSheet(const Application &application) {
  Sheet sheet{.title = withWarning("What would help", application),
              .columns = {"speed-up", "time", "this GPU with"}};
  for (const auto &[id, description, timeUs] : application.upgrades)
    sheet.rows.push_back(
        {{describeRatio(application.total.timeUs.value / timeUs),
          describeTime(timeUs), std::string(description)}});
  return sheet;
}

Sheet devicesSheet(const Application &application) {
  Sheet sheet{.title =
                  withWarning("The known GPUs, fastest first", application),
              .columns = {"device", "speed-up", "time", "90% range", "bound",
                          "figures", "name"}};
  for (const auto &[device, total, obstacle] : application.devices) {
    Sheet::Row row{{device->id, "-", "-", "-", "-",
                    device->calibrated ? "calibrated" : "data sheet",
                    device->name}};
    if (total)
      std::ranges::copy(
          std::array{describeRatio(application.total.timeUs.value /
                                   total->timeUs.value),
                     describeTime(total->timeUs.value),
                     describeRange(total->timeUs),
                     std::string(kBoundClasses[total->mainBound()])},
          row.cells.begin() + 1);
    if (!obstacle.empty())
      row.notes = {"cannot run " + obstacle};
    sheet.rows.push_back(std::move(row));
  }
  return sheet;
}

std::string printApplication(const Application &application,
                             const Settings &settings, SheetPrinter &printer) {
  if (isForPrograms(printer.format))
    return printer.print(sheetForPrograms(application, settings));
  if (!application.device)
    return fmt::format("{}No launch has a time{}{}, so there is no total.\n",
                       printer.hasPrinted() ? "\n" : "",
                       settings.empty() ? "" : " at ",
                       describeSettings(settings));
  std::string text;
  for (const Sheet &sheet :
       {kernelSharesSheet(application, settings), upgradesSheet(application),
        devicesSheet(application)})
    text += printer.print(sheet);
  return text;
}

std::string describeBounds(const Total &total) {
  std::array<size_t, kBoundClasses.size()> order;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return total.usByBound[i]; });
  std::vector<std::string> parts;
  for (const size_t i : order)
    if (total.usByBound[i] > 0)
      parts.push_back(
          fmt::format("{} {}", kBoundClasses[i],
                      describeShare(total.usByBound[i] / total.timeUs.value)));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describeRatio(double ratio) {
  return fmt::format("{:.{}f}x", ratio, ratio < 0.1 ? 3 : ratio < 10 ? 2 : 1);
}

std::vector<std::string> caveatsOf(const Application &application) {
  std::vector<std::string> caveats;
  if (const size_t count = application.untimed)
    caveats.push_back(
        fmt::format("the totals leave out {} {} no time", count,
                    count == 1 ? "launch that has" : "launches that have"));
  if (const size_t count = application.uncounted)
    caveats.push_back(
        fmt::format("the totals count {} {} once: how often is not set", count,
                    count == 1 ? "launch site" : "launch sites"));
  if (const Names &functions = application.assumedCalls; !functions.empty())
    caveats.push_back(
        fmt::format("warning: this is no run's total: it takes {} to be called "
                    "once, since no caller "
                    "is in the same file (give the counts with --set {}=N)",
                    listSome({functions.begin(), functions.end()}),
                    callsName(*functions.begin())));
  if (const size_t count = application.undercounted)
    caveats.push_back(
        fmt::format("{} launch {} may run more often than the totals count",
                    count, count == 1 ? "site" : "sites"));
  for (const std::string &call : application.libraryCalls)
    caveats.push_back("the totals leave out " + call);
  std::vector<std::string> siteless;
  std::ranges::transform(application.siteless, std::back_inserter(siteless),
                         shortName);
  if (!siteless.empty())
    caveats.push_back("the totals leave out kernels with no launch site: " +
                      listSome(siteless));
  if (application.movesData)
    caveats.emplace_back("the totals leave out copies and memsets");
  return caveats;
}

} // namespace gpufeat
