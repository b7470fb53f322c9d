// The costliest launch of a kernel: its figures, limits, roofline and source.
// The other launches follow as a table.
#include "utils/gpufeat/pages/KernelPage.h"

#include "models/formats/report/SourceText.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/pages/Plots.h"
#include "utils/gpufeat/views/AdviceViews.h"
#include "utils/gpufeat/views/RooflineViews.h"

#include <fmt/format.h>

namespace gpufeat {
namespace {

constexpr size_t kMaxCostedLines = 40, kMaxLineBytes = 200,
                 kMaxListedLaunches = 200;
constexpr unsigned kContextLines = 2;
/// Beside source text, a smaller share is shown without its cause.
constexpr double kLeastNotableShare = 0.03;
/// Without source text, a line with a smaller share is left out.
constexpr double kLeastListedShare = 0.01;

using Lines = std::map<unsigned, ListingLine>;

std::vector<Figure> figuresOf(const AnswerRow &row) {
  const Prediction &prediction = *row.answer.prediction;
  const Features &features = prediction.features;
  const RooflinePoint point = placeOnRoofline(row.answer);
  std::vector<Figure> figures = {
      {"One launch", describeTime(prediction.timeUs.value),
       describeRange(prediction.timeUs)},
      {"Bound by", std::string(kBoundClasses[boundClassOf(prediction)]),
       fmt::format("the limit is {}", limitOf(prediction))},
      {"Of the nearest roof", describeShare(point.roofUs / point.timeUs),
       std::string(point.roof)},
      {"Occupancy", describeShare(features.occupancy / 100),
       fmt::format("limited by {}", features.occupancyLimiter)},
      {"Registers", fmt::to_string(features.registers),
       describeAmount(features.sharedBytes, "B") + " shared"}};
  if (row.measured)
    figures.insert(figures.begin() + 1,
                   {"Measured", describeTime(row.measured->typicalUs),
                    "error " + describeError(prediction.timeUs.value,
                                             row.measured->typicalUs)});
  return figures;
}

/// These lines and those around them, with their text.
std::vector<ListingLine> withSource(Lines lines,
                                    const std::vector<std::string> &text) {
  for (const auto &[number, line] : Lines(lines))
    for (size_t near = std::max(number, kContextLines + 1) - kContextLines;
         near <= std::min(size_t(number) + kContextLines, text.size()); ++near)
      lines[near].text = text[near - 1].substr(0, kMaxLineBytes);
  std::vector<ListingLine> listing;
  for (auto &[number, line] : lines) {
    line.number = number;
    if (line.share < kLeastNotableShare)
      line.remark.clear();
    listing.push_back(std::move(line));
  }
  return listing;
}

Sheet withoutSource(const std::string &file, const Lines &lines) {
  std::vector<std::pair<unsigned, ListingLine>> sorted(lines.begin(),
                                                       lines.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto &each) { return each.second.share; });
  Sheet sheet{.title = shortPath(file) + " is gone, or may have changed",
              .columns = {"line", "share", "goes on"}};
  for (const auto &[number, line] : sorted)
    if (line.share >= kLeastListedShare || !line.notes.empty())
      sheet.rows.push_back({{fileAndLine({file, number}),
                             describeShare(line.share), line.remark},
                            line.notes});
  return sheet;
}

void addListings(Page &page, const KernelSurvey &kernel, SourceCache &sources) {
  const auto &[report, code] = kernel.main().answer.found;
  std::vector<std::pair<std::string, Lines>> files;
  const auto lineAt = [&](const SourceLocation &place) -> ListingLine & {
    auto file = std::ranges::find_if(
        files, [&](const auto &each) { return each.first == place.file; });
    if (file == files.end())
      file = files.insert(file, {place.file, {}});
    return file->second[place.line];
  };
  lineAt(code->location);
  const std::vector<LineCost> &costs = kernel.explanation.lines;
  for (const LineCost &cost :
       std::span(costs).first(std::min(costs.size(), kMaxCostedLines))) {
    ListingLine &line = lineAt(cost.location);
    line.share += cost.share;
    line.remark = cost.cause;
  }
  for (const Advice &advice : kernel.mainAdvice)
    lineAt(advice.location)
        .notes.push_back(fmt::format("{} ({}) [{}]", describeAdvice(advice),
                                     describeSpeedUp(advice.speedUp),
                                     advice.id));

  for (auto &[file, lines] : files)
    if (const auto &text = sources.linesOf(*report, file); !text.empty())
      page.addListing(shortPath(file), withSource(std::move(lines), text));
    else if (const Sheet sheet = withoutSource(file, lines);
             !sheet.rows.empty())
      page.addTable(sheet);
}

bool hasSeveralSizes(const KernelSurvey &kernel) {
  std::set<double> footprints;
  for (const AnswerRow *row : kernel.rows)
    if (totalUsOf(row->answer) > 0)
      footprints.insert(row->answer.prediction->features.footprintBytes);
  return footprints.size() > 1;
}

Sheet launchesSheet(const KernelSurvey &kernel) {
  const size_t listed = std::min(kernel.rows.size(), kMaxListedLaunches);
  Sheet sheet{.title = listed < kernel.rows.size()
                           ? fmt::format("The {} costliest of its {} launches",
                                         listed, kernel.rows.size())
                           : "Its launches",
              .columns = {"where", "grid", "block", "count", "time",
                          "90% range", "bound", "of roof"}};
  if (kernel.measuredUs > 0)
    sheet.columns.insert(sheet.columns.end(), {"measured", "error"});
  for (const AnswerRow *row : std::span(kernel.rows).first(listed)) {
    const Answer &answer = row->answer;
    auto &[cells, notes] = sheet.rows.emplace_back();
    cells = {fileAndLine(row->location)};
    if (const auto &prediction = answer.prediction) {
      const RooflinePoint point = placeOnRoofline(answer);
      cells.insert(cells.end(), {describeDimensions(prediction->launch.grid),
                                 describeDimensions(prediction->launch.block),
                                 answer.count ? Cell(*answer.count) : Cell(),
                                 describeTime(prediction->timeUs.value),
                                 describeRange(prediction->timeUs),
                                 describeBound(*prediction),
                                 describeRoof(point, point.timeUs)});
    } else {
      notes = notesOf(answer);
    }
    cells.resize(8);
    if (row->measured)
      cells.emplace_back(describeTime(row->measured->typicalUs));
    if (row->measured && answer.prediction)
      cells.emplace_back(describeError(answer.prediction->timeUs.value,
                                       row->measured->typicalUs));
    cells.resize(sheet.columns.size());
  }
  return sheet;
}

} // namespace

const std::vector<std::string> &SourceCache::linesOf(const Report &report,
                                                     const std::string &file) {
  const auto [place, isNew] = files.try_emplace({&report, file});
  if (isNew)
    place->second = readSourceLines(report, file);
  return place->second;
}

Page kernelPage(const KernelSurvey &kernel, SourceCache &sources) {
  Page page(kernel.label, kernel.anchor);
  const AnswerRow &row = kernel.main();
  page.addHeading(describeLaunch(row) +
                  (row.answer.site ? " at " + fileAndLine(row.location) : ""));
  if (const auto notes = notesOf(row.answer); !notes.empty())
    page.addList(notes);
  if (row.answer.prediction) {
    page.addFigures(figuresOf(row));
    addListings(page, kernel, sources);
    if (const double share = kernel.explanation.launchShare;
        share >= kLeastNotableShare)
      page.addText(
          fmt::format("Starting the kernel and its blocks takes the other {}.",
                      describeShare(share)));
    page.addPlot(limitsPlot(*row.answer.prediction));
    page.addPlot(hierarchicalRoofline(kernel));
  }
  for (const Plot &plot : sweepPlots({&kernel, 1}))
    page.addPlot(plot);
  if (kernel.sweeps.empty() && hasSeveralSizes(kernel))
    page.addPlot(footprintPlot({&kernel, 1}));
  if (kernel.rows.size() > 1)
    page.addTable(launchesSheet(kernel));
  return page;
}

} // namespace gpufeat
