// The numbers of a launch that a hint can name, and comparisons with them.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"
#include "models/launches/input/Formula.h"

#include <optional>

namespace gpufeat {

/// A scalar parameter, a scalar field of one, or an extent such as `grid_x`.
/// Nothing for another name, and for a value that the launch leaves unknown.
std::optional<double> launchNumber(std::string_view name, const Launch &launch,
                                   const Kernel &kernel);

/// `NAME<FORMULA`, likewise with `<=`, `>` and `>=`, or `NAME=FORMULA|FORMULA`.
class Condition {
public:
  /// Throws for malformed text.
  explicit Condition(std::string_view text);

  const std::string &name() const { return subject; }
  /// Whether the kernel's launches have a number of that name.
  bool fits(const Kernel &kernel) const;
  /// Asks `valueOf` for every name, whatever the outcome.
  bool holds(const Kernel &kernel, const ValueOfName &valueOf) const;

private:
  std::string subject, relation;
  std::vector<std::string> alternatives;
};

} // namespace gpufeat
