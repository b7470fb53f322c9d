// A machine with an OpenACC compiler, as its data file describes it.
#pragma once

#include "models/formats/hardware/Device.h"
#include "models/formats/launch/Settings.h"
#include "models/formats/report/OpenAccFunction.h"

#include <filesystem>
#include <span>

namespace gpufeat::offload {

/// One call of a function, measured on either side or on both.
struct Timing {
  std::string function, source;
  Settings sizes;
  std::optional<double> hostUs, deviceUs;
  /// The figures were fitted to it. Any other corrects its own function.
  bool benchmark = false;
};

/// What PCIe 5 gives an H100.
constexpr double kPinnedGbPerSecond = 55;

struct System {
  std::string id, hostName, compilerName;
  std::string deviceName; ///< As the file has it: an id or a path.
  Device device;
  Mapping mapping = Mapping::Gcc;
  std::vector<Timing> timings;

  double threads = 0, clockMhz = 0, vectorBytes = 0;
  double l1Bytes = 0, l2Bytes = 0, l3Bytes = 0, tlbPages = 0;
  double instructionsPerCycle = 0, flopsPerCycle = 0;
  double addCycles = 0, multiplyCycles = 0, divideCycles = 0;
  double libraryCycles = 0, loopCycles = 0, callUs = 0;
  double l2GbPerSecond = 0, l3GbPerSecond = 0, dramGbPerSecond = 0;
  double l2StrideNs = 0, l3StrideNs = 0, dramStrideNs = 0, pageWalkNs = 0;
  double allThreadsGbPerSecond = 0, forkUs = 0;

  double uploadGbPerSecond = 0, downloadGbPerSecond = 0;
  double stagingGbPerSecond = 0, copyUs = 0;
  double pinnedGbPerSecond = kPinnedGbPerSecond; ///< Optional in a file.

  double vectorLength = 0, gangsPerMultiprocessor = 0;
  double launchUs = 0, scalarUs = 0, allocationUs = 0;
  double pageUs = 0, pageBytes = 0, reductionUs = 0, kernelFactor = 0;

  /// Nine in ten times, and ratios of the two, are right within these factors.
  double hostFactor = 0, deviceFactor = 0, ratioFactor = 0;
};

struct SystemFigure {
  std::string_view section, key;
  double System::*member;
  /// What such hardware usually has, and the logarithm's standard deviation.
  /// Only a figure that has these is fitted.
  double prior = 0, spread = 0;

  bool isOfHost() const { return section == "host"; }
};

std::span<const SystemFigure> systemFigures();

constexpr std::string_view kDefaultSystem = "xeon-h100-gcc";

/// A bundled system by its id, or a file.
System findSystem(std::string_view idOrPath);
/// Refuses a figure that is missing, unknown or impossible. A device's path
/// is from `folder`.
System parseSystem(std::string_view json, const std::filesystem::path &folder);
std::string formatSystem(const System &system);

/// A table with `function`, `host_us` or `device_us`, and a column for each
/// size.
std::vector<Timing> readTimings(const std::filesystem::path &path);

} // namespace gpufeat::offload
