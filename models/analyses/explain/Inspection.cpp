// Takes the evidence that the prediction kept, or runs its launch again.
#include "models/analyses/explain/Inspection.h"

#include "models/kernel/bounds/Floors.h"
#include "models/kernel/predict/Model.h"

namespace gpufeat {

Inspection::Inspection(const Answer &answer)
    : held(answer.prediction->evidence
               ? answer.prediction->evidence
               : predict(*answer.found.kernel, answer.plan(),
                         answer.prediction->launch, *answer.device, nullptr)
                     .evidence),
      answer(answer), kernel(*answer.found.kernel), device(*answer.device),
      launch(answer.prediction->launch), features(answer.prediction->features),
      plan(answer.plan()), evidence(*held), execution(held->execution),
      timeUs(timeWith(features)) {}

double Inspection::timeWith(const Features &others) const {
  const Question &question = answer.answerer->question;
  const Floors floors = findFloors(others, device, question.cache);
  return std::max(
      {findLimits(others, device, question.model->constants, question.cache)
           .timeUs,
       floors.link, floors.retries});
}

SourceLocation Inspection::locate(std::uint32_t location) const {
  SourceLocation place = kernel.program->locations[location];
  if (place.line == 0)
    return kernel.location;
  // Older reports have a program's paths as the compiler was given them.
  if (kernel.location.file.ends_with('/' + place.file))
    place.file = kernel.location.file;
  return place;
}

double Inspection::issued(BlockId block) const {
  const BlockId issuer = plan.costs.blocks[block].issuedWith;
  return execution.warps[issuer == kNone ? block : issuer];
}

std::vector<Inspection::Access> Inspection::accessesTo(Space space) const {
  std::vector<Access> found;
  for (std::size_t number = 0; number < execution.accesses.size(); ++number)
    if (const AccessCounts &counts = execution.accesses[number];
        counts.space == space && counts.requests > 0) {
      const ValueId id = plan.steps.accesses[number];
      found.push_back({number, id, plan.data.code[id], counts,
                       evidence.traffic.accesses[number]});
    }
  return found;
}

} // namespace gpufeat
