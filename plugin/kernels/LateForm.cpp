#include "plugin/kernels/LateForm.h"

#include "models/base/Error.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

namespace gpufeat {
namespace {

/// The backend copies up to this many bytes without a loop.
constexpr std::uint64_t kMaxStraightCopyBytes = 128;
/// ptxas places shared arrays itself, and merges accesses up to this width.
constexpr llvm::Align kSharedAlignment = llvm::Align::Constant<16>();

constexpr const char *kLatePasses =
    "function(infer-address-spaces,separate-const-offset-from-gep,early-cse,"
    "infer-alignment,load-store-vectorizer,lower-switch,fix-irreducible,loop-"
    "simplify,lcssa)";

void expandCopy(llvm::MemIntrinsic &copy, const llvm::TargetMachine &machine) {
  auto *transfer = dyn_cast<llvm::MemTransferInst>(&copy);
  const auto *length = dyn_cast<llvm::ConstantInt>(copy.getLength());
  if (length && length->getZExtValue() < kMaxStraightCopyBytes) {
    llvm::IRBuilder<> builder(&copy);
    std::uint64_t width =
        std::min<std::uint64_t>(8, copy.getDestAlign().valueOrOne().value());
    if (transfer)
      width = std::min(width, transfer->getSourceAlign().valueOrOne().value());
    const auto at = [&](llvm::Value *base, std::uint64_t offset) {
      return builder.CreateConstGEP1_64(builder.getInt8Ty(), base, offset);
    };
    std::vector<std::pair<std::uint64_t, llvm::Value *>> pieces;
    for (std::uint64_t offset = 0; offset < length->getZExtValue();
         offset += width) {
      while (offset + width > length->getZExtValue())
        width /= 2;
      llvm::Type *type = builder.getIntNTy(8 * width);
      pieces.emplace_back(
          offset, transfer
                      ? builder.CreateAlignedLoad(
                            type, at(transfer->getRawSource(), offset),
                            llvm::Align(width))
                      : builder.CreateMul(
                            builder.CreateZExt(copy.getArgOperand(1), type),
                            builder.getInt(llvm::APInt::getSplat(
                                8 * width, llvm::APInt(8, 1)))));
    }
    for (const auto &[offset, value] : pieces)
      builder.CreateStore(value, at(copy.getRawDest(), offset));
  } else if (auto *fill = dyn_cast<llvm::MemSetInst>(&copy)) {
    llvm::expandMemSetAsLoop(fill);
  } else if (auto *move = dyn_cast<llvm::MemMoveInst>(&copy);
             !move ||
             !llvm::expandMemMoveAsLoop(
                 move, machine.getTargetTransformInfo(*copy.getFunction()))) {
    // A memmove that is left is between address spaces, which cannot overlap.
    llvm::createMemCpyLoopUnknownSize(
        &copy, transfer->getRawSource(), copy.getRawDest(), copy.getLength(),
        transfer->getSourceAlign().valueOrOne(),
        copy.getDestAlign().valueOrOne(), false, false, true,
        machine.getTargetTransformInfo(*copy.getFunction()));
  }
  copy.eraseFromParent();
}

/// A thread that writes to a struct parameter works on a copy of its own.
void copyIfWritten(llvm::Argument &parameter) {
  llvm::Function &function = *parameter.getParent();
  const auto isInside = [&](const llvm::Value *pointer) {
    llvm::SmallVector<const llvm::Value *> objects;
    if (pointer->getType()->isPointerTy())
      llvm::getUnderlyingObjects(pointer, objects);
    return llvm::is_contained(objects, &parameter);
  };
  const auto writes = [&](const llvm::Instruction &instruction) {
    if (const auto *store = dyn_cast<llvm::StoreInst>(&instruction))
      return isInside(store->getPointerOperand());
    const auto *call = dyn_cast<llvm::CallBase>(&instruction);
    return call && !call->isInlineAsm() &&
           !llvm::isa<llvm::IntrinsicInst>(call) &&
           llvm::any_of(call->args(), [&](const llvm::Use &argument) {
             return isInside(argument) &&
                    !call->onlyReadsMemory(argument.getOperandNo());
           });
  };
  if (!parameter.hasByValAttr() || parameter.onlyReadsMemory() ||
      llvm::none_of(llvm::instructions(function), writes))
    return;
  llvm::IRBuilder<> builder(&function.front().front());
  llvm::Type *type = parameter.getParamByValType();
  llvm::Value *copy = builder.CreateAlloca(type);
  parameter.replaceAllUsesWith(copy);
  builder.CreateStore(builder.CreateLoad(type, &parameter), copy);
}

/// The vectoriser masks the gaps of a wide access; the hardware moves it whole.
void unmask(llvm::IntrinsicInst &call) {
  llvm::IRBuilder<> builder(&call);
  if (call.getIntrinsicID() == llvm::Intrinsic::masked_load)
    call.replaceAllUsesWith(builder.CreateAlignedLoad(
        call.getType(), call.getArgOperand(0), call.getParamAlign(0)));
  else if (call.getIntrinsicID() == llvm::Intrinsic::masked_store)
    builder
        .CreateAlignedStore(call.getArgOperand(0), call.getArgOperand(1),
                            call.getParamAlign(1))
        ->setMetadata(kWritesGaps, llvm::MDNode::get(call.getContext(), {}));
  else
    return;
  call.eraseFromParent();
}

} // namespace

struct Optimiser::Managers {
  explicit Managers(llvm::TargetMachine *machine) : builder(machine) {}

  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager graphs;
  llvm::ModuleAnalysisManager modules;
};

Optimiser::Optimiser(llvm::TargetMachine *machine)
    : managers(std::make_unique<Managers>(machine)) {
  auto &[builder, loops, functions, graphs, modules] = *managers;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, graphs, modules);
}

Optimiser::~Optimiser() = default;

void Optimiser::run(llvm::Module &module, llvm::StringRef pipeline) {
  llvm::ModulePassManager passes;
  if (llvm::Error error = managers->builder.parsePassPipeline(passes, pipeline))
    throw Error("{}", llvm::toString(std::move(error)));
  passes.run(module, managers->modules);
  managers->functions.clear();
  managers->modules.clear();
}

llvm::FunctionAnalysisManager &Optimiser::functionAnalyses() {
  return managers->functions;
}

void bringToLateForm(llvm::Module &module, bool optimised) {
  std::string problem;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (!target)
    throw Error("{}", problem);
  std::string processor, features;
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    if (function.hasKernelCallingConv() || processor.empty()) {
      processor = function.getFnAttribute("target-cpu").getValueAsString();
      features = function.getFnAttribute("target-features").getValueAsString();
    }
    if (!optimised) {
      function.removeFnAttr(llvm::Attribute::OptimizeNone);
      function.removeFnAttr(llvm::Attribute::NoInline);
    }
  }
  const std::unique_ptr<llvm::TargetMachine> machine(
      target->createTargetMachine(module.getTargetTriple(), processor, features,
                                  {}, std::nullopt));

  Optimiser optimiser(machine.get());
  if (!optimised)
    optimiser.run(module, "default<O3>");
  for (llvm::GlobalVariable &global : module.globals())
    if (global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED)
      global.setAlignment(
          std::max(global.getAlign().valueOrOne(), kSharedAlignment));
  std::vector<llvm::MemIntrinsic *> copies;
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (auto *copy = dyn_cast<llvm::MemIntrinsic>(&instruction))
        copies.push_back(copy);
  for (llvm::MemIntrinsic *copy : copies)
    expandCopy(*copy, *machine);
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      llvm::for_each(function.args(), copyIfWritten);
  optimiser.run(module, kLatePasses);
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto *call = dyn_cast<llvm::IntrinsicInst>(&instruction))
        unmask(*call);
}

} // namespace gpufeat
