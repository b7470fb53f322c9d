// A launch's arguments as text: numbers, `@k+BYTES`, `null`, `x:HEX` and `?`.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"

#include <optional>
#include <string_view>

namespace gpufeat {

/// Throws where the words do not fit the kernel's parameters. With no words at
/// all, every argument is unknown.
std::vector<Argument> parseArguments(std::string_view text,
                                     const Kernel &kernel);

/// The text that `parseArguments` reads as these arguments.
std::string formatArguments(const std::vector<Argument> &arguments,
                            const Kernel &kernel);

/// Throws where the parameter cannot hold the number.
Argument numberArgument(long double number, const Parameter &parameter);

/// The value of a known scalar argument, an integer taken as signed.
std::optional<long double> argumentNumber(const Argument &argument,
                                          const Parameter &parameter);

/// The source's name for a parameter, or "arg2" for a third one without.
std::string parameterName(const Kernel &kernel, size_t index);

} // namespace gpufeat
