// Walks the top-level declarations, among which Clang also lists each template
// instantiation, without entering any function body.
#include "plugin/host/SourceNames.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Basic/TargetInfo.h>

#include <fmt/format.h>

namespace gpufeat {
namespace {

using namespace clang;

/// A table passed by value is data: naming all of it would swell the report.
constexpr std::int64_t kMaxNamedArrayNumbers = 16;
constexpr size_t kMaxNamedScalars = 256;

class Outliner {
public:
  explicit Outliner(ASTContext &context)
      : context(context),
        mangler(context.createMangleContext(context.getLangOpts().CUDAIsDevice
                                                ? nullptr
                                                : context.getAuxTargetInfo())) {
  }

  void visit(const Decl *declaration) {
    // An error in a kernel's body leaves its parameters as they are.
    if (declaration->isTemplated() || (declaration->isInvalidDecl() &&
                                       !declaration->hasAttr<CUDAGlobalAttr>()))
      return;
    if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
      for (const Decl *inner : cast<DeclContext>(declaration)->decls())
        visit(inner);
    } else if (const auto *function = dyn_cast<FunctionDecl>(declaration)) {
      if (function->hasAttr<CUDAGlobalAttr>() &&
          function->isThisDeclarationADefinition() &&
          llvm::none_of(function->parameters(), [](const ParmVarDecl *each) {
            return each->isInvalidDecl();
          }))
        addKernel(*function);
    } else if (const auto *variable = dyn_cast<VarDecl>(declaration)) {
      if (isUsersDeviceVariable(*variable))
        outline.variables.push_back(
            {.name = variable->getQualifiedNameAsString(),
             .variable = mangle(variable),
             .element = elementOf(context, variable->getType())});
    }
  }

  Report outline;

private:
  bool isUsersDeviceVariable(const VarDecl &variable) const {
    const auto *constant = variable.getAttr<CUDAConstantAttr>();
    return ((constant && !constant->isImplicit()) ||
            variable.hasAttr<CUDADeviceAttr>()) &&
           !context.getSourceManager().isInSystemHeader(variable.getLocation());
  }

  std::string mangle(GlobalDecl global) const {
    const auto *named = cast<NamedDecl>(global.getDecl());
    if (!mangler->shouldMangleDeclName(named))
      return named->getName().str();
    std::string name;
    llvm::raw_string_ostream stream(name);
    mangler->mangleName(global, stream);
    return name;
  }

  /// A lambda's fields go by the names of what it captures.
  static std::string fieldName(const FieldDecl &field) {
    const auto *record = dyn_cast<CXXRecordDecl>(field.getParent());
    if (!record || !record->isLambda() ||
        field.getFieldIndex() >= record->capture_size())
      return field.getName().str();
    const LambdaCapture *capture = record->getCapture(field.getFieldIndex());
    return capture->capturesVariable()
               ? capture->getCapturedVar()->getName().str()
               : "this";
  }

  void addNames(Kernel &kernel, QualType type, NamedBuffer place) const {
    if (type->isPointerType() || type->isReferenceType()) {
      place.element = elementOf(context, type->getPointeeType());
      kernel.buffers.push_back(std::move(place));
      return;
    }
    if (const EnumDecl *enumeration = type->getAsEnumDecl())
      type = enumeration->getIntegerType();
    if (type->isArithmeticType()) {
      place.element = elementOf(context, type);
      if (!place.element.empty() && kernel.scalars.size() < kMaxNamedScalars)
        kernel.scalars.push_back(std::move(place));
      return;
    }
    const auto addPart = [&](QualType part, const std::string &suffix,
                             CharUnits offset) {
      addNames(kernel, part,
               {place.name + suffix, place.parameter,
                place.offset + unsigned(offset.getQuantity())});
    };
    if (const auto *array = context.getAsConstantArrayType(type)) {
      const QualType element = array->getElementType();
      const std::int64_t size = array->getSExtSize();
      if (element->isArithmeticType() && size > kMaxNamedArrayNumbers)
        return;
      for (std::int64_t i = 0; i < size; ++i)
        addPart(element, fmt::format("[{}]", i),
                context.getTypeSizeInChars(element) * i);
    } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl()) {
      const ASTRecordLayout &layout = context.getASTRecordLayout(record);
      for (const CXXBaseSpecifier &base : record->bases())
        if (!base.isVirtual())
          addPart(
              base.getType(), "",
              layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()));
      for (const FieldDecl *field : record->fields()) {
        if (field->isBitField())
          continue;
        const std::string name = fieldName(*field);
        addPart(field->getType(), name.empty() ? "" : "." + name,
                context.toCharUnitsFromBits(
                    layout.getFieldOffset(field->getFieldIndex())));
      }
    }
  }

  void addKernel(const FunctionDecl &function) {
    Kernel &kernel = outline.kernels.emplace_back();
    kernel.mangledName = mangle({&function, KernelReferenceKind::Kernel});
    const PresumedLoc place =
        context.getSourceManager().getPresumedLoc(function.getLocation());
    if (place.isValid())
      kernel.location = {place.getFilename(), place.getLine()};
    for (const ParmVarDecl *parameter : function.parameters()) {
      const unsigned index = kernel.parameters.size();
      std::string name = parameter->getName().str();
      // The members of a parameter pack share one name.
      const auto same = [&](const ParmVarDecl *other) {
        return other->getName() == parameter->getName();
      };
      if (!name.empty() && llvm::count_if(function.parameters(), same) > 1)
        name += std::to_string(
            llvm::count_if(function.parameters().take_front(index), same));
      kernel.parameters.push_back(
          {.name = name,
           .bytes = unsigned(context.getTypeSizeInChars(parameter->getType())
                                 .getQuantity())});
      addNames(kernel, parameter->getType(),
               {name.empty() ? fmt::format("arg{}", index) : name, index});
    }
  }

  ASTContext &context;
  std::unique_ptr<MangleContext> mangler;
};

} // namespace

std::string elementOf(const ASTContext &context, QualType type) {
  type = context.getBaseElementType(type);
  if (type->isIncompleteType() || !type->isArithmeticType() ||
      type->isAnyComplexType() || type->isBFloat16Type())
    return "";
  const char kind = type->isFloatingType()                     ? 'f'
                    : type->isSignedIntegerOrEnumerationType() ? 'i'
                                                               : 'u';
  return fmt::format("{}{}", kind,
                     context.getTypeSizeInChars(type).getQuantity());
}

Report outlineSource(ASTContext &context,
                     const std::vector<const Decl *> &declarations) {
  Outliner outliner(context);
  for (const Decl *declaration : declarations)
    outliner.visit(declaration);
  return std::move(outliner.outline);
}

} // namespace gpufeat
