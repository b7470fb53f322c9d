// Puts formulas, crossovers and their causes into words.
#include "models/analyses/offload/Describe.h"

#include "models/launches/answer/Describe.h"

#include <fmt/ranges.h>

namespace gpufeat::offload {
namespace {

/// "ni = nj = 100, nk = 50"
std::string describeSize(const Ray &ray, double size) {
  const Settings settings = ray.at(size);
  std::string equal;
  std::vector<std::string> others;
  for (const auto &[name, ratio] : ray.ratios)
    if (ratio == 1)
      equal += name + " = ";
    else
      others.push_back(fmt::format("{} = {:.0f}", name, settings.at(name)));
  return others.empty() ? fmt::format("{}{:.0f}", equal, size)
                        : fmt::format("{}{:.0f} with {}", equal, size,
                                      fmt::join(others, ", "));
}

} // namespace

std::string describeBytes(double bytes) {
  constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit)
    bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

std::string describeBytes(const Polynomial &bytes) {
  return bytes.terms.size() == 1 && bytes.terms.begin()->first.empty()
             ? describeBytes(bytes.terms.begin()->second)
             : bytes.text() + " bytes";
}

std::string describeComplexity(const Complexity &complexity) {
  std::vector<std::string> parts;
  if (!complexity.flops.terms.empty())
    parts.push_back(complexity.flops.text() + " flops");
  if (!complexity.libraryCalls.terms.empty())
    parts.push_back(complexity.libraryCalls.text() + " maths calls");
  if (parts.empty())
    parts.push_back(complexity.accesses.text() + " accesses");
  parts.push_back(describeBytes(complexity.bytes));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describeCrossover(const Crossover &crossover, const Ray &ray) {
  using enum Crossover::Kind;
  const std::string range =
      crossover.high > 0
          ? fmt::format("{:.0f} to {:.0f}", crossover.low, crossover.high)
          : fmt::format("{:.0f} to never", crossover.low);
  if (crossover.kind == Always)
    return "the GPU pays at every size";
  if (crossover.kind != Never)
    return fmt::format(
        "the GPU pays from {} ({}){}", describeSize(ray, crossover.size), range,
        crossover.kind == Between
            ? fmt::format(", but no longer from {:.0f}", crossover.until)
            : "");
  return fmt::format(
      "the GPU does not pay: not up to {}, {}{}",
      describeSize(ray, crossover.largest), crossover.end,
      crossover.low > 0
          ? fmt::format(" (but from {:.0f} on it is too close to be sure)",
                        crossover.low)
          : "");
}

std::string describeChoice(const Estimate &estimate) {
  const std::string host = describeTime(estimate.times.hostUs),
                    device = describeTime(estimate.times.deviceUs());
  return estimate.offloads()
             ? fmt::format("the GPU is faster: {} against {} on the host",
                           device, host)
             : fmt::format("the host is faster: {} against {} on the GPU", host,
                           device);
}

std::string describeReason(const Estimate &estimate) {
  const Times &times = estimate.times;
  const Demand &demand = estimate.demand;
  const RegionDemand &slowest =
      *std::ranges::max_element(demand.regions, {}, &RegionDemand::kernelUs);
  double launches = 0;
  for (const RegionDemand &region : demand.regions)
    launches += region.launches;
  const std::array<std::pair<double, std::string>, 6> parts{
      {{times.transferUs,
        "copying " + describeBytes(demand.copies.uploadedBytes +
                                   demand.copies.downloadedBytes)},
       {times.allocationUs, "allocating memory"},
       {times.launchUs, launches == 1
                            ? "starting the kernel"
                            : fmt::format("starting {:.0f} kernels", launches)},
       {times.reductionUs, "adding up the gangs' reductions"},
       {times.kernelUs,
        slowest.threads * slowest.gangs == slowest.visits
            ? fmt::format("running the region of line {} on one thread",
                          slowest.kernel->location.line)
            : "running kernels"},
       {times.remainingUs, "code outside the regions"}}};
  const auto &[us, name] = *std::ranges::max_element(parts);
  return fmt::format("{} takes {:.0f}% of the GPU's time", name,
                     times.deviceUs() > 0 ? 100 * us / times.deviceUs() : 0);
}

} // namespace gpufeat::offload
