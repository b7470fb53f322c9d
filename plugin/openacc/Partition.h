// Spreads a region's loops over gangs, workers and vector lanes, by the rules
// of GCC or of NVHPC.
#pragma once

#include "plugin/openacc/Kernels.h"

#include <llvm/IR/PassManager.h>

namespace llvm {
class Loop;
class LoopInfo;
class PHINode;
class ScalarEvolution;
} // namespace llvm

namespace gpufeat::openacc {

/// A loop directive, with its constants worked out.
struct LoopRequest {
  const Directive *directive = nullptr;
  unsigned depth = 1;
  std::vector<unsigned> tiles;        ///< Outermost first.
  const Directive *routine = nullptr; ///< Of the function that holds it.
};

/// A loop's attribute: the index of its request.
constexpr const char *kRequestAttribute = "gpufeat.request";

/// Loops whose iterations are dealt out together.
struct Nest {
  std::vector<llvm::Loop *> loops; ///< Outermost first.
  std::vector<unsigned> tiles;
  unsigned levels = 0, outerLevels = 0;
};

/// Each nest comes before those inside it. Hoists the loads of loops' bounds.
std::vector<Nest> assignLevels(llvm::Function &kernel, Directive::Kind kind,
                               offload::Mapping mapping,
                               llvm::ArrayRef<LoopRequest> requests,
                               llvm::FunctionAnalysisManager &analyses);

/// The variables that a loop accumulates.
std::vector<llvm::PHINode *> reductionsOf(const llvm::Loop &loop,
                                          llvm::ScalarEvolution &evolution);

/// Rewrites the nests so that each thread runs its own iterations.
Schedule partition(llvm::Function &kernel, const std::vector<Nest> &nests,
                   offload::Mapping mapping,
                   llvm::FunctionAnalysisManager &analyses);

} // namespace gpufeat::openacc
