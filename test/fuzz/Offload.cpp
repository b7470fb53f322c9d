// A system file, or a report with OpenACC functions; and a decision with it.
#include "models/analyses/offload/Decision.h"
#include "models/analyses/offload/Describe.h"
#include "test/fuzz/Fuzz.h"

#include <cmath>

void gpufeat::fuzz(std::string_view input) {
  using namespace offload;
  if (input.find("gpufeat-system") != std::string_view::npos) {
    const std::string saved = formatSystem(parseSystem(input, {}));
    return require(formatSystem(parseSystem(saved, {})) == saved,
                   "a system survives saving and loading");
  }
  static const System system = findSystem(kDefaultSystem);
  const ReportSet reports({parseReport(input)});
  const Question question{system.device, bundledModel()};
  const Answerer answerer(reports, question);
  for (const Offloadable &subject : findFunctions(answerer, "")) {
    describeComplexity(complexityOf(*subject.function));
    const Ray ray = chooseRay(*subject.function, {}, {});
    const auto estimate = Estimator(subject, system).estimate(ray.at(100));
    require(std::isfinite(estimate.times.hostUs + estimate.times.deviceUs()),
            "both times are finite");
    describeReason(estimate);
    decide(subject, system, {{}}, {});
    editsFor(*subject.function, ray, {Crossover::Kind::From, 100});
  }
}
