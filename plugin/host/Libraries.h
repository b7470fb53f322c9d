// Calls of libraries that launch kernels of their own.
#pragma once

namespace clang {
class CallExpr;
class Stmt;
} // namespace clang

namespace gpufeat::sites {

class Interpreter;
struct Call;

bool isLibraryCall(const clang::Stmt &statement);

/// Does nothing for any other call. Outside a run, `call` needs no arguments.
void recordLibraryCall(Interpreter &in, const clang::CallExpr &expression,
                       const Call &call);

} // namespace gpufeat::sites
