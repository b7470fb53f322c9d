// The bundled devices, and how a device is chosen by name or architecture.
#include "models/formats/hardware/Device.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/base/Text.h"
#include "models/formats/hardware/DeviceFile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <tuple>

namespace gpufeat {
namespace {

constexpr std::uint64_t kMaxDeviceFileBytes = 1 << 20;

constexpr std::string_view kBundledFiles[] = {
#include "BundledDevices.inc"
};

/// "RTX 3090", "rtx-3090" and "rtx3090" are one name.
std::string lettersAndDigits(std::string_view name) {
  std::string result;
  for (const unsigned char c : name)
    if (std::isalnum(c))
      result += static_cast<char>(std::tolower(c));
  return result;
}

const Device *lookUp(std::string_view name) {
  const std::string wanted = lettersAndDigits(name);
  const auto isWanted = [&](std::string_view own) {
    return wanted == lettersAndDigits(own);
  };
  for (const Device &device : bundledDevices())
    if (isWanted(device.id) || isWanted(device.name) ||
        std::ranges::any_of(device.otherNames, isWanted))
      return &device;
  return nullptr;
}

} // namespace

const std::vector<Device> &bundledDevices() {
  static const std::vector<Device> devices = [] {
    std::vector<Device> parsed;
    for (const std::string_view file : kBundledFiles)
      parsed.push_back(parseDevice(file, "a bundled device"));
    std::ranges::sort(parsed, {}, [](const Device &device) {
      return std::tie(device.architecture, device.id);
    });
    return parsed;
  }();
  return devices;
}

const Device &bundledDevice(std::string_view name) {
  if (const Device *device = lookUp(name))
    return *device;
  std::vector<std::string_view> ids;
  for (const Device &device : bundledDevices())
    ids.emplace_back(device.id);
  throw Error("unknown device '{}'; the bundled ones are {}", name,
              fmt::join(ids, ", "));
}

/// L2 and the block scheduler follow the SMs' clock. DRAM has its own, so its
/// rate and its part of a load's latency stay as they are in real time.
Device atClock(Device device, double clockMhz) {
  constexpr double kLowestMhz = 100, kHighestMhz = 5000;
  if (!(clockMhz >= kLowestMhz && clockMhz <= kHighestMhz))
    throw Error("a clock is given in MHz, from {} to {}, not as {}", kLowestMhz,
                kHighestMhz, clockMhz);
  const double speed = clockMhz / device.clockMhz;
  if (speed == 1)
    return device;
  device.clockMhz = clockMhz;
  for (double *rate : {&device.l2ReadGbPerSecond, &device.l2WriteGbPerSecond})
    *rate *= speed;
  for (double *time : {&device.emptyKernelUs, &device.blockDispatchNs,
                       &device.sameAddressAtomicNs})
    *time /= speed;
  device.dramLatencyCycles =
      std::lerp(device.l2LatencyCycles, device.dramLatencyCycles, speed);
  device.id += fmt::format("@{}", clockMhz);
  device.name += fmt::format(" at {} MHz", clockMhz);
  device.sources["clock_mhz"] = "given by the user";
  device.calibrated = false;
  return device;
}

Device findDevice(std::string_view idOrPath) {
  std::error_code ignored;
  if (const std::size_t at = idOrPath.rfind('@');
      at != std::string_view::npos &&
      !std::filesystem::exists(idOrPath, ignored))
    if (const auto clockMhz = parseNumber(idOrPath.substr(at + 1)))
      return atClock(findDevice(idOrPath.substr(0, at)),
                     static_cast<double>(*clockMhz));
  const bool isPath =
      idOrPath.find_first_of("/.") != std::string_view::npos ||
      (!lookUp(idOrPath) && std::filesystem::exists(idOrPath, ignored));
  return isPath ? parseDevice(readFile(idOrPath, kMaxDeviceFileBytes), idOrPath)
                : bundledDevice(idOrPath);
}

const Device &defaultDevice(unsigned architecture) {
  return *std::ranges::min_element(
      bundledDevices(), {}, [architecture](const Device &device) {
        const auto [low, high] = std::minmax(architecture, device.architecture);
        const bool otherGeneration = low / 10 != high / 10;
        return std::tuple(otherGeneration, high - low,
                          !device.defaultOfArchitecture);
      });
}

} // namespace gpufeat
