// The place of a launch beneath a GPU's ceilings.
#pragma once

#include "models/kernel/bounds/Ceilings.h"
#include "models/launches/answer/Answer.h"

namespace gpufeat {

constexpr std::array<std::string_view, 4> kBoundClasses{"memory", "compute",
                                                        "latency", "launch"};

/// An index into `kBoundClasses`.
unsigned boundClassOf(std::string_view limit);
inline unsigned boundClassOf(const Prediction &prediction) {
  return boundClassOf(limitOf(prediction));
}

struct RooflinePoint {
  /// Where a site's launches differ, all of this is of the one that contributes
  /// most time.
  double timeUs = 0;
  std::array<double, kRoofLevels.size()> bytes{};
  std::array<double, kRoofPipes.size()> operationsByPipe{};
  unsigned pipe = 0;     ///< The one whose operations place the launch.
  std::string_view roof; ///< The ceiling that it comes closest to.
  double roofUs = 0;     ///< The time that this ceiling allows.

  double operations() const { return operationsByPipe[pipe]; }
  double operationsPerSecond(double us) const {
    return 1e6 * operations() / us;
  }
  /// Operations for each byte; not finite where the level moves none.
  double intensity(unsigned level) const { return operations() / bytes[level]; }
};

/// `answer` has a prediction.
RooflinePoint placeOnRoofline(const Answer &answer);

} // namespace gpufeat
