// A variable may have been overwritten if a kernel of these reports stores to
// it, or their host code names it. Unseen host code can do so too, but a table
// is seldom set twice. A single number is another matter: had it been a
// constant, the compiler would have put its value in the code.
#include "models/launches/input/Initialisers.h"

#include "models/kernel/plan/Dataflow.h"

#include <set>

namespace gpufeat {
namespace {

void forEachProgram(std::vector<Report> &reports, auto visit) {
  for (Report &report : reports)
    for (Kernel &kernel : report.kernels)
      if (kernel.program)
        visit(*kernel.program, report);
}

void addStoredVariables(const Program &program,
                        std::set<std::string> &written) {
  const Dataflow data(program);
  for (ValueId id = 0; id < data.code.size(); ++id) {
    if (data.code[id].op != Op::Variable ||
        data.origins[id].space != Space::Global)
      continue;
    // Its address may be stored to, or be stored for another kernel to use.
    std::set<ValueId> seen;
    for (std::vector<ValueId> pending{id}; !pending.empty();) {
      const ValueId address = pending.back();
      pending.pop_back();
      for (const ValueId user : data.users[address])
        if (const Op op = data.code[user].op;
            op == Op::Store || op == Op::Atomic)
          written.insert(program.variables[data.code[id].immediate].name);
        else if (data.origins[user].pointer && data.loadOf(user) == kNone &&
                 seen.insert(user).second)
          pending.push_back(user);
    }
  }
}

/// Whether it may store through an address that a variable was initialised
/// with.
bool storesThroughTable(const Program &program) {
  if (std::ranges::none_of(program.variables, [](const Variable &variable) {
        return variable.lacksContents && variable.bytes <= kMaxInitialiserBytes;
      }))
    return false;
  const Dataflow data(program);
  for (ValueId id = 0; id < data.code.size(); ++id)
    if (const Op op = data.code[id].op; op == Op::Store || op == Op::Atomic)
      if (const ValueId root = data.rootOf(id);
          root == kNone || data.loadOf(root) != kNone)
        return true;
  return false;
}

} // namespace

void forgetStaleInitialisers(std::vector<Report> &reports) {
  std::set<std::string> initialised, written;
  forEachProgram(reports, [&](const Program &program, const Report &) {
    for (const Variable &variable : program.variables)
      if (variable.space == Space::Global && !variable.contents.empty())
        initialised.insert(variable.name);
  });
  forEachProgram(reports, [&](const Program &program, const Report &) {
    if (std::ranges::any_of(program.variables, [&](const Variable &variable) {
          return initialised.contains(variable.name) &&
                 !written.contains(variable.name);
        }))
      addStoredVariables(program, written);
    if (!initialised.empty() && storesThroughTable(program))
      written.insert(initialised.begin(), initialised.end());
  });
  for (const Report &report : reports)
    written.insert(report.variablesOfHost.begin(),
                   report.variablesOfHost.end());
  forEachProgram(reports, [&](Program &program, const Report &report) {
    for (Variable &variable : program.variables)
      if (written.contains(variable.name) ||
          (report.sites.empty() && variable.bytes <= sizeof(double)))
        variable.contents.clear();
  });
}

} // namespace gpufeat
