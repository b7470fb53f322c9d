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
    program.variables.insert(program.variables.end(), module.variables.begin(),
                             module.variables.end());
  }

  std::uint32_t variable(std::uint32_t index) override { return first + index; }
  std::uint32_t location(std::uint32_t) override { return 0; }
  Values call(Builder &b, std::string_view callee, const Values &arguments,
              const Types &results) override {
    noteUnseenCallee(b.program, callee);
    return lowerUnseenCall(b, arguments, results);
  }

private:
  std::uint32_t first;
};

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
    b.unmodelled("an asm statement that cannot be read on its own");
    return {operands.begin(), operands.begin() + outputs};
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
      b.unmodelled(fmt::format("{} of another asm statement", found->second));
  for (unsigned at = 0; at < outputs; ++at)
    results[at] = b.cast(results[at], body.registers[at]);
  return results;
}

} // namespace gpufeat
