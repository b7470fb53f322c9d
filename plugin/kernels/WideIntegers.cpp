// Integers of 65 to 128 bits. Each is two values, of which a prediction follows
// the low one as far as comparisons and conversions go.
#include "models/base/Error.h"
#include "plugin/kernels/Lowering.h"

#include <fmt/format.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

namespace gpufeat {
namespace {

bool isWide(const llvm::Type *type) {
  return type->isIntOrIntVectorTy() && type->getScalarSizeInBits() > 64;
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

/// As the emulator's "wide" instructions have it.
std::string wideName(const llvm::User &user) {
  const llvm::Type &from = *user.getOperand(0)->getType();
  const unsigned bits = from.getScalarSizeInBits();
  std::string operation =
      llvm::Instruction::getOpcodeName(llvm::Operator::getOpcode(&user));
  if (const auto *compare = dyn_cast<llvm::CmpInst>(&user))
    operation = llvm::CmpInst::getPredicateName(compare->getPredicate());
  else if (const auto *call = dyn_cast<llvm::IntrinsicInst>(&user))
    operation =
        llvm::Intrinsic::getBaseName(call->getIntrinsicID()).split('.').second;
  else if (from.isFloatingPointTy())
    operation = fmt::format("fp{}toi", bits);
  else if (user.getType()->isFloatingPointTy())
    operation += std::to_string(user.getType()->getScalarSizeInBits());
  return fmt::format("wide.{}.{}", operation, bits);
}

} // namespace

bool isWideArithmetic(const llvm::User &user) {
  const unsigned opcode = llvm::Operator::getOpcode(&user);
  const auto *call = dyn_cast<llvm::IntrinsicInst>(&user);
  const bool computes = llvm::Instruction::isBinaryOp(opcode) ||
                        opcode == llvm::Instruction::ICmp ||
                        (llvm::Instruction::isCast(opcode) &&
                         opcode != llvm::Instruction::BitCast) ||
                        (call && !call->isAssumeLikeIntrinsic());
  return computes &&
         (isWide(user.getType()) || isWide(user.getOperand(0)->getType()));
}

Values FunctionLowering::wideInteger(const llvm::User &user) {
  using Opcode = llvm::Instruction;
  const unsigned opcode = llvm::Operator::getOpcode(&user);
  const Types types = typesOf(user.getType());
  if (types.size() > 2 || user.getType()->isVectorTy())
    return unsupported(user, WorkKind::Integer, 2);
  if (opcode == Opcode::ZExt || opcode == Opcode::Trunc ||
      opcode == Opcode::PtrToInt || opcode == Opcode::IntToPtr) {
    Values words = values(user.getOperand(0));
    words.resize(types.size(), b.word(0));
    for (const auto [word, type] : llvm::zip(words, types))
      word = b.cast(word, type);
    return words;
  }
  const auto *call = dyn_cast<llvm::CallBase>(&user);
  Values operands;
  std::vector<unsigned> widths;
  for (const llvm::Use &operand : call ? call->args() : user.operands()) {
    append(operands, values(operand));
    widths.push_back(typesOf(operand->getType()).size());
  }
  const Values factors =
      isHighProduct(user)
          ? operandValues(cast<llvm::User>(user.getOperand(0))->operands())
          : Values{};
  const ValueId exact =
      b.beginExact(wideName(user), operands, types.size(), false, widths);
  ValueId low = 0;
  if (const auto *compare = dyn_cast<llvm::ICmpInst>(&user))
    low = b.compare(operands[0], relationOf(compare->getPredicate()),
                    operands[widths[0]], compare->isSigned() ? Signed : 0);
  else if (opcode == Opcode::SExt)
    low = b.cast(operands[0], types[0], true);
  else if (!factors.empty())
    low = b.apply(
        Op::LShr,
        {b.spell(Op::UMulHigh, {factors[0], factors[2]}),
         b.constant(kDoubleWord, b.constantOf(operands[2]).value_or(0) - 64)});
  else
    low = b.work(opcode == Opcode::Mul ? WorkKind::Multiply : WorkKind::Integer,
                 opcode == Opcode::Mul ? 8 : 2, types[0], operands);
  Values results{low};
  if (types.size() > 1)
    results.push_back(b.constant(types[1], 0));
  return b.endExact(exact, std::move(results));
}

} // namespace gpufeat
