// Takes over `#pragma acc`, and hands the parser the tokens of a marker. An
// operand stands behind `0 &&`, so that it is checked but generates no code.
#include "plugin/openacc/Markers.h"

#include "plugin/host/HostCode.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

namespace gpufeat::openacc {
namespace {

using clang::Token;
using llvm::cast;
using llvm::dyn_cast;
namespace tok = clang::tok;

/// What GCC takes `tile(*)` for.
constexpr unsigned kDefaultTile = 32;

class TokenWriter {
public:
  TokenWriter(clang::Preprocessor &preprocessor, clang::SourceLocation location)
      : preprocessor(preprocessor), location(location) {}

  void add(std::initializer_list<tok::TokenKind> kinds) {
    for (const tok::TokenKind kind : kinds) {
      Token &token = start(kind);
      if (const char *keyword = tok::getKeywordSpelling(kind))
        token.setIdentifierInfo(preprocessor.getIdentifierInfo(keyword));
    }
  }
  void addName(llvm::StringRef name) {
    start(tok::identifier)
        .setIdentifierInfo(preprocessor.getIdentifierInfo(name));
  }
  void addNumber(unsigned number) {
    preprocessor.CreateString(std::to_string(number),
                              start(tok::numeric_constant), location, location);
  }
  void addCast(tok::TokenKind type, llvm::ArrayRef<Token> operand) {
    add({tok::l_paren, type, tok::r_paren, tok::l_paren});
    llvm::append_range(tokens, operand);
    add({tok::r_paren});
  }

  void enter() {
    auto copy = std::make_unique<Token[]>(tokens.size());
    llvm::copy(tokens, copy.get());
    preprocessor.EnterTokenStream(std::move(copy), tokens.size(),
                                  /*DisableMacroExpansion=*/true,
                                  /*IsReinject=*/false);
  }

private:
  Token &start(tok::TokenKind kind) {
    Token &token = tokens.emplace_back();
    token.startToken();
    token.setKind(kind);
    token.setLocation(location);
    return token;
  }

  clang::Preprocessor &preprocessor;
  clang::SourceLocation location;
  std::vector<Token> tokens;
};

void writeMarker(TokenWriter &out, const Directive &directive, unsigned id) {
  if (directive.hasBody())
    out.add({tok::kw_if, tok::l_paren});
  out.addName(sites::kDirectiveMarker);
  out.add({tok::l_paren});
  out.addNumber(id);
  for (const auto [index, operand] : llvm::enumerate(directive.operands)) {
    out.add({tok::comma});
    if (operand.empty()) {
      out.addNumber(kDefaultTile);
    } else if (directive.isConstant(index)) {
      out.addCast(tok::kw_int, operand);
    } else {
      out.addNumber(0);
      out.add({tok::ampamp, tok::l_paren});
      out.addCast(tok::kw_void, operand);
      out.add({tok::comma});
      out.addNumber(0);
      out.add({tok::r_paren});
    }
  }
  out.add({tok::r_paren});
  if (directive.hasBody())
    out.add({tok::r_paren, tok::semi, tok::kw_else});
  else
    out.add({tok::semi});
}

offload::Pragma describeSource(const clang::Preprocessor &preprocessor,
                               clang::PragmaIntroducer introducer,
                               llvm::ArrayRef<Token> tokens,
                               const Directive &directive) {
  const clang::SourceManager &sources = preprocessor.getSourceManager();
  const clang::PresumedLoc place =
      sources.getPresumedLoc(sources.getExpansionLoc(introducer.Loc));
  offload::Pragma pragma{
      {place.getFilename(), place.getLine(), place.getColumn()}};
  if (introducer.Kind != clang::PIK_HashPragma || tokens.empty())
    return pragma;
  const char *start = sources.getCharacterData(introducer.Loc);
  const auto endOf = [&](const Token &token) -> unsigned {
    const clang::SourceLocation last =
        sources.getExpansionRange(token.getLocation()).getEnd();
    return sources.getCharacterData(last) - start +
           clang::Lexer::MeasureTokenLength(last, sources,
                                            preprocessor.getLangOpts());
  };
  pragma.text.assign(start, endOf(tokens.back()));
  if (directive.condition) {
    const std::vector<Token> &condition =
        directive.operands[*directive.condition];
    pragma.begin = sources.getCharacterData(sources.getExpansionLoc(
                       condition.front().getLocation())) -
                   start;
    pragma.end = endOf(condition.back());
    // A macro that makes the whole clause leaves no place to edit.
    if (!llvm::StringRef(start, pragma.begin).rtrim(" \t\\\r\n").ends_with("("))
      return {pragma.location};
  }
  return pragma;
}

class Handler : public clang::PragmaHandler {
public:
  Handler(const Rejections &rejections, Directives &directives,
          std::function<bool()> isInFunction)
      : PragmaHandler("acc"), rejections(rejections), directives(directives),
        isInFunction(std::move(isInFunction)) {}

  void HandlePragma(clang::Preprocessor &preprocessor,
                    clang::PragmaIntroducer introducer, Token &token) override {
    const bool inFunction = isInFunction();
    std::vector<Token> tokens;
    for (preprocessor.Lex(token); !token.isOneOf(tok::eod, tok::eof);
         preprocessor.Lex(token))
      tokens.push_back(token);
    Directive &directive = directives.emplace_back(parseDirective(tokens));
    directive.source =
        describeSource(preprocessor, introducer, tokens, directive);
    directive.end = token.getLocation();
    if (directive.kind == Directive::Kind::Declare && inFunction) {
      directive.kind = Directive::Kind::Data;
      directive.lastsToEndOfBlock = true;
    }
    const auto rejected = rejections.find(directive.source.location);
    if (rejected != rejections.end())
      dropOperands(directive);
    if (directive.kind >= Directive::Kind::Declare ||
        (rejected != rejections.end() && rejected->second > 1))
      return;
    TokenWriter out(preprocessor, introducer.Loc);
    writeMarker(out, directive, directives.size() - 1);
    out.enter();
  }

private:
  const Rejections &rejections;
  Directives &directives;
  std::function<bool()> isInFunction;
};

/// The parser registers its own handler, so ours can only come later.
class Takeover : public clang::PPCallbacks {
public:
  Takeover(clang::Preprocessor &preprocessor, Handler handler)
      : preprocessor(preprocessor), handler(std::move(handler)) {}

  void PragmaDirective(clang::SourceLocation,
                       clang::PragmaIntroducerKind) override {
    if (std::exchange(done, true))
      return;
    // Both go by name, and the parser's own removal gives ours back.
    preprocessor.RemovePragmaHandler(&handler);
    preprocessor.AddPragmaHandler(&handler);
  }

private:
  clang::Preprocessor &preprocessor;
  Handler handler;
  bool done = false;
};

} // namespace

void markDirectives(clang::CompilerInstance &compiler,
                    const Rejections &rejections, Directives &directives) {
  clang::Preprocessor &preprocessor = compiler.getPreprocessor();
  // The parser looks past a function's last brace before it leaves the
  // function.
  const auto followsBrace = std::make_shared<bool>();
  preprocessor.setTokenWatcher([followsBrace](const Token &token) {
    *followsBrace = token.is(tok::r_brace);
  });
  const auto isInFunction = [&compiler, followsBrace] {
    return !*followsBrace && compiler.getSema().getCurFunctionDecl();
  };
  preprocessor.setPredefines(
      preprocessor.getPredefines() +
      (preprocessor.getLangOpts().CPlusPlus ? "\nextern \"C\" int "
                                            : "\nint ") +
      sites::kDirectiveMarker.str() + "(int, ...) __attribute__((nothrow));\n");
  preprocessor.addPPCallbacks(std::make_unique<Takeover>(
      preprocessor, Handler(rejections, directives, isInFunction)));
}

const Directive *routineOf(const clang::FunctionDecl &function,
                           const Directives &directives) {
  const clang::SourceManager &sources =
      function.getASTContext().getSourceManager();
  const auto standsBefore = [&](const Directive &directive,
                                const clang::Decl &declaration) {
    const auto [file, from] = sources.getDecomposedExpansionLoc(directive.end);
    const auto [other, to] =
        sources.getDecomposedExpansionLoc(declaration.getLocation());
    return file == other && from < to &&
           sources.getBufferData(file).slice(from, to).find_first_of(";}") ==
               llvm::StringRef::npos;
  };
  for (const Directive &directive : directives)
    if (directive.kind == Directive::Kind::Routine)
      for (const clang::FunctionDecl *declaration : function.redecls())
        if (directive.routine.empty()
                ? standsBefore(directive, *declaration)
                : directive.routine == declaration->getNameAsString())
          return &directive;
  return nullptr;
}

const clang::Expr *Construct::operand(Operand index) const {
  const auto bare = [](const clang::Expr *whole) {
    return whole->IgnoreParenImpCasts();
  };
  const clang::Expr *sequence =
      cast<clang::BinaryOperator>(bare(marker->getArg(index + 1)))->getRHS();
  const clang::Expr *discarded =
      cast<clang::BinaryOperator>(bare(sequence))->getLHS();
  return bare(cast<clang::CStyleCastExpr>(bare(discarded))->getSubExpr());
}

std::optional<Construct> constructOf(const clang::Stmt &statement,
                                     const Directives &directives) {
  const auto *choice = dyn_cast<clang::IfStmt>(&statement);
  const clang::Expr *call =
      choice ? choice->getCond() : dyn_cast<clang::Expr>(&statement);
  if (!call || !sites::isDirective(*call->IgnoreImplicit()))
    return std::nullopt;
  const auto *marker = cast<clang::CallExpr>(call->IgnoreImplicit());
  const unsigned id =
      cast<clang::IntegerLiteral>(marker->getArg(0))->getValue().getZExtValue();
  if (directives[id].hasBody() != (choice != nullptr))
    return std::nullopt;
  return Construct{&directives[id], id, marker,
                   choice ? choice->getElse() : nullptr};
}

} // namespace gpufeat::openacc
