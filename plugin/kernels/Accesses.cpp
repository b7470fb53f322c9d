// LLVM's loads, stores, atomics, fences and allocations on the stack.
#include "models/base/Lookup.h"
#include "plugin/kernels/LateForm.h"
#include "plugin/kernels/Lowering.h"

#include <fmt/format.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace gpufeat {
namespace {

FenceScope scopeOf(const llvm::Instruction &instruction) {
  const auto name = instruction.getContext().getSyncScopeName(
      llvm::getAtomicSyncScopeID(&instruction).value_or(0));
  return name == ""         ? FenceScope::System
         : name == "device" ? FenceScope::Device
                            : FenceScope::Block;
}

std::uint16_t spaceFlag(const llvm::Value &pointer) {
  return pointer.getType()->getPointerAddressSpace() ==
                 llvm::NVPTXAS::ADDRESS_SPACE_SHARED
             ? InShared
             : 0;
}

/// `moved` is the type in memory. An operation that PTX lacks keeps LLVM's
/// word.
std::string atomicName(const llvm::AtomicRMWInst *update,
                       const llvm::Type &moved, bool isShared) {
  const std::string_view word =
      update ? std::string_view(llvm::AtomicRMWInst::getOperationName(
                   update->getOperation()))
             : "cas";
  const auto operation = lookUp<std::string_view>(word, {{"xchg", "exch"},
                                                         {"umin", "min"},
                                                         {"umax", "max"},
                                                         {"fadd", "add"},
                                                         {"fsub", "sub"},
                                                         {"fmin", "min"},
                                                         {"fmax", "max"},
                                                         {"uinc_wrap", "inc"},
                                                         {"udec_wrap", "dec"}});
  const bool isPair = moved.isVectorTy();
  return fmt::format(
      "atom{}.{}.{}{}", isShared ? ".shared" : "", operation.value_or(word),
      moved.isIntegerTy(128) ? "b128"
                             : ptxNameOf(moved, word == "min" || word == "max"),
      isPair ? fmt::format("x{}",
                           cast<llvm::FixedVectorType>(moved).getNumElements())
             : "");
}

/// What the hardware can move of `types`, which lie one after another.
Types piecesOf(const Types &types, std::uint64_t alignment) {
  Types pieces;
  for (const Type type : types) {
    const unsigned bytes = bytesOf(type);
    const unsigned each = std::min<std::uint64_t>(alignment, bytes & -bytes);
    if (each == bytes || type.bits % 8 != 0)
      pieces.push_back(type);
    else
      pieces.resize(pieces.size() + bytes / each, Type::integer(8 * each));
  }
  return pieces;
}

} // namespace

Values FunctionLowering::atomic(const llvm::Instruction &instruction) {
  using Update = llvm::AtomicRMWInst;
  const auto *update = dyn_cast<Update>(&instruction);
  const auto *swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
  if (instruction.getOpcode() == llvm::Instruction::Fence ||
      (swap && swap->getSuccessOrdering() ==
                   llvm::AtomicOrdering::SequentiallyConsistent))
    b.emit(Op::Fence, {}, {}, static_cast<int>(scopeOf(instruction)));
  if (!update && !swap)
    return {};
  std::uint16_t flags = spaceFlag(*instruction.getOperand(0));
  llvm::Type *moved = instruction.getOperand(1)->getType();
  const Types types = typesOf(moved), registers = registersOf(types);
  Values all{scalar(instruction.getOperand(0))};
  for (const llvm::Use &operand : llvm::drop_begin(instruction.operands()))
    append(all, regroup(b, values(operand), registers));
  const ValueId exact = b.beginExact(atomicName(update, *moved, flags != 0),
                                     all, registers.size(), true);

  Values operands{all[0], all[1]};
  const std::int64_t offset = b.splitOffset(operands[0]);
  if (swap)
    operands.push_back(all[1 + registers.size()]);
  else if (llvm::is_contained(
               {Update::Add, Update::Sub, Update::FAdd, Update::UIncWrap},
               update->getOperation()))
    flags |= Counting;
  if (update && llvm::is_contained({Update::UIncWrap, Update::UDecWrap},
                                   update->getOperation()))
    flags |= EachLane;
  // Its operand is where it wraps around.
  if (update && update->getOperation() == Update::UIncWrap)
    operands[1] = b.constant(types[0], 1);
  const ValueId old = b.emit(Op::Atomic, registers[0], operands, offset,
                             program.layout.getTypeStoreSize(moved), flags);
  Values results =
      regroup(b, b.endExact(exact, Values(registers.size(), old)), types);
  if (!swap)
    return results;
  ValueId isEqual = b.compare(results[0], Equal, all[1]);
  if (results.size() > 1)
    isEqual =
        b.spell(Op::And, {isEqual, b.compare(results[1], Equal, all[2], Free)});
  results.push_back(isEqual);
  return results;
}

Values FunctionLowering::access(const llvm::Instruction &instruction) {
  const bool stores = llvm::isa<llvm::StoreInst>(instruction);
  const llvm::Value *pointer = instruction.getOperand(stores ? 1 : 0);
  std::uint16_t flags = spaceFlag(*pointer);
  ValueId base = scalar(pointer);
  const std::int64_t offset = b.splitOffset(base);
  llvm::Type *moved = llvm::getLoadStoreType(&instruction);
  if (instruction.isVolatile() || instruction.isAtomic())
    flags |= BypassL1;
  if (instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load))
    flags |= ReadOnly;
  const auto leaves = leavesOf(moved, program.layout);
  const Values stored = stores ? values(instruction.getOperand(0)) : Values{};
  if (instruction.getMetadata(kWritesGaps))
    b.beginExact("llvm.masked.store", {}, 0, true);
  const llvm::Align alignment = llvm::getLoadStoreAlignment(&instruction);
  Values results;
  // What the alignment allows moves at once.
  for (std::size_t first = 0, end = 0; first < leaves.size(); first = end) {
    Types types;
    do
      types.push_back(leaves[end++].type);
    while (end < leaves.size() && !moved->isAggregateType() &&
           leaves[end].offset - leaves[first].offset < alignment.value());
    std::int64_t at = offset + static_cast<int64_t>(leaves[first].offset);
    const Types pieces = piecesOf(
        types, llvm::commonAlignment(alignment, leaves[first].offset).value());
    Values some =
        stores
            ? regroup(b, {stored.begin() + first, stored.begin() + end}, pieces)
            : Values{};
    const std::size_t together = pieces == types ? pieces.size() : 1;
    for (std::size_t piece = 0; piece < pieces.size();
         at += bytesOf(pieces[piece]), piece += together)
      if (stores)
        b.store(base, at, std::span(some).subspan(piece, together), flags);
      else
        append(some, b.load(base, at,
                            std::span(pieces).subspan(piece, together), flags));
    if (!stores)
      append(results, regroup(b, some, types));
  }
  return results;
}

Values FunctionLowering::allocation(const llvm::AllocaInst &alloca) {
  const ValueId fixed =
      b.emit(Op::Variable, Type::pointer(), {}, program.variable(alloca));
  if (alloca.isStaticAlloca())
    return {fixed};
  const ValueId count = b.cast(scalar(alloca.getArraySize()), kDoubleWord);
  const ValueId each = b.constant(
      kDoubleWord, program.layout.getTypeAllocSize(alloca.getAllocatedType()));
  return b.endExact(
      b.beginExact("alloca", {b.spell(Op::Mul, {count, each})}, 1, true),
      {fixed});
}

} // namespace gpufeat
