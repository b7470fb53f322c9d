// Loads, stores and joins on states. A run-time value takes the name of the
// first variable that it is stored in, which is how `--set` finds it.
#pragma once

#include "plugin/host/Layouts.h"
#include "plugin/host/Observer.h"

#include <unordered_map>

namespace gpufeat::sites {

/// What holds for a buffer in every state.
struct BufferInfo {
  std::string name;
  clang::QualType type; ///< Null until it is declared or used as a class.
  unsigned frame = 0;   ///< The depth of the call that it dies with.
  /// Its names mean nothing outside that call, which may be a mere helper.
  bool fleetingNames = false;
  bool declared = false, heap = false, onDevice = false, released = false;
  bool pinned = false; ///< Host memory that the GPU can reach.
  bool managed =
      false; ///< Of that, what moves to the GPU when it is used there.
  bool mayStayOnHost = false; ///< As `cudaMemAdvise` can make that do.
  const clang::FunctionDecl *function = nullptr;
  const clang::VarDecl *global = nullptr;
  const clang::CXXRecordDecl *dynamicClass = nullptr;
  /// For a pointer that a loop moves between buffers: the first of them.
  Term standsFor = kNoTerm;
};

class Memory {
public:
  Memory(Terms &terms, Layouts &layouts, const clang::SourceManager &sources);

  State state;
  State initial; ///< The globals that have been looked at, before `main`.
  clang::SourceLocation here;
  const Term index; ///< The variable of every `Region::element`.
  /// Counts the accesses that a constant address would have made exact.
  unsigned blurredAccesses = 0;
  Observer *observer = nullptr;
  llvm::SmallVector<std::pair<Term, Scalar>> escaped;

  BufferInfo &info(Term buffer) { return buffers[buffer]; }
  const Object &objectIn(const State &from, Term buffer);
  const Object &object(Term buffer) { return objectIn(state, buffer); }
  Object &edit(Term buffer);
  Term allocateHeap(Term bytes);
  void release(Term buffer);

  Term load(Term address, Scalar type);
  Term loadFrom(const Object &object, Term buffer, Bits offset, Scalar type);
  void store(Term address, Term value);
  void copy(Term to, Term from, clang::QualType type);
  void zero(Term address, clang::QualType type);

  /// `bytes` is `kNoTerm` for all the rest of the buffer.
  void forget(Term address, Term bytes = kNoTerm);
  /// Forgets the buffers that pointers in the range lead to, and so on.
  void forgetPointees(Term address, Term bytes = kNoTerm);
  /// Notes that unseen code may keep this address of a variable's number.
  void escape(Term address, bool wholeObject = false);
  /// Forgets what such variables hold, or those of one type.
  void forgetEscaped(std::optional<Scalar> type);
  void fill(Term address, Term elements, Term element);
  void copyBytes(Term to, Term from, Term bytes);
  std::optional<Region> regionOf(Term buffer);
  void forEachTarget(Term pointer,
                     llvm::function_ref<void(Term buffer, Term offset)> visit);
  /// One buffer that it may point into, if any, and the offset.
  std::pair<Term, Term> firstTarget(Term pointer);

  /// `value`, settable by the name of the cell if it has no name of its own.
  Term nameInCell(Term buffer, Bits offset, Term value);
  Term nameAs(llvm::StringRef name, Term value, unsigned frame, bool fleeting);
  Term withoutNamesBelow(unsigned frame, Term value);
  /// A choice, or the default where the condition is about the command line.
  Term choose(Term condition, Term then, Term otherwise);
  Term defaultInCell(Term buffer, Bits offset, Term value);
  /// Merges `other` into the current state.
  void join(State other);

private:
  std::string nameOfCell(Term buffer, Bits offset);
  Term withoutName(llvm::StringRef name, Term value);
  Term loadFilled(const Object &object, Term offset, Term otherwise);
  Term loadAnyOf(Term buffer, Term offset, Scalar type);
  Term pick(Term offset, llvm::ArrayRef<Cell> candidates);
  bool erase(Object &object, Bits begin, Bits end);
  llvm::IntrusiveRefCntPtr<Object> joined(Term buffer, Term condition,
                                          const Object &a, const Object &b);

  Terms &terms;
  Layouts &layouts;
  const clang::SourceManager &sources;
  std::unordered_map<Term, BufferInfo> buffers;
  std::unordered_map<Term, Object> untouched;
  Substitution renamed; ///< A helper's name, and the lasting one it was given.
};

} // namespace gpufeat::sites
