// A kernel's functions, variables and source locations.
#include "plugin/kernels/Lowering.h"

#include "models/base/Files.h"
#include "models/code/ptx/LibraryFiles.h"
#include "models/code/semantics/PtxOperation.h"
#include "models/code/semantics/UnseenCalls.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/Path.h>

namespace gpufeat {
namespace {

/// Gives nothing for an initialiser that is too large, or that holds addresses.
std::optional<std::vector<std::uint8_t>>
contentsOf(const llvm::GlobalVariable &global, std::uint64_t bytes) {
  std::vector<std::uint8_t> contents;
  // Zeros are what a table holds until the host fills it.
  if (!global.hasInitializer() || global.getInitializer()->isNullValue() ||
      llvm::isa<llvm::UndefValue>(global.getInitializer()))
    return contents;
  auto *initializer = const_cast<llvm::Constant *>(global.getInitializer());
  if (bytes > kMaxInitialiserBytes || initializer->needsRelocation())
    return std::nullopt;
  if (const auto *data = dyn_cast<llvm::ConstantDataSequential>(initializer))
    return {{data->getRawDataValues().begin(), data->getRawDataValues().end()}};
  for (std::uint64_t at = 0; at < bytes; ++at) {
    const auto *byte =
        dyn_cast_or_null<llvm::ConstantInt>(llvm::ConstantFoldLoadFromConst(
            initializer, llvm::Type::getInt8Ty(global.getContext()),
            llvm::APInt(64, at), global.getDataLayout()));
    contents.push_back(byte ? byte->getZExtValue() : 0);
  }
  return contents;
}

void addLeaves(llvm::Type *type, const llvm::DataLayout &layout,
               std::uint64_t offset, llvm::SmallVectorImpl<Leaf> &leaves) {
  const auto repeat = [&](llvm::Type *element, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i)
      addLeaves(element, layout, offset + i * layout.getTypeAllocSize(element),
                leaves);
  };
  if (auto *record = dyn_cast<llvm::StructType>(type)) {
    for (unsigned i = 0; i < record->getNumElements(); ++i)
      addLeaves(record->getElementType(i), layout,
                offset + layout.getStructLayout(record)->getElementOffset(i),
                leaves);
  } else if (auto *vector = dyn_cast<llvm::FixedVectorType>(type)) {
    repeat(vector->getElementType(), vector->getNumElements());
  } else if (type->isArrayTy()) {
    repeat(type->getArrayElementType(), type->getArrayNumElements());
  } else if (type->isPointerTy()) {
    leaves.push_back({Type::pointer(), offset});
  } else if (type->isFloatingPointTy()) {
    leaves.push_back(
        {Type::real(std::min(64U, type->getScalarSizeInBits())), offset});
  } else if (type->isIntegerTy()) {
    for (unsigned low = 0; low < type->getScalarSizeInBits(); low += 64)
      leaves.push_back(
          {Type::integer(std::min(64U, type->getScalarSizeInBits() - low)),
           offset + low / 8});
  }
}

} // namespace

llvm::SmallVector<Leaf, 2> leavesOf(llvm::Type *type,
                                    const llvm::DataLayout &layout) {
  llvm::SmallVector<Leaf, 2> leaves;
  addLeaves(type, layout, 0, leaves);
  return leaves;
}

/// Debug information drops the folders that a path shares with the current one.
std::string pathOf(const llvm::DIScope &scope) {
  llvm::SmallString<256> path(scope.getFilename());
  llvm::sys::path::make_absolute(scope.getDirectory(), path);
  return absolutePath(path.c_str());
}

bool Locator::isLibrary(const llvm::DIFile *file) {
  const auto [entry, isNew] = libraries.try_emplace(file, false);
  if (!isNew || !file)
    return entry->second;
  return entry->second = isLibraryFile(pathOf(*file));
}

SourceLocation Locator::locate(const llvm::DILocation *location) {
  while (location && location->getInlinedAt() && isLibrary(location->getFile()))
    location = location->getInlinedAt();
  if (!location || location->getLine() == 0)
    return {};
  return {pathOf(*location->getScope()), location->getLine(), 0};
}

bool isLinkable(const llvm::Function &function) {
  return function.hasExternalLinkage() && !function.isIntrinsic() &&
         !function.hasKernelCallingConv() &&
         !isRuntimeFunction(function.getName());
}

ProgramLowering::ProgramLowering(llvm::Function &root, Locator &locator)
    : layout(root.getDataLayout()), locator(locator), functions{&root},
      locations{{{}, 0}} {
  if (root.hasKernelCallingConv())
    return;
  functions.insert(functions.begin(), nullptr);
  program.functions.push_back({{.op = Op::Return}});
}

Program ProgramLowering::finish() {
  // Lowering a function adds its callees to the list.
  while (program.functions.size() < functions.size())
    program.functions.push_back(
        FunctionLowering(*this, *functions[program.functions.size()],
                         program.functions.empty())
            .run());
  verify(program);
  sizeTensorCopies(program);
  return std::move(program);
}

std::uint32_t ProgramLowering::function(llvm::Function &callee) {
  const std::size_t index = llvm::find(functions, &callee) - functions.begin();
  if (index < functions.size())
    return index;
  functions.push_back(&callee);
  if (callee.isDeclaration())
    program.imports.push_back(
        {static_cast<std::uint32_t>(index), callee.getName().str()});
  return index;
}

void ProgramLowering::addAddressed(llvm::Module &module) {
  if (!program.addressed.empty())
    return;
  for (llvm::Function &each : module)
    if (!each.hasKernelCallingConv() &&
        (!each.isDeclaration() || isLinkable(each)) &&
        each.hasAddressTaken(nullptr, false, true, true))
      program.addressed.push_back({function(each), each.getName().str()});
}

std::uint32_t ProgramLowering::variable(const llvm::Value &value) {
  const auto [entry, isNew] =
      variables.try_emplace(&value, program.variables.size());
  if (!isNew)
    return entry->second;
  Variable &variable = program.variables.emplace_back();
  variable.name = value.getName();
  if (const auto *alloca = dyn_cast<llvm::AllocaInst>(&value)) {
    variable.space = Space::Local;
    variable.alignment =
        std::max<unsigned>(variable.alignment, alloca->getAlign().value());
    variable.bytes = alloca->getAllocationSize(layout).value_or(
        layout.getTypeAllocSize(alloca->getAllocatedType()));
    return entry->second;
  }
  const auto &global = cast<llvm::GlobalVariable>(value);
  const unsigned space = global.getAddressSpace();
  variable.space = space == llvm::NVPTXAS::ADDRESS_SPACE_SHARED ? Space::Shared
                   : space == llvm::NVPTXAS::ADDRESS_SPACE_CONST
                       ? Space::Constant
                       : Space::Global;
  if (global.getValueType()->isSized())
    variable.bytes = layout.getTypeAllocSize(global.getValueType());
  variable.alignment = std::max<unsigned>(
      variable.alignment, global.getAlign().valueOrOne().value());
  if (auto contents = contentsOf(global, variable.bytes))
    variable.contents = std::move(*contents);
  else
    variable.lacksContents = true;
  return entry->second;
}

std::uint32_t ProgramLowering::location(const llvm::DILocation *location) {
  const auto [known, isNew] = knownLocations.try_emplace(location, 0);
  if (isNew) {
    const auto [entry, added] =
        locations.try_emplace(locator.locate(location), locations.size());
    if (added)
      program.locations.push_back(entry->first);
    known->second = entry->second;
  }
  return known->second;
}

} // namespace gpufeat
