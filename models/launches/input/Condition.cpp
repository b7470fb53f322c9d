// Reads named numbers from a launch's arguments and geometry, and compares
// them.
#include "models/launches/input/Condition.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using Kind = Parameter::Kind;

struct Scalar {
  size_t parameter, offset;
  Parameter type;
  bool isUnsigned = false;
};

std::optional<Scalar> findScalar(std::string_view name, const Kernel &kernel) {
  for (const NamedBuffer &field : kernel.scalars)
    if (field.name == name && field.element.size() == 2)
      return Scalar{
          field.parameter,
          field.offset,
          {.kind = field.element[0] == 'f' ? Kind::Float : Kind::Integer,
           .bytes = static_cast<unsigned char>(field.element[1] - '0')},
          field.element[0] == 'u'};
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    if (const Parameter &parameter = kernel.parameters[i];
        (parameter.kind == Kind::Integer || parameter.kind == Kind::Float) &&
        parameterName(kernel, i) == name)
      return Scalar{i, 0, parameter};
  return std::nullopt;
}

std::optional<double> extent(std::string_view name, const Launch &launch) {
  for (const auto &[prefix, extents] :
       {std::pair<std::string_view, Dim3>{"grid_", launch.grid},
        {"block_", launch.block}})
    if (name.starts_with(prefix))
      for (const auto &[axis, value] :
           {std::pair{"x", extents.x}, {"y", extents.y}, {"z", extents.z}})
        if (name.substr(prefix.size()) == axis)
          return static_cast<double>(value);
  return std::nullopt;
}

} // namespace

std::optional<double> launchNumber(std::string_view name, const Launch &launch,
                                   const Kernel &kernel) {
  const auto scalar = findScalar(name, kernel);
  if (!scalar)
    return extent(name, launch);
  if (scalar->parameter >= launch.arguments.size())
    return std::nullopt;
  const Argument &whole = launch.arguments[scalar->parameter];
  Argument part;
  for (size_t i = scalar->offset; part.bytes.size() < scalar->type.bytes; ++i) {
    if (i >= whole.bytes.size() ||
        (i < whole.unknown.size() && whole.unknown[i]))
      return std::nullopt;
    part.bytes.push_back(whole.bytes[i]);
  }
  auto number = argumentNumber(part, scalar->type);
  if (number && *number < 0 && scalar->isUnsigned)
    *number += std::ldexp(1.0L, static_cast<int>(8 * scalar->type.bytes));
  return number;
}

Condition::Condition(std::string_view text) {
  const size_t start = std::min(text.find_first_of("<>=!"), text.size());
  const size_t end =
      std::min(text.find_first_not_of("<>=!", start), text.size());
  subject = trim(text.substr(0, start));
  relation = text.substr(start, end - start);
  for (const std::string_view formula : splitWords(text.substr(end), "|"))
    alternatives.emplace_back(formula);
  const bool orders = relation == "<" || relation == "<=" || relation == ">" ||
                      relation == ">=";
  if (subject.empty() || alternatives.empty() ||
      !(relation == "=" || (orders && alternatives.size() == 1)))
    throw Error("'{:.60}' is not a condition such as n=1, n=1|2 or n<=3", text);
}

bool Condition::fits(const Kernel &kernel) const {
  return findScalar(subject, kernel) || extent(subject, {});
}

bool Condition::holds(const Kernel &kernel, const ValueOfName &valueOf) const {
  // A float argument of 0.1 is to equal the 0.1 in the condition.
  const auto scalar = findScalar(subject, kernel);
  const bool single = scalar && scalar->type.kind == Kind::Float &&
                      scalar->type.bytes == sizeof(float);
  const auto rounded = [&](double value) -> double {
    return single ? static_cast<float>(value) : value;
  };
  const double left = rounded(valueOf(subject));
  bool any = false;
  for (const std::string &formula : alternatives) {
    const double right = rounded(evaluateFormula(formula, valueOf));
    any |= (left == right && relation.ends_with('=')) ||
           (left < right && relation.starts_with('<')) ||
           (left > right && relation.starts_with('>'));
  }
  return any;
}

} // namespace gpufeat
