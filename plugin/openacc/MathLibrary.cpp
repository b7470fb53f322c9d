// Each function is a reduction of its argument and a polynomial, so one figure
// ranks it on a host and on a GPU alike.
#include "plugin/openacc/MathLibrary.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace gpufeat::openacc {
namespace {

/// Double precision needs a longer polynomial.
constexpr double kWideFactor = 1.3;
/// The instructions of `expf`, and of `exp` over its cost, in libdevice.
constexpr double kDeviceSteps = 10, kWideDeviceSteps = 20;

/// In calls of `expf`, as glibc has them. 0 for any other name.
double costOf(llvm::StringRef name) {
  return llvm::StringSwitch<double>(name)
      .Cases({"exp", "exp2", "log", "log2"}, 1)
      .Cases({"sin", "cos", "exp10", "log10", "hypot", "ldexp"}, 1.5)
      .Cases({"pow", "powi", "erf", "erfc", "atan", "asin", "acos", "log1p",
              "expm1", "sincos", "cosh"},
             2.2)
      .Cases({"tan", "tanh", "sinh", "cbrt", "atan2", "asinh", "acosh", "atanh",
              "fmod", "remainder"},
             3.5)
      .Cases({"lgamma", "tgamma", "j0", "j1", "y0", "y1"}, 8)
      .Default(0);
}

offload::Operations operationsOfName(llvm::StringRef name, bool wide) {
  if (const double cost = costOf(name))
    return {.calls = 1, .library = cost * (wide ? kWideFactor : 1)};
  return llvm::StringSwitch<offload::Operations>(name)
      .Case("sqrt", {.roots = 1})
      .Case("fma", {.adds = 1, .multiplies = 1})
      .Cases({"fabs", "abs", "fmin", "fmax", "min", "max", "floor", "ceil",
              "round", "trunc", "rint", "copysign"},
             {.integers = 1})
      .Default({});
}

} // namespace

offload::Operations operationsOfCall(llvm::StringRef name, bool wide) {
  name.consume_front("__builtin_");
  const offload::Operations exact = operationsOfName(name, wide);
  return exact.count() == 0 && name.consume_back("f")
             ? operationsOfName(name, wide)
             : exact;
}

offload::Operations operationsOfComplex(llvm::StringRef name) {
  name.consume_back("=");
  // The others take about three functions of the parts.
  const double library = 3 * costOf(name);
  return llvm::StringSwitch<offload::Operations>(name)
      .Cases({"+", "-"}, {.adds = 2})
      .Case("*", {.adds = 2, .multiplies = 4})
      .Case("/", {.adds = 3, .multiplies = 6, .divisions = 2})
      .Case("norm", {.adds = 1, .multiplies = 2})
      .Cases({"abs", "arg", "polar", "sqrt"}, {.calls = 1, .library = 3})
      .Default({.calls = std::min(library, 1.), .library = library});
}

void expandLibraryCalls(llvm::Function &function) {
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::Type *type = instruction.getType();
    if (!call || !call->getCalledFunction() || call->arg_empty() ||
        !call->getCalledFunction()->isDeclaration() ||
        !type->isFloatingPointTy() || call->getArgOperand(0)->getType() != type)
      continue;
    llvm::StringRef name = call->getCalledFunction()->getName();
    name.consume_front("llvm.");
    const bool wide = type->isDoubleTy();
    const double cost = operationsOfCall(name.split('.').first, wide).library;
    if (cost == 0)
      continue;
    llvm::IRBuilder<> builder(call);
    llvm::Value *value = call->getArgOperand(0), *other = value;
    if (call->getArgOperand(call->arg_size() - 1)->getType() == type)
      other = call->getArgOperand(call->arg_size() - 1);
    for (int step = 0; step < cost * (wide ? kWideDeviceSteps : kDeviceSteps);
         ++step)
      value = builder.CreateFMA(value, other,
                                llvm::ConstantFP::get(type, 0.5 / (step + 1)));
    call->replaceAllUsesWith(value);
    call->eraseFromParent();
  }
}

} // namespace gpufeat::openacc
