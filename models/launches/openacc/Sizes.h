// The names that a function's work depends on.
#pragma once

#include "models/formats/report/OpenAccFunction.h"

namespace gpufeat::offload {

/// The name that sets the length of a loop which data decides.
std::string tripsName(unsigned line);

/// Fills `sizes`, and adds the source's own values to `defaults`, and a small
/// one for a radius.
void findSizes(Function &function);

/// The size that a user means: `size` is `v.size` unless it could be another.
/// Empty where nothing in the function has that name.
std::string nameMeant(const Function &function, std::string_view spelling);

} // namespace gpufeat::offload
