// The bundled devices, and how a device is chosen by name or architecture.
#include "models/formats/hardware/Device.h"

#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/formats/hardware/DeviceFile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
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
  for (const Device &device : bundledDevices())
    if (wanted == lettersAndDigits(device.id) ||
        wanted == lettersAndDigits(device.name))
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

Device findDevice(std::string_view idOrPath) {
  std::error_code ignored;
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
