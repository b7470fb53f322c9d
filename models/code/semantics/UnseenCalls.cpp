#include "models/code/semantics/UnseenCalls.h"

#include "models/base/Demangle.h"

#include <algorithm>

namespace gpufeat {

bool isRuntimeFunction(std::string_view symbol) {
  // Not every name with two underscores: GCC's libraries define such functions.
  for (const char *start : {"__assertfail", "__cuda", "__cxa", "__nv_", "cuda"})
    if (symbol.starts_with(start))
      return true;
  return symbol == "vprintf" || symbol == "malloc" || symbol == "free";
}

void noteUnseenCallee(Program &program, std::string_view symbol) {
  // A failed assertion ends the kernel.
  if (symbol == "__assertfail")
    return;
  std::string name =
      symbol.empty() ? "a function pointer" : demangle(std::string(symbol));
  if (std::ranges::count(program.unseenCallees, name) == 0)
    program.unseenCallees.push_back(std::move(name));
}

Values lowerUnseenCall(Builder &b, std::string_view symbol,
                       const Values &operands, const Types &results,
                       std::optional<ValueId> pointer) {
  Values all = operands;
  if (pointer)
    all.insert(all.begin(), *pointer);
  const ValueId exact =
      b.beginExact(pointer ? "call" : "call." + std::string(symbol),
                   std::move(all), results.size(), true);
  b.work(WorkKind::External, 1, {}, operands);
  // A made-up integer could be taken for a trip count of billions.
  Values values;
  for (const Type type : results)
    values.push_back(type.kind == Type::Integer
                         ? b.constant(type, 0)
                         : b.work(WorkKind::External, 0, type, operands));
  return b.endExact(exact, std::move(values));
}

Function standInFunction(Program &program, std::string_view symbol,
                         const Types &results) {
  Builder b(program);
  b.emit(Op::Return, {}, lowerUnseenCall(b, symbol, {}, results));
  return std::move(b.code);
}

} // namespace gpufeat
