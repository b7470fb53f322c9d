// Turns the host's module into a GPU's: markers become notes on loops, regions
// become kernels, and all else goes. CUDA's lowering does the rest.
#include "plugin/openacc/Kernels.h"

#include "plugin/host/HostCode.h"
#include "plugin/host/SourceNames.h"
#include "plugin/kernels/LateForm.h"
#include "plugin/kernels/LowerKernels.h"
#include "plugin/openacc/MathLibrary.h"
#include "plugin/openacc/Outline.h"
#include "plugin/openacc/Partition.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <fmt/format.h>

namespace gpufeat::openacc {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using offload::Mapping;

constexpr const char *kInliningPasses =
    "always-inline,function(sroa,early-cse,simplifycfg,adce)";
constexpr const char *kLoopPasses =
    "function(early-cse,instsimplify,simplifycfg,adce,loop-simplify,lcssa)";

std::optional<unsigned> constantOf(const llvm::CallInst &marker,
                                   std::optional<Operand> operand) {
  const auto *value =
      operand ? dyn_cast<llvm::ConstantInt>(marker.getArgOperand(*operand + 1))
              : nullptr;
  return value && value->getSExtValue() > 0
             ? std::optional<unsigned>(value->getZExtValue())
             : std::nullopt;
}

/// `x += y` becomes one atomic; which operation it is does not change its cost.
void makeAtomic(llvm::BasicBlock &body, const llvm::DominatorTree &dominators) {
  llvm::SmallVector<llvm::BasicBlock *> blocks;
  dominators.getDescendants(&body, blocks);
  llvm::StoreInst *update = nullptr;
  for (llvm::BasicBlock *block : blocks)
    for (llvm::Instruction &instruction : *block)
      if (auto *store = dyn_cast<llvm::StoreInst>(&instruction);
          store && !update &&
          llvm::isa<llvm::BinaryOperator, llvm::FPTruncInst>(
              store->getValueOperand()))
        update = store;
  if (!update)
    return;
  auto *sum = cast<llvm::Instruction>(update->getValueOperand());
  const bool binary = llvm::isa<llvm::BinaryOperator>(sum);
  llvm::IRBuilder<> builder(update);
  llvm::Value *old = builder.CreateAtomicRMW(
      sum->getType()->isIntegerTy() ? llvm::AtomicRMWInst::Add
                                    : llvm::AtomicRMWInst::FAdd,
      update->getPointerOperand(), binary ? sum->getOperand(1) : sum, {},
      llvm::AtomicOrdering::Monotonic);
  update->eraseFromParent();
  // What `capture` keeps is the atomic's result.
  if (auto *load = dyn_cast<llvm::LoadInst>(sum->getOperand(0)); load && binary)
    for (llvm::Value *value :
         {static_cast<llvm::Value *>(load), static_cast<llvm::Value *>(sum)})
      value->replaceUsesWithIf(old, [&](llvm::Use &use) {
        return use.getUser() != old && dominators.dominates(old, use);
      });
}

/// Leaves only what the regions call, ready to be inlined.
void keepCallees(llvm::Module &module,
                 llvm::ArrayRef<llvm::Function *> regions) {
  llvm::SetVector<llvm::Function *> needed(regions.begin(), regions.end());
  for (std::size_t i = 0; i < needed.size(); ++i)
    for (llvm::Instruction &instruction : llvm::instructions(*needed[i]))
      if (auto *call = dyn_cast<llvm::CallBase>(&instruction);
          call && call->getCalledFunction())
        needed.insert(call->getCalledFunction());
  for (llvm::Function &function : module) {
    function.setComdat(nullptr);
    if (!needed.contains(&function))
      function.deleteBody();
    if (function.isDeclaration() || llvm::is_contained(regions, &function))
      continue;
    function.setAttributes(
        function.getAttributes().removeFnAttributes(module.getContext()));
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

class KernelBuilder {
public:
  KernelBuilder(MarkedUnit &unit, unsigned architecture)
      : unit(unit), module(unit.module), architecture(architecture),
        outliner(unit) {}

  Regions run() {
    module.setTargetTriple(llvm::Triple("nvptx64-nvidia-cuda"));
    module.setDataLayout(module.getTargetTriple().computeDataLayout());
    Optimiser optimiser(nullptr);
    optimiser.run(module, "function(lower-invoke,unreachableblockelim)");
    readMarkers();
    for (const auto &[function, code] : unit.functions)
      if (code && !code->isDeclaration())
        outlineRegions(*function, *code);
    keepCallees(module, outlined);
    optimiser.run(module, kInliningPasses);
    keepCallees(module, outlined);
    for (llvm::Function &function : module)
      expandLibraryCalls(function);
    for (auto [function, region] : llvm::zip(outlined, regions))
      function = outliner.addParameters(*function, region.second);
    optimiser.run(module, kLoopPasses);
    for (std::size_t i = 0; i < regions.size(); ++i)
      mapRegion(i, optimiser);
    std::map<std::string, Kernel> lowered;
    for (Kernel &kernel : lowerKernels(module, /*optimised=*/false))
      lowered[kernel.mangledName] = std::move(kernel);
    for (auto &[marker, region] : regions)
      for (Kernel &kernel : region.kernels)
        complete(kernel, std::move(lowered[kernel.mangledName]), region);
    return std::move(regions);
  }

private:
  void noteLoop(const llvm::CallInst &marker, const Directive &directive,
                llvm::BasicBlock &body, const llvm::LoopInfo &loops) {
    LoopRequest request{&directive,
                        constantOf(marker, directive.collapse).value_or(1)};
    request.routine = routines.lookup(marker.getFunction());
    for (const Operand tile : llvm::reverse(directive.tiles))
      request.tiles.push_back(constantOf(marker, tile).value_or(1));
    request.depth = std::max<unsigned>(request.depth, request.tiles.size());
    for (llvm::BasicBlock *block : llvm::depth_first(&body))
      if (llvm::Loop *loop = loops.getLoopFor(block);
          loop && !loop->contains(&body)) {
        llvm::addStringMetadataToLoop(loop, kRequestAttribute, requests.size());
        requests.push_back(std::move(request));
        return;
      }
  }

  void readMarkers() {
    for (const auto &[function, code] : unit.functions)
      routines[code] = routineOf(*function, unit.directives);
    llvm::MapVector<llvm::Function *, std::vector<llvm::CallInst *>> markers;
    if (llvm::Function *marker = module.getFunction(sites::kDirectiveMarker))
      for (llvm::User *call : marker->users())
        markers[cast<llvm::CallInst>(call)->getFunction()].push_back(
            cast<llvm::CallInst>(call));
    for (const auto &[function, calls] : markers) {
      const llvm::DominatorTree dominators(*function);
      const llvm::LoopInfo loops(dominators);
      for (llvm::CallInst *marker : calls) {
        const unsigned id =
            cast<llvm::ConstantInt>(marker->getArgOperand(0))->getZExtValue();
        const Directive &directive = unit.directives[id];
        if (directive.hasBody()) {
          llvm::BasicBlock *body = bodies[{function, id}] =
              marker->getParent()->getTerminator()->getSuccessor(1);
          if (directive.hasLoop)
            noteLoop(*marker, directive, *body, loops);
          else if (directive.kind == Directive::Kind::Atomic)
            makeAtomic(*body, dominators);
        }
        marker->replaceAllUsesWith(
            llvm::ConstantInt::get(marker->getType(), 0));
        marker->eraseFromParent();
      }
    }
  }

  void outlineRegions(const clang::FunctionDecl &function,
                      llvm::Function &code) {
    std::vector<Construct> constructs;
    sites::forEachStatement(function.getBody(), [&](const clang::Stmt &part) {
      if (const auto construct = constructOf(part, unit.directives);
          construct && construct->directive->isCompute() &&
          bodies.contains({&code, construct->id}))
        constructs.push_back(*construct);
    });
    const llvm::DominatorTree dominators(code);
    const std::string name = sites::readableName(function);
    for (const auto [index, construct] : llvm::enumerate(constructs)) {
      RegionKernels region;
      outlined.push_back(outliner.outline(function, construct,
                                          *bodies[{&code, construct.id}],
                                          dominators, region));
      // Each mapping names its kernels as its compiler does.
      const SourceLocation &location = construct.directive->source.location;
      const offload::PerMapping<std::string> symbols{
          fmt::format("{}$_omp_fn${}", code.getName().str(), index),
          fmt::format("{}_{}_gpu", code.getName().str(), location.line)};
      for (auto [kernel, symbol] : llvm::zip(region.kernels, symbols))
        kernel = {symbol,
                  constructs.size() == 1
                      ? name
                      : fmt::format("{}.{}", name, index + 1),
                  location};
      regions.emplace_back(construct.marker, std::move(region));
      kinds.push_back(construct.directive->kind);
    }
  }

  void mapRegion(std::size_t index, Optimiser &optimiser) {
    RegionKernels &region = regions[index].second;
    for (const Mapping mapping : {Mapping::Gcc, Mapping::Nvhpc}) {
      const auto slot = static_cast<std::size_t>(mapping);
      llvm::ValueToValueMapTy copies;
      llvm::Function &kernel = *llvm::CloneFunction(outlined[index], copies);
      kernel.setName(region.kernels[slot].mangledName);
      region.kernels[slot].mangledName = kernel.getName();
      kernel.setCallingConv(llvm::CallingConv::PTX_Kernel);
      kernel.addFnAttr("target-cpu", fmt::format("sm_{}", architecture));
      llvm::FunctionAnalysisManager &analyses = optimiser.functionAnalyses();
      region.schedules[slot] = partition(
          kernel,
          assignLevels(kernel, kinds[index], mapping, requests, analyses),
          mapping, analyses);
    }
    outlined[index]->eraseFromParent();
  }

  /// Gives the lowered kernel the source's names.
  void complete(Kernel &named, Kernel kernel,
                const RegionKernels &region) const {
    kernel.name = named.name;
    kernel.location = named.location;
    kernel.optimised = true;
    for (const auto [index, input] : llvm::enumerate(region.inputs)) {
      kernel.parameters[index].name = input.name;
      (input.isPointer ? kernel.buffers : kernel.scalars)
          .push_back({input.name, static_cast<unsigned>(index), 0, "",
                      input.declared.isNull()
                          ? "u8"
                          : elementOf(unit.context, input.declared)});
    }
    named = std::move(kernel);
  }

  MarkedUnit &unit;
  llvm::Module &module;
  unsigned architecture;
  Outliner outliner;
  std::map<std::pair<llvm::Function *, unsigned>, llvm::BasicBlock *> bodies;
  llvm::DenseMap<const llvm::Function *, const Directive *> routines;
  std::vector<LoopRequest> requests;
  Regions regions;
  /// One of each for each region.
  std::vector<llvm::Function *> outlined;
  std::vector<Directive::Kind> kinds;
};

} // namespace

Regions buildKernels(MarkedUnit &unit, unsigned architecture) {
  return KernelBuilder(unit, architecture).run();
}

} // namespace gpufeat::openacc
