// Reads the statements of one function, and resolves the names in them.
#pragma once

#include "models/code/ptx/Declarations.h"

namespace gpufeat::ptx {

/// What the parsers of a module's functions share.
struct ModuleScope {
  Module &module;
  std::unordered_map<std::string_view, std::uint32_t> variables;
  /// By file, line and column: the last place with them.
  std::map<std::array<std::uint64_t, 3>, std::uint32_t> places;

  /// Reads a declaration's names, and adds each to `names`.
  void
  parseVariables(Tokens &tokens, const Attributes &attributes,
                 std::unordered_map<std::string_view, std::uint32_t> &names);
  /// What follows `.file`.
  void parseFile(Tokens &tokens, unsigned line);
};

class BodyParser {
public:
  /// With `undeclared`, it reads a fragment: see `parseFragment`.
  BodyParser(Tokens &tokens, ModuleScope &outer, Body &body,
             std::map<RegisterId, std::string_view> *undeclared = nullptr);

  void declare(std::string_view name, const Term &term);
  /// Gives a parameter of a device function its registers.
  void declareSlots(Formal &formal, bool inRegister);
  /// Up to the brace that closes the function, or the end of a fragment.
  void parse();

private:
  struct Scope {
    std::unordered_map<std::string_view, Term> names;
    /// By prefix, as `%r<100>` declares them: the first, and how many.
    std::vector<std::tuple<std::string_view, Term, std::uint64_t>> ranges;
    std::unordered_map<std::string_view, std::uint32_t> variables, labels;
    std::unordered_map<std::string_view, std::vector<std::string_view>> tables;
    /// Branches whose labels are not known yet: the statement, and the name.
    std::vector<std::pair<std::size_t, std::string_view>> branches;
  };

  Term addRegisters(Type type, std::uint64_t count);
  std::optional<Term> find(std::string_view name) const;
  void closeScope();
  void parseDirective();
  void parsePlace();
  void parseRegisters(const Attributes &attributes);
  void parseLabel(std::string_view name);
  void parseInstruction(std::string_view name, Statement statement);
  void parseTerms(const Mnemonic *name, std::vector<Term> &terms);
  Operand parseOperand(const Mnemonic &name);

  Tokens &tokens;
  ModuleScope &outer;
  Body &body;
  std::map<RegisterId, std::string_view> *undeclared;
  std::deque<Scope> scopes;
  std::uint32_t place = 0;
};

} // namespace gpufeat::ptx
