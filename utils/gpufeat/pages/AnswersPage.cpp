// The page's sections, from the whole down to one kernel. Each is left out
// where it would be empty.
#include "utils/gpufeat/pages/AnswersPage.h"

#include "models/launches/answer/Describe.h"
#include "models/launches/answer/RunAnswer.h"
#include "utils/gpufeat/pages/KernelPage.h"
#include "utils/gpufeat/pages/Plots.h"
#include "utils/gpufeat/views/AdviceViews.h"
#include "utils/gpufeat/views/ApplicationViews.h"
#include "utils/gpufeat/views/ComparisonViews.h"
#include "utils/gpufeat/views/RooflineViews.h"

#include <fmt/ranges.h>

namespace gpufeat {
namespace {

constexpr size_t kMaxOverviewSweeps = 3, kMaxSweepRows = 20'000;

std::string titleOf(const Survey &survey) {
  std::set<std::filesystem::path> sources;
  for (const KernelSurvey &kernel : survey.kernels)
    if (const Report *report = kernel.main().answer.found.report)
      sources.insert(report->source);
  if (sources.empty())
    return "No kernels";
  const std::filesystem::path &first = *sources.begin();
  if (sources.size() == 1)
    return (first.stem() == "main" ? first.parent_path().filename() : "") /
           first.filename();
  // Of sorted paths, the first and the last share what all share.
  const auto differs = std::ranges::mismatch(first, *sources.rbegin()).in1;
  return std::distance(first.begin(), differs) > 1
             ? fmt::format("{}/ ({} files)", std::prev(differs)->string(),
                           sources.size())
             : fmt::format("{} files", sources.size());
}

std::vector<const Device *> devicesOf(const Survey &survey) {
  std::vector<const Device *> devices;
  for (const KernelSurvey &kernel : survey.kernels)
    for (const AnswerRow *row : kernel.rows)
      if (row->answer.prediction &&
          std::ranges::none_of(devices, [&](const Device *known) {
            return known->id == row->answer.device->id;
          }))
        devices.push_back(row->answer.device);
  return devices;
}

/// Of the launches that have both a prediction and a measured time.
std::optional<Figure> measuredFigure(const Survey &survey) {
  double measuredUs = 0, predictedUs = 0;
  for (const KernelSurvey &kernel : survey.kernels)
    for (const AnswerRow *row : kernel.rows)
      if (row->measured && row->answer.prediction) {
        measuredUs += row->measured->totalUs;
        predictedUs += totalUsOf(row->answer);
      }
  if (measuredUs == 0)
    return std::nullopt;
  return Figure{"Measured", describeTime(measuredUs),
                "error " + describeError(predictedUs, measuredUs)};
}

void addSummary(Page &page, const Survey &survey, const Answers &answers) {
  std::vector<std::string> devices;
  for (const Device *device : devicesOf(survey))
    devices.push_back(device->name);
  const Settings &settings = answers.combinations.back();
  std::vector<std::string> parts = caveatsOf(survey.application);
  parts.insert(parts.begin(),
               fmt::format("Predicted by gpufeat for {}, with {}{}{}",
                           fmt::join(devices, " and "), describeCaches(answers),
                           settings.empty() ? "" : ", at ",
                           describeSettings(settings)));
  page.addText(fmt::format("{}.", fmt::join(parts, "; ")));
  if (wouldGainFromRun(answers))
    page.addText(fmt::format("{}.", kPointerToRun));

  const KernelSurvey &costliest = survey.kernels.front();
  const Application::Upgrade &upgrade = survey.application.upgrades.front();
  const unsigned bound = survey.total.mainBound();
  std::vector<Figure> figures = {
      {"Time in kernels", describeTime(survey.total.timeUs.value),
       describeRange(survey.total.timeUs)},
      {"Costliest kernel",
       describeShare(costliest.total.timeUs.value / survey.total.timeUs.value),
       costliest.label},
      {"Mostly bound by", std::string(kBoundClasses[bound]),
       describeShare(survey.total.usByBound[bound] /
                     survey.total.timeUs.value) +
           " of the time"}};
  if (const auto measured = measuredFigure(survey))
    figures.insert(figures.begin() + 1, *measured);
  if (!survey.advice.empty())
    figures.push_back({"Best advice saves",
                       describeTime(survey.advice.front().savedUs),
                       std::string(survey.advice.front().id)});
  figures.push_back(
      {"Best hardware change",
       describeRatio(survey.application.total.timeUs.value / upgrade.timeUs),
       std::string(upgrade.description)});
  page.addFigures(figures);
}

void addOverview(Page &page, const Survey &survey) {
  for (const Device *device : devicesOf(survey))
    page.addPlot(cacheAwareRoofline(survey, *device));
  std::vector<Plot> plots = sweepPlots(survey.kernels);
  if (plots.empty())
    plots = {footprintPlot(survey.kernels)};
  plots.resize(plots.size() < kMaxOverviewSweeps ? 1 : kMaxOverviewSweeps);
  for (const Plot &plot : plots)
    page.addPlot(plot);
}

void addKernels(Page &page, const Survey &survey, bool measured) {
  Sheet sheet{.columns = {"kernel", "share", "total", "launches", "one launch",
                          "90% range", "bound", "advice saves"}};
  if (measured)
    sheet.columns.insert(sheet.columns.end(), {"measured", "error"});
  sheet.columns.emplace_back("source");
  std::vector<std::string> links;
  for (const KernelSurvey &kernel : survey.kernels) {
    const Answer &answer = kernel.main().answer;
    const Total &total = kernel.total;
    Sheet::Row &row = sheet.rows.emplace_back(Sheet::Row{{kernel.label}});
    if (total.timeUs.value > 0)
      row.cells.insert(
          row.cells.end(),
          {describeShare(total.timeUs.value / survey.total.timeUs.value),
           describeTime(total.timeUs.value), total.launches,
           describeTime(total.timeUs.value / total.launches),
           describeRange(1 / total.launches * total.timeUs),
           describeBound(*answer.prediction),
           kernel.advice.empty()
               ? ""
               : describeTime(kernel.advice.front().savedUs)});
    else
      row.notes = {answer.prediction ? describeCount(answer)
                                     : describeMissingTime(answer, "--set ")};
    if (total.timeUs.value > 0 && answer.prediction->dataDependent)
      row.notes = {answer.run ? fmt::format("depends on data ({})",
                                            answer.run->launches->data())
                              : "depends on data"};
    row.cells.resize(8);
    if (kernel.measuredUs > 0)
      row.cells.emplace_back(describeTime(kernel.measuredUs));
    if (std::ranges::all_of(kernel.rows, [](const AnswerRow *each) {
          return each->measured && each->answer.prediction;
        }))
      row.cells.emplace_back(
          describeError(total.timeUs.value, kernel.measuredUs));
    row.cells.resize(sheet.columns.size());
    if (answer.found.kernel)
      row.cells.back() = fileAndLine(answer.found.kernel->location);
    links.push_back(kernel.anchor);
  }
  page.addHeading("Kernels");
  page.addTable(sheet, links);
  if (survey.total.timeUs.value > 0) {
    page.addPlot(kernelSharesPlot(survey));
    page.addPlot(limitSharesPlot(survey));
  }
}

void addAdvice(Page &page, const Survey &survey) {
  if (survey.advice.empty())
    return;
  std::map<const Kernel *, const KernelSurvey *> kernels;
  for (const KernelSurvey &kernel : survey.kernels)
    kernels[kernel.main().answer.found.kernel] = &kernel;
  Sheet sheet{.columns = {"kernel", "advice", "speed-up of a launch",
                          "saves in all", "where"}};
  std::vector<std::string> links;
  for (const Advice &advice : survey.advice) {
    const KernelSurvey *kernel =
        advice.kernel ? kernels[advice.kernel] : nullptr;
    sheet.rows.push_back(
        {{kernel ? kernel->label : "the program", std::string(advice.id),
          describeRatio(advice.speedUp), describeTime(advice.savedUs),
          fileAndLine(advice.location)},
         {describeAdvice(advice)}});
    links.push_back(kernel ? kernel->anchor : "");
  }
  page.addHeading("Advice");
  page.addTable(sheet, links);
}

void addDetails(Page &page, const Survey &survey) {
  SourceCache sources;
  std::vector<Page> pages;
  for (const KernelSurvey &kernel : survey.kernels)
    pages.push_back(kernelPage(kernel, sources));
  page.addHeading("One kernel");
  page.addChoices(pages);
}

void addSweeps(Page &page, const Survey &survey, const Answers &answers) {
  if (answers.combinations.size() * answers.deviceCount == 1)
    return;
  page.addHeading("Sweeps");
  for (const std::string &name : sweptNames(answers))
    page.addPlot(totalSweepPlot(answers, name));
  if (answers.deviceCount > 1 && survey.total.timeUs.value > 0)
    page.addPlot(deviceSweepPlot(survey, answers.deviceCount));
  if (answers.rows.size() > kMaxSweepRows)
    return page.addText(
        fmt::format("For all {} rows, use --format csv.", answers.rows.size()));
  Sheet sheet =
      answerSheet("", answers, timeColumns(Format::Text), Format::Text);
  for (size_t i = 0; i < sheet.rows.size(); ++i)
    if (answers.rows[i].answer.prediction)
      sheet.rows[i].notes.clear();
  page.addTable(sheet);
}

void addHardware(Page &page, const Application &application) {
  page.addHeading("Hardware");
  page.addPlot(upgradesPlot(application));
  page.addPlot(rankingPlot(application));
  page.addTable(devicesSheet(application));
  page.addTable(ceilingsSheet(*application.device));
}

} // namespace

std::string renderAnswersPage(const Answers &answers,
                              const std::vector<Advice> &ofRun,
                              const Silence &silence) {
  const Survey survey = surveyAnswers(answers, ofRun, silence);
  const bool timed = survey.application.device && survey.total.timeUs.value > 0;
  Page page(titleOf(survey));
  if (timed) {
    addSummary(page, survey, answers);
    addOverview(page, survey);
  } else {
    page.addText("No launch has a time.");
  }
  if (survey.kernels.empty())
    return page.html();
  addKernels(page, survey, answers.hasMeasurements());
  addAdvice(page, survey);
  addDetails(page, survey);
  if (measuredFigure(survey)) {
    page.addHeading("Predicted against measured");
    page.addPlot(measuredPlot(survey));
    page.addTable(Comparison().add(answers).sheet(Format::Text));
  }
  addSweeps(page, survey, answers);
  if (timed)
    addHardware(page, survey.application);
  return page.html();
}

} // namespace gpufeat
