// A GPU, as its data file describes it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpufeat {

/// Rates are for one SM in one cycle unless their name says otherwise.
struct Device {
  std::string id;   ///< "h100"
  std::string name; ///< "NVIDIA H100 80GB HBM3"
  /// What the driver calls other cards that have the same figures.
  std::vector<std::string> otherNames;
  unsigned architecture = 0;
  bool calibrated = false; ///< Measured, as opposed to from a data sheet.
  bool defaultOfArchitecture = false;
  /// Where each figure comes from, by its key in `deviceFigures()`.
  std::map<std::string, std::string, std::less<>> sources;

  unsigned multiprocessors = 0;
  double clockMhz = 0;
  unsigned maxThreadsPerSm = 0, maxBlocksPerSm = 0, registersPerSm = 0;
  unsigned sharedBytesPerSm = 0, maxSharedBytesPerBlock = 0;
  unsigned reservedSharedBytesPerBlock = 0;
  double l1AndSharedBytesPerSm = 0, l2Bytes = 0, memoryBytes = 0;
  /// The footprint that still stays in L2 from one launch to the next.
  double l2UsableBytes = 0;

  double fp32Lanes = 0, fp64Lanes = 0, halfLanes = 0, integerLanes = 0;
  double specialLanes = 0;
  double tensorFlops = 0; ///< Dense FP16 through mma.sync.
  double l1Bytes = 0;     ///< Through the L1 and shared-memory data path.
  double l2ReadGbPerSecond = 0, l2WriteGbPerSecond = 0, dramGbPerSecond = 0;

  double arithmeticLatencyCycles = 0, fp64LatencyCycles = 0;
  double sharedLatencyCycles = 0, l1LatencyCycles = 0;
  double l2LatencyCycles = 0, dramLatencyCycles = 0;
  double emptyKernelUs = 0, blockDispatchNs = 0;
  double sameAddressAtomicNs = 0;
};

const std::vector<Device> &bundledDevices();

/// By id or full name, in any letter case. Throws where there is none.
const Device &bundledDevice(std::string_view name);

/// The same GPU with its SMs at another clock.
Device atClock(Device device, double clockMhz);

/// A bundled device, or a user's device file by path. "h100@1590" gives it at
/// that clock.
Device findDevice(std::string_view idOrPath);

/// The commonest device of an architecture, or of the nearest one known.
const Device &defaultDevice(unsigned architecture);

} // namespace gpufeat
