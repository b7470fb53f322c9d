// LLVM's arithmetic, address and memory instructions, cut into scalars.
#include "models/base/Error.h"
#include "plugin/kernels/Lowering.h"

#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace gpufeat {
namespace {

using Opcode = llvm::Instruction;

std::optional<Op> plainOperation(unsigned opcode) {
  switch (opcode) {
  case Opcode::Add:
    return Op::Add;
  case Opcode::Sub:
    return Op::Sub;
  case Opcode::Mul:
    return Op::Mul;
  case Opcode::UDiv:
    return Op::UDiv;
  case Opcode::SDiv:
    return Op::SDiv;
  case Opcode::URem:
    return Op::URem;
  case Opcode::SRem:
    return Op::SRem;
  case Opcode::Shl:
    return Op::Shl;
  case Opcode::LShr:
    return Op::LShr;
  case Opcode::AShr:
    return Op::AShr;
  case Opcode::And:
    return Op::And;
  case Opcode::Or:
    return Op::Or;
  case Opcode::Xor:
    return Op::Xor;
  case Opcode::FAdd:
    return Op::FAdd;
  case Opcode::FSub:
    return Op::FSub;
  case Opcode::FMul:
    return Op::FMul;
  case Opcode::FDiv:
    return Op::FDiv;
  case Opcode::Select:
    return Op::Select;
  case Opcode::SExt:
    return Op::SignExtend;
  case Opcode::Trunc:
  case Opcode::ZExt:
  case Opcode::PtrToInt:
  case Opcode::PtrToAddr:
  case Opcode::IntToPtr:
    return Op::Copy;
  case Opcode::FPTrunc:
  case Opcode::FPExt:
  case Opcode::FPToUI:
  case Opcode::UIToFP:
    return Op::Convert;
  default:
    return std::nullopt;
  }
}

unsigned relationOf(llvm::CmpInst::Predicate predicate) {
  using llvm::ICmpInst;
  // LLVM numbers its float predicates by the same four bits.
  if (llvm::CmpInst::isFPPredicate(predicate))
    return predicate;
  const bool less = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate);
  const bool greater = ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate);
  const bool differs = predicate == ICmpInst::ICMP_NE;
  return (ICmpInst::isTrueWhenEqual(predicate) ? Equal : 0) |
         (less || differs ? Less : 0) | (greater || differs ? Greater : 0);
}

FenceScope scopeOf(const llvm::Instruction &instruction) {
  const auto name = instruction.getContext().getSyncScopeName(
      llvm::getAtomicSyncScopeID(&instruction).value_or(0));
  return name == ""         ? FenceScope::System
         : name == "device" ? FenceScope::Device
                            : FenceScope::Block;
}

/// Whether a 128-bit value is an unsigned product of 64-bit ones, shifted right
/// by 64 or more: the way to divide by multiplying.
bool isHighProduct(const llvm::User &user) {
  using namespace llvm::PatternMatch;
  const auto narrow = [](const llvm::Value *factor) {
    const llvm::APInt *number = nullptr;
    return match(factor, m_ZExt(m_Value())) ||
           (match(factor, m_APInt(number)) && number->isIntN(64));
  };
  const llvm::APInt *shift = nullptr;
  return match(&user, m_LShr(m_Mul(m_Value(), m_Value()), m_APInt(shift))) &&
         shift->uge(64) &&
         llvm::all_of(cast<llvm::User>(user.getOperand(0))->operand_values(),
                      narrow);
}

} // namespace

Values FunctionLowering::elementwise(const llvm::User &user, Op op,
                                     std::int64_t immediate,
                                     std::uint16_t flags) {
  if (const auto *real = dyn_cast<llvm::FPMathOperator>(&user))
    flags |= (real->hasAllowContract() ? Contractible : 0) |
             (real->hasApproxFunc() ? Approximate : 0);
  const auto *call = dyn_cast<llvm::CallBase>(&user);
  llvm::SmallVector<Values, 3> inputs;
  for (const llvm::Use &operand : call ? call->args() : user.operands())
    if (!call ||
        !call->paramHasAttr(operand.getOperandNo(), llvm::Attribute::ImmArg))
      inputs.push_back(values(operand));
  Values results;
  for (const Type type : typesOf(user.getType())) {
    Values operands;
    for (const Values &input : inputs)
      operands.push_back(input[input.size() == 1 ? 0 : results.size()]);
    // One instruction serves both halves of a pair of 16-bit floats.
    const bool second = type == Type::real(16) && results.size() % 2 == 1;
    results.push_back(
        b.emit(op, type, operands, immediate, 0, flags | (second ? Free : 0)));
  }
  return results;
}

Values FunctionLowering::opaque(const llvm::User &user, WorkKind kind,
                                unsigned count) {
  const auto *call = dyn_cast<llvm::CallBase>(&user);
  const Values operands = operandValues(call ? call->args() : user.operands());
  Values results;
  for (const Type type : typesOf(user.getType()))
    results.push_back(
        b.work(kind, results.empty() ? count : 0, type, operands));
  if (results.empty())
    b.work(kind, count, {}, operands);
  return results;
}

Values FunctionLowering::address(const llvm::User &user) {
  const auto &gep = cast<llvm::GEPOperator>(user);
  const unsigned bits = program.layout.getIndexTypeSizeInBits(gep.getType());
  llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4> indices;
  llvm::APInt offset(bits, 0);
  if (gep.getType()->isVectorTy() ||
      !gep.collectOffset(program.layout, bits, indices, offset))
    return opaque(user, WorkKind::Integer, 2);
  ValueId pointer = scalar(gep.getPointerOperand());
  for (const auto &[index, scale] : indices)
    pointer = b.emit(Op::Index, Type::pointer(), {pointer, scalar(index)},
                     scale.getSExtValue());
  if (!offset.isZero())
    pointer = b.apply(Op::Add, {pointer, b.constant(Type::integer(64),
                                                    offset.getSExtValue())});
  return {pointer};
}

Values FunctionLowering::rearrange(const llvm::User &user) {
  Values whole = values(user.getOperand(0));
  llvm::Type *wholeType = user.getOperand(0)->getType();
  if (const auto *shuffle = dyn_cast<llvm::ShuffleVectorInst>(&user)) {
    append(whole, values(user.getOperand(1)));
    Values picked;
    for (const int index : shuffle->getShuffleMask())
      picked.push_back(whole[std::max(index, 0)]);
    return picked;
  }
  std::size_t first = 0;
  if (wholeType->isVectorTy()) {
    const auto *index =
        dyn_cast<llvm::ConstantInt>(user.getOperand(user.getNumOperands() - 1));
    if (!index || index->uge(whole.size()))
      return opaque(user, WorkKind::Integer, whole.size());
    first = index->getZExtValue();
  } else {
    const auto *extract = dyn_cast<llvm::ExtractValueInst>(&user);
    for (const unsigned index :
         extract ? extract->getIndices()
                 : cast<llvm::InsertValueInst>(user).getIndices()) {
      for (unsigned before = 0; before < index; ++before)
        first +=
            typesOf(llvm::ExtractValueInst::getIndexedType(wholeType, before))
                .size();
      wholeType = llvm::ExtractValueInst::getIndexedType(wholeType, index);
    }
  }
  if (llvm::isa<llvm::ExtractValueInst, llvm::ExtractElementInst>(user))
    return llvm::ArrayRef(whole).slice(first, typesOf(user.getType()).size());
  llvm::copy(values(user.getOperand(1)), whole.begin() + first);
  return whole;
}

Values FunctionLowering::access(const llvm::Instruction &instruction) {
  const bool stores = llvm::isa<llvm::StoreInst>(instruction);
  const llvm::Value *pointer = instruction.getOperand(stores ? 1 : 0);
  std::uint16_t flags = pointer->getType()->getPointerAddressSpace() ==
                                llvm::NVPTXAS::ADDRESS_SPACE_SHARED
                            ? InShared
                            : 0;
  ValueId base = scalar(pointer);
  const std::int64_t offset = b.splitOffset(base);

  llvm::Type *moved = llvm::isa<llvm::LoadInst>(instruction)
                          ? instruction.getType()
                          : instruction.getOperand(stores ? 0 : 1)->getType();
  if (!stores && !llvm::isa<llvm::LoadInst>(instruction)) {
    const auto *update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
    if (update &&
        llvm::is_contained({llvm::AtomicRMWInst::Add, llvm::AtomicRMWInst::Sub,
                            llvm::AtomicRMWInst::FAdd,
                            llvm::AtomicRMWInst::UIncWrap},
                           update->getOperation()))
      flags |= Counting;
    if (const auto *swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
        swap && swap->getSuccessOrdering() ==
                    llvm::AtomicOrdering::SequentiallyConsistent)
      b.emit(Op::Fence, {}, {}, static_cast<int>(scopeOf(instruction)));
    Values operands{base, scalar(instruction.getOperand(1))};
    // Its operand is where it wraps around.
    if (update && update->getOperation() == llvm::AtomicRMWInst::UIncWrap)
      operands[1] = b.constant(b.typeOf(operands[1]), 1);
    if (!update)
      operands.push_back(scalar(instruction.getOperand(2)));
    const ValueId old =
        b.emit(Op::Atomic, b.typeOf(operands[1]), operands, offset,
               program.layout.getTypeStoreSize(moved), flags);
    if (!update)
      return {old, b.compare(old, Equal, operands[1])};
    return Values(typesOf(moved).size(), old);
  }

  if (instruction.isVolatile() || instruction.isAtomic())
    flags |= BypassL1;
  if (instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load))
    flags |= ReadOnly;
  const auto leaves = leavesOf(moved, program.layout);
  const Values stored = stores ? values(instruction.getOperand(0)) : Values{};
  const std::uint64_t alignment =
      llvm::getLoadStoreAlignment(&instruction).value();
  Values results;
  // What the alignment allows moves at once.
  for (std::size_t first = 0, end = 0; first < leaves.size(); first = end) {
    Types types;
    do
      types.push_back(leaves[end++].type);
    while (end < leaves.size() && moved->isVectorTy() &&
           leaves[end].offset - leaves[first].offset < alignment);
    if (moved->isIntegerTy(128))
      types.push_back(types[0]);
    const std::int64_t at = offset + static_cast<int64_t>(leaves[first].offset);
    if (!stores)
      append(results, b.load(base, at, types, flags));
    else if (moved->isIntegerTy(128))
      b.store(base, at, Values(2, stored[0]), flags);
    else
      b.store(base, at, std::span(stored).subspan(first, end - first), flags);
  }
  results.resize(stores ? 0 : leaves.size());
  return results;
}

Values FunctionLowering::instruction(const llvm::User &user) {
  const unsigned opcode = llvm::Operator::getOpcode(&user);
  const bool wide = user.getType()->isIntegerTy(128);
  if (wide && isHighProduct(user)) {
    const ValueId high = b.spell(
        Op::UMulHigh,
        operandValues(cast<llvm::User>(user.getOperand(0))->operands()));
    const auto &shift = cast<llvm::ConstantInt>(*user.getOperand(1));
    return {b.apply(
        Op::LShr,
        {high, b.constant(b.typeOf(high), shift.getLimitedValue() - 64)})};
  }
  if (wide && llvm::Instruction::isBinaryOp(opcode))
    return opaque(
        user, opcode == Opcode::Mul ? WorkKind::Multiply : WorkKind::Integer,
        opcode == Opcode::Mul ? 8 : 2);
  if (const auto op = plainOperation(opcode)) {
    const auto *disjoint = dyn_cast<llvm::PossiblyDisjointInst>(&user);
    return elementwise(user,
                       disjoint && disjoint->isDisjoint() ? Op::Add : *op);
  }
  switch (opcode) {
  case Opcode::FPToSI:
  case Opcode::SIToFP:
    return elementwise(user, Op::Convert, 0, Signed);
  case Opcode::FNeg:
    return elementwise(user, Op::Math, static_cast<int>(MathFunction::Negate));
  case Opcode::FRem:
    return opaque(user, WorkKind::Fp32, 12);
  case Opcode::ICmp:
  case Opcode::FCmp: {
    const auto &compare = cast<llvm::CmpInst>(user);
    return elementwise(user, Op::Compare, relationOf(compare.getPredicate()),
                       compare.isSigned() ? Signed : 0);
  }
  case Opcode::AddrSpaceCast:
  case Opcode::Freeze:
    return values(user.getOperand(0));
  case Opcode::BitCast:
    return b.repack(values(user.getOperand(0)), typesOf(user.getType()));
  case Opcode::GetElementPtr:
    return address(user);
  case Opcode::ExtractElement:
  case Opcode::InsertElement:
  case Opcode::ShuffleVector:
  case Opcode::ExtractValue:
  case Opcode::InsertValue:
    return rearrange(user);
  case Opcode::Alloca:
    return {b.emit(Op::Variable, Type::pointer(), {}, program.variable(user))};
  case Opcode::Load:
  case Opcode::Store:
  case Opcode::AtomicRMW:
  case Opcode::AtomicCmpXchg:
    return access(cast<llvm::Instruction>(user));
  case Opcode::Fence:
    b.emit(Op::Fence, {}, {},
           static_cast<int>(scopeOf(cast<llvm::Instruction>(user))));
    return {};
  case Opcode::Call:
    return call(cast<llvm::CallBase>(user));
  default:
    throw Error("it has a '{}' instruction", Opcode::getOpcodeName(opcode));
  }
}

} // namespace gpufeat
