// Reads a directive's words and clauses. Clang's own OpenACC parser refuses
// much that GCC, NVHPC and older compilers accept; this one refuses nothing.
#include "plugin/openacc/Directive.h"

#include <clang/Basic/IdentifierTable.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/StringSwitch.h>

namespace gpufeat::openacc {
namespace {

using clang::Token;
using llvm::StringRef;
using Tokens = llvm::ArrayRef<Token>;
namespace tok = clang::tok;

StringRef wordOf(const Token &token) {
  return !token.isAnnotation() && token.getIdentifierInfo()
             ? token.getIdentifierInfo()->getName()
             : "";
}

/// The first `wanted` outside all brackets, or the end. The colon of a `?:`
/// does not count.
std::size_t find(Tokens tokens, tok::TokenKind wanted) {
  int depth = 0, questions = 0;
  for (const auto [index, token] : llvm::enumerate(tokens)) {
    if (depth == 0 && token.is(tok::colon) && questions > 0)
      --questions;
    else if (depth == 0 && token.is(wanted))
      return index;
    questions += depth == 0 && token.is(tok::question);
    depth += token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace) -
             token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
  }
  return tokens.size();
}

/// Takes what stands before `end`, and drops that.
Tokens takeUntil(Tokens &tokens, tok::TokenKind end) {
  const Tokens taken = tokens.take_front(find(tokens, end));
  tokens = tokens.drop_front(std::min(taken.size() + 1, tokens.size()));
  return taken;
}

std::optional<Tokens> takeBracketed(Tokens &tokens, tok::TokenKind open,
                                    tok::TokenKind close) {
  if (tokens.empty() || tokens.front().isNot(open))
    return std::nullopt;
  tokens = tokens.drop_front();
  return takeUntil(tokens, close);
}

/// Without `readonly:`, `+:`, `num:` and their like.
Tokens withoutModifiers(Tokens tokens) {
  const std::size_t colon = find(tokens, tok::colon);
  return colon < tokens.size() ? tokens.drop_front(colon + 1) : tokens;
}

std::optional<DataClause> dataClauseNamed(StringRef name) {
  using enum DataClause;
  name.consume_front("present_or_");
  return llvm::StringSwitch<std::optional<DataClause>>(name)
      .Cases({"copy", "pcopy"}, Copy)
      .Cases({"copyin", "pcopyin"}, CopyIn)
      .Cases({"copyout", "pcopyout"}, CopyOut)
      .Cases({"create", "pcreate", "device_resident"}, Create)
      .Cases({"present", "deviceptr", "no_create", "attach", "link"}, Present)
      .Case("delete", Delete)
      .Cases({"host", "self"}, UpdateHost)
      .Case("device", UpdateDevice)
      .Case("private", Private)
      .Case("firstprivate", FirstPrivate)
      .Case("reduction", Reduction)
      .Default(std::nullopt);
}

bool hasWord(Tokens tokens, StringRef word) {
  return llvm::any_of(
      tokens, [&](const Token &token) { return wordOf(token) == word; });
}

/// Which devices a clause is for, from the least to the most apt.
enum class Scope : std::uint8_t { Others, Default, Unnamed, Nvidia };

struct Clause {
  StringRef name;
  Tokens inside;
  Scope scope;
};

std::vector<Clause> splitClauses(Tokens rest) {
  std::vector<Clause> clauses;
  Scope scope = Scope::Default;
  while (!rest.empty()) {
    const StringRef name = wordOf(rest.consume_front());
    // CAPS numbers its dimensions: `num_gangs[1](…)`.
    takeBracketed(rest, tok::l_square, tok::r_square);
    const Tokens inside =
        takeBracketed(rest, tok::l_paren, tok::r_paren).value_or(Tokens());
    if (name == "device_type" || name == "dtype")
      scope = hasWord(inside, "nvidia") || hasWord(inside, "acc_device_nvidia")
                  ? Scope::Nvidia
              : find(inside, tok::star) < inside.size() ? Scope::Unnamed
                                                        : Scope::Others;
    clauses.push_back({name, inside, scope});
  }
  return clauses;
}

class Parser {
public:
  explicit Parser(Tokens tokens) : rest(tokens) {}

  Directive run() {
    readKind();
    const std::vector<Clause> clauses = splitClauses(rest);
    Scope own = Scope::Unnamed;
    for (const Clause &clause : clauses)
      own = std::max(own, clause.scope);
    llvm::StringSet<> overridden;
    for (const Clause &clause : clauses)
      if (clause.scope == own)
        overridden.insert(clause.name);
    for (const auto &[name, inside, scope] : clauses) {
      readCommonClause(name, inside);
      if (scope == own ||
          (scope == Scope::Default && !overridden.contains(name)))
        readDeviceClause(name, inside);
    }
    return std::move(directive);
  }

private:
  bool takeWord(StringRef word) {
    return !rest.empty() && wordOf(rest.front()) == word &&
           (rest.consume_front(), true);
  }

  void readKind() {
    using enum Directive::Kind;
    directive.kind = llvm::StringSwitch<Directive::Kind>(
                         rest.empty() ? "" : wordOf(rest.consume_front()))
                         .Case("parallel", Parallel)
                         .Case("kernels", Kernels)
                         .Case("serial", Serial)
                         .Case("data", Data)
                         .Case("loop", Loop)
                         .Case("atomic", Atomic)
                         .Case("host_data", HostData)
                         .Case("enter", EnterData)
                         .Case("exit", ExitData)
                         .Case("update", Update)
                         .Case("wait", Wait)
                         .Case("declare", Declare)
                         .Case("routine", Routine)
                         .Default(Other);
    directive.hasLoop =
        directive.kind == Loop || (directive.isCompute() && takeWord("loop"));
    directive.waits = directive.kind == Wait;
    // These are an ordinary load and store.
    if (directive.kind == Atomic && (takeWord("read") || takeWord("write")))
      directive.kind = Other;
    if (const auto named = takeBracketed(rest, tok::l_paren, tok::r_paren);
        named && !named->empty() && directive.kind == Routine)
      directive.routine = wordOf(named->back());
  }

  std::optional<Operand> operand(Tokens tokens) {
    if (tokens.empty() || (tokens.size() == 1 && tokens[0].is(tok::star)))
      return std::nullopt;
    directive.operands.push_back(tokens.vec());
    return directive.operands.size() - 1;
  }

  void readItem(DataClause clause, Tokens modifiers, Tokens tokens) {
    const bool always = hasWord(modifiers, "always");
    ListItem item{.clause = clause,
                  .alwaysIn = always || hasWord(modifiers, "alwaysin"),
                  .alwaysOut = always || hasWord(modifiers, "alwaysout")};
    Tokens base = tokens;
    while (find(tokens, tok::l_square) < tokens.size()) {
      const Token *open = &tokens[find(tokens, tok::l_square)];
      tokens = {open + 1, tokens.end()};
      Tokens inside = takeUntil(tokens, tok::r_square);
      if (find(inside, tok::colon) == inside.size())
        continue;
      if (item.sections.empty())
        base = {base.begin(), open};
      const auto lower = operand(takeUntil(inside, tok::colon));
      item.sections.push_back({lower, operand(inside)});
    }
    for (const Token &token : base)
      if (!wordOf(token).empty())
        item.name += (item.name.empty() ? "" : ".") + wordOf(token).str();
    if (const auto index = operand(base)) {
      item.base = *index;
      directive.items.push_back(std::move(item));
    }
  }

  void readSizes(unsigned level, Tokens list) {
    while (!list.empty())
      if (const Tokens size = takeUntil(list, tok::comma);
          !size.empty() && wordOf(size[0]) != "static" &&
          wordOf(size[0]) != "dim")
        if (const auto factor = operand(withoutModifiers(size)))
          directive.sizes[level].push_back(*factor);
  }

  void readTiles(Tokens list) {
    while (!list.empty()) {
      // An empty operand stands for `*`.
      if (!operand(takeUntil(list, tok::comma)))
        directive.operands.emplace_back();
      directive.tiles.push_back(directive.operands.size() - 1);
    }
  }

  /// One that `device_type` cannot limit.
  void readCommonClause(StringRef name, Tokens inside) {
    const auto clause = dataClauseNamed(name);
    if (clause && !(name == "self" && directive.isCompute())) {
      Tokens list = withoutModifiers(inside);
      for (const Tokens modifiers = inside.drop_back(list.size());
           !list.empty();)
        readItem(*clause, modifiers, takeUntil(list, tok::comma));
    }
    if (name == "if")
      directive.condition = operand(inside);
    directive.finalize |= name == "finalize";
    directive.defaultPresent |= name == "default" && hasWord(inside, "present");
  }

  void readDeviceClause(StringRef name, Tokens inside) {
    constexpr std::array<std::pair<StringRef, StringRef>, 3> kLevels{
        {{"gang", "num_gangs"},
         {"worker", "num_workers"},
         {"vector", "vector_length"}}};
    for (const auto [level, names] : llvm::enumerate(kLevels)) {
      directive.levels |= (name == names.first) << level;
      if (name == names.first || name == names.second)
        readSizes(level, inside);
    }
    directive.sequential |= name == "seq";
    directive.independent |= name == "independent";
    directive.automatic |= name == "auto";
    directive.async |= name == "async" && !hasWord(inside, "acc_async_sync");
    directive.waits |= name == "wait";
    if (name == "collapse")
      directive.collapse = operand(withoutModifiers(inside));
    else if (name == "tile")
      readTiles(inside);
  }

  Tokens rest;
  Directive directive;
};

} // namespace

bool Directive::isConstant(Operand operand) const {
  return operand == collapse || llvm::is_contained(tiles, operand);
}

Directive parseDirective(Tokens tokens) { return Parser(tokens).run(); }

void dropOperands(Directive &directive) {
  directive.condition = directive.collapse = std::nullopt;
  directive.tiles.clear();
  directive.sizes = {};
  directive.items.clear();
  directive.operands.clear();
}

} // namespace gpufeat::openacc
