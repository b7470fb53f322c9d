// Answers about the launches of a `gpufeat run`.
//
// The run predicted each launch from its real data and the cache's state, but
// keeps that data for only a few. So an answer takes its time from the run, and
// its causes from predicting one launch again.
#pragma once

#include "models/formats/recording/LaunchGroup.h"
#include "models/launches/answer/Answer.h"

namespace gpufeat {

/// Gives the answer about `anchor.launches->launch` the count and the mean time
/// of all those launches, and says what that time rests on.
void anchorToRun(Answer &answer, const RunAnchor &anchor);

/// Whether its features and bounds, unlike its time, rest on guessed data.
bool hasGuessedCauses(const Answer &answer);

} // namespace gpufeat
