#include "models/kernel/features/Omissions.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpufeat {
namespace {

/// An unknown opcode still has its issue slot and its stall in the machine
/// code. No pipe is so slow that a smaller share of the instructions would
/// show.
constexpr double kNoticeableOpcodeShare = 0.002;

} // namespace

Omissions findOmissions(const Program &program, const Plan &plan,
                        const Execution &execution) {
  Omissions omissions;
  const auto add = [&](const std::string &name) {
    if (std::ranges::count(omissions.names, name) == 0)
      omissions.names.push_back(name);
  };
  double instructions = 0, unknown = 0;
  for (BlockId block = 0; block < execution.warps.size(); ++block) {
    const double warps = execution.warps[block];
    instructions += warps * plan.costs.blocks[block].mix.total();
    unknown += warps * plan.costs.blocks[block].mix[MachineKind::Unknown];
    for (ValueId id = plan.data.flow.blocks[block].begin;
         warps > 0 && id < plan.data.flow.blocks[block].end; ++id)
      if (const Instruction &each = plan.data.code[id];
          each.isWork(WorkKind::Unmodelled))
        add(program.unmodelled[each.size]);
      else if (each.isWork(WorkKind::External))
        std::ranges::for_each(program.unseenCallees, add);
  }
  for (const ValueId id : execution.unmappedCopies) {
    const Instruction &copy = plan.data.code[id];
    const std::int64_t bytes = plan.data.code[copy.operands[1]].immediate;
    if (bytes == 0)
      add("cp.async.bulk.tensor of unknown size");
    else if (copy.op == Op::Store && omissions.assumptions.empty())
      omissions.assumptions.push_back(
          {program.locations[copy.location],
           fmt::format(
               "the tensor map is not known: assumed that a stored tile "
               "has {} bytes, as a loaded one does",
               bytes)});
  }
  omissions.couldMatter = !omissions.names.empty() ||
                          unknown > kNoticeableOpcodeShare * instructions;
  if (unknown > 0)
    std::ranges::for_each(program.unknownOpcodes, add);
  return omissions;
}

} // namespace gpufeat
