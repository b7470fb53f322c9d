// A whole report: it survives saving, each site is answered, and each answer
// gets its lines' shares, advice, a roofline and another block shape.
#include "models/analyses/advice/Advice.h"
#include "models/analyses/explain/Explanation.h"
#include "models/analyses/roofline/Roofline.h"
#include "models/analyses/tune/Equivalence.h"
#include "models/analyses/tune/Reshaping.h"
#include "test/fuzz/Fuzz.h"

#include <cmath>

namespace gpufeat {
namespace {

/// `tune` tries some dozens, which would leave no time for other inputs.
void tryOneShape(const Answer &answer, const Settings &settings) {
  const Kernel &kernel = *answer.found.kernel;
  const Equivalence equivalence(kernel, answer.plan());
  const LaunchSite reshaped =
      reshape(*answer.site, equivalence.use, {64, 2}, GridRule::OfSite);
  const auto pairs =
      pairLaunches(*answer.site, reshaped, kernel, *answer.device, settings);
  require(!pairs.empty(), "a site with a time has a launch");
  equivalence.judge(pairs[0].before, pairs[0].grid, pairs[0].block);
}

} // namespace

void fuzz(std::string_view input) {
  const ReportSet reports({parseReport(input)});
  const std::string saved = serializeReport(reports.reports().front());
  require(serializeReport(parseReport(saved)) == saved,
          "a report survives saving and loading");

  const Question question{.model = bundledModel(), .keepsEvidence = true};
  const Answerer answerer(reports, question);
  for (const Subject &subject : answerer.subjects()) {
    Settings settings;
    for (const std::string &name : answerer.settableNames(subject))
      settings[name] = 40;
    const Answer answer = answerer.answer(subject, settings);
    if (!answer.prediction)
      continue;
    for (const LineCost &line : explain(answer).lines)
      require(line.share >= 0 && line.share < 1.001, "a line has a share");
    for (const Advice &advice : adviseOn(answer))
      require(std::isfinite(advice.speedUp), "a speed-up is finite");
    placeOnRoofline(answer);
    tryOneShape(answer, settings);
  }
}

} // namespace gpufeat
