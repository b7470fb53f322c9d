// Evaluates a formula by recursive descent.
#include "models/launches/input/Formula.h"

#include "models/base/Error.h"
#include "models/base/Text.h"

#include <cctype>
#include <charconv>

namespace gpufeat {
namespace {

/// Bounds the recursion.
constexpr size_t kMaxFormulaLength = 1000;

struct Evaluator {
  std::string_view whole;
  const ValueOfName &valueOf;
  std::string_view rest = whole;

  [[noreturn]] void fail() const {
    throw Error("'{:.60}' is not a number or a formula", whole);
  }

  bool skip(char c) {
    rest = trim(rest);
    const bool found = rest.starts_with(c);
    rest.remove_prefix(found);
    return found;
  }

  double factor() {
    if (skip('-'))
      return -factor();
    if (skip('(')) {
      const double value = sum();
      if (!skip(')'))
        fail();
      return value;
    }
    if (rest.empty())
      fail();
    if (std::isalpha(static_cast<unsigned char>(rest[0])) || rest[0] == '_') {
      const auto name = rest.substr(0, rest.find_first_of("+-*/(), \t"));
      rest.remove_prefix(name.size());
      return valueOf(name);
    }
    double value = 0;
    const char *start = std::to_address(rest.begin());
    const auto [end, error] =
        std::from_chars(start, start + rest.size(), value);
    if (error != std::errc())
      fail();
    rest.remove_prefix(end - start);
    return value;
  }

  double product() {
    for (double value = factor();;)
      if (skip('*'))
        value *= factor();
      else if (skip('/'))
        value /= factor();
      else
        return value;
  }

  double sum() {
    for (double value = product();;)
      if (skip('+'))
        value += product();
      else if (skip('-'))
        value -= product();
      else
        return value;
  }
};

} // namespace

double evaluateFormula(std::string_view text, const ValueOfName &valueOf) {
  Evaluator evaluator{text, valueOf};
  if (text.size() > kMaxFormulaLength)
    evaluator.fail();
  const double value = evaluator.sum();
  if (!evaluator.rest.empty())
    evaluator.fail();
  return value;
}

} // namespace gpufeat
