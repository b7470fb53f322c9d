// Expands lists and ranges of values into their combinations.
#include "models/launches/input/Assignments.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <cmath>

namespace gpufeat {
namespace {

constexpr size_t kMaxCombinations = 100'000;
/// Lets a range in steps of 0.1 reach its last value despite rounding.
constexpr double kStepTolerance = 1e-9;

double parseValue(std::string_view text) {
  if (text == "true" || text == "false")
    return text == "true";
  const auto number = parseNumber(text);
  if (!number || !std::isfinite(*number))
    throw Error("'{}' is not a number", text);
  if (text.size() > 1 && text.starts_with("00"))
    throw Error("write numbers without a thousands separator");
  return static_cast<double>(*number);
}

void appendRange(std::string range, std::vector<double> &values) {
  if (const size_t dots = range.find(".."); dots != std::string::npos)
    range.replace(dots, 2, ":");
  auto parts = splitWords(range, ":");
  if (parts.size() == 1 && range.find(':') == std::string::npos) {
    values.push_back(parseValue(parts[0]));
    return;
  }
  if (parts.size() == 2)
    parts.emplace_back("1");
  if (parts.size() != 3)
    throw Error("a range is FIRST:LAST, FIRST:LAST:STEP or FIRST:LAST:xFACTOR");
  const bool geometric = parts[2].starts_with('x') || parts[2].starts_with('*');
  const double first = parseValue(parts[0]);
  const double last = parseValue(parts[1]);
  const double step = parseValue(parts[2].substr(geometric));
  if (last < first || step <= (geometric ? 1 : 0) || (geometric && first <= 0))
    throw Error("the range does not rise from {} to {}", first, last);
  const double steps = geometric ? std::log(last / first) / std::log(step)
                                 : (last - first) / step;
  if (steps >= kMaxCombinations)
    throw Error("more than {} values", kMaxCombinations);
  for (unsigned i = 0; i <= steps + kStepTolerance; ++i)
    values.push_back(geometric ? first * std::pow(step, i) : first + i * step);
}

void combine(std::vector<Settings> &combinations, std::string_view assignment) {
  const size_t equals = assignment.find('=');
  const std::string name(trim(assignment.substr(0, equals)));
  std::vector<double> values;
  if (equals != std::string_view::npos)
    for (const auto item : splitWords(assignment.substr(equals + 1), ","))
      appendRange(std::string(item), values);
  if (name.empty() || values.empty())
    throw Error("expected NAME=VALUE");
  if (combinations.front().contains(name))
    throw Error("{} is set twice", name);
  if (combinations.size() * values.size() > kMaxCombinations)
    throw Error("more than {} combinations", kMaxCombinations);
  std::vector<Settings> extended;
  for (const Settings &settings : combinations)
    for (const double value : values)
      extended.emplace_back(settings)[name] = value;
  combinations = std::move(extended);
}

} // namespace

std::vector<Settings>
parseSettings(const std::vector<std::string> &assignments) {
  std::vector<Settings> combinations(1);
  for (const std::string &assignment : assignments)
    try {
      combine(combinations, assignment);
    } catch (const Error &error) {
      throw Error("cannot set '{}': {}", assignment, error.what());
    }
  return combinations;
}

} // namespace gpufeat
