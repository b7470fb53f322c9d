// Puts times, counts and reasons into words.
#include "models/launches/answer/Describe.h"

#include <fmt/ranges.h>

#include <array>

namespace gpufeat {
namespace {

struct Unit {
  std::string_view name;
  double microseconds;
};

Unit unitFor(double microseconds) {
  // From here on, three digits round up to the next unit.
  constexpr double kAlmostOne = 0.9995;
  for (const Unit unit : {Unit{"s", 1e6}, Unit{"ms", 1e3}})
    if (microseconds >= kAlmostOne * unit.microseconds)
      return unit;
  return {"µs", 1};
}

std::string threeDigits(double value) {
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f}", value, decimals);
}

} // namespace

std::string describeTime(double microseconds) {
  const Unit unit = unitFor(microseconds);
  return fmt::format("{} {}", threeDigits(microseconds / unit.microseconds),
                     unit.name);
}

std::string describeRange(const Ranged &timeUs) {
  if (!timeUs.isBounded())
    return describeTime(timeUs.low) + " or more";
  const Unit unit = unitFor(timeUs.low);
  const bool sameUnit = unit.name == unitFor(timeUs.high).name;
  return fmt::format("{} to {}",
                     sameUnit ? threeDigits(timeUs.low / unit.microseconds)
                              : describeTime(timeUs.low),
                     describeTime(timeUs.high));
}

std::string describeDimensions(const Dim3 &dimensions) {
  const auto [x, y, z] = dimensions;
  if (z != 1)
    return fmt::format("{}x{}x{}", x, y, z);
  return y != 1 ? fmt::format("{}x{}", x, y) : fmt::to_string(x);
}

std::string describeSettings(const Settings &settings) {
  std::vector<std::string> parts;
  for (const auto &[name, value] : settings)
    parts.push_back(fmt::format("{}={}", name, value));
  return fmt::to_string(fmt::join(parts, " "));
}

std::string describeMissingTime(const Answer &answer,
                                std::string_view setOption) {
  if (!answer.error.empty())
    return answer.error;
  if (answer.unset.empty())
    return answer.note;
  return fmt::format(
      "the time depends on {}: add {}{}=VALUE", fmt::join(answer.unset, ", "),
      setOption, fmt::join(answer.unset, fmt::format("=VALUE {}", setOption)));
}

std::string describeCount(const Answer &answer) {
  if (!answer.countNeeds.empty())
    return fmt::format("how often depends on {}",
                       fmt::join(answer.countNeeds, ", "));
  if (answer.count.value_or(1) == 1)
    return "";
  if (answer.count == 0)
    return "never launched";
  return fmt::format("{}{} launches",
                     answer.launchesDiffer ? "the mean of " : "",
                     *answer.count);
}

std::string describeAssumption(const Assumption &assumption) {
  std::string text = assumption.text;
  if (const auto &place = assumption.location; place.line)
    text += fmt::format(" ({}:{})",
                        std::filesystem::path(place.file).filename().string(),
                        place.line);
  if (assumption.hint.starts_with("--set"))
    text += fmt::format(" (change it with {})", assumption.hint);
  else if (!assumption.hint.empty())
    text += fmt::format(", unless hinted with {}", assumption.hint);
  return text;
}

std::string shortName(const std::string &name) {
  constexpr size_t kLongestArguments = 80;
  const size_t open = name.find('<');
  return open != std::string::npos && name.size() - open > kLongestArguments
             ? name.substr(0, open) + "<…>"
             : name;
}

std::string shortPath(const std::string &path) {
  std::error_code error;
  const std::string folder = std::filesystem::current_path(error) / "";
  return !error && path.starts_with(folder) ? path.substr(folder.size()) : path;
}

} // namespace gpufeat
