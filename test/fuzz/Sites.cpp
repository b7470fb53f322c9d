// A launch site, bound with none of its names set and with all of them.
#include "models/base/Json.h"
#include "models/launches/sites/Binding.h"
#include "test/fuzz/Fuzz.h"

#include <nlohmann/json.hpp>

void gpufeat::fuzz(std::string_view input) {
  LaunchSite site;
  try {
    site = parseJson(input);
  } catch (const nlohmann::json::exception &) {
    return;
  }
  const Kernel kernel{.parameters = std::vector(
                          12, Parameter{.name = "argument", .bytes = 64})};
  Settings all;
  for (const std::string &name : settableNames(site, kernel))
    all[name] = 20;
  static const Device &device = bundledDevice("h100");
  for (const Settings &settings : {Settings(), all})
    for (const auto &[launch, weight] :
         bindSite(site, kernel, device, settings).launches)
      require(weight >= 0 && weight < 1.001, "a weight is a share");
}
