// Flattens types, by Clang's own record layouts.
#include "plugin/host/Layouts.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringSwitch.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// Longer arrays are data, not sizes or options; and text is never followed.
constexpr Bits kMaxFields = 512, kMaxCharacters = 16;

} // namespace

const Field *Layout::at(Bits offset) const {
  const auto found =
      std::ranges::lower_bound(fields, offset, {}, &Field::offset);
  return found != fields.end() && found->offset == offset ? &*found : nullptr;
}

llvm::StringRef plainName(const NamedDecl *declaration) {
  return declaration && declaration->getIdentifier() ? declaration->getName()
                                                     : "";
}

std::string readableName(const FunctionDecl &function) {
  std::string name;
  llvm::raw_string_ostream stream(name);
  function.getNameForDiagnostic(stream,
                                function.getASTContext().getPrintingPolicy(),
                                /*Qualified=*/true);
  return name;
}

bool inLibraryNamespace(const Decl &declaration) {
  const auto *outermost = dyn_cast<NamespaceDecl>(&declaration);
  for (const DeclContext *scope = declaration.getDeclContext(); scope;
       scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope))
      outermost = space;
  const StringRef name = plainName(outermost);
  // Programs have namespaces called `cuda` too.
  if (name == "cuda")
    return declaration.getASTContext().getSourceManager().isInSystemHeader(
        declaration.getLocation());
  return name == "std" || name == "__gnu_cxx" || name == "thrust" ||
         name == "cub";
}

QualType elementTypeOf(const CXXRecordDecl &record) {
  const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(&record);
  if (!instance || instance->getTemplateArgs().size() == 0 ||
      instance->getTemplateArgs()[0].getKind() != TemplateArgument::Type)
    return {};
  return instance->getTemplateArgs()[0].getAsType();
}

std::optional<Scalar> Layouts::scalarOf(QualType type) const {
  using enum Scalar;
  const clang::Type &canonical = *type.getCanonicalType();
  if (canonical.isPointerType() || canonical.isReferenceType() ||
      canonical.isNullPtrType())
    return Pointer;
  if (canonical.isBooleanType())
    return Bool;
  if (canonical.isRealFloatingType()) {
    const Bits bytes = sizeOf(type);
    return bytes == 4 ? F32 : bytes == 8 ? std::optional(F64) : std::nullopt;
  }
  if (!canonical.isIntegralOrEnumerationType())
    return std::nullopt;
  const bool sign = canonical.isSignedIntegerOrEnumerationType();
  switch (sizeOf(type)) {
  case 1:
    return sign ? I8 : U8;
  case 2:
    return sign ? I16 : U16;
  case 4:
    return sign ? I32 : U32;
  case 8:
    return sign ? I64 : U64;
  default:
    return std::nullopt;
  }
}

Bits Layouts::sizeOf(QualType type) const {
  if (type.isNull() || type->isIncompleteType() || type->isDependentType() ||
      type->isFunctionType() || type->isPlaceholderType() ||
      type->isUndeducedType() || !type->isConstantSizeType())
    return 0;
  return static_cast<Bits>(context.getTypeSize(type) / 8);
}

Bits Layouts::offsetOf(const FieldDecl &field) const {
  return static_cast<Bits>(context.getFieldOffset(&field) / 8);
}

Bits Layouts::offsetOf(const CXXRecordDecl &derived,
                       const CXXBaseSpecifier &base) const {
  const ASTRecordLayout &layout = context.getASTRecordLayout(&derived);
  const CXXRecordDecl *record = base.getType()->getAsCXXRecordDecl();
  return (base.isVirtual() ? layout.getVBaseClassOffset(record)
                           : layout.getBaseClassOffset(record))
      .getQuantity();
}

ClassKind Layouts::kindOf(const CXXRecordDecl *record) {
  using enum ClassKind;
  if (!record)
    return Plain;
  auto [entry, added] = kinds.try_emplace(record, Plain);
  if (!added || !inLibraryNamespace(*record))
    return entry->second;
  const StringRef name = plainName(record);
  ClassKind kind =
      llvm::StringSwitch<ClassKind>(name)
          .Cases({"vector", "device_vector", "host_vector", "vector_base"},
                 Vector)
          .Cases({"unique_ptr", "shared_ptr", "__shared_ptr",
                  "__shared_ptr_access", "device_ptr", "pointer"},
                 Handle)
          .Case("function", Function)
          .Cases({"uniform_int_distribution", "uniform_real_distribution"},
                 Distribution)
          .Cases({"array", "__array_traits", "initializer_list", "pair",
                  "__pair_base", "__pair_get", "tuple", "_Tuple_impl",
                  "_Head_base", "__normal_iterator", "numeric_limits",
                  "integral_constant", "span", "__extent_storage"},
                 Plain)
          .Default(Opaque);
  if (kind != Plain && elementTypeOf(*record).isNull())
    kind = Opaque;
  return entry->second = kind;
}

void Layouts::append(Layout &whole, QualType part, Bits offset,
                     const std::string &path) {
  if (const auto scalar = scalarOf(part)) {
    whole.fields.push_back({offset, *scalar, path, part});
    return;
  }
  const Layout &inner = layoutOf(part);
  whole.complete &= inner.complete;
  for (const Field &field : inner.fields)
    whole.fields.push_back({offset + field.offset, field.type,
                            path + field.path, field.declared, field.element});
}

void Layouts::describeClass(Layout &layout, const CXXRecordDecl &record) {
  switch (kindOf(&record)) {
  case ClassKind::Vector:
    layout.fields = {
        {0, Scalar::Pointer, "", {}, elementTypeOf(record)},
        {kVectorSizeOffset, Scalar::U64, ".size", {}, elementTypeOf(record)}};
    return;
  case ClassKind::Handle:
  case ClassKind::Function:
    layout.fields = {{0, Scalar::Pointer, "", {}, elementTypeOf(record)}};
    return;
  case ClassKind::Opaque:
    // Thrust's iterators are nothing but a pointer.
    if (plainName(&record) == "normal_iterator")
      layout.fields = {{0, Scalar::Pointer}};
    return;
  default:
    break;
  }
  if (kindOf(&record) == ClassKind::Distribution) {
    const QualType bound = elementTypeOf(record);
    append(layout, bound, 0, ".a");
    return append(layout, bound, sizeOf(bound), ".b");
  }
  for (const CXXBaseSpecifier &base : record.bases())
    append(layout, base.getType(), offsetOf(record, base), "");
  describeMembers(layout, record);
}

void Layouts::describeMembers(Layout &layout, const RecordDecl &record) {
  llvm::DenseMap<const FieldDecl *, StringRef> captured;
  if (record.isLambda())
    for (const auto [field, capture] :
         llvm::zip(record.fields(), cast<CXXRecordDecl>(record).captures()))
      if (capture.capturesVariable())
        captured[field] = plainName(capture.getCapturedVar());
  for (const FieldDecl *field : record.fields()) {
    const StringRef name = captured.lookup_or(field, plainName(field));
    if (field->isBitField())
      layout.complete = false;
    else
      append(layout, field->getType(), offsetOf(*field),
             name.empty() || name == "_M_elems" ? "" : "." + name.str());
    if (record.isUnion()) {
      layout.complete = false;
      break;
    }
  }
  std::ranges::stable_sort(layout.fields, {}, &Field::offset);
}

const Layout &Layouts::layoutOf(QualType type) {
  auto [entry, added] =
      layouts.try_emplace(type.getCanonicalType().getTypePtr());
  Layout &layout = entry->second;
  if (!added)
    return layout;
  layout.bytes = sizeOf(type);
  const ConstantArrayType *array = context.getAsConstantArrayType(type);
  if (scalarOf(type)) {
    append(layout, type, 0, "");
  } else if (array) {
    const QualType element = array->getElementType();
    const auto count = static_cast<Bits>(array->getZExtSize());
    layout.complete =
        count <= (element->isCharType() ? kMaxCharacters : kMaxFields) &&
        count * std::ssize(layoutOf(element).fields) <= kMaxFields;
    for (Bits i = 0, end = layout.complete ? count : 0; i < end; ++i)
      append(layout, element, i * sizeOf(element),
             "[" + std::to_string(i) + "]");
  } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl();
             record && layout.bytes) {
    describeClass(layout, *record);
  } else if (type->isRecordType() && layout.bytes) {
    describeMembers(layout, *type->getAsRecordDecl());
  } else {
    layout.complete = false;
  }
  return layout;
}

} // namespace gpufeat::sites
