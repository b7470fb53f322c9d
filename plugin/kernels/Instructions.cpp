// LLVM's arithmetic and address instructions, cut into scalars.
#include "models/base/Error.h"
#include "models/code/semantics/PtxOperation.h"
#include "plugin/kernels/Lowering.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Operator.h>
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

} // namespace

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
  const std::string name =
      exactNameOf(user, op, immediate, (flags & Signed) != 0);
  Values results;
  for (const Type type : typesOf(user.getType())) {
    Values operands;
    for (const Values &input : inputs)
      operands.push_back(input[input.size() == 1 ? 0 : results.size()]);
    // One instruction serves both halves of a pair of 16-bit floats.
    const bool second = type == Type::real(16) && results.size() % 2 == 1;
    const ValueId exact =
        name.empty() ? 0 : b.beginExact(name, operands, 1, false);
    const ValueId result =
        b.emit(op, type, operands, immediate, 0, flags | (second ? Free : 0));
    results.push_back(name.empty() ? result : b.endExact(exact, {result})[0]);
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

Values FunctionLowering::unsupported(const llvm::User &user, WorkKind kind,
                                     unsigned count) {
  const auto *call = dyn_cast<llvm::CallBase>(&user);
  const ValueId exact = b.beginExact(
      call ? call->getCalledOperand()->getName().str()
           : std::string("llvm.") +
                 Opcode::getOpcodeName(llvm::Operator::getOpcode(&user)),
      {}, typesOf(user.getType()).size(), true);
  return b.endExact(exact, opaque(user, kind, count));
}

Values FunctionLowering::address(const llvm::User &user) {
  const auto &gep = cast<llvm::GEPOperator>(user);
  const unsigned bits = program.layout.getIndexTypeSizeInBits(gep.getType());
  llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4> indices;
  llvm::APInt offset(bits, 0);
  if (gep.getType()->isVectorTy() ||
      !gep.collectOffset(program.layout, bits, indices, offset))
    return unsupported(user, WorkKind::Integer, 2);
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
      return unsupported(user, WorkKind::Integer, whole.size());
    first = index->getZExtValue() * typesOf(wholeType->getScalarType()).size();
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

Values FunctionLowering::instruction(const llvm::User &user) {
  const unsigned opcode = llvm::Operator::getOpcode(&user);
  if (isWideArithmetic(user))
    return wideInteger(user);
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
  case Opcode::FRem: {
    if (user.getType()->isVectorTy())
      return unsupported(user, WorkKind::Fp32, 12);
    const ValueId exact =
        b.beginExact("rem." + ptxNameOf(*user.getType()),
                     operandValues(user.operands()), 1, false);
    return b.endExact(exact, opaque(user, WorkKind::Fp32, 12));
  }
  case Opcode::ICmp:
  case Opcode::FCmp: {
    const auto &compare = cast<llvm::CmpInst>(user);
    return elementwise(user, Op::Compare, relationOf(compare.getPredicate()),
                       compare.isSigned() ? Signed : 0);
  }
  case Opcode::AddrSpaceCast:
    // An address that was made from an offset lacks the mark of shared memory.
    if (const llvm::Value *source = user.getOperand(0);
        source->getType()->getPointerAddressSpace() ==
            llvm::NVPTXAS::ADDRESS_SPACE_SHARED &&
        llvm::isa<llvm::IntToPtrInst>(llvm::getUnderlyingObject(source)))
      return lowerPtxOperation(
          b, {Mnemonic("cvta.shared"), values(source), {Type::pointer()}});
    [[fallthrough]];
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
    return allocation(cast<llvm::AllocaInst>(user));
  case Opcode::Load:
  case Opcode::Store:
    return access(cast<llvm::Instruction>(user));
  case Opcode::AtomicRMW:
  case Opcode::AtomicCmpXchg:
  case Opcode::Fence:
    return atomic(cast<llvm::Instruction>(user));
  case Opcode::Call:
    return call(cast<llvm::CallBase>(user));
  default:
    throw Error("it has a '{}' instruction", Opcode::getOpcodeName(opcode));
  }
}

} // namespace gpufeat
