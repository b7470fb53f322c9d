// Words the crossover, its cause and the complexity; and the choice, where the
// options set every size.
#include "plugin/driver/OffloadRemarks.h"

#include "models/analyses/offload/Describe.h"
#include "models/base/Error.h"
#include "models/launches/answer/Describe.h"
#include "models/launches/openacc/Sizes.h"

namespace gpufeat::openacc {
namespace {

using namespace offload;
using offload::Estimate, offload::Function;

std::string describe(const Estimator &estimator, const Settings &given) {
  const Function &function = *estimator.subject.function;
  const Ray ray = chooseRay(function, given, {});
  const std::string on = "on " + estimator.system.id + " ";
  if (ray.ratios.empty()) {
    const Estimate estimate = estimator.estimate(given);
    return on + describeChoice(estimate) + "; " + describeReason(estimate);
  }
  const Crossover crossover = findCrossover(estimator, ray);
  Settings others;
  for (const Size &size : function.sizes)
    others[size.name] = crossover.decisive().settings.at(size.name);
  for (const auto &[name, ratio] : ray.ratios)
    others.erase(name);
  std::string text =
      on + describeCrossover(crossover, ray) +
      (others.empty() ? "" : " with " + describeSettings(others)) + "; there " +
      describeReason(crossover.decisive());
  if (std::ranges::all_of(ray.ratios, [&](const auto &varied) {
        return given.contains(varied.first);
      }))
    text += fmt::format("; at {} {}", describeSettings(given),
                        describeChoice(estimator.estimate(given)));
  return text;
}

} // namespace

std::vector<Message> offloadRemarks(Report report, const Options &options,
                                    const System &system) {
  std::vector<Report> one;
  one.push_back(std::move(report));
  const ReportSet reports(std::move(one));
  const Question question{.device = system.device,
                          .model = options.question.model
                                       ? options.question.model
                                       : chooseModel("")};
  const Answerer answerer(reports, question);
  std::vector<Message> remarks;
  for (const Offloadable &subject : findFunctions(answerer, "")) {
    const Function &function = *subject.function;
    const Estimator estimator(subject, system);
    std::set<Settings> asked;
    for (const Settings &all : options.settings) {
      // The options of a whole build also set names of other files.
      Settings given;
      for (const auto &[spelling, value] : all)
        if (const std::string name = nameMeant(function, spelling);
            !name.empty())
          given[name] = value;
      if (!asked.insert(given).second)
        continue;
      std::string text;
      try {
        text = describe(estimator, given) + "; " +
               describeComplexity(complexityOf(function));
      } catch (const Error &error) {
        text = error.what();
      }
      remarks.push_back({.location = function.location,
                         .text = shortName(function.name) + ": " + text});
    }
  }
  return remarks;
}

} // namespace gpufeat::openacc
