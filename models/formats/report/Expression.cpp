// Expressions as JSON: one array a node, [operation, type, operands…, payload].
#include "models/formats/report/Expression.h"

#include "models/base/Error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace gpufeat {
namespace {

using namespace std::string_view_literals;

constexpr std::array kOperationNames{
    "constant"sv,  "unknown"sv, "buffer"sv, "variable"sv, "device"sv,
    "named"sv,     "default"sv, "random"sv, "convert"sv,  "ceil"sv,
    "floor"sv,     "round"sv,   "sqrt"sv,   "cbrt"sv,     "log"sv,
    "log2"sv,      "log10"sv,   "exp"sv,    "add"sv,      "sub"sv,
    "mul"sv,       "div"sv,     "rem"sv,    "shl"sv,      "shr"sv,
    "and"sv,       "or"sv,      "xor"sv,    "less"sv,     "equal"sv,
    "min"sv,       "max"sv,     "pow"sv,    "select"sv,   "search"sv,
    "recurrence"sv};
static_assert(kOperationNames.size() ==
              static_cast<std::size_t>(Operation::Recurrence) + 1);

constexpr std::array kScalarNames{"bool"sv, "i8"sv,  "u8"sv,  "i16"sv,
                                  "u16"sv,  "i32"sv, "u32"sv, "i64"sv,
                                  "u64"sv,  "ptr"sv, "f32"sv, "f64"sv};

template <class Enum>
Enum fromName(const auto &names, const nlohmann::json &json) {
  const auto &name = json.get_ref<const std::string &>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error("an expression has the unknown word '{}'", name);
  return static_cast<Enum>(found - names.begin());
}

bool hasText(Operation operation) {
  return operation == Operation::Named || operation == Operation::Property;
}

unsigned boundVariables(Operation operation) {
  if (operation == Operation::Recurrence)
    return 2;
  return operation == Operation::Search ? 1 : 0;
}

/// JSON has no infinity and no NaN, so those keep their bits.
nlohmann::json constantToJson(const Expression &node) {
  const auto real = std::bit_cast<double>(node.bits);
  if (isReal(node.type) && std::isfinite(real))
    return real;
  return node.bits;
}

std::int64_t constantFromJson(const nlohmann::json &json, Scalar type) {
  if (isReal(type) &&
      (json.is_number_float() ||
       std::isfinite(std::bit_cast<double>(json.get<std::int64_t>()))))
    return std::bit_cast<std::int64_t>(json.get<double>());
  if (!json.is_number_integer())
    throw Error("an integer constant holds {}", json.type_name());
  return json.get<std::int64_t>();
}

} // namespace

unsigned operandCount(Operation operation) {
  using enum Operation;
  if (operation <= Property)
    return 0;
  if (operation == Recurrence)
    return 5;
  if (operation >= Select)
    return 3;
  return operation == Random || operation >= Add ? 2 : 1;
}

unsigned byteSize(Scalar type) {
  constexpr std::array kSizes{1U, 1U, 1U, 2U, 2U, 4U, 4U, 8U, 8U, 8U, 4U, 8U};
  return kSizes[static_cast<std::size_t>(type)];
}

nlohmann::json expressionsToJson(const Expressions &expressions) {
  auto json = nlohmann::json::array();
  for (const Expression &node : expressions) {
    auto &row = json.emplace_back(nlohmann::json::array());
    row.push_back(kOperationNames[static_cast<std::size_t>(node.operation)]);
    row.push_back(kScalarNames[static_cast<std::size_t>(node.type)]);
    for (unsigned i = 0; i < operandCount(node.operation); ++i)
      row.push_back(node.operands[i]);
    if (node.operation == Operation::Constant)
      row.push_back(constantToJson(node));
    else if (hasText(node.operation) ||
             (node.operation == Operation::Buffer && !node.text.empty()))
      row.push_back(node.text);
  }
  return json;
}

Expressions expressionsFromJson(const nlohmann::json &json) {
  Expressions expressions;
  std::vector<unsigned> depths;
  for (const auto &row : json.get_ref<const nlohmann::json::array_t &>()) {
    Expression node{fromName<Operation>(kOperationNames, row.at(0)),
                    fromName<Scalar>(kScalarNames, row.at(1))};
    const unsigned operands = operandCount(node.operation);
    unsigned depth = 1;
    for (unsigned i = 0; i < operands; ++i) {
      const Term operand = termFromJson(row.at(2 + i), expressions);
      if (i < boundVariables(node.operation) &&
          expressions[operand].operation != Operation::Varying)
        throw Error("an expression iterates over what is no variable");
      node.operands[i] = operand;
      depth = std::max(depth, depths[operand] + 1);
    }
    if (depth > kMaxExpressionDepth)
      throw Error("an expression is nested deeper than {}",
                  kMaxExpressionDepth);
    if (node.operation == Operation::Constant)
      node.bits = constantFromJson(row.at(2), node.type);
    else if (hasText(node.operation) ||
             (node.operation == Operation::Buffer && row.size() > 2))
      row.at(2 + operands).get_to(node.text);
    expressions.push_back(std::move(node));
    depths.push_back(depth);
  }
  return expressions;
}

Term termFromJson(const nlohmann::json &json, const Expressions &expressions) {
  if (!json.is_number_integer() ||
      json.get<std::uint64_t>() >= expressions.size())
    throw Error("a launch site refers to an expression that it lacks");
  return json.get<Term>();
}

} // namespace gpufeat
