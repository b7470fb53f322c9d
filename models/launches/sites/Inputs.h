// What a site's expressions take from outside: the user's settings and the
// properties of the GPU.
#pragma once

#include "models/launches/sites/Binding.h"
#include "models/launches/sites/ExpressionEvaluator.h"

namespace gpufeat {

/// For each name in a site, the spellings that set it, the most exact first:
/// `options.size` is also `size`, unless that could mean something else.
std::map<std::string, std::vector<std::string>>
spellingsOf(const Expressions &expressions);

/// Throws where the value does not fit the type.
Bits settingAs(std::string_view name, double value, Scalar type);

/// By the name of a field of `cudaDeviceProp`.
std::optional<double> deviceProperty(const Device &device,
                                     std::string_view name);

/// The values of the names and properties in `expressions`. It borrows `device`
/// and `settings`.
ExpressionEvaluator::Lookup inputsOf(const Expressions &expressions,
                                     const Device &device,
                                     const Settings &settings);

} // namespace gpufeat
