// The checks of what the host does around its kernels. They take the same facts
// from launch sites as from a recording.
#pragma once

#include "models/analyses/advice/Advice.h"

namespace gpufeat {

constexpr AdviceKind kTinyLaunches{
    "tiny-launches", "Many launches take less time than it does to make them"};
constexpr AdviceKind kCostlyCopies{
    "costly-copies", "Copies between host and GPU outweigh the kernels"};

/// Each is empty where there is no such fault, and else has its time saved.
std::optional<Advice> findTinyLaunches(const SourceLocation &location,
                                       double count, double eachUs,
                                       const Device &device);

/// Equal copies between the host and the GPU, from one place.
struct Copies {
  SourceLocation location;
  double count = 0, bytes = 0; ///< The latter of one.
  CopyRoute route;
  double eachUs = 0; ///< 0 unless measured.
};

/// Those of the report's copies whose size and count are known.
std::vector<Copies> bindCopies(const Report &report, const Device &device,
                               const Settings &settings);

/// `mostLaunches` are those of the kernel that runs most often.
std::optional<Advice> findCostlyCopies(std::span<const Copies> copies,
                                       double kernelsUs, double mostLaunches);

} // namespace gpufeat
