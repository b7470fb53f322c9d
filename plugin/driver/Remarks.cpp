// Words one line for each launch site (time, range, limit, device, assumptions)
// and one for each piece of advice.
#include "plugin/driver/Remarks.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>

#include <sstream>

namespace gpufeat {
namespace {

/// More would bury the time; `gpufeat report` lists them all.
constexpr size_t kMostAssumptionsShown = 3;

std::string describePrediction(const Answer &answer) {
  const Prediction &prediction = *answer.prediction;
  std::string text = fmt::format("{} ({}) on {}, limited by {}",
                                 describeTime(prediction.timeUs.value),
                                 describeRange(prediction.timeUs),
                                 answer.device->name, limitOf(prediction));
  if (const std::string count = describeCount(answer); !count.empty())
    text += "; " + count;
  if (prediction.dataDependent)
    text += "; depends on data";
  const size_t shown =
      std::min(prediction.assumptions.size(), kMostAssumptionsShown);
  for (size_t i = 0; i < shown; ++i)
    text += "; " + describeAssumption(prediction.assumptions[i]);
  if (shown < prediction.assumptions.size())
    text += fmt::format("; {} more in gpufeat report",
                        prediction.assumptions.size() - shown);
  return text;
}

std::string describe(std::string name, const Answer &answer,
                     const Settings &sweep) {
  name = shortName(name);
  if (!sweep.empty())
    name += " at " + describeSettings(sweep);
  return fmt::format(
      "{}: {}", name.empty() ? "launch" : name,
      answer.prediction
          ? describePrediction(answer)
          : describeMissingTime(answer, "-fplugin-arg-gpufeat-set="));
}

} // namespace

std::string Message::pack() const {
  return fmt::format("{} {} {} {}{}{}", static_cast<char>(level), location.line,
                     location.column, location.file, '\0', text);
}

Message Message::unpack(const std::string &packed) {
  std::istringstream in(packed);
  Message message{.level = static_cast<Level>(in.get())};
  (in >> message.location.line >> message.location.column).ignore();
  std::getline(in, message.location.file, '\0');
  std::getline(in, message.text, '\0');
  return message;
}

std::vector<Message> remarksFor(Report report, const Options &options) {
  std::vector<Report> one;
  one.push_back(std::move(report));
  const ReportSet reports(std::move(one));
  Question question{.device = options.question.device,
                    .model = options.question.model,
                    .keepsEvidence = true};
  if (!question.model)
    question.model = chooseModel("");
  const Answerer answerer(reports, question);
  std::vector<Message> remarks;
  std::vector<Advice> advice;
  std::vector<Answer> atLastSettings;
  std::optional<size_t> firstOnData;
  for (const Subject &subject : answerer.subjects()) {
    const size_t first = remarks.size();
    const Names names = answerer.settableNames(subject);
    for (const Settings &settings : options.settings) {
      Answer answer = answerer.answer(subject, settings);
      if (!subject.site && answer.error.empty())
        break;
      // The options of a whole build also set names of other files.
      Settings sweep = options.settings.size() > 1 ? settings : Settings();
      std::erase_if(sweep,
                    [&](auto &set) { return !names.contains(set.first); });
      Message remark{.location = subject.location(),
                     .text = describe(subject.name(), answer, sweep)};
      if (!firstOnData && answer.prediction && answer.prediction->dataDependent)
        firstOnData = remarks.size();
      if (std::none_of(remarks.begin() + first, remarks.end(),
                       [&](const Message &m) { return m.text == remark.text; }))
        remarks.push_back(std::move(remark));
      std::ranges::move(adviseOn(answer, options.silence),
                        std::back_inserter(advice));
      if (answer.prediction)
        answer.prediction->evidence.reset();
      if (&settings == &options.settings.back())
        atLastSettings.push_back(std::move(answer));
    }
  }
  if (firstOnData && *firstOnData < remarks.size())
    remarks[*firstOnData].text += "; gpufeat run would use the real data";
  std::vector<const Answer *> sites;
  for (const Answer &answer : atLastSettings)
    sites.push_back(&answer);
  std::ranges::move(adviseOnReport(reports.reports().front(), sites,
                                   options.settings.back(), options.silence),
                    std::back_inserter(advice));
  for (const Advice &each : distinctAdvice(std::move(advice)))
    remarks.push_back(
        {.location = each.location,
         .text = fmt::format("{} [{}]", summariseAdvice(each), each.id)});
  return remarks;
}

} // namespace gpufeat
