// The arithmetic that users may write where a number is expected: `nnz / rows`.
#pragma once

#include <functional>
#include <string_view>

namespace gpufeat {

using ValueOfName = std::function<double(std::string_view)>;

/// Evaluates numbers and names joined by + - * / and parentheses, in real
/// arithmetic. Throws for anything else.
double evaluateFormula(std::string_view text, const ValueOfName &valueOf);

} // namespace gpufeat
