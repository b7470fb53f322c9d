// Lets another analysis follow the interpreter, and add records of its own.
#pragma once

#include "plugin/host/State.h"

namespace clang {
class ParmVarDecl;
class Stmt;
} // namespace clang

namespace gpufeat::sites {

struct Call;

class Observer {
public:
  virtual ~Observer() = default;

  /// A root function begins.
  virtual void started() = 0;
  /// Says whether it has run the statement itself.
  virtual bool executes(const clang::Stmt &statement) = 0;
  /// The value that a parameter is to have.
  virtual Term passed(const clang::ParmVarDecl &parameter, Term value) = 0;

  virtual void accessed(Term address, Term value, bool writes) = 0;
  virtual void computed(Term result) = 0;
  /// A call of what is not the user's own code.
  virtual void called(const Call &call) = 0;
  /// A variable that one iteration hands to the next, which `guard` leads to.
  virtual void carried(Term previous, Term next,
                       llvm::ArrayRef<Condition> guard) = 0;

  bool keepsLoops = false;   ///< None is to be unrolled.
  bool keepsGlobals = false; ///< Another file's code is taken not to set them.
};

} // namespace gpufeat::sites
