// A callgrind file, and the labels in its command line.
#include "models/analyses/scaling/Callgrind.h"
#include "models/analyses/scaling/Labels.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  using namespace scaling;
  if (const auto header = parseCallgrindHeader(input)) {
    labelsInCommand(header->command);
    labelsInPath(header->command, numbersInCommand(header->command));
  }
  const Run run = parseCallgrind(input);
  for (const auto &[callpath, values] : run.values)
    for (const double value : values)
      require(value >= 0, "a count is not negative");
}
