// From a kernel and a launch to a time, a range and their causes.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Assumption.h"
#include "models/formats/launch/Launch.h"
#include "models/formats/program/Kernel.h"
#include "models/kernel/execute/Effort.h"
#include "models/kernel/predict/Model.h"

#include <filesystem>
#include <memory>

namespace gpufeat {

struct Evidence;
struct Execution;
struct Plan;

/// The model that is compiled in.
std::shared_ptr<const Model> bundledModel();
/// Throws for a missing, damaged or mismatched model.
std::shared_ptr<const Model> loadModel(const std::filesystem::path &folder);

/// Beside `kLimitNames`: the link to the host's memory.
constexpr std::string_view kLinkLimit = "link";

/// The time that one resource alone would allow.
struct Bound {
  std::string_view limit; ///< "dram", "l2", "fp32", "latency", "launch", ...
  double timeUs = 0;
};

struct Prediction {
  /// Parameters whose unknown value the work depends on. Unless this is empty,
  /// nothing else here is filled in.
  std::vector<unsigned> unsetParameters;

  Ranged timeUs;
  std::vector<Bound> bounds; ///< Largest first: the first is the limit.
  bool dataDependent = false;
  /// The instructions, opcodes and callees whose time is left out.
  std::vector<std::string> unmodelled;
  bool isLowerBound = false;           ///< Then `timeUs` has no upper end.
  std::vector<Assumption> assumptions; ///< Weightiest first.
  Features features;
  CodeProvenance provenance;
  Launch launch; ///< That the features are of, with its hints.
  std::shared_ptr<const Evidence> evidence; ///< Large: drop it if not needed.
};

/// Runs the stages of a prediction, in order. Without a model it ends with the
/// features, and leaves the time and the bounds empty.
///
/// `plan` is that of the kernel's program. Safe to call from several threads.
/// Throws for a launch that the GPU would refuse. What the launch was
/// `observed` to do is moved from, and takes the place of a sample.
Prediction predict(const Kernel &kernel, const Plan &plan, const Launch &launch,
                   const Device &device, const Model *model,
                   Cache cache = Cache::Warm, const Effort &effort = {},
                   Execution *observed = nullptr);

} // namespace gpufeat
