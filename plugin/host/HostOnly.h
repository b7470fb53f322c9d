// Reads a file that is written for nvcc, for its host code alone. Errors do not
// end that: those in device code cost nothing, and the others leave a note.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace clang {
class CompilerInstance;
class Decl;
} // namespace clang

namespace gpufeat {

class HostOnly {
public:
  /// Call it before parsing starts.
  explicit HostOnly(clang::CompilerInstance &compiler);

  /// To be asked of each function that is defined.
  bool skipsBody(const clang::Decl &function);

  /// For the report, once all is parsed.
  std::vector<std::string> notes() const;

private:
  class ErrorLog;

  const clang::CompilerInstance &compiler;
  ErrorLog *log; ///< The compiler owns it.
  std::vector<const clang::Decl *> deviceFunctions;
};

} // namespace gpufeat
