#include "models/launches/input/Linking.h"

#include "models/base/Demangle.h"
#include "models/launches/input/ReportSet.h"

#include <algorithm>
#include <unordered_map>

namespace gpufeat {
namespace {

using Definitions =
    std::unordered_map<std::string_view, std::vector<FoundKernel>>;

/// A variable that one file declares and another defines is one variable.
std::int64_t mergeVariable(Program &program, const Variable &variable) {
  const auto same =
      std::ranges::find_if(program.variables, [&](const Variable &known) {
        return variable.space != Space::Local &&
               known.space == variable.space && known.name == variable.name &&
               (known.contents.empty() || variable.contents.empty() ||
                known.contents == variable.contents);
      });
  if (same == program.variables.end()) {
    program.variables.push_back(variable);
    return std::ssize(program.variables) - 1;
  }
  same->bytes = std::max(same->bytes, variable.bytes);
  if (same->contents.empty())
    same->contents = variable.contents;
  return same - program.variables.begin();
}

/// Puts the function that `library` exports in the place of a stand-in.
void splice(Program &program, std::uint32_t standIn, const Program &library) {
  const std::size_t firstFunction = program.functions.size(),
                    firstLocation = program.locations.size();
  const auto place = [&](std::size_t function) -> std::uint32_t {
    return function == kExportedFunction
               ? standIn
               : firstFunction + function - kExportedFunction - 1;
  };
  std::vector<std::int64_t> variables;
  for (const Variable &variable : library.variables)
    variables.push_back(mergeVariable(program, variable));
  program.locations.insert(program.locations.end(), library.locations.begin(),
                           library.locations.end());
  program.functions.resize(firstFunction + library.functions.size() -
                           kExportedFunction - 1);
  for (std::size_t index = kExportedFunction; index < library.functions.size();
       ++index)
    for (Instruction &each :
         program.functions[place(index)] = library.functions[index]) {
      each.location += each.location != 0 ? firstLocation : 0;
      if (each.op == Op::Call)
        each.immediate = place(each.immediate);
      else if (each.op == Op::Variable)
        each.immediate = variables[each.immediate];
      else if (each.op == Op::Exact)
        each.immediate += std::ssize(program.exact);
      else if (each.isWork(WorkKind::Unmodelled))
        each.size += program.unmodelled.size();
    }
  program.unmodelled.insert(program.unmodelled.end(),
                            library.unmodelled.begin(),
                            library.unmodelled.end());
  program.exact.insert(program.exact.end(), library.exact.begin(),
                       library.exact.end());
  program.canCompute &= library.canCompute;
  for (const auto &[function, symbol] : library.addressed)
    program.addressed.push_back({place(function), symbol});
  for (ProgramPlace &origin : program.machineOrigins)
    origin = origin.function == standIn ? ProgramPlace{} : origin;
  for (const auto &[function, symbol] : library.imports)
    program.imports.push_back({place(function), symbol});
  for (const std::string &name : library.unseenCallees)
    if (std::ranges::count(program.unseenCallees, name) == 0)
      program.unseenCallees.push_back(name);
}

void link(Kernel &kernel, const std::string &source,
          const Definitions &definitions) {
  Program program = *kernel.program;
  std::optional<Resources> resources = kernel.resources;
  std::unordered_map<std::string, std::uint32_t> linked;
  std::vector<Program::Import> unresolved;
  std::size_t instructions = 0;
  // Splicing a function adds its own imports to the list.
  for (std::size_t next = 0; next < program.imports.size(); ++next) {
    const Program::Import wanted = program.imports[next];
    const auto found = definitions.find(wanted.symbol);
    if (found == definitions.end()) {
      unresolved.push_back(wanted);
      continue;
    }
    if (const auto [entry, isNew] =
            linked.try_emplace(wanted.symbol, wanted.function);
        !isNew) {
      for (Function &function : program.functions)
        for (Instruction &each : function)
          if (each.op == Op::Call && each.immediate == wanted.function)
            each.immediate = entry->second;
      continue;
    }
    const Kernel &callee =
        *std::ranges::max(found->second, {}, [&](const FoundKernel &each) {
           return std::pair(
               each.kernel->architecture == kernel.architecture,
               std::ranges::mismatch(source, each.report->source).in1);
         }).kernel;
    instructions += countInstructions(*callee.program);
    if (instructions + countInstructions(*kernel.program) >
        kMaxProgramInstructions)
      return;
    splice(program, wanted.function, *callee.program);
    if (resources && callee.resources) {
      resources->registers =
          std::max(resources->registers, callee.resources->registers);
      resources->stackBytes += callee.resources->stackBytes;
    }
  }
  for (const auto &entry : linked)
    std::erase(program.unseenCallees, demangle(entry.first));
  program.imports = std::move(unresolved);
  kernel.program = std::move(program);
  kernel.resources = resources;
}

} // namespace

void linkDeviceFunctions(std::vector<Report> &reports) {
  Definitions definitions;
  for (const Report &report : reports)
    for (const Kernel &function : report.deviceFunctions)
      if (function.program &&
          function.program->functions.size() > kExportedFunction)
        definitions[function.mangledName].push_back({&report, &function});
  for (Report &report : reports)
    for (Kernel &kernel : report.kernels)
      if (kernel.program && !kernel.program->imports.empty())
        link(kernel, report.source, definitions);
}

} // namespace gpufeat
