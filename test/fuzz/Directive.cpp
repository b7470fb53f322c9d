// The words of one `#pragma acc`.
#include "plugin/openacc/Directive.h"
#include "test/fuzz/Fuzz.h"

#include <clang/Basic/IdentifierTable.h>
#include <clang/Lex/Lexer.h>

void gpufeat::fuzz(std::string_view input) {
  const std::string text(input);
  const clang::LangOptions language;
  clang::IdentifierTable names;
  clang::Lexer lexer({}, language, text.data(), text.data(),
                     text.data() + text.size());
  std::vector<clang::Token> tokens;
  for (clang::Token token;
       lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);
       tokens.push_back(token))
    if (token.is(clang::tok::raw_identifier)) {
      clang::IdentifierInfo &name = names.get(token.getRawIdentifier());
      token.setKind(clang::tok::identifier);
      token.setIdentifierInfo(&name);
    }

  const openacc::Directive directive = openacc::parseDirective(tokens);
  const auto check = [&](std::optional<openacc::Operand> operand) {
    require(!operand || *operand < directive.operands.size(),
            "an operand exists");
  };
  check(directive.condition);
  check(directive.collapse);
  std::ranges::for_each(directive.tiles, check);
  for (const auto &factors : directive.sizes)
    std::ranges::for_each(factors, check);
  for (const openacc::ListItem &item : directive.items) {
    check(item.base);
    for (const auto &[lower, length] : item.sections) {
      check(lower);
      check(length);
    }
  }
}
