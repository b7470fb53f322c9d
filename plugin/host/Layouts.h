// C++ types as the scalars that they hold. A few library classes get a simple
// layout of their own, which the models of their methods keep to.
#pragma once

#include "models/launches/sites/Arithmetic.h"

#include <clang/AST/ASTContext.h>

#include <map>

namespace gpufeat::sites {

enum class ClassKind : std::uint8_t {
  Plain,        ///< Its methods are followed.
  Vector,       ///< A pointer, then at `kVectorSizeOffset` the element count.
  Handle,       ///< A smart pointer: the pointer.
  Function,     ///< std::function: a pointer to a function or a closure.
  Distribution, ///< A uniform one: its two bounds.
  Opaque
};

constexpr Bits kVectorSizeOffset = 8;

struct Field {
  Bits offset;
  Scalar type;
  std::string path;         ///< ".size[2].x"
  clang::QualType declared; ///< Null within a modelled class.
  clang::QualType element;  ///< Of the vector or smart pointer that it is in.
};

struct Layout {
  std::vector<Field> fields; ///< By offset.
  Bits bytes = 0;
  bool complete = true; ///< False where some contents have no field.

  const Field *at(Bits offset) const;
};

/// Whether it belongs to the C++ library, Thrust, CUB or libcu++.
bool inLibraryNamespace(const clang::Decl &declaration);
/// Empty for an operator, a constructor or an unnamed entity.
llvm::StringRef plainName(const clang::NamedDecl *declaration);
/// With its scopes and template arguments.
std::string readableName(const clang::FunctionDecl &function);
/// The first template argument of a class, or null.
clang::QualType elementTypeOf(const clang::CXXRecordDecl &record);

class Layouts {
public:
  explicit Layouts(clang::ASTContext &context) : context(context) {}

  /// References are pointers.
  std::optional<Scalar> scalarOf(clang::QualType type) const;
  /// 0 where it is not a constant.
  Bits sizeOf(clang::QualType type) const;
  Bits offsetOf(const clang::FieldDecl &field) const;
  Bits offsetOf(const clang::CXXRecordDecl &derived,
                const clang::CXXBaseSpecifier &base) const;
  const Layout &layoutOf(clang::QualType type);
  ClassKind kindOf(const clang::CXXRecordDecl *record);

private:
  void append(Layout &whole, clang::QualType part, Bits offset,
              const std::string &path);
  void describeClass(Layout &layout, const clang::CXXRecordDecl &record);
  void describeMembers(Layout &layout, const clang::RecordDecl &record);

  clang::ASTContext &context;
  std::map<const clang::Type *, Layout> layouts;
  llvm::DenseMap<const clang::CXXRecordDecl *, ClassKind> kinds;
};

} // namespace gpufeat::sites
