// How PTX names LLVM's types, and its operations on halves.
#include "plugin/kernels/Lowering.h"

#include <fmt/format.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpufeat {
namespace {

/// In the order of `MathFunction`. LLVM has no use for those left empty.
constexpr std::array<std::string_view, static_cast<int>(MathFunction::Count)>
    kMathNames{"neg",     "abs",   "",    "cvt.rmi", "cvt.rpi", "cvt.rzi",
               "cvt.rni", "round", "",    "sqrt",    "",        "ex2",
               "lg2",     "sin",   "cos", "tanh"};

/// By the `Relation` bits.
constexpr std::array<std::string_view, 16> kRelationNames{
    "false", "eq",  "gt",  "ge",  "lt",  "le",  "ne",  "num",
    "nan",   "equ", "gtu", "geu", "ltu", "leu", "neu", "true"};

/// In the order of `Op`, from `FAdd` on.
constexpr std::array<std::string_view, 7> kArithmeticNames{
    "add", "sub", "mul", "div", "fma", "min", "max"};

} // namespace

std::string ptxNameOf(const llvm::Type &type, bool isSigned) {
  const llvm::Type &scalar = *type.getScalarType();
  return fmt::format("{}{}",
                     scalar.isBFloatTy()          ? "bf"
                     : scalar.isFloatingPointTy() ? "f"
                     : isSigned                   ? "s"
                                                  : "u",
                     scalar.isPointerTy() ? 64 : scalar.getScalarSizeInBits());
}

std::string exactNameOf(const llvm::User &user, Op op, std::int64_t immediate,
                        bool isSigned) {
  const llvm::Type &from = *user.getOperand(0)->getType(),
                   &to = *user.getType();
  const auto *call = dyn_cast<llvm::IntrinsicInst>(&user);
  const bool keepsNan = call && llvm::is_contained({llvm::Intrinsic::minimum,
                                                    llvm::Intrinsic::maximum},
                                                   call->getIntrinsicID());
  if (!keepsNan && !from.getScalarType()->is16bitFPTy() &&
      !to.getScalarType()->is16bitFPTy())
    return "";
  const std::string type = ptxNameOf(from, isSigned);
  if (op == Op::Compare)
    return fmt::format("setp.{}.{}", kRelationNames[immediate], type);
  if (op == Op::Convert)
    return fmt::format("cvt.{}.{}.{}", to.isIntOrIntVectorTy() ? "rzi" : "rn",
                       ptxNameOf(to, isSigned), type);
  if (op == Op::Math)
    return fmt::format("{}.{}{}", kMathNames[immediate], type,
                       kMathNames[immediate].starts_with("cvt") ? "." + type
                                                                : "");
  if (op < Op::FAdd || op > Op::FMax)
    return "";
  return fmt::format(
      "{}{}.{}",
      kArithmeticNames[static_cast<int>(op) - static_cast<int>(Op::FAdd)],
      keepsNan ? ".NaN" : "", type);
}

Types registersOf(const Types &types) {
  Types registers;
  for (std::size_t at = 0; at < types.size(); ++at) {
    const bool isPair = at + 1 < types.size() && types[at] == Type::real(16) &&
                        types[at + 1] == types[at];
    registers.push_back(isPair ? kWord : types[at]);
    at += isPair ? 1 : 0;
  }
  return registers;
}

Values regroup(Builder &b, const Values &values, const Types &types) {
  const llvm::SaveAndRestore<std::uint16_t> cost(b.flags, Free);
  Values result;
  // Each pass takes the shortest run of values that fills whole types.
  for (auto value = values.begin(); value != values.end();) {
    Values some{*value++};
    Types into{types[result.size()]};
    for (int spare = b.typeOf(some[0]).bits - into[0].bits; spare != 0;)
      if (spare < 0)
        spare += b.typeOf(some.emplace_back(*value++)).bits;
      else
        spare -= into.emplace_back(types[result.size() + into.size()]).bits;
    append(result, b.repack(some, into));
  }
  return result;
}

} // namespace gpufeat
