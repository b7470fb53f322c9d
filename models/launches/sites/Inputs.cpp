// Matches settings to a site's names, and CUDA's property names to a device.
#include "models/launches/sites/Inputs.h"

#include "models/base/Error.h"

#include <cmath>

namespace gpufeat {

std::map<std::string, std::vector<std::string>>
spellingsOf(const Expressions &expressions) {
  std::map<std::string, Names> endingIn;
  for (const Expression &node : expressions)
    if (node.operation == Operation::Named)
      endingIn[node.text.substr(node.text.rfind('.') + 1)].insert(node.text);
  std::map<std::string, std::vector<std::string>> spellings;
  for (const auto &[field, names] : endingIn)
    for (const std::string &name : names) {
      spellings[name] = {name};
      if (names.size() == 1)
        spellings[name].push_back(field);
    }
  return spellings;
}

Bits settingAs(std::string_view name, double value, Scalar type) {
  if (!isReal(type) && value != std::trunc(value))
    throw Error("'{}' is an integer and cannot be set to {}", name, value);
  const MaybeBits bits = fromDouble(value, type);
  if (!bits)
    throw Error("{} does not fit '{}', {} {}-bit integer", value, name,
                isSigned(type) ? "a signed" : "an unsigned",
                8 * byteSize(type));
  return *bits;
}

std::optional<double> deviceProperty(const Device &device,
                                     std::string_view name) {
  // The bare numbers are the same for every GPU that CUDA supports.
  const std::map<std::string_view, double> properties{

      {"warpSize", 32},
      {"maxThreadsPerBlock", 1024},
      {"maxThreadsDim[0]", 1024},
      {"maxThreadsDim[1]", 1024},
      {"maxThreadsDim[2]", 64},
      {"maxGridSize[0]", INT32_MAX},
      {"maxGridSize[1]", 65535},
      {"maxGridSize[2]", 65535},
      {"sharedMemPerBlock", 49152},
      {"totalConstMem", 65536},
      {"regsPerBlock", 65536},
      {"cooperativeLaunch", 1},
      {"major", device.architecture / 10U},
      {"minor", device.architecture % 10U},
      {"multiProcessorCount", device.multiprocessors},
      {"maxThreadsPerMultiProcessor", device.maxThreadsPerSm},
      {"maxBlocksPerMultiProcessor", device.maxBlocksPerSm},
      {"regsPerMultiprocessor", device.registersPerSm},
      {"sharedMemPerMultiprocessor", device.sharedBytesPerSm},
      {"sharedMemPerBlockOptin", device.maxSharedBytesPerBlock},
      {"l2CacheSize", device.l2Bytes},
      {"totalGlobalMem", device.memoryBytes},
      {"clockRate", device.clockMhz * 1000}};
  const auto found = properties.find(name);
  return found == properties.end() ? std::nullopt
                                   : std::optional(found->second);
}

ExpressionEvaluator::Lookup inputsOf(const Expressions &expressions,
                                     const Device &device,
                                     const Settings &settings) {
  return [&device, &settings, spellings = spellingsOf(expressions)](
             const Expression &node) -> MaybeBits {
    if (node.operation == Operation::Property) {
      const auto property = deviceProperty(device, node.text);
      return property ? fromDouble(*property, node.type) : std::nullopt;
    }
    for (const std::string &spelling : spellings.at(node.text))
      if (const auto found = settings.find(spelling); found != settings.end())
        return settingAs(spelling, found->second, node.type);
    return std::nullopt;
  };
}

} // namespace gpufeat
