// A line of settings, a line with a hint, then the bytes of the file that the
// hint may name. The hint is applied to a launch, which is predicted.
#include "models/formats/launch/Arguments.h"
#include "models/launches/input/Assignments.h"
#include "models/launches/input/UserHint.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  const auto nextLine = [&] {
    const std::string line(input.substr(0, input.find('\n')));
    input.remove_prefix(std::min(input.size(), line.size() + 1));
    return line;
  };
  const Settings settings = parseSettings({nextLine()}).back();
  const UserHint hint({nextLine(), "", {input.begin(), input.end()}});
  const Kernel &kernel = sampleReport().kernels.front();
  Launch launch{{2}, {32}, 0, parseArguments("@0 @1 @2 @3 50", kernel)};
  hint.describeMismatch();
  static PlanCache plans;
  hint.addTo(launch, {&sampleReport(), &kernel}, plans, settings);
  if (const auto &[buffers, trips, probabilities, observation] = launch.hints;
      buffers.size() + trips.size() + probabilities.size() > 0)
    predictSoundly(kernel, launch);
}
