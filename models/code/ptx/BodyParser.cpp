#include "models/code/ptx/BodyParser.h"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace gpufeat::ptx {
namespace {

constexpr std::size_t kMaxRegisters = 1 << 24, kMaxScopes = 256;

} // namespace

void ModuleScope::parseVariables(
    Tokens &tokens, const Attributes &attributes,
    std::unordered_map<std::string_view, std::uint32_t> &names) {
  do {
    const auto [entry, isNew] =
        names.try_emplace(tokens.next(), module.variables.size());
    PtxVariable variable = parseVariable(tokens, attributes);
    if (isNew)
      module.variables.push_back(std::move(variable));
    else if (!attributes.isExtern)
      module.variables[entry->second] = std::move(variable);
  } while (tokens.accept(","));
  tokens.expect(";");
}

void ModuleScope::parseFile(Tokens &tokens, unsigned line) {
  std::string &path = module.files[tokens.takeLiteral()];
  // Clang writes the folder and the name apart.
  while (tokens.next().starts_with('"') && tokens.next().size() > 1) {
    const std::string_view quoted = tokens.take();
    if (quoted[1] == '/')
      path.clear();
    path += path.empty() ? "" : "/";
    for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
      unsigned byte = 0;
      const char *digits = &quoted[at + 1];
      if (quoted[at] != '\\')
        path += quoted[at];
      else if (at + 4 < quoted.size() &&
               std::from_chars(digits, digits + 3, byte, 8).ptr == digits + 3)
        path += static_cast<char>(byte), at += 3;
      else
        path += quoted[++at];
    }
  }
  tokens.skipLine(line);
}

BodyParser::BodyParser(Tokens &tokens, ModuleScope &outer, Body &body,
                       std::map<RegisterId, std::string_view> *undeclared)
    : tokens(tokens), outer(outer), body(body), undeclared(undeclared),
      scopes(1) {
  if (undeclared)
    scopes[0].ranges.emplace_back("%operand",
                                  Term{.kind = Term::Register, .count = 1},
                                  body.registers.size());
}

void BodyParser::declare(std::string_view name, const Term &term) {
  scopes.back().names[name] = term;
}

Term BodyParser::addRegisters(Type type, std::uint64_t count) {
  if (count > kMaxRegisters - body.registers.size())
    tokens.fail("too many registers");
  const Term first{.kind = Term::Register,
                   .index = static_cast<RegisterId>(body.registers.size()),
                   .count = static_cast<std::uint32_t>(count)};
  body.registers.resize(body.registers.size() + count, type);
  return first;
}

void BodyParser::declareSlots(Formal &formal, bool inRegister) {
  const Types slots = slotsOf(formal);
  formal.term = addRegisters(slots.empty() ? kWord : slots[0], slots.size());
  formal.term.kind = inRegister ? Term::Register : Term::Slots;
  declare(formal.name, formal.term);
}

std::optional<Term> BodyParser::find(std::string_view name) const {
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    for (const auto &[prefix, first, count] : scope->ranges) {
      std::uint32_t number = 0;
      if (name.size() <= prefix.size() || !name.starts_with(prefix) ||
          std::from_chars(name.begin() + prefix.size(), name.end(), number)
                  .ptr != name.end() ||
          number >= count)
        continue;
      Term term = first;
      term.index += number * first.count;
      return term;
    }
    if (const auto found = scope->names.find(name); found != scope->names.end())
      return found->second;
    if (const auto found = scope->variables.find(name);
        found != scope->variables.end())
      return Term{.kind = Term::Variable, .index = found->second};
  }
  if (const auto found = outer.variables.find(name);
      found != outer.variables.end())
    return Term{.kind = Term::Variable, .index = found->second};
  return std::nullopt;
}

void BodyParser::closeScope() {
  Scope &scope = scopes.back();
  for (const auto &[statement, name] : scope.branches) {
    const auto table = scope.tables.find(name);
    for (const std::string_view each :
         table == scope.tables.end() ? std::vector{name} : table->second)
      if (const auto label = scope.labels.find(each);
          label != scope.labels.end())
        body.statements[statement].targets.push_back(label->second);
      else if (scopes.size() > 1)
        scopes[scopes.size() - 2].branches.emplace_back(statement, each);
      else
        throw Error("line {}: there is no label {:?}",
                    body.statements[statement].line, each);
  }
  scopes.pop_back();
}

/// `.loc 2 112 3, function_name $L__name, inlined_at 1 20 7`
void BodyParser::parsePlace() {
  const auto position = [&] {
    std::array<std::uint64_t, 3> numbers{};
    for (std::uint64_t &number : numbers)
      number = tokens.takeLiteral();
    return numbers;
  };
  const auto own = position();
  std::vector<Place> &places = outer.module.places;
  Place next{static_cast<std::uint32_t>(own[0]),
             static_cast<std::uint32_t>(own[1])};
  while (tokens.accept(",")) {
    if (!tokens.accept("inlined_at")) {
      while (!tokens.next().empty() && tokens.next() != ",")
        tokens.take();
      continue;
    }
    const auto call = position();
    const auto [known, isNew] = outer.places.try_emplace(call, places.size());
    if (isNew)
      places.push_back({static_cast<std::uint32_t>(call[0]),
                        static_cast<std::uint32_t>(call[1])});
    next.caller = known->second;
  }
  // Line 0 marks code that belongs to no one line.
  if (next.line == 0)
    return;
  place = outer.places[own] = places.size();
  places.push_back(next);
}

void BodyParser::parseRegisters(const Attributes &attributes) {
  if (attributes.type.bits == 0)
    tokens.fail("expected a type");
  do {
    const std::string_view name = tokens.takeName();
    if (!tokens.accept("<")) {
      declare(name, addRegisters(attributes.type, attributes.elements));
      continue;
    }
    const std::uint64_t count =
        std::min<std::uint64_t>(tokens.takeLiteral(), kMaxRegisters);
    tokens.expect(">");
    Term first = addRegisters(attributes.type, count * attributes.elements);
    first.count = attributes.elements;
    scopes.back().ranges.emplace_back(name, first, count);
  } while (tokens.accept(","));
  tokens.expect(";");
}

void BodyParser::parseDirective() {
  const unsigned line = tokens.line();
  if (tokens.accept(".loc"))
    return parsePlace();
  if (tokens.accept(".file"))
    return outer.parseFile(tokens, line);
  if (tokens.accept(".pragma")) {
    if (tokens.next() == "\"nounroll\"")
      body.statements.push_back({.line = line, .forbidsUnrolling = true});
    return tokens.skipPast(";");
  }
  const Attributes attributes = parseAttributes(tokens);
  if (attributes.space == ".reg")
    return parseRegisters(attributes);
  if (attributes.space != ".param")
    return outer.parseVariables(tokens, attributes, scopes.back().variables);
  Formal formal = parseFormal(tokens, attributes);
  declareSlots(formal, false);
  body.statements.push_back(
      {.operands = {{{formal.term}}}, .line = line, .place = place});
  tokens.expect(";");
}

void BodyParser::parseLabel(std::string_view name) {
  if (tokens.accept(".callprototype") || tokens.accept(".calltargets"))
    return tokens.skipPast(";");
  if (tokens.accept(".branchtargets")) {
    do
      scopes.back().tables[name].push_back(tokens.takeName());
    while (tokens.accept(","));
    return tokens.expect(";");
  }
  scopes.back().labels[name] = body.labels;
  body.statements.push_back({.label = body.labels++, .line = tokens.line()});
}

/// One name or number. A register of several elements gives a term for each.
/// `name` is the instruction's, or null for a guard.
void BodyParser::parseTerms(const Mnemonic *name, std::vector<Term> &terms) {
  if (tokens.atNumber())
    return terms.push_back({.number = tokens.takeNumber()});
  const bool negated = tokens.accept("!");
  const std::string_view word = tokens.takeName();
  const std::size_t dot = word.find('.');
  std::optional<Term> term =
      word == "_" ? Term{.kind = Term::Sink} : find(word.substr(0, dot));
  const std::string_view bare = word.substr(word.starts_with('%') ? 1 : 0);
  if (!term && name && name->is({"bra", "brx", "call"}))
    term = {.kind = Term::Symbol, .name = word};
  if (!term && (word.starts_with('%') || word == "WARP_SZ") &&
      isPtxRegister(bare))
    term = {.kind = Term::Special, .name = bare};
  if (!term && undeclared) {
    const bool isPredicate = !name || name->types.empty() || name->is({"setp"});
    term = scopes[0].names[word.substr(0, dot)] =
        addRegisters(isPredicate ? kBit : name->types[0], 1);
    (*undeclared)[term->index] = word;
  }
  if (!term && outer.module.routinesByName.contains(word)) {
    term = {.kind = Term::Symbol, .name = word};
    outer.module.addressed.emplace(word);
  }
  if (!term)
    throw Error("line {}: {:?} is not declared", tokens.line(), word);
  term->negated = negated;
  if (tokens.next() == "+" || tokens.next() == "-")
    term->number.bits = tokens.takeCount();
  if (term->kind != Term::Register)
    return terms.push_back(*term);
  // `v.x` is an element of a vector. The video instructions' `r.b0` is a part
  // of a register.
  const std::size_t element =
      dot + 2 == word.size()
          ? std::string_view("xyzwrgba").find(word.back()) % 4
          : term->count;
  const bool whole = element >= term->count;
  if (whole && dot != std::string_view::npos)
    term->name = word.substr(dot + 1);
  term->index += whole ? 0 : element;
  for (std::uint32_t left = whole ? term->count : 1; left > 0;
       --left, ++term->index)
    terms.push_back(*term);
}

Operand BodyParser::parseOperand(const Mnemonic &name) {
  Operand operand{.isAddress = tokens.accept("["),
                  .isList = name.is({"call"}) && tokens.accept("(")};
  const bool enclosed = operand.isAddress || operand.isList;
  const std::string_view closing = operand.isAddress ? "]" : ")";
  while (!enclosed || !tokens.accept(closing)) {
    if (tokens.accept("{")) {
      do
        parseTerms(&name, operand.terms);
      while (tokens.accept(","));
      tokens.expect("}");
    } else {
      parseTerms(&name, operand.terms);
    }
    if (enclosed && tokens.next() != closing)
      tokens.expect(",");
    else if (!enclosed && !tokens.accept("|"))
      break;
  }
  if (operand.isAddress && operand.terms.empty())
    tokens.fail("expected an address");
  return operand;
}

void BodyParser::parseInstruction(std::string_view name, Statement statement) {
  // There may be space before a modifier.
  while (tokens.next().starts_with('.')) {
    const std::string_view more = tokens.take();
    name = {name.begin(), more.end()};
  }
  const Mnemonic &mnemonic =
      outer.module.mnemonics.try_emplace(name, name).first->second;
  statement.name = &mnemonic;
  if (tokens.next() != ";" && !tokens.next().empty())
    do
      statement.operands.push_back(parseOperand(mnemonic));
    while (tokens.accept(","));
  if (!undeclared || !tokens.next().empty())
    tokens.expect(";");
  if (mnemonic.is({"bra", "brx"})) {
    if (statement.operands.size() != (mnemonic.is({"bra"}) ? 1 : 2))
      throw Error("line {}: a branch lacks its label", statement.line);
    scopes.back().branches.emplace_back(
        body.statements.size(), statement.operands.back().terms[0].name);
  }
  body.statements.push_back(std::move(statement));
}

void BodyParser::parse() {
  while (!scopes.empty()) {
    if (undeclared && tokens.next().empty()) {
      closeScope();
    } else if (tokens.accept("}")) {
      if (!undeclared || scopes.size() > 1)
        closeScope();
    } else if (tokens.accept("{")) {
      if (scopes.emplace_back(); scopes.size() > kMaxScopes)
        tokens.fail("braces nest too deep");
    } else if (tokens.next().starts_with('.')) {
      parseDirective();
    } else if (!tokens.accept(";")) {
      Statement statement{.line = tokens.line(), .place = place};
      if (std::vector<Term> guard; tokens.accept("@")) {
        parseTerms(nullptr, guard);
        if (guard.size() != 1 || guard[0].kind != Term::Register)
          tokens.fail("a guard is no predicate");
        statement.guard = guard[0];
      }
      const std::string_view name = tokens.takeName();
      if (tokens.accept(":"))
        parseLabel(name);
      else
        parseInstruction(name, std::move(statement));
    }
  }
}

} // namespace gpufeat::ptx
