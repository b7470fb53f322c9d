// A library can name the user's code only through a template's arguments, so
// only such instances are searched.
#include "plugin/host/HiddenCalls.h"

#include "plugin/host/HostCode.h"
#include "plugin/host/Layouts.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// The types among the template arguments of a class or a function.
llvm::SmallVector<QualType> typeArgumentsOf(const Decl &declaration) {
  const TemplateArgumentList *list = nullptr;
  if (const auto *type =
          dyn_cast<ClassTemplateSpecializationDecl>(&declaration))
    list = &type->getTemplateArgs();
  else if (const auto *function = dyn_cast<FunctionDecl>(&declaration))
    list = function->getTemplateSpecializationArgs();
  llvm::SmallVector<QualType> types;
  for (const TemplateArgument &whole :
       list ? list->asArray() : ArrayRef<TemplateArgument>())
    for (const TemplateArgument &part :
         whole.getKind() == TemplateArgument::Pack ? whole.pack_elements()
                                                   : ArrayRef(whole))
      if (part.getKind() == TemplateArgument::Type)
        types.push_back(part.getAsType());
  return types;
}

} // namespace

bool isUsersOwn(const Decl &declaration) {
  return declaration.getLocation().isValid() &&
         !declaration.getASTContext().getSourceManager().isInSystemHeader(
             declaration.getLocation()) &&
         !inLibraryNamespace(declaration);
}

bool HiddenCalls::dependsOnUser(const Decl *declaration) {
  if (!isa_and_nonnull<FunctionDecl, CXXRecordDecl>(declaration))
    return false;
  if (const auto [entry, added] = dependent.try_emplace(declaration); !added)
    return entry->second;
  const bool depends =
      isUsersOwn(*declaration) ||
      dependsOnUser(cast<Decl>(declaration->getDeclContext())) ||
      llvm::any_of(typeArgumentsOf(*declaration), [&](QualType type) {
        return dependsOnUser(type.getNonReferenceType()
                                 ->getPointeeOrArrayElementType()
                                 ->getAsCXXRecordDecl());
      });
  return dependent[declaration] = depends;
}

const FunctionSet &HiddenCalls::calledBy(const FunctionDecl &function) {
  const auto [entry, added] = called.try_emplace(&function);
  FunctionSet &own = entry->second;
  if (!added)
    return own;
  llvm::SetVector<const FunctionDecl *> reached;
  const auto reach = [&](const Decl *declaration) {
    const auto *callee = dyn_cast_or_null<FunctionDecl>(declaration);
    if (!callee || !dependsOnUser(callee))
      return;
    if (const auto *destructor = dyn_cast<CXXDestructorDecl>(callee);
        destructor && callee != &function)
      own.insert_range(
          destructorsOf(destructor->getFunctionObjectParameterType()).all);
    if (const FunctionDecl *definition = callee->getDefinition();
        definition && isUsersOwn(*definition))
      own.insert(definition);
    else if (definition)
      reached.insert(definition);
  };
  reach(&function);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const Stmt *part : partsOf(*reached[i]))
      forEachStatement(part, [&](const Stmt &statement) {
        reach(mentioned(statement));
        if (const auto *deletion = dyn_cast<CXXDeleteExpr>(&statement);
            deletion && !deletion->getDestroyedType().isNull())
          own.insert_range(destructorsOf(deletion->getDestroyedType()).all);
      });
    // A thread or a shared pointer keeps its work behind virtual functions.
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(reached[i]))
      for (const CXXMethodDecl *method : constructor->getParent()->methods())
        if (method->isVirtual())
          reach(method);
  }
  return own;
}

const Destructors &HiddenCalls::destructorsOf(QualType type) {
  const auto [entry, added] =
      destructors.try_emplace(type.getCanonicalType().getTypePtr());
  Destructors &found = entry->second;
  const CXXRecordDecl *record =
      added ? type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl() : nullptr;
  record = record ? record->getDefinition() : nullptr;
  if (!record || record->isInvalidDecl() || record->isDependentType() ||
      record->hasTrivialDestructor() || !dependsOnUser(record))
    return found;
  const auto add = [&](QualType part, bool isHidden) {
    // A copy, since a class may own objects of its own kind.
    const Destructors more = destructorsOf(part);
    found.all.insert_range(more.all);
    found.hidden.insert_range(isHidden ? more.all : more.hidden);
  };
  const ASTContext &context = record->getASTContext();
  const CXXDestructorDecl *destructor = record->getDestructor();
  if (const ArrayType *array = context.getAsArrayType(type)) {
    const auto *sized = dyn_cast<ConstantArrayType>(array);
    add(array->getElementType(),
        !sized || sized->getSExtSize() > kMostDestroyedElements);
  } else if (!isUsersOwn(*record)) {
    for (const QualType owned : typeArgumentsOf(*record))
      add(owned, /*isHidden=*/true);
    if (destructor)
      for (FunctionSet *set : {&found.all, &found.hidden})
        set->insert_range(calledBy(*destructor));
  } else {
    if (destructor && destructor->isUserProvided() &&
        destructor->getDefinition())
      found.all.insert(destructor->getDefinition());
    for (const FieldDecl *field : record->fields())
      add(field->getType(), /*isHidden=*/false);
    for (const CXXBaseSpecifier &base : record->bases())
      add(base.getType(), base.isVirtual());
  }
  return found;
}

} // namespace gpufeat::sites
