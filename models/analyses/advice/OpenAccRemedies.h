// The checks speak of threads and blocks. An OpenACC programmer has directives.
#pragma once

#include "models/analyses/advice/Advice.h"

namespace gpufeat {

/// Rewords the remedy where `report` is of OpenACC. Returns false for advice
/// that only the OpenACC compiler could follow.
bool suitToLanguage(Advice &advice, const Report &report);

} // namespace gpufeat
