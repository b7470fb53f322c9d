#include "plugin/kernels/LowerKernels.h"

#include "models/base/Error.h"
#include "plugin/kernels/LateForm.h"
#include "plugin/kernels/Lowering.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpufeat {
namespace {

std::string readableName(const std::string &mangled) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(mangled.c_str()))
    return mangled;
  const std::unique_ptr<char, decltype(&std::free)> name(
      demangler.getFunctionName(nullptr, nullptr), &std::free);
  return name ? name.get() : mangled;
}

Parameter describe(const llvm::Argument &argument) {
  const llvm::DataLayout &layout = argument.getParent()->getDataLayout();
  llvm::Type *type = argument.hasByValAttr() ? argument.getParamByValType()
                                             : argument.getType();
  Parameter parameter;
  parameter.bytes = layout.getTypeAllocSize(type);
  parameter.kind = type->isPointerTy()         ? Parameter::Kind::Pointer
                   : type->isIntegerTy()       ? Parameter::Kind::Integer
                   : type->isFloatingPointTy() ? Parameter::Kind::Float
                                               : Parameter::Kind::Aggregate;
  if (parameter.kind == Parameter::Kind::Aggregate)
    for (const Leaf &leaf : leavesOf(type, layout))
      if (leaf.type.kind == Type::Pointer)
        parameter.pointerOffsets.push_back(leaf.offset);
  return parameter;
}

Kernel describe(const llvm::Function &function, bool optimised) {
  Kernel kernel;
  kernel.mangledName = function.getName();
  kernel.name = readableName(kernel.mangledName);
  kernel.optimised = optimised;
  if (const llvm::DISubprogram *source = function.getSubprogram())
    kernel.location = {pathOf(*source), source->getLine()};
  const auto number = [&](llvm::StringRef attribute, llvm::StringRef prefix) {
    llvm::StringRef text =
        function.getFnAttribute(attribute).getValueAsString();
    unsigned value = 0;
    if (text.consume_front(prefix))
      text.consumeInteger(10, value);
    return value;
  };
  kernel.architecture = number("target-cpu", "sm_");
  kernel.maxThreadsPerBlock = number("nvvm.maxntid", "");
  llvm::StringRef cluster =
      function.getFnAttribute("nvvm.cluster_dim").getValueAsString();
  if (!cluster.empty() && !cluster.starts_with("0"))
    for (unsigned &size : kernel.cluster)
      if (cluster.consumeInteger(10, size) ||
          (cluster.consume_front(","), size == 0))
        size = 1;
  for (const llvm::Argument &argument : function.args())
    kernel.parameters.push_back(describe(argument));
  return kernel;
}

} // namespace

std::vector<Kernel> lowerKernels(const llvm::Module &module, bool optimised) {
  return lowerModule(module, optimised, false).kernels;
}

Report lowerModule(const llvm::Module &module, bool optimised, bool exported) {
  Report report;
  for (const llvm::Function &function : module)
    if (function.isDeclaration())
      continue;
    else if (function.hasKernelCallingConv())
      report.kernels.push_back(describe(function, optimised));
    else if (exported && isLinkable(function))
      report.deviceFunctions.push_back(describe(function, optimised));
  if (report.kernels.empty() && report.deviceFunctions.empty())
    return report;

  const std::unique_ptr<llvm::Module> clone = llvm::CloneModule(module);
  std::string failure;
  try {
    bringToLateForm(*clone, optimised);
  } catch (const Error &error) {
    failure = error.what();
  }
  Locator locator;
  for (Kernel &kernel :
       llvm::concat<Kernel>(report.kernels, report.deviceFunctions)) {
    llvm::Function *function = clone->getFunction(kernel.mangledName);
    kernel.failure = function ? failure : "the optimiser removed it";
    if (!kernel.failure.empty())
      continue;
    try {
      kernel.program = ProgramLowering(*function, locator).finish();
    } catch (const Error &error) {
      kernel.failure = error.what();
    }
  }
  return report;
}

} // namespace gpufeat
