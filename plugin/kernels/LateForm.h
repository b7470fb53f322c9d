// Brings a device module close to what instruction selection sees.
#pragma once

#include <llvm/IR/PassManager.h>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace gpufeat {

/// Runs pipelines that are spelt as `opt -passes` takes them.
class Optimiser {
public:
  explicit Optimiser(llvm::TargetMachine *machine);
  ~Optimiser();

  void run(llvm::Module &module, llvm::StringRef pipeline);
  llvm::FunctionAnalysisManager &functionAnalyses();

private:
  struct Managers;
  std::unique_ptr<Managers> managers;
};

/// The metadata of a store that stands for a masked one: it takes as long, but
/// also writes the gaps.
constexpr const char *kWritesGaps = "gpufeat.writes.gaps";

/// Optimises `module` where the build did not, resolves address spaces, merges
/// adjacent accesses, and leaves plain branches and loops in LCSSA form.
void bringToLateForm(llvm::Module &module, bool optimised);

} // namespace gpufeat
