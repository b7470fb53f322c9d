// Which loop gets which level. GCC's rules are those of its pass
// oacc_loop_auto_partitions; NVHPC's are those that its manual describes.
#include "plugin/openacc/Outline.h"
#include "plugin/openacc/Partition.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpufeat::openacc {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using offload::Mapping;
constexpr unsigned kAllLevels = Gang | Worker | Vector;

/// OpenACC works out a loop's bounds once, before it starts.
void hoistBounds(llvm::Loop &loop) {
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(*loop.getHeader()))
    if (!isa<llvm::PHINode>(instruction) && !instruction.isTerminator() &&
        !instruction.mayWriteToMemory() &&
        loop.hasLoopInvariantOperands(&instruction))
      instruction.moveBefore(
          loop.getLoopPreheader()->getTerminator()->getIterator());
}

struct Node {
  Nest nest;
  bool automatic = false; ///< Parallel, at levels of the compiler's choice.
  unsigned innerLevels = 0;
  std::vector<Node> inner;
};

class Assigner {
public:
  Assigner(Directive::Kind kind, Mapping mapping,
           llvm::ArrayRef<LoopRequest> requests,
           llvm::ScalarEvolution &evolution)
      : kind(kind), mapping(mapping), requests(requests), evolution(evolution) {
  }

  std::vector<Nest> run(const llvm::LoopInfo &loops) {
    std::vector<Node> roots;
    const std::vector<llvm::Loop *> &outermost = loops.getTopLevelLoops();
    if (mapping == Mapping::Gcc && kind == Directive::Kind::Kernels) {
      // GCC ignores the clauses, and gives gangs one nest that it can prove.
      if (outermost.size() == 1 && isCountable(*outermost[0], *outermost[0]) &&
          isIndependent(*outermost[0], /*onlyArrays=*/true))
        nests.push_back({{outermost[0]}, {}, Gang});
      return nests;
    }
    if (kind != Directive::Kind::Serial)
      for (llvm::Loop *loop : llvm::reverse(outermost))
        collect(*loop, 0, false, roots);
    for (Node &root : roots) {
      mapping == Mapping::Gcc ? assignAsGcc(root, 0, false)
                              : assignAsNvhpc(root, 0);
      flatten(root, 0);
    }
    return nests;
  }

private:
  bool isCountable(llvm::Loop &loop, const llvm::Loop &outermost) {
    const auto *test =
        dyn_cast<llvm::BranchInst>(loop.getHeader()->getTerminator());
    if (!loop.isLoopSimplifyForm() || !test ||
        !loop.isLoopExiting(loop.getHeader()))
      return false;
    hoistBounds(loop);
    evolution.forgetTopmostLoop(&loop);
    evolution.forgetBlockAndLoopDispositions();
    const llvm::SCEV *count = evolution.getExitCount(&loop, loop.getHeader());
    return !isa<llvm::SCEVCouldNotCompute>(count) &&
           evolution.isLoopInvariant(count, &outermost);
  }

  /// Each iteration writes elements of its own, and reads no other's.
  bool isIndependent(const llvm::Loop &loop, bool onlyArrays) {
    std::vector<llvm::Instruction *> accesses;
    for (llvm::BasicBlock *block : loop.blocks())
      for (llvm::Instruction &instruction : *block)
        if (isa<llvm::LoadInst, llvm::StoreInst>(instruction))
          accesses.push_back(&instruction);
        else if (isa<llvm::CallInst>(instruction) &&
                 instruction.mayWriteToMemory())
          return false;
    const auto arrayOf = [](llvm::Instruction *access) {
      return dyn_cast<llvm::Argument>(
          llvm::getUnderlyingObject(llvm::getLoadStorePointerOperand(access)));
    };
    const auto addressOf = [&](llvm::Instruction *access) {
      return evolution.getSCEV(llvm::getLoadStorePointerOperand(access));
    };
    for (llvm::Instruction *store : accesses) {
      const llvm::Argument *array = arrayOf(store);
      if (onlyArrays &&
          !(array && array->getParent()->getAttributes().hasParamAttr(
                         array->getArgNo(), kDeclaredArray)))
        return false;
      if (!isa<llvm::StoreInst>(store))
        continue;
      const bool moves =
          llvm::SCEVExprContains(addressOf(store), [&](const llvm::SCEV *part) {
            const auto *step = dyn_cast<llvm::SCEVAddRecExpr>(part);
            return step && step->getLoop() == &loop;
          });
      if (!array || !moves)
        return false;
      for (llvm::Instruction *other : accesses)
        if (arrayOf(other) == array
                ? addressOf(other) != addressOf(store)
                : !array->hasNoAliasAttr() &&
                      !(arrayOf(other) && arrayOf(other)->hasNoAliasAttr()))
          return false;
    }
    return true;
  }

  void collect(llvm::Loop &loop, unsigned outerLevels, bool insideParallel,
               std::vector<Node> &nodes) {
    const auto index =
        llvm::getOptionalIntLoopAttribute(&loop, kRequestAttribute);
    const LoopRequest request = index ? requests[*index] : LoopRequest();
    const Directive *directive = request.directive;
    const bool inKernels = kind == Directive::Kind::Kernels;
    const bool promised =
        directive && (directive->levels || directive->independent ||
                      (!inKernels && !directive->automatic));
    const Directive *routine = request.routine;
    const bool considered = directive
                                ? !directive->sequential &&
                                      !(routine && routine->sequential) &&
                                      (promised || mapping == Mapping::Nvhpc)
                                : inKernels;
    if (!considered || !isCountable(loop, loop) ||
        !(promised ||
          (isIndependent(loop, /*onlyArrays=*/false) &&
           (!insideParallel || reductionsOf(loop, evolution).empty())))) {
      for (llvm::Loop *inner : loop)
        collect(*inner, outerLevels, insideParallel, nodes);
      return;
    }
    Node node{{{&loop}, request.tiles}};
    for (llvm::Loop *last = &loop; node.nest.loops.size() < request.depth &&
                                   last->getSubLoops().size() == 1 &&
                                   isCountable(*last->getSubLoops()[0], loop);)
      node.nest.loops.push_back(last = last->getSubLoops()[0]);
    unsigned asked = directive ? directive->levels : 0;
    if (routine && routine->levels == Vector)
      asked = Vector;
    node.nest.levels = asked & ~(std::bit_ceil(outerLevels + 1) - 1);
    node.automatic = node.nest.levels == 0;
    for (llvm::Loop *inner : *node.nest.loops.back())
      collect(*inner, outerLevels | node.nest.levels, true, node.inner);
    for (const Node &inner : node.inner)
      node.innerLevels |= inner.nest.levels | inner.innerLevels;
    nodes.push_back(std::move(node));
  }

  /// The outermost free level on the way in, and the innermost on the way out.
  void assignAsGcc(Node &node, unsigned outerLevels, bool insideAutomatic) {
    unsigned &levels = node.nest.levels;
    const bool tiled = !node.nest.tiles.empty();
    if (node.automatic && (!insideAutomatic || node.innerLevels)) {
      const unsigned first = std::bit_ceil(outerLevels + 1);
      levels = (tiled ? first | first << 1 : first) & (Gang | Worker) &
               ~node.innerLevels;
    }
    node.innerLevels = 0;
    for (Node &inner : node.inner) {
      assignAsGcc(inner, outerLevels | levels,
                  insideAutomatic || node.automatic);
      node.innerLevels |= inner.nest.levels | inner.innerLevels;
    }
    if (node.automatic && (!levels || tiled || !insideAutomatic))
      levels |=
          (1U << std::countr_zero(node.innerLevels | (kAllLevels + 1)) >> 1) &
          ~outerLevels;
  }

  /// Gangs take the outermost loop and lanes the innermost.
  void assignAsNvhpc(Node &node, unsigned outerLevels) {
    unsigned &levels = node.nest.levels;
    if (node.automatic && !outerLevels && !(node.innerLevels & Gang))
      levels = Gang;
    if ((node.automatic || levels == Gang) && node.inner.empty())
      levels |= Vector & ~outerLevels;
    for (Node &inner : node.inner)
      assignAsNvhpc(inner, outerLevels | levels);
  }

  void flatten(Node &node, unsigned outerLevels) {
    node.nest.outerLevels = outerLevels;
    if (node.nest.levels)
      nests.push_back(node.nest);
    for (Node &inner : node.inner)
      flatten(inner, outerLevels | node.nest.levels);
  }

  Directive::Kind kind;
  Mapping mapping;
  llvm::ArrayRef<LoopRequest> requests;
  llvm::ScalarEvolution &evolution;
  std::vector<Nest> nests;
};

} // namespace

std::vector<llvm::PHINode *> reductionsOf(const llvm::Loop &loop,
                                          llvm::ScalarEvolution &evolution) {
  std::vector<llvm::PHINode *> reductions;
  for (llvm::PHINode &phi : loop.getHeader()->phis()) {
    if (phi.getType()->isPointerTy() ||
        (evolution.isSCEVable(phi.getType()) &&
         isa<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi))))
      continue;
    llvm::SetVector<llvm::Value *> sources;
    sources.insert(phi.getIncomingValueForBlock(loop.getLoopLatch()));
    for (std::size_t i = 0; i < sources.size(); ++i)
      if (auto *source = dyn_cast<llvm::Instruction>(sources[i]);
          source && loop.contains(source))
        sources.insert_range(source->operand_values());
    if (sources.contains(&phi))
      reductions.push_back(&phi);
  }
  return reductions;
}

std::vector<Nest> assignLevels(llvm::Function &kernel, Directive::Kind kind,
                               Mapping mapping,
                               llvm::ArrayRef<LoopRequest> requests,
                               llvm::FunctionAnalysisManager &analyses) {
  return Assigner(kind, mapping, requests,
                  analyses.getResult<llvm::ScalarEvolutionAnalysis>(kernel))
      .run(analyses.getResult<llvm::LoopAnalysis>(kernel));
}

} // namespace gpufeat::openacc
