// Turns each directive into a call that the AST and the IR both keep:
// `if (marker(ID, operands…)); else STATEMENT`, or the call alone.
#pragma once

#include "plugin/openacc/Directive.h"

#include <deque>

namespace clang {
class CallExpr;
class CompilerInstance;
class Expr;
class FunctionDecl;
class Stmt;
} // namespace clang

namespace gpufeat::openacc {

/// By their IDs.
using Directives = std::deque<Directive>;

/// How often Clang has rejected a directive, by its place. Once costs it its
/// expressions, and twice leaves it out.
using Rejections = std::map<SourceLocation, unsigned>;

/// To be called before parsing. `directives` fills as that goes on.
void markDirectives(clang::CompilerInstance &compiler,
                    const Rejections &rejections, Directives &directives);

/// The `routine` directive of a function; null without one.
const Directive *routineOf(const clang::FunctionDecl &function,
                           const Directives &directives);

/// A directive where it stands in a function, or in one instance of a template.
struct Construct {
  const Directive *directive = nullptr;
  unsigned id = 0;
  const clang::CallExpr *marker = nullptr;
  const clang::Stmt *body = nullptr;

  /// As written, so a variable is an lvalue. Not for a constant operand.
  const clang::Expr *operand(Operand index) const;
};

std::optional<Construct> constructOf(const clang::Stmt &statement,
                                     const Directives &directives);

} // namespace gpufeat::openacc
