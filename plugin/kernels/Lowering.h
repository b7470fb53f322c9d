// The state of lowering one kernel, and one function in it.
#pragma once

#include "models/code/semantics/Builder.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace gpufeat {

/// The absolute path of a scope's file.
std::string pathOf(const llvm::DIScope &scope);

/// Finds the place in the user's own code that a debug location stands for.
class Locator {
public:
  /// For code inlined from the toolkit or the standard library, the call.
  SourceLocation locate(const llvm::DILocation *location);

private:
  bool isLibrary(const llvm::DIFile *file);
  llvm::DenseMap<const llvm::DIFile *, bool> libraries;
};

template <class Items> void append(Values &values, const Items &more) {
  values.insert(values.end(), more.begin(), more.end());
}

/// Whether a function is one of the user's that passes between files.
bool isLinkable(const llvm::Function &function);

/// Collects what the functions of one kernel share.
class ProgramLowering {
public:
  /// `root` is a kernel or a device function.
  ProgramLowering(llvm::Function &root, Locator &locator);
  Program finish();

  std::uint32_t function(llvm::Function &callee);
  /// Adds the functions that a call through a pointer may reach.
  void addAddressed(llvm::Module &module);
  std::uint32_t variable(const llvm::Value &globalOrAlloca);
  std::uint32_t location(const llvm::DILocation *location);

  const llvm::DataLayout &layout;
  Program program;

private:
  Locator &locator;
  std::vector<llvm::Function *> functions;
  llvm::DenseMap<const llvm::Value *, std::uint32_t> variables;
  llvm::DenseMap<const llvm::DILocation *, std::uint32_t> knownLocations;
  std::map<SourceLocation, std::uint32_t> locations;
};

/// One scalar of a vector, struct or array, and where it lies in memory.
struct Leaf {
  Type type;
  std::uint64_t offset = 0;
};
llvm::SmallVector<Leaf, 2> leavesOf(llvm::Type *type,
                                    const llvm::DataLayout &layout);

/// Its `Relation` bits.
unsigned relationOf(llvm::CmpInst::Predicate predicate);

/// Whether it computes with integers of more than 64 bits, which are cut in
/// two.
bool isWideArithmetic(const llvm::User &user);

/// The PTX that carries out one element of an operation on floats, where the
/// kernel program's own operation does not. Else it is empty.
std::string exactNameOf(const llvm::User &user, Op op, std::int64_t immediate,
                        bool isSigned);
/// As PTX names a scalar or the elements of a vector: "bf16", "s32".
std::string ptxNameOf(const llvm::Type &type, bool isSigned = false);
/// PTX keeps the 16-bit floats of a vector two to a register.
Types registersOf(const Types &types);
/// `Builder::repack`, at no cost, and only where the types differ.
Values regroup(Builder &builder, const Values &values, const Types &types);

class FunctionLowering {
public:
  FunctionLowering(ProgramLowering &program, llvm::Function &function,
                   bool isKernel)
      : program(program), function(function), isKernel(isKernel),
        b(program.program) {}
  Function run();

private:
  // FunctionLowering.cpp: arguments, constants and control flow.
  void lowerArguments();
  Values values(const llvm::Value *value);
  ValueId scalar(const llvm::Value *value) { return values(value).front(); }
  Values constant(const llvm::Constant &constant);
  Types typesOf(llvm::Type *type) const;
  Values operandValues(llvm::iterator_range<const llvm::Use *> operands);

  // Instructions.cpp
  Values instruction(const llvm::User &user);
  Values elementwise(const llvm::User &user, Op op, std::int64_t immediate = 0,
                     std::uint16_t flags = 0);
  /// So much work, with made-up results.
  Values opaque(const llvm::User &user, WorkKind kind, unsigned count);
  /// The same, for what cannot be computed either.
  Values unsupported(const llvm::User &user, WorkKind kind, unsigned count);
  Values address(const llvm::User &user);
  Values rearrange(const llvm::User &user);

  // Accesses.cpp
  Values access(const llvm::Instruction &instruction);
  Values atomic(const llvm::Instruction &instruction);
  Values allocation(const llvm::AllocaInst &alloca);

  // WideIntegers.cpp
  Values wideInteger(const llvm::User &user);

  // Calls.cpp
  Values call(const llvm::CallBase &call);
  Values inlineAssembly(const llvm::CallBase &call);
  Values nvvmIntrinsic(const llvm::CallBase &call, llvm::StringRef name);
  Values intrinsic(const llvm::CallBase &call);
  Values checkedArithmetic(const llvm::CallBase &call);

  ProgramLowering &program;
  llvm::Function &function;
  bool isKernel;
  Builder b;
  llvm::DenseMap<const llvm::Value *, Values> lowered;
};

} // namespace gpufeat
