// Calls of libraries that launch kernels of their own.
#pragma once

namespace clang {
class FunctionDecl;
class Stmt;
} // namespace clang

namespace gpufeat::sites {

class Interpreter;
struct Call;

bool isLibraryCall(const clang::Stmt &statement);

/// Of those that are known without their arguments: all but Thrust's.
bool isLibraryFunction(const clang::FunctionDecl *function);

/// Does nothing for any other call. Outside a run, `call` needs no arguments.
void recordLibraryCall(Interpreter &in, const Call &call);

} // namespace gpufeat::sites
