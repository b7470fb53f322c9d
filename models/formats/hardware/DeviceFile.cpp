// Reads, checks and writes device files, all from one table of figures.
#include "models/formats/hardware/DeviceFile.h"

#include "models/base/Error.h"
#include "models/base/Json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace gpufeat {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatName = "gpufeat-device";
constexpr int kFormatVersion = 1;

constexpr DeviceFigure kFigures[] = {
    {"multiprocessors", &Device::multiprocessors},
    {"clock_mhz", &Device::clockMhz},
    {"max_threads_per_sm", &Device::maxThreadsPerSm},
    {"max_blocks_per_sm", &Device::maxBlocksPerSm},
    {"registers_per_sm", &Device::registersPerSm},
    {"shared_bytes_per_sm", &Device::sharedBytesPerSm},
    {"max_shared_bytes_per_block", &Device::maxSharedBytesPerBlock},
    {"reserved_shared_bytes_per_block", &Device::reservedSharedBytesPerBlock,
     true},
    {"l1_and_shared_bytes_per_sm", &Device::l1AndSharedBytesPerSm},
    {"l2_bytes", &Device::l2Bytes},
    {"l2_usable_bytes", &Device::l2UsableBytes},
    {"memory_bytes", &Device::memoryBytes},
    {"fp32_lanes", &Device::fp32Lanes},
    {"fp64_lanes", &Device::fp64Lanes},
    {"half_lanes", &Device::halfLanes},
    {"integer_lanes", &Device::integerLanes},
    {"special_lanes", &Device::specialLanes},
    {"tensor_flops", &Device::tensorFlops},
    {"l1_bytes", &Device::l1Bytes},
    {"l2_read_gb_per_second", &Device::l2ReadGbPerSecond},
    {"l2_write_gb_per_second", &Device::l2WriteGbPerSecond},
    {"dram_gb_per_second", &Device::dramGbPerSecond},
    {"arithmetic_latency_cycles", &Device::arithmeticLatencyCycles},
    {"fp64_latency_cycles", &Device::fp64LatencyCycles},
    {"shared_latency_cycles", &Device::sharedLatencyCycles},
    {"l1_latency_cycles", &Device::l1LatencyCycles},
    {"l2_latency_cycles", &Device::l2LatencyCycles},
    {"dram_latency_cycles", &Device::dramLatencyCycles},
    {"empty_kernel_us", &Device::emptyKernelUs},
    {"block_dispatch_ns", &Device::blockDispatchNs},
    {"same_address_atomic_ns", &Device::sameAddressAtomicNs},
};

/// Pairs of figures whose first cannot exceed its second.
constexpr std::pair<std::string_view, std::string_view> kOrderedFigures[] = {
    {"l2_usable_bytes", "l2_bytes"},
    {"max_shared_bytes_per_block", "shared_bytes_per_sm"},
    {"reserved_shared_bytes_per_block", "shared_bytes_per_sm"},
    {"shared_bytes_per_sm", "l1_and_shared_bytes_per_sm"},
    {"max_blocks_per_sm", "max_threads_per_sm"},
};

constexpr std::string_view kTopLevelKeys[] = {
    "format",  "version",  "id",         "name",    "architecture",
    "default", "based_on", "calibrated", "figures", "other_names"};

const DeviceFigure &figureNamed(std::string_view key) {
  const auto *figure = std::ranges::find(kFigures, key, &DeviceFigure::key);
  if (figure == std::end(kFigures))
    throw Error("\"{}\" is no figure of a device", key);
  return *figure;
}

const Json &required(const Json &object, const char *key, Json::value_t type) {
  const auto found = object.find(key);
  if (found == object.end())
    throw Error("\"{}\" is missing", key);
  if ((found->is_number() ? Json::value_t::number_float : found->type()) !=
      type)
    throw Error("\"{}\" must be of type {}, not {}", key,
                Json(type).type_name(), found->dump());
  return *found;
}

unsigned wholeNumber(std::string_view key, double value) {
  if (value < 0 || value != std::floor(value) ||
      value > std::numeric_limits<int>::max())
    throw Error("\"{}\" must be a whole number under 2^31, not {}", key, value);
  return static_cast<unsigned>(value);
}

void setFigure(Device &device, const DeviceFigure &figure, const Json &json) {
  const double value = json.is_number() ? json.get<double>() : -1;
  if (value < 0 || (value == 0 && !figure.mayBeZero))
    throw Error("\"{}\" must be a positive number, not {}", figure.key,
                json.dump());
  if (const auto *whole = std::get_if<unsigned Device::*>(&figure.member))
    device.**whole = wholeNumber(figure.key, value);
  else
    device.*std::get<double Device::*>(figure.member) = value;
}

void readFigures(Device &device, const Json &groups) {
  decltype(Device::sources) sources;
  for (const Json &group : groups) {
    const Json &source = required(group, "source", Json::value_t::string);
    for (const auto &[key, value] : group.items()) {
      if (key == "source")
        continue;
      setFigure(device, figureNamed(key), value);
      if (!sources.emplace(key, source).second)
        throw Error("\"{}\" is given twice", key);
    }
  }
  sources.merge(device.sources);
  device.sources = std::move(sources);
}

void checkFigures(const Device &device) {
  for (const DeviceFigure &figure : kFigures)
    if (!device.sources.contains(figure.key))
      throw Error("\"{}\" is missing; give it, or name a similar device in "
                  "\"based_on\"",
                  figure.key);
  for (const auto &[lesser, greater] : kOrderedFigures)
    if (figureNamed(lesser).of(device) > figureNamed(greater).of(device))
      throw Error("\"{}\" exceeds \"{}\"", lesser, greater);
  if (device.maxThreadsPerSm % 32 != 0)
    throw Error("\"max_threads_per_sm\" must be a multiple of 32");
}

Device readDevice(const Json &json) {
  using Type = Json::value_t;
  if (!json.contains("format") || json["format"] != kFormatName)
    throw Error("not a device file: \"format\" must be \"{}\"", kFormatName);
  if (const Json &version = required(json, "version", Type::number_float);
      version != kFormatVersion)
    throw Error("version {} is not supported; this gpufeat reads version {}",
                version.dump(), kFormatVersion);
  for (const auto &entry : json.items())
    if (std::ranges::count(kTopLevelKeys, entry.key()) == 0)
      throw Error("unknown key \"{}\"", entry.key());

  Device device;
  if (json.contains("based_on"))
    device = bundledDevice(
        required(json, "based_on", Type::string).get<std::string>());
  device.id = required(json, "id", Type::string);
  device.name = required(json, "name", Type::string);
  device.otherNames.clear();
  if (json.contains("other_names"))
    device.otherNames = required(json, "other_names", Type::array);
  if (device.architecture == 0 || json.contains("architecture"))
    device.architecture = wholeNumber(
        "architecture", required(json, "architecture", Type::number_float));
  if (device.architecture < 10)
    throw Error("\"architecture\" must be like 86, for sm_86");
  const auto flag = [&](const char *key) {
    return json.contains(key) && required(json, key, Type::boolean) == true;
  };
  device.calibrated = flag("calibrated");
  device.defaultOfArchitecture = flag("default");
  readFigures(device, required(json, "figures", Type::array));
  checkFigures(device);
  return device;
}

} // namespace

double DeviceFigure::of(const Device &device) const {
  return std::visit([&](auto field) -> double { return device.*field; },
                    member);
}

std::span<const DeviceFigure> deviceFigures() { return kFigures; }

Device parseDevice(std::string_view json, std::string_view origin) {
  try {
    return readDevice(parseJson(json));
  } catch (const Json::exception &error) {
    throw Error("{}: not valid JSON: {:.200}", origin, causeOf(error));
  } catch (const Error &error) {
    throw Error("{}: {}", origin, error.what());
  }
}

std::string formatDevice(const Device &device) {
  using Json = nlohmann::ordered_json;
  Json groups = Json::array();
  for (const DeviceFigure &figure : kFigures) {
    const auto known = device.sources.find(figure.key);
    const Json source = known == device.sources.end() ? "" : known->second;
    auto group = std::find_if(groups.begin(), groups.end(), [&](Json &other) {
      return other["source"] == source;
    });
    if (group == groups.end())
      group = groups.insert(group, Json{{"source", source}});
    const double value = figure.of(device);
    (*group)[figure.key] = value == std::floor(value) && value < 0x1p63
                               ? Json(static_cast<std::int64_t>(value))
                               : Json(value);
  }
  Json json = {{"format", kFormatName},
               {"version", kFormatVersion},
               {"id", device.id},
               {"name", device.name},
               {"architecture", device.architecture},
               {"default", device.defaultOfArchitecture},
               {"calibrated", device.calibrated},
               {"figures", groups}};
  if (!device.otherNames.empty())
    json["other_names"] = device.otherNames;
  return json.dump(2) + '\n';
}

} // namespace gpufeat
