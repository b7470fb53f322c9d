// A whole report: it survives saving, and each of its sites is answered.
#include "models/answer/Answer.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  const ReportSet reports({parseReport(input)});
  const std::string saved = serializeReport(reports.reports().front());
  require(serializeReport(parseReport(saved)) == saved,
          "a report survives saving and loading");

  const Question question{.model = bundledModel()};
  const Answerer answerer(reports, question);
  for (const Subject &subject : answerer.subjects()) {
    Settings settings;
    for (const std::string &name : answerer.settableNames(subject))
      settings[name] = 40;
    answerer.answer(subject, settings);
  }
}
