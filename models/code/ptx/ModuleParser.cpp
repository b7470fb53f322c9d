// Reads what stands at the top level of a module: its target, its variables and
// the heads of its functions.
#include "models/code/ptx/BodyParser.h"

#include <algorithm>

namespace gpufeat::ptx {
namespace {

/// Declares each in `parser`, for the body that may follow.
std::vector<Formal> parseFormals(Tokens &tokens, BodyParser &parser,
                                 bool ofKernel) {
  std::vector<Formal> formals;
  if (!tokens.accept("("))
    return formals;
  while (!tokens.accept(")")) {
    const Attributes attributes = parseAttributes(tokens);
    Formal formal = parseFormal(tokens, attributes);
    if (ofKernel)
      parser.declare(formal.name,
                     {.kind = Term::Argument,
                      .index = static_cast<std::uint32_t>(formals.size())});
    else
      parser.declareSlots(formal, attributes.space == ".reg");
    formals.push_back(formal);
    if (tokens.next() != ")")
      tokens.expect(",");
  }
  return formals;
}

/// Such as `.maxntid 256, 1, 1`.
void parseTuning(Tokens &tokens, Routine &routine) {
  constexpr std::uint64_t kLargestSize = 1024;
  while (tokens.next().starts_with('.')) {
    const std::string_view directive = tokens.take();
    if (directive == ".pragma") {
      tokens.skipPast(";");
      continue;
    }
    std::array<unsigned, 3> sizes{1, 1, 1};
    for (unsigned axis = 0; tokens.atNumber(); tokens.accept(","), ++axis)
      sizes[axis % 3] = std::min(tokens.takeCount(), kLargestSize);
    if (directive == ".maxntid" || directive == ".reqntid")
      routine.maxThreads = sizes[0] * sizes[1] * sizes[2];
    else if (directive == ".reqnctapercluster")
      routine.cluster = sizes;
  }
}

void parseRoutine(Tokens &tokens, const Attributes &attributes,
                  ModuleScope &scope) {
  Routine routine{.isKernel = tokens.next() == ".entry",
                  .isVisible = attributes.isVisible};
  tokens.take();
  parseAttributes(tokens);
  Body body;
  BodyParser parser(tokens, scope, body);
  routine.results = parseFormals(tokens, parser, false);
  routine.name = tokens.takeName();
  routine.parameters = parseFormals(tokens, parser, routine.isKernel);
  parseTuning(tokens, routine);
  Routine *&known = scope.module.routinesByName[routine.name];
  if (!known)
    known = &scope.module.routines.emplace_back(routine);
  if (tokens.accept(";"))
    return;
  tokens.expect("{");
  parser.parse();
  routine.body = std::move(body);
  *known = std::move(routine);
}

/// Two functions may each declare a variable of one name, but a program names
/// its variables in global and constant memory to whoever allocates them.
void nameVariablesApart(const ModuleScope &scope) {
  std::set<std::string_view> used;
  for (const auto &entry : scope.variables)
    used.insert(entry.first);
  for (std::uint32_t index = 0; index < scope.module.variables.size();
       ++index) {
    PtxVariable &variable = scope.module.variables[index];
    const auto outer = scope.variables.find(variable.name);
    // No name in PTX has a dot.
    if ((variable.space == Space::Global ||
         variable.space == Space::Constant) &&
        (outer == scope.variables.end() || outer->second != index) &&
        !used.insert(variable.name).second)
      variable.name += fmt::format(".{}", index);
  }
}

} // namespace

void parseModule(std::string_view text, Module &module) {
  Tokens tokens(text);
  ModuleScope scope{module};
  tokens.expect(".version");
  tokens.take();
  while (!tokens.next().empty()) {
    const unsigned line = tokens.line();
    if (tokens.accept(".target")) {
      module.target = tokens.takeName();
      while (tokens.accept(","))
        module.isDebug |= tokens.take() == "debug";
    } else if (tokens.accept(".address_size")) {
      if (tokens.takeCount() != 64)
        throw Error("line {}: only 64-bit addresses are supported", line);
    } else if (tokens.accept(".file")) {
      scope.parseFile(tokens, line);
    } else if (tokens.accept(".section")) {
      tokens.skipPast("}");
    } else if (tokens.accept(".pragma")) {
      tokens.skipPast(";");
    } else if (tokens.accept(".alias")) {
      const std::string_view alias = tokens.takeName();
      tokens.expect(",");
      if (const auto found = module.routinesByName.find(tokens.takeName());
          found != module.routinesByName.end())
        module.routinesByName[alias] = &*found->second;
      tokens.expect(";");
    } else {
      const Attributes attributes = parseAttributes(tokens);
      if (tokens.next() == ".entry" || tokens.next() == ".func")
        parseRoutine(tokens, attributes, scope);
      else
        scope.parseVariables(tokens, attributes, scope.variables);
    }
  }
  if (!module.target.starts_with("sm_"))
    throw Error("it names no .target");
  nameVariablesApart(scope);
  for (const PtxVariable &variable : module.variables)
    for (const Relocation &relocation : variable.relocations)
      if (module.routinesByName.contains(relocation.symbol))
        module.addressed.insert(relocation.symbol);
}

void parseFragment(std::string_view text, Module &module, Body &body,
                   std::map<RegisterId, std::string_view> &undeclared) {
  Tokens tokens(text);
  ModuleScope scope{module};
  BodyParser(tokens, scope, body, &undeclared).parse();
}

} // namespace gpufeat::ptx
