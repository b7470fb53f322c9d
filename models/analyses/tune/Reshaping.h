// A launch site as it would be written for another block shape.
#pragma once

#include "models/analyses/tune/ShapeUse.h"
#include "models/launches/sites/Binding.h"

namespace gpufeat {

enum class GridRule : std::uint8_t {
  OfSite,     ///< The site's own expression, with the new block in it.
  SameThreads ///< Enough blocks for the threads that there were.
};

/// Sets the axes that the kernel leaves free. The site's expressions are only
/// added to, so the terms of the old site stay valid in the new.
LaunchSite reshape(LaunchSite site, const ShapeUse &use, const Dim3 &block,
                   GridRule rule);

/// Makes the site's shared bytes `added`, or with `keeps`, so many more.
void setSharedBytes(LaunchSite &site, std::int64_t added, bool keeps);

/// A site that makes this launch, as far as its geometry and sizes go.
LaunchSite siteOfLaunch(const Kernel &kernel, const Launch &launch);

struct LaunchPair {
  Launch before;
  Dim3 grid, block; ///< After.
};

/// The launches of `site`, each with its geometry under `reshaped`.
std::vector<LaunchPair> pairLaunches(const LaunchSite &site,
                                     const LaunchSite &reshaped,
                                     const Kernel &kernel, const Device &device,
                                     const Settings &settings);

} // namespace gpufeat
