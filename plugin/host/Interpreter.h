// Runs the host code symbolically, on the AST: both sides of an unknown branch,
// each loop once for all its iterations, and every call that is worth it.
#pragma once

#include "models/formats/report/LaunchSite.h"
#include "plugin/host/HostCode.h"
#include "plugin/host/Memory.h"

#include <clang/AST/Mangle.h>

namespace clang {
class CXXTryStmt;
class OMPExecutableDirective;
} // namespace clang

namespace gpufeat::sites {

/// One launch or copy that was reached. Its path is in terms, and lacks its
/// branches.
struct Record {
  const clang::Expr *call;
  const clang::FunctionDecl *kernel; ///< Null where it is unknown.
  llvm::SmallVector<Condition, 4> guard;
  SitePath path;
  /// An observer's record has these in place of a call and a kernel.
  unsigned event = 0;
  llvm::SmallVector<Term, 2> values;
  /// A branch with no more than this is an error exit.
  bool incidental = false;
  /// Set for a copy between host and GPU, whose one value is its bytes.
  std::optional<CopyRoute> copy;
  /// Set for a call of a library, whose one value is its flops.
  std::string library, arithmetic;
  /// Not every thread of the OpenMP team around it reaches it.
  bool isSharedOut = false;
  const clang::FunctionDecl *function = nullptr; ///< That holds the call.
};

/// Visits each value of a path, but not the variables that it binds.
void forEachTerm(SitePath &path, llvm::function_ref<void(Term &)> visit);

/// Without parentheses and the other nodes that only wrap a value.
const clang::Expr *unwrapped(const clang::Expr *expression);

/// A state that has left by `goto`, or else by `return` or `throw`.
struct Escape {
  const clang::LabelDecl *label;
  State state;
  bool isThrown = false;
  clang::QualType thrown;   ///< Null where it is unknown.
  bool endsProgram = false; ///< It passes every handler and destructor.
};

/// A variable with a destructor, and how many states had left when it was made.
struct Destructible {
  Term address;
  clang::QualType type;
  std::size_t escapes, breaks, continues;
};

struct Frame {
  const clang::FunctionDecl *function = nullptr;
  Frame *caller = nullptr;
  unsigned depth = 0, loops = 0;
  std::size_t guardSize = 0;
  bool helper = false, library = false;
  llvm::SmallDenseMap<const clang::Decl *, Term, 8> addresses{0};
  Term self = kNoTerm, resultAddress = kNoTerm, result = kNoTerm;
  Term closure = kNoTerm; ///< In a lambda, whose `self` is what it captured.
  llvm::SmallVector<Term> owned;
  std::vector<Destructible> destructibles;
  std::vector<Escape> escapes;
  std::vector<State> *breaks = nullptr, *continues = nullptr;
};

/// A call whose arguments have been evaluated.
struct Call {
  const clang::FunctionDecl *callee = nullptr;
  Term self = kNoTerm;
  llvm::SmallVector<Term, 6> arguments;
  llvm::ArrayRef<const clang::Expr *> sources; ///< Of the arguments, if any.
  clang::QualType type;         ///< Of the result; a reference if it is one.
  Term resultAddress = kNoTerm; ///< Where a class is to be returned.
  const clang::Expr *expression = nullptr;
};

/// An expression's term is its value if it is a scalar prvalue, and else its
/// address.
class Interpreter {
public:
  Interpreter(clang::ASTContext &context, const HostCode &code);

  /// Runs `root` with unknown arguments. False, with no record kept, where
  /// that took too long.
  bool run(const clang::FunctionDecl &root);
  /// Records a launch of which nothing is known.
  void recordBlindly(const clang::CallExpr &call);
  /// Makes the records from `first` on run an unknown number of times.
  void repeatUnknown(std::size_t first, clang::SourceLocation location);
  SourceLocation locate(clang::SourceLocation location) const;
  std::string mangle(const clang::NamedDecl &declaration);

  clang::ASTContext &context;
  const HostCode &code;
  Terms terms;
  Layouts layouts;
  Memory memory;
  std::vector<Record> records;
  llvm::DenseSet<const clang::FunctionDecl *> entered;
  /// Functions that run, or are likely to, where the run does not follow.
  FunctionSet skipped;
  /// Functions and kernels that unseen code has the means to call or launch,
  /// each with a description of that code.
  llvm::MapVector<const clang::FunctionDecl *, std::string> exposed;
  /// Defaults that lead to an error exit, by their serial numbers.
  llvm::DenseSet<Bits> refutedDefaults;
  Frame *frame = nullptr;
  Observer *observer = nullptr;
  std::uint64_t steps = 0, stepLimit = 0;

  // Statements.cpp
  void execute(const clang::Stmt *statement);
  void branch(Term condition, clang::SourceLocation location,
              llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise);
  void assume(Term condition, clang::SourceLocation location);
  void joinAll(std::vector<State> &states);
  void joinEscapes(const clang::LabelDecl *label);
  void leaveLoopUnless(Term condition, clang::SourceLocation location);
  // Unwinding.cpp
  void executeTry(const clang::CXXTryStmt &statement);
  void throwException(clang::QualType type);
  /// Lets a call that is not followed throw, where the program expects that.
  void throwMaybe(const clang::FunctionDecl *callee);
  void noteDestructor(Term address, clang::QualType type);
  /// Destroys all but the first `kept` of the frame's variables, on every way
  /// out.
  void destroyVariables(std::size_t kept);
  void destroy(Term address, clang::QualType type);
  void executeDelete(const clang::CXXDeleteExpr &expression);
  // Unfollowed.cpp
  /// The function runs an unknown number of times, and writes what it may.
  void skip(const clang::FunctionDecl *function);
  void expose(const clang::FunctionDecl &function, const std::string &to);
  /// Exposes what a call that is not followed can get hold of.
  void exposeTo(const Call &call, bool isOtherFile);
  /// Exposes all that a call of an unknown pointer, or else of a virtual
  /// function of an unknown object, may lead to.
  void exposeTargetsOf(const Call &call, const clang::CXXMethodDecl *method);
  /// Unless `destroy` meets this object, its destructors count as skipped.
  void expectDestruction(Term address, clang::QualType type);
  void skipDestructors(const FunctionSet &destructors);
  // Teams.cpp
  void executeDirective(const clang::OMPExecutableDirective &directive);
  // Loops.cpp. An iteration leaves the state of the next one.
  void loop(const clang::Stmt *syntax, clang::SourceLocation location,
            llvm::function_ref<void()> iteration);
  /// Runs `body` for each index below `count`.
  void repeat(Term count, llvm::function_ref<void(Term)> body);
  // Values.cpp
  Term evaluate(const clang::Expr *expression);
  Term condition(const clang::Expr *expression);
  /// Also of a variable-length array.
  Term bytesOf(clang::QualType type);
  Term unknownOf(clang::QualType type);
  // Objects.cpp
  void declare(const clang::VarDecl &variable);
  Term addressOf(const clang::ValueDecl &declaration);
  Term addressOfField(Term object, const clang::FieldDecl &field);
  Term temporary(clang::QualType type, llvm::StringRef name = "");
  void initialise(Term address, clang::QualType type, const clang::Expr *value);
  Term allocate(const clang::CXXNewExpr &expression);
  void forgetGlobal(const clang::VarDecl &variable, bool keepAsDefault);
  /// Runs those initialisers of globals that do more than set their own.
  void runStaticInitialisers();
  // Calls.cpp
  Term call(const clang::CallExpr &expression, Term resultAddress);
  Term invoke(const Call &call);
  Term invokeCallable(Term callable, const clang::CXXRecordDecl *closure,
                      const Call &call);

  Term enter(const Call &call, const clang::FunctionDecl &definition);
  /// Runs `body` for each buffer that `pointer` may be, under that condition.
  void forEachChoice(Term pointer, llvm::function_ref<void(Term)> body);
  // OpaqueCalls.cpp
  Term opaque(const Call &call);
  // Launches.cpp
  void launch(const clang::CallExpr &call);
  /// Where the limit on the dynamic shared memory of a kernel is kept.
  Term sharedLimitOf(const clang::FunctionDecl &kernel);
  // The models of library calls give `kNoTerm` for what they do not know.
  /// Whether it is a call of `cuTensorMapEncodeTiled`, which it then makes.
  bool encodeTensorMap(const Call &call);
  Term modelCuda(const Call &call, llvm::StringRef name);
  Term modelFunction(const Call &call, llvm::StringRef name);
  Term modelMethod(const Call &call, const clang::CXXMethodDecl &method);

  /// Counts a step. False where nothing is left to do on this path.
  bool step() {
    memory.state.alive &= ++steps <= stepLimit;
    return memory.state.alive;
  }
  Term nothing() { return terms.truth(false); }
  Term argumentValue(const Call &call, unsigned index);

  llvm::DenseMap<const clang::Decl *, Term> globalAddresses;
  llvm::SmallVector<Term> deviceVariables;
  llvm::MapVector<Term, clang::QualType> undestroyed;
  /// The call operators of what a `std::function` or a pointer was made from.
  FunctionSet wrapped;
  Substitution initialisedFlags; ///< Of static local variables, by address.
  Term sharedLimits = kNoTerm;
  llvm::DenseSet<const clang::FunctionDecl *> tooLong;
  llvm::DenseMap<const clang::Stmt *, llvm::SmallVector<const clang::VarDecl *>>
      writtenInLoop;
  std::optional<std::size_t> captureStart; ///< Of the CUDA graph being built.
  std::optional<HostLoop> team; ///< The OpenMP threads that run this code.
  /// What the handlers around make of a `throw`: they end the program, they
  /// report an error and go on, they print something, or they recover.
  enum class Handling : std::uint8_t {
    Stops,
    Reports,
    Prints,
    Recovers
  } handling = Handling::Stops;
  clang::SourceLocation innermostTry;
  bool fromMain = false, insideHelper = false;

private:
  /// Deeper expressions and calls would endanger the compiler's stack.
  static constexpr unsigned kMaxNesting = 600;
  unsigned nesting = 0;
  std::unique_ptr<clang::MangleContext> mangler;
};

} // namespace gpufeat::sites
