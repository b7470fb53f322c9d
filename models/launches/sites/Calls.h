// What the binding of launches, copies and library calls has in common.
#pragma once

#include "models/launches/sites/Binding.h"

namespace gpufeat {

/// These keep the worst site near a second and the usual one in microseconds.
constexpr std::uint64_t kMaxBindingSteps = 100'000'000, kLaunchVisits = 1 << 12;

/// Of the function that the path starts in. Empty where they are not known.
std::optional<double> callsOf(const HostPath &path, const Settings &settings);

} // namespace gpufeat
