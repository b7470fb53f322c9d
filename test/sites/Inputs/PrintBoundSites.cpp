// Prints what `gpufeat report` folds into one time: how many launches stand for
// each site of a report, their mean grid, and the fills of the first.
#include "models/formats/report/Report.h"
#include "models/launches/sites/Binding.h"

#include <fmt/ranges.h>

#include <algorithm>

using namespace gpufeat;

static std::string describe(const Contents &contents) {
  if (contents.pattern == Contents::Pattern::Uniform)
    return fmt::format("uniform {:.4g} {:.4g}", contents.low, contents.high);
  if (contents.pattern == Contents::Pattern::Linear)
    return fmt::format("linear {} {}", contents.low, contents.step);
  return fmt::format("bytes {:02x}", fmt::join(*contents.bytes, ""));
}

int main(int, char **arguments) try {
  const Report report = loadReport(arguments[1]);
  for (const LaunchSite &site : report.sites) {
    const auto kernel =
        std::ranges::find(report.kernels, site.kernel, &Kernel::mangledName);
    const BoundSite bound = bindSite(site, *kernel, findDevice("h100"), {});
    double blocks = 0;
    for (const auto &[launch, weight] : bound.launches)
      blocks += weight * static_cast<double>(launch.grid.volume());
    fmt::print("{}: {} of {}, mean grid {:.4g}", site.location.line,
               bound.launches.size(), bound.count.value_or(0), blocks);
    for (const BufferHint &hint : bound.launches.at(0).launch.hints.buffers)
      fmt::print("; {} {}",
                 hint.variable.empty() ? kernel->parameters[hint.parameter].name
                                       : hint.variable,
                 describe(hint.contents));
    fmt::print(".\n");
  }
} catch (const std::exception &error) {
  std::puts(error.what());
  return 1;
}
