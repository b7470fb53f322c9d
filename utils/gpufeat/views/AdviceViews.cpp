// Gathers the advice of many launches, and lists it.
#include "utils/gpufeat/views/AdviceViews.h"

#include "models/analyses/explain/Inspection.h"
#include "models/base/Parallel.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/Sarif.h"

#include <fmt/format.h>

namespace gpufeat {
namespace {

std::vector<Advice> allAdvice(const Diagnosis &diagnosis) {
  std::vector<Advice> all = diagnosis.ofPrograms;
  for (const Diagnosis::Row &row : diagnosis.rows)
    all.insert(all.end(), row.advice.begin(), row.advice.end());
  return distinctAdvice(std::move(all));
}

std::string kernelOf(const Advice &advice) {
  return advice.kernel ? shortName(advice.kernel->name) : "";
}

Sheet personSheet(const Answers &answers, const Diagnosis &diagnosis) {
  Sheet sheet{.columns = {"saves", "speed-up", "advice", "where", "kernel"}};
  for (const Advice &advice : allAdvice(diagnosis))
    sheet.rows.push_back(
        {{describeTime(advice.savedUs), describeSpeedUp(advice.speedUp),
          std::string(advice.id), describePlace(advice.location),
          kernelOf(advice)},
         {describeAdvice(advice)}});
  const auto timed =
      std::ranges::count_if(answers.rows, [](const AnswerRow &row) {
        return row.answer.prediction.has_value();
      });
  sheet.title = fmt::format("{} on the {} of {} launches that have a time",
                            sheet.rows.empty() ? "No advice" : "Advice", timed,
                            answers.rows.size());
  if (sheet.rows.empty())
    sheet.columns.clear();
  return sheet;
}

Sheet programSheet(const Answers &answers, const Diagnosis &diagnosis,
                   Format format) {
  Answers repeated = answers;
  repeated.rows.clear();
  std::vector<const Advice *> advice;
  for (size_t row = 0; row < answers.rows.size(); ++row)
    for (const Advice &each : diagnosis.rows[row].advice) {
      repeated.rows.push_back(answers.rows[row]);
      advice.push_back(&each);
    }
  for (const Advice &each : diagnosis.ofPrograms) {
    repeated.rows.push_back(
        {.leading = std::vector<Cell>(answers.leadingColumns.size()),
         .name = kernelOf(each),
         .settings = answers.combinations.front()});
    for (auto &[name, value] : repeated.rows.back().settings)
      value = answers.combinations.size() == 1 ? value : NAN;
    advice.push_back(&each);
  }
  const auto column = [&](std::string name, Cell (*read)(const Advice &)) {
    return AnswerColumn{std::move(name), [&, read](const AnswerRow &row) {
                          return read(*advice[&row - repeated.rows.data()]);
                        }};
  };
  return answerSheet(
      "gpufeat-advice", repeated,
      {column("advice", [](auto &a) -> Cell { return std::string(a.id); }),
       column("advice_source",
              [](auto &a) -> Cell { return shortPath(a.location.file); }),
       column("advice_line",
              [](auto &a) -> Cell { return std::uint64_t{a.location.line}; }),
       column("speed_up", [](auto &a) -> Cell { return a.speedUp; }),
       column("saved_us", [](auto &a) -> Cell { return a.savedUs; }),
       column("fault", [](auto &a) -> Cell { return a.fault; }),
       column("remedy", [](auto &a) -> Cell { return a.remedy; })},
      format);
}

} // namespace

std::vector<Advice> adviseOnPrograms(const std::vector<const AnswerRow *> &rows,
                                     const Silence &silence) {
  std::map<std::tuple<const Report *, Settings, std::string>,
           std::vector<const Answer *>>
      groups;
  std::map<const LaunchSite *, const Report *> owners;
  for (const AnswerRow *row : rows) {
    const Answer &answer = row->answer;
    if (!answer.site)
      continue;
    if (owners.empty())
      for (const Report &report : answer.answerer->reports.reports())
        for (const LaunchSite &site : report.sites)
          owners.emplace(&site, &report);
    groups[{owners.at(answer.site), row->settings, answer.device->id}]
        .push_back(&answer);
  }
  std::vector<Advice> all;
  for (const auto &[key, sites] : groups)
    if (const auto &[report, settings, device] = key;
        sites.size() == report->sites.size())
      std::ranges::move(adviseOnReport(*report, sites, settings, silence),
                        std::back_inserter(all));
  return distinctAdvice(std::move(all));
}

Diagnosis diagnose(const Answers &answers, const Silence &silence) {
  std::vector<const AnswerRow *> rows;
  for (const AnswerRow &row : answers.rows)
    rows.push_back(&row);
  Diagnosis diagnosis{std::vector<Diagnosis::Row>(rows.size()),
                      adviseOnPrograms(rows, silence)};
  parallelFor(answers.rows.size(), [&](size_t row) {
    if (const Answer &answer = answers.rows[row].answer; answer.prediction) {
      const Inspection launch(answer);
      diagnosis.rows[row] = {explain(launch), adviseOn(launch, silence)};
    }
  });
  return diagnosis;
}

std::string describePlace(const SourceLocation &location) {
  return shortPath(location.file) +
         (location.line == 0 ? "" : fmt::format(":{}", location.line));
}

std::string fileAndLine(const SourceLocation &location) {
  return describePlace(
      {std::filesystem::path(location.file).filename(), location.line});
}

std::string renderAdvice(const Answers &answers, const Diagnosis &diagnosis,
                         Format format) {
  return render(isForPrograms(format) ? programSheet(answers, diagnosis, format)
                                      : personSheet(answers, diagnosis),
                format);
}

std::string renderAdviceSarif(const Diagnosis &diagnosis,
                              std::string_view toolVersion) {
  std::vector<SarifRule> rules;
  for (const AdviceKind &kind : adviceKinds())
    rules.push_back({kind.id, kind.title});
  std::vector<SarifResult> results;
  for (const Advice &advice : allAdvice(diagnosis))
    results.push_back({.rule = advice.id,
                       .message = summariseAdvice(advice),
                       .location = advice.location,
                       .related = advice.alsoAt,
                       .properties = {{"speedUp", advice.speedUp},
                                      {"savedUs", advice.savedUs}}});
  return renderSarif(rules, results, toolVersion);
}

} // namespace gpufeat
