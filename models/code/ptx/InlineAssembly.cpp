#include "models/code/ptx/InlineAssembly.h"

#include "models/code/ptx/Lowering.h"
#include "models/code/semantics/UnseenCalls.h"

#include <numeric>

namespace gpufeat {
namespace {

/// An asm string sees nothing of the module but its own declarations.
class FragmentSurroundings : public ptx::Surroundings {
public:
  FragmentSurroundings(Program &program, const ptx::Module &module)
      : first(program.variables.size()) {
    for (const PtxVariable &variable : module.variables)
      program.variables.push_back(variable.inProgram());
  }

  std::uint32_t variable(std::uint32_t index) override { return first + index; }
  std::uint32_t location(std::uint32_t) override { return 0; }
  Values call(Builder &b, std::string_view callee, const Values &arguments,
              const Types &results) override {
    noteUnseenCallee(b.program, callee);
    return lowerUnseenCall(b, callee, arguments, results);
  }

private:
  std::uint32_t first;
};

/// Neither predicted nor computed. `results` stand in for the real ones.
Values unreadable(Builder &b, const std::string &cause, Values results) {
  const ValueId exact = b.beginExact(cause, {}, results.size(), true);
  b.unmodelled(cause);
  return b.endExact(exact, std::move(results));
}

} // namespace

Values lowerInlineAssembly(Builder &b, std::string_view text,
                           const Values &operands, unsigned outputs) {
  ptx::Module module;
  ptx::Body body;
  for (const ValueId operand : operands)
    body.registers.push_back(b.typeOf(operand));
  std::map<ptx::RegisterId, std::string_view> undeclared;
  try {
    ptx::parseFragment(text, module, body, undeclared);
  } catch (const Error &) {
    return unreadable(b, "an asm statement that cannot be read on its own",
                      {operands.begin(), operands.begin() + outputs});
  }
  FragmentSurroundings surroundings(b.program, module);
  ptx::Lowering lowering(b, body, surroundings);
  for (ptx::RegisterId id = 0; id < operands.size(); ++id)
    lowering.start(id, operands[id]);
  std::vector<ptx::RegisterId> written(outputs);
  std::iota(written.begin(), written.end(), 0);
  Values results = lowering.run(written, true);
  for (const ptx::RegisterId id : lowering.undefined)
    if (const auto found = undeclared.find(id); found != undeclared.end())
      unreadable(b, fmt::format("{} of another asm statement", found->second),
                 {});
  for (unsigned at = 0; at < outputs; ++at)
    results[at] = b.cast(results[at], body.registers[at]);
  return results;
}

} // namespace gpufeat
