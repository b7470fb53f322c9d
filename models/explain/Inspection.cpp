// Takes the evidence that the prediction kept, or runs its launch again.
#include "models/explain/Inspection.h"

#include "models/predict/Model.h"

namespace gpufeat {

Inspection::Inspection(const Answer &answer)
    : held(answer.prediction->evidence
               ? answer.prediction->evidence
               : gatherEvidence(*answer.found.kernel, answer.prediction->launch,
                                *answer.device)),
      answer(answer), kernel(*answer.found.kernel), device(*answer.device),
      launch(answer.prediction->launch), features(answer.prediction->features),
      plan(planOf(*kernel.program)), evidence(*held),
      execution(held->execution), timeUs(timeWith(features)) {}

double Inspection::timeWith(const Features &others) const {
  const Question &question = answer.answerer->question;
  return findLimits(others, device, question.model->constants, question.cache)
      .timeUs;
}

/// A program's paths are as the compiler was given them. Where they are
/// relative, the kernel's own file tells which folder they start from.
SourceLocation Inspection::locate(std::uint32_t location) const {
  namespace fs = std::filesystem;
  const std::vector<SourceLocation> &all = kernel.program->locations;
  SourceLocation place = all[location];
  if (place.line == 0)
    return kernel.location;
  if (fs::path(place.file).is_absolute())
    return place;
  const std::string &own = kernel.location.file;
  const std::string *tried = nullptr;
  for (const SourceLocation &other : all) {
    if (other.line == 0 || (tried && *tried == other.file))
      continue;
    tried = &other.file;
    std::string tail = fs::path(other.file).lexically_normal(), below;
    for (; tail.starts_with("../"); tail.erase(0, 3))
      below += "_/";
    if (own.ends_with('/' + tail)) {
      const fs::path folder = own.substr(0, own.size() - tail.size()) + below;
      place.file = (folder / place.file).lexically_normal();
      break;
    }
  }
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
