// The page of a file, a project or a run: all that gpufeat has to say of it.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "utils/gpufeat/views/AnswerViews.h"

namespace gpufeat {

/// `ofRun` is the advice about a recording as a whole.
std::string renderAnswersPage(const Answers &answers,
                              const std::vector<Advice> &ofRun,
                              const Silence &silence);

} // namespace gpufeat
