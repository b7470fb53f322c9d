// The places in the host code that launch a kernel or copy data, with all that
// the compiler could tell about them.
#pragma once

#include "models/formats/program/SourceLocation.h"
#include "models/formats/report/CopyRoute.h"
#include "models/formats/report/Expression.h"

#include <nlohmann/json_fwd.hpp>

namespace gpufeat {

struct HostLoop {
  Term counter = 0; ///< A variable that runs from 0 to `trips` - 1.
  Term trips = 0;
  SourceLocation location;
};

struct HostBranch {
  Term condition = 0;
  SourceLocation location;
};

/// A scalar argument, or one scalar inside a by-value struct.
struct ArgumentPiece {
  unsigned parameter = 0, offset = 0;
  Term value = 0;
};

/// What the host put into a buffer that the kernel receives.
struct HostFill {
  unsigned parameter = 0, offset = 0;
  std::string variable; ///< Mangled; set for a __constant__ or __device__ one.
  Term index = 0;       ///< The variable that `element` is a function of.
  Term element = 0, elements = 0;
  Term valid = 0; ///< Whether the fill covers the buffer.
  SourceLocation location;
};

/// One chain of calls that leads to a place in the host code.
struct HostPath {
  std::vector<HostLoop> loops; ///< Outermost first.
  std::vector<HostBranch> branches;
};

/// A path to a launch, with what it launches.
struct SitePath : HostPath {
  std::array<Term, 3> grid{}, block{};
  Term sharedBytes = 0;
  std::vector<ArgumentPiece> arguments;
  std::vector<HostFill> fills;
  /// The function that the chain starts in, where that is not `main`.
  std::string entry;
};

struct LaunchSite {
  /// Mangled as on the device, but without the `__intern__…` suffix that
  /// -fgpu-rdc gives a static kernel. Empty where the kernel is chosen at run
  /// time from outside the file.
  std::string kernel;
  std::string kernelName; ///< Readable, for a kernel defined in another file.
  SourceLocation location;
  Expressions expressions;
  std::vector<SitePath> paths; ///< In program order; none for dead code.
};

struct CopyPath : HostPath {
  Term bytes = 0;
};

/// A place that copies between the host and the GPU.
struct CopySite {
  SourceLocation location;
  CopyRoute route;
  Expressions expressions;
  std::vector<CopyPath> paths;
};

void to_json(nlohmann::json &json, const CopySite &site);
/// Throws as for a launch site.
void from_json(const nlohmann::json &json, CopySite &site);

void to_json(nlohmann::json &json, const LaunchSite &site);
/// Throws for a site that could not be bound safely.
void from_json(const nlohmann::json &json, LaunchSite &site);

} // namespace gpufeat
