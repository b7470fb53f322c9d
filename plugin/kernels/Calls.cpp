// Calls of functions, intrinsics and inline assembly.
#include "models/code/ptx/InlineAssembly.h"
#include "models/code/semantics/PtxOperation.h"
#include "models/code/semantics/UnseenCalls.h"
#include "plugin/kernels/Lowering.h"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpufeat {
namespace {

namespace intrinsics = llvm::Intrinsic;

std::optional<Op> plainIntrinsic(intrinsics::ID id) {
  switch (id) {
  case intrinsics::fma:
  case intrinsics::fmuladd:
    return Op::Fma;
  case intrinsics::minnum:
  case intrinsics::minimum:
  case intrinsics::minimumnum:
    return Op::FMin;
  case intrinsics::maxnum:
  case intrinsics::maximum:
  case intrinsics::maximumnum:
    return Op::FMax;
  case intrinsics::smin:
    return Op::SMin;
  case intrinsics::smax:
    return Op::SMax;
  case intrinsics::umin:
    return Op::UMin;
  case intrinsics::umax:
    return Op::UMax;
  case intrinsics::abs:
    return Op::Abs;
  case intrinsics::ctpop:
    return Op::PopCount;
  case intrinsics::ctlz:
    return Op::LeadingZeros;
  case intrinsics::bitreverse:
    return Op::Reverse;
  case intrinsics::fshl:
    return Op::FunnelLeft;
  case intrinsics::fshr:
    return Op::FunnelRight;
  default:
    return std::nullopt;
  }
}

std::optional<MathFunction> mathFunction(intrinsics::ID id) {
  using enum MathFunction;
  switch (id) {
  case intrinsics::fabs:
    return Absolute;
  case intrinsics::floor:
    return Floor;
  case intrinsics::ceil:
    return Ceiling;
  case intrinsics::trunc:
    return Truncate;
  case intrinsics::rint:
  case intrinsics::nearbyint:
  case intrinsics::roundeven:
    return Nearest;
  case intrinsics::round:
    return Round;
  case intrinsics::sqrt:
    return Root;
  case intrinsics::exp2:
    return Exp2;
  case intrinsics::log2:
    return Log2;
  case intrinsics::sin:
    return Sine;
  case intrinsics::cos:
    return Cosine;
  case intrinsics::tanh:
    return Tanh;
  default:
    return std::nullopt;
  }
}

ValueId overflows(Builder &b, Op op, bool isSigned, ValueId left, ValueId right,
                  ValueId result) {
  const Type type = b.typeOf(result);
  const ValueId zero = b.constant(type, 0);
  if (op == Op::Mul)
    return b.compare(
        b.apply(isSigned ? Op::SMulHigh : Op::UMulHigh, {left, right}),
        Less | Greater,
        isSigned ? b.spell(Op::AShr, {result, b.constant(type, type.bits - 1)})
                 : zero);
  if (!isSigned)
    return b.compare(result, op == Op::Add ? Less : Greater, left);
  return b.spell(Op::Xor, {b.compare(result, Less, left, Signed),
                           b.compare(right, op == Op::Add ? Less : Greater,
                                     zero, Signed)});
}

ValueId swapBytes(Builder &b, ValueId value) {
  Values bytes =
      b.repack({value}, Types(bytesOf(b.typeOf(value)), Type::integer(8)));
  std::ranges::reverse(bytes);
  return b.repack(bytes, {b.typeOf(value)})[0];
}

/// LLVM writes an operand as `$0` or `${0:modifier}`, and other marks as `$$`,
/// `$(`, `$|`, `$)` and `${:uid}`. An operand may be glued into a name.
std::string spellOperands(llvm::StringRef text,
                          const std::vector<std::string> &spellings) {
  std::string result;
  while (!text.empty()) {
    result += text.take_until([](char c) { return c == '$'; });
    text = text.drop_until([](char c) { return c == '$'; }).substr(1);
    const bool braced = text.consume_front("{");
    if (std::size_t number = 0;
        !text.consumeInteger(10, number) && number < spellings.size()) {
      result += spellings[number];
    } else if (!braced && !text.empty()) {
      result += text[0] == '(' ? '{' : text[0] == ')' ? '}' : text[0];
      text = text.drop_front();
    }
    if (braced)
      text = text.split('}').second;
  }
  return result;
}

} // namespace

/// Saturating and overflow-checked arithmetic.
Values FunctionLowering::checkedArithmetic(const llvm::CallBase &call) {
  const auto &binary = cast<llvm::BinaryOpIntrinsic>(call);
  const ValueId left = scalar(binary.getLHS()), right = scalar(binary.getRHS());
  const Op op = binary.getBinaryOp() == llvm::Instruction::Add   ? Op::Add
                : binary.getBinaryOp() == llvm::Instruction::Sub ? Op::Sub
                                                                 : Op::Mul;
  const ValueId result = b.apply(op, {left, right});
  const bool checks = llvm::isa<llvm::WithOverflowInst>(call);
  const Type type = b.typeOf(result);
  const llvm::SaveAndRestore<std::uint16_t> cost(b.flags, checks ? 0 : Free);
  const ValueId over = overflows(b, op, binary.isSigned(), left, right, result);
  if (checks)
    return {result, over};
  ValueId limit = b.constant(type, op == Op::Add ? ~0ULL : 0);
  if (binary.isSigned())
    limit = b.apply(
        Op::Xor, {b.apply(Op::AShr, {result, b.constant(type, type.bits - 1)}),
                  b.constant(type, 1ULL << (type.bits - 1))});
  b.flags = 0;
  return {b.emit(Op::Select, type, {over, limit, result})};
}

Values FunctionLowering::nvvmIntrinsic(const llvm::CallBase &call,
                                       llvm::StringRef name) {
  const Types types = typesOf(call.getType());
  if (name.consume_front("read.ptx.sreg.") || name == "is_explicit_cluster")
    return {b.cast(lowerPtxRegister(b, name), types[0])};
  const Mnemonic mnemonic(name);
  // Only these keep their halves apart.
  if (mnemonic.is({"ldg", "ldu"}))
    return lowerPtxOperation(b, {mnemonic, operandValues(call.args()), types});
  Values operands;
  for (const llvm::Use &operand : call.args())
    append(operands, regroup(b, values(operand),
                             registersOf(typesOf(operand->getType()))));
  return regroup(
      b, lowerPtxOperation(b, {mnemonic, operands, registersOf(types)}), types);
}

Values FunctionLowering::intrinsic(const llvm::CallBase &call) {
  const intrinsics::ID id = call.getIntrinsicID();
  const auto types = typesOf(call.getType());
  if (const auto op = plainIntrinsic(id))
    return elementwise(call, *op);
  if (const auto function = mathFunction(id))
    return elementwise(call, Op::Math, static_cast<int>(*function));
  if (cast<llvm::IntrinsicInst>(call).isAssumeLikeIntrinsic() && types.empty())
    return {};

  llvm::StringRef name = call.getCalledFunction()->getName();
  // The `unreachable` behind these ends the thread.
  if (id == intrinsics::trap || name == "llvm.nvvm.exit")
    return opaque(call, WorkKind::Integer, 1);
  if (id == intrinsics::stacksave || id == intrinsics::stackrestore) {
    const ValueId exact =
        b.beginExact(types.empty() ? "stackrestore" : "stacksave",
                     operandValues(call.args()), types.size(), true);
    return b.endExact(exact, opaque(call, WorkKind::Integer, 1));
  }
  if (name.consume_front("llvm.nvvm."))
    return nvvmIntrinsic(call, name);
  if (call.getType()->isVectorTy() || types.empty() || call.arg_empty())
    return unsupported(call, WorkKind::Integer, 1);
  if (llvm::isa<llvm::BinaryOpIntrinsic>(call) &&
      !call.getArgOperand(0)->getType()->isVectorTy())
    return checkedArithmetic(call);

  const Values in = operandValues(call.args());
  switch (id) {
  case intrinsics::cttz:
    return {b.apply(Op::LeadingZeros, {b.apply(Op::Reverse, {in[0]})})};
  case intrinsics::bswap: {
    const llvm::SaveAndRestore<std::uint16_t> cost(b.flags, Free);
    const ValueId swapped = swapBytes(b, in[0]);
    b.flags = 0;
    return {b.apply(Op::Or, {swapped, swapped})};
  }
  case intrinsics::scmp:
  case intrinsics::ucmp: {
    const auto holds = [&](Relation relation) {
      return b.cast(b.compare(in[0], relation, in[1],
                              id == intrinsics::scmp ? Signed : 0),
                    types[0]);
    };
    const ValueId greater = holds(Greater);
    return {b.apply(Op::Sub, {greater, holds(Less)})};
  }
  case intrinsics::ptrmask:
    return {b.apply(Op::And, in)};
  case intrinsics::canonicalize:
  case intrinsics::expect:
  case intrinsics::launder_invariant_group:
    return {in[0]};
  case intrinsics::copysign:
    return lowerPtxOperation(b, {Mnemonic("copysign"), {in[1], in[0]}, types});
  case intrinsics::is_fpclass: {
    // Ordinary numbers are what a prediction supplies.
    const auto &classes = cast<llvm::ConstantInt>(*call.getArgOperand(1));
    const ValueId exact = b.beginExact(
        "testp.class." + ptxNameOf(*call.getArgOperand(0)->getType()), in, 1,
        false);
    return b.endExact(exact, {b.constant(types[0], (classes.getZExtValue() &
                                                    llvm::fcPosNormal) != 0)});
  }
  default:
    b.unmodelled(intrinsics::getBaseName(id));
    return unsupported(call, WorkKind::Integer, 0);
  }
}

Values FunctionLowering::inlineAssembly(const llvm::CallBase &call) {
  const auto &assembly = cast<llvm::InlineAsm>(*call.getCalledOperand());
  const auto types = typesOf(call.getType());
  Values operands;
  std::vector<std::string> spellings;
  const auto add = [&](ValueId value) {
    spellings.push_back(fmt::format("%operand{}", operands.size()));
    operands.push_back(value);
  };
  for (const Type type : types)
    add(b.constant(type, 0));
  unsigned argument = 0;
  for (const auto &constraint : assembly.ParseConstraints()) {
    if (!constraint.hasArg())
      continue;
    const llvm::Value *given = call.getArgOperand(argument++);
    add(scalar(given));
    if (const auto *number = dyn_cast<llvm::ConstantInt>(given);
        number && llvm::is_contained({"n", "i"}, constraint.Codes[0]))
      spellings.back() = fmt::to_string(number->getSExtValue());
    unsigned tied = 0;
    if (!llvm::StringRef(constraint.Codes[0]).getAsInteger(10, tied) &&
        tied < types.size())
      operands[tied] = b.cast(operands.back(), types[tied]);
  }
  return lowerInlineAssembly(b,
                             spellOperands(assembly.getAsmString(), spellings),
                             operands, types.size());
}

Values FunctionLowering::call(const llvm::CallBase &call) {
  if (call.isInlineAsm())
    return inlineAssembly(call);
  llvm::Function *callee = call.getCalledFunction();
  if (callee && callee->isIntrinsic())
    return intrinsic(call);
  if (!callee || callee->isDeclaration() || callee->hasKernelCallingConv()) {
    if (!call.doesNotReturn())
      noteUnseenCallee(b.program, callee ? callee->getName() : "");
    if (!callee)
      program.addAddressed(*function.getParent());
    if (!callee || !isLinkable(*callee))
      return lowerUnseenCall(
          b, callee ? callee->getName() : "", operandValues(call.args()),
          typesOf(call.getType()),
          callee ? std::nullopt
                 : std::optional(scalar(call.getCalledOperand())));
  }
  const ValueId whole = b.emit(Op::Call, {}, operandValues(call.args()),
                               program.function(*callee));
  Values results;
  for (const Type type : typesOf(call.getType()))
    results.push_back(b.emit(Op::Part, type, {whole},
                             static_cast<std::int64_t>(results.size())));
  return results;
}

} // namespace gpufeat
