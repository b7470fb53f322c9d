// Adjusts declarations as they are parsed, where nvcc reads them differently.
#include "plugin/host/NvccDialect.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>

namespace gpufeat {

namespace {

/// A pair of half-precision numbers can be assigned from itself and from its
/// `_raw` twin. `pair = {a, b}` fits both, which Clang calls ambiguous, so the
/// twin's operator is switched off; its converting constructor does as well.
void acceptBracedAssignment(clang::Decl &declaration) {
  auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(&declaration);
  if (!method || method->getOverloadedOperator() != clang::OO_Equal ||
      method->getNumParams() != 1)
    return;
  const clang::CXXRecordDecl *twin =
      method->getParamDecl(0)->getType()->getPointeeCXXRecordDecl();
  if (!twin ||
      (method->getParent()->getName() != "__half2" &&
       method->getParent()->getName() != "__nv_bfloat162") ||
      twin->getCanonicalDecl() == method->getParent()->getCanonicalDecl())
    return;
  clang::ASTContext &context = method->getASTContext();
  auto *never = clang::CXXBoolLiteralExpr::Create(
      context, false, context.BoolTy, method->getLocation());
  for (clang::Decl *version : method->redecls())
    version->addAttr(clang::EnableIfAttr::CreateImplicit(context, never, ""));
}

/// Clang copies each constant table of the host to the device's constant
/// memory, which a large one overflows. Tables of internal linkage go only if
/// used.
void keepHostTablesOnHost(clang::Decl &declaration) {
  auto *variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
  const auto *constant = declaration.getAttr<clang::CUDAConstantAttr>();
  if (variable && constant && constant->isImplicit() &&
      !variable->isConstexpr() && variable->getType()->isArrayType() &&
      !variable->hasAttr<clang::CUDADeviceAttr>() &&
      variable->hasExternalFormalLinkage())
    variable->dropAttr<clang::CUDAConstantAttr>();
}

} // namespace

void imitateNvcc(clang::Decl &declaration) {
  acceptBracedAssignment(declaration);
  keepHostTablesOnHost(declaration);
  if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration))
    for (clang::Decl *inner :
         llvm::cast<clang::DeclContext>(declaration).decls())
      imitateNvcc(*inner);
}

} // namespace gpufeat
