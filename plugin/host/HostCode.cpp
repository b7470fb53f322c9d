// Walks the user's own functions once, and never the bodies of a library's.
#include "plugin/host/HostCode.h"

#include "plugin/host/Layouts.h"
#include "plugin/host/Libraries.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// Without recursion: a long chain of `<<` or `+` is as deep as it is long.
void walk(const Stmt *root, llvm::function_ref<bool(const Stmt &)> enter) {
  llvm::SmallVector<const Stmt *, 64> work{root};
  while (!work.empty()) {
    const Stmt *statement = work.pop_back_val();
    if (!statement || !enter(*statement))
      continue;
    const std::size_t before = work.size();
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement))
      work.append(lambda->capture_init_begin(), lambda->capture_init_end());
    else if (const auto *captured = dyn_cast<CapturedStmt>(statement))
      work.push_back(captured->getCapturedStmt());
    else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(statement))
      work.push_back(argument->getExpr());
    else if (const auto *member = dyn_cast<CXXDefaultInitExpr>(statement))
      work.push_back(member->getExpr());
    else
      llvm::append_range(work, statement->children());
    std::reverse(work.begin() + before, work.end());
  }
}

/// The variable, or part of one, whose value an expression merely reads.
const Expr *readObject(const Stmt &statement) {
  const auto *cast = dyn_cast<ImplicitCastExpr>(&statement);
  if (!cast || (cast->getCastKind() != CK_LValueToRValue &&
                (cast->getCastKind() != CK_NoOp || !cast->isGLValue() ||
                 !cast->getType().isConstQualified())))
    return nullptr;
  const Expr *object = cast->getSubExpr()->IgnoreParens();
  while (const auto *member = dyn_cast<MemberExpr>(object)) {
    if (member->isArrow())
      break;
    object = member->getBase()->IgnoreParens();
  }
  return object;
}

const FunctionDecl *definitionOf(const Decl *declaration) {
  const auto *function = dyn_cast_or_null<FunctionDecl>(declaration);
  return function ? function->getDefinition() : nullptr;
}

bool isIndirectCall(const Stmt &statement) {
  if (const auto *deletion = dyn_cast<CXXDeleteExpr>(&statement);
      deletion && !deletion->getDestroyedType().isNull()) {
    const auto *record = deletion->getDestroyedType()->getAsCXXRecordDecl();
    return record && record->hasDefinition() && record->isPolymorphic();
  }
  const auto *call = dyn_cast<CallExpr>(&statement);
  if (!call || isa<CXXPseudoDestructorExpr>(call->getCallee()))
    return false;
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee());
  return !call->getDirectCallee() ||
         (method && (method->isVirtual() ||
                     (method->getOverloadedOperator() == OO_Call &&
                      plainName(method->getParent()) == "function")));
}

} // namespace

const Decl *mentioned(const Stmt &statement) {
  if (const auto *reference = dyn_cast<DeclRefExpr>(&statement))
    return reference->getDecl();
  if (const auto *member = dyn_cast<MemberExpr>(&statement))
    return member->getMemberDecl();
  if (const auto *construction = dyn_cast<CXXConstructExpr>(&statement))
    return construction->getConstructor();
  if (const auto *lambda = dyn_cast<LambdaExpr>(&statement))
    return lambda->getCallOperator();
  return nullptr;
}

llvm::SmallVector<const Stmt *> partsOf(const FunctionDecl &function) {
  llvm::SmallVector<const Stmt *> parts{function.getBody()};
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
    for (const CXXCtorInitializer *initialiser : constructor->inits())
      parts.push_back(initialiser->getInit());
  return parts;
}

const FunctionDecl *identityOf(const FunctionDecl &function) {
  const FunctionDecl *definition = function.getDefinition();
  return definition ? definition : function.getCanonicalDecl();
}

bool isLaunch(const Stmt &statement) {
  const auto *call = dyn_cast<CallExpr>(&statement);
  if (!call || isa<CUDAKernelCallExpr>(call))
    return call;
  const StringRef name = plainName(call->getDirectCallee());
  if (name == "cudaLaunchKernelEx" || name == "cudaLaunchKernelExC")
    return call->getNumArgs() >= 2;
  return (name == "cudaLaunchKernel" ||
          name == "cudaLaunchCooperativeKernel") &&
         call->getNumArgs() == 6;
}

bool isDirective(const Stmt &statement) {
  const auto *call = dyn_cast<CallExpr>(&statement);
  return call && plainName(call->getDirectCallee()) == kDirectiveMarker;
}

bool namesErrorStream(const Stmt &statement) {
  const auto *reference = dyn_cast<DeclRefExpr>(&statement);
  return reference && llvm::is_contained({"stderr", "cerr", "perror"},
                                         plainName(reference->getDecl()));
}

bool namesOutputStream(const Stmt &statement) {
  const auto *reference = dyn_cast<DeclRefExpr>(&statement);
  return reference && llvm::is_contained({"printf", "puts", "cout"},
                                         plainName(reference->getDecl()));
}

void forEachDestructor(
    const ASTContext &context, QualType type,
    llvm::function_ref<void(const CXXDestructorDecl &, std::int64_t)> visit) {
  if (const auto *array = context.getAsConstantArrayType(type)) {
    for (std::int64_t index =
             std::min(array->getSExtSize(), kMostDestroyedElements);
         index-- > 0;)
      forEachDestructor(
          context, array->getElementType(),
          [&](const CXXDestructorDecl &destructor, std::int64_t offset) {
            visit(destructor, offset + index * context
                                                   .getTypeSizeInChars(
                                                       array->getElementType())
                                                   .getQuantity());
          });
    return;
  }
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  record = record ? record->getDefinition() : nullptr;
  if (!record || record->isInvalidDecl() || record->isDependentType() ||
      record->hasTrivialDestructor() || !isUsersOwn(*record))
    return;
  if (const auto *own = cast_or_null<CXXDestructorDecl>(
          definitionOf(record->getDestructor()));
      own && own->isUserProvided())
    visit(*own, 0);
  const ASTRecordLayout &layout = context.getASTRecordLayout(record);
  const auto visitPart = [&](QualType part, CharUnits start) {
    forEachDestructor(
        context, part,
        [&](const CXXDestructorDecl &destructor, std::int64_t offset) {
          visit(destructor, start.getQuantity() + offset);
        });
  };
  const llvm::SmallVector<const FieldDecl *> fields(record->fields());
  for (const FieldDecl *field : llvm::reverse(fields))
    visitPart(field->getType(),
              context.toCharUnitsFromBits(
                  layout.getFieldOffset(field->getFieldIndex())));
  for (const CXXBaseSpecifier &base : llvm::reverse(record->bases()))
    if (!base.isVirtual())
      visitPart(base.getType(), layout.getBaseClassOffset(
                                    base.getType()->getAsCXXRecordDecl()));
}

void forEachStatement(const Stmt *root,
                      llvm::function_ref<void(const Stmt &)> visit) {
  walk(root, [&](const Stmt &statement) {
    visit(statement);
    return true;
  });
}

void forEachWrittenVariable(const Stmt *root,
                            llvm::function_ref<void(const VarDecl &)> visit) {
  walk(root, [&](const Stmt &statement) {
    if (isa_and_nonnull<DeclRefExpr>(readObject(statement)))
      return false;
    if (const auto *variable = dyn_cast_or_null<VarDecl>(mentioned(statement));
        variable && !variable->getType().isConstant(variable->getASTContext()))
      visit(*variable);
    return true;
  });
}

llvm::SmallVector<const VarDecl *> assignedVariables(const Stmt *root) {
  llvm::SmallVector<const VarDecl *> variables;
  forEachStatement(root, [&](const Stmt &part) {
    const Expr *target = nullptr;
    if (const auto *binary = dyn_cast<BinaryOperator>(&part))
      target = binary->isAssignmentOp() ? binary->getLHS() : nullptr;
    else if (const auto *unary = dyn_cast<UnaryOperator>(&part))
      target = unary->isIncrementDecrementOp() ? unary->getSubExpr() : nullptr;
    if (const auto *name = dyn_cast_or_null<DeclRefExpr>(target))
      if (const auto *variable = dyn_cast<VarDecl>(name->getDecl()))
        variables.push_back(variable);
  });
  return variables;
}

bool HostCode::onlyReadsThrough(const FunctionDecl &kernel,
                                unsigned parameter) const {
  // After an error, Clang may have dropped a statement that writes.
  if (!kernel.doesThisDeclarationHaveABody() || !kernel.getBody() ||
      kernel.getASTContext().getDiagnostics().hasErrorOccurred())
    return false;
  auto [entry, added] =
      otherUses.try_emplace(&kernel, kernel.getNumParams(), 0);
  llvm::SmallVector<int> &uses = entry->second;
  const auto count = [&](const Stmt &mention, int change) {
    if (const auto *named = dyn_cast_or_null<ParmVarDecl>(mentioned(mention));
        named && named->getDeclContext() == &kernel)
      uses[named->getFunctionScopeIndex()] += change;
  };
  if (added)
    forEachStatement(kernel.getBody(), [&](const Stmt &statement) {
      count(statement, 1);
      const Expr *object = readObject(statement);
      if (const auto *element = dyn_cast_or_null<ArraySubscriptExpr>(object))
        count(*element->getBase()->IgnoreParenImpCasts(), -1);
      else if (const auto *unary = dyn_cast_or_null<UnaryOperator>(object);
               unary && unary->getOpcode() == UO_Deref)
        count(*unary->getSubExpr()->IgnoreParenImpCasts(), -1);
      else if (const auto *member = dyn_cast_or_null<MemberExpr>(object))
        count(*member->getBase()->IgnoreParenImpCasts(), -1);
    });
  return uses[parameter] == 0;
}

HostCode::HostCode(ASTContext &context) : sources(context.getSourceManager()) {
  collect(*context.getTranslationUnitDecl());
  // Surveying adds the lambdas and instances that it meets.
  for (std::size_t i = 0; i < functions.size(); ++i)
    survey(*functions.begin()[static_cast<std::ptrdiff_t>(i)].first);
  for (auto &[function, about] : functions) {
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    about.addressTaken =
        pointedTo.contains(function) ||
        (method && (method->isVirtual() || method->getParent()->isLambda()));
    for (const FunctionDecl *callee : about.callees)
      functions.find(callee)->second.callers.push_back(function);
  }
  if (llvm::any_of(pointedTo, isLibraryFunction))
    for (auto &[function, about] : functions)
      about.reachesLaunch |= about.callsIndirectly;
  spread(&HostFunction::reachesLaunch);
  spread(&HostFunction::callsIndirectly);
  llvm::erase_if(activeInitialisers,
                 [&](const VarDecl *global) { return !isActive(*global); });
  for (const VarDecl *global : activeInitialisers)
    forEachWrittenVariable(global->getInit(), [&](const VarDecl &written) {
      writtenGlobals.insert(written.getCanonicalDecl());
    });
}

bool HostCode::isActive(const VarDecl &global) const {
  bool active = mayLaunch(global.getInit());
  forEachWrittenVariable(global.getInit(), [&](const VarDecl &written) {
    active |= globals.contains(written.getCanonicalDecl()) &&
              !sources.isInSystemHeader(written.getLocation());
  });
  forEachStatement(global.getInit(), [&](const Stmt &statement) {
    const auto *call = dyn_cast<CallExpr>(&statement);
    const FunctionDecl *callee =
        definitionOf(call ? call->getDirectCallee()
                     : isa<CXXConstructExpr>(statement) ? mentioned(statement)
                                                        : nullptr);
    active |=
        callee &&
        (llvm::any_of(globalsWrittenBy(callee), [&](const VarDecl *written) {
          return !sources.isInSystemHeader(written->getLocation());
        }));
  });
  return active;
}

void HostCode::noteImport(const Decl *declaration) {
  if (const auto *function = dyn_cast_or_null<FunctionDecl>(declaration);
      function && !function->isDefined() && !function->isImplicit() &&
      !function->isDefaulted() && !function->isInvalidDecl() &&
      !function->isTemplated() && !function->hasAttr<CUDAGlobalAttr>() &&
      isUsersOwn(*function->getFirstDecl()))
    imports.insert(function->getFirstDecl());
}

void HostCode::noteSettings(const CallExpr &call) {
  const StringRef name = plainName(call.getDirectCallee());
  movesData |= name.starts_with("cudaMemcpy") || name.starts_with("cudaMemset");
  pinsMemory |= name == "cudaMallocHost" || name == "cudaHostAlloc" ||
                name == "cudaHostRegister";
  managesMemory |= name == "cudaMallocManaged";
  setsMathMode |= name == "cublasSetMathMode";
  if (!name.ends_with("SetAttribute") &&
      !name.starts_with("cudaKernelSetAttribute"))
    return;
  const auto *attribute = call.getNumArgs() < 3
                              ? nullptr
                              : dyn_cast_or_null<EnumConstantDecl>(mentioned(
                                    *call.getArg(1)->IgnoreParenCasts()));
  if ((!name.contains("Func") && !name.contains("Kernel")) ||
      call.getNumArgs() < 3 ||
      (attribute && !attribute->getName().contains_insensitive("dynamic")))
    return;
  const Expr *target = call.getArg(0)->IgnoreParenCasts();
  if (const auto *address = dyn_cast<UnaryOperator>(target))
    target = address->getSubExpr()->IgnoreParenCasts();
  const auto *kernel = dyn_cast_or_null<FunctionDecl>(mentioned(*target));
  optedIn.insert(kernel ? kernel->getCanonicalDecl() : nullptr);
}

void HostCode::spread(bool HostFunction::*property) {
  llvm::SmallVector<const HostFunction *> work;
  for (const auto &[function, about] : functions)
    if (about.*property)
      work.push_back(&about);
  while (!work.empty())
    for (const FunctionDecl *caller : work.pop_back_val()->callers)
      if (HostFunction &about = functions.find(caller)->second;
          !std::exchange(about.*property, true))
        work.push_back(&about);
}

void HostCode::collect(const DeclContext &scope) {
  for (const Decl *declaration : scope.decls()) {
    if (sources.isInSystemHeader(declaration->getLocation()))
      continue;
    if (const auto *befriended = dyn_cast<FriendDecl>(declaration))
      add(definitionOf(befriended->getFriendDecl()));
    else if (const auto *function = dyn_cast<FunctionDecl>(declaration))
      add(function->getDefinition());
    else if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(declaration))
      for (const FunctionDecl *instance : pattern->specializations())
        add(instance->getDefinition());
    else if (const auto *pattern = dyn_cast<ClassTemplateDecl>(declaration))
      for (const CXXRecordDecl *instance : pattern->specializations())
        collect(*instance);
    else if (const auto *variable = dyn_cast<VarDecl>(declaration))
      collect(*variable);
    else if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(declaration) &&
             !inLibraryNamespace(*declaration))
      collect(*cast<DeclContext>(declaration));
  }
}

void HostCode::collect(const VarDecl &global) {
  llvm::SmallDenseSet<const Stmt *> calledDirectly;
  forEachStatement(global.getInit(), [&](const Stmt &statement) {
    if (const auto *call = dyn_cast<CallExpr>(&statement)) {
      calledDirectly.insert(call->getCallee()->IgnoreParenImpCasts());
      noteSettings(*call);
    }
    if (const auto *function =
            dyn_cast_or_null<FunctionDecl>(mentioned(statement))) {
      add(function->getDefinition());
      noteImport(function);
      if (isa<DeclRefExpr>(statement) && !calledDirectly.contains(&statement))
        pointedTo.insert(identityOf(*function));
    }
  });
  if (global.isThisDeclarationADefinition() && !global.isTemplated() &&
      !global.isInvalidDecl())
    definedGlobals.push_back(global.getCanonicalDecl());
  if (global.getInit() && !global.isTemplated() && !global.isInvalidDecl() &&
      !global.hasConstantInitialization() &&
      !global.getType()->isReferenceType() &&
      (!isTemplateInstantiation(global.getTemplateSpecializationKind()) ||
       !llvm::is_contained(activeInitialisers, &global)))
    activeInitialisers.push_back(&global);
}

void HostCode::add(const FunctionDecl *function) {
  if (!function || !function->getBody() || function->isDependentContext() ||
      function->hasAttr<CUDAGlobalAttr>() ||
      (function->hasAttr<CUDADeviceAttr>() &&
       !function->hasAttr<CUDAHostAttr>()) ||
      sources.isInSystemHeader(function->getLocation()) ||
      inLibraryNamespace(*function))
    return;
  functions.try_emplace(function);
  if (function->isMain())
    main = function;
}

void HostCode::survey(const FunctionDecl &function) {
  HostFunction about;
  llvm::SmallDenseSet<const Expr *, 32> calledDirectly;
  const auto call = [&](const FunctionDecl *callee) {
    add(callee);
    if (functions.contains(callee) &&
        !llvm::is_contained(about.callees, callee))
      about.callees.push_back(callee);
  };
  const ASTContext &context = function.getASTContext();
  const auto destroy = [&](QualType type) {
    llvm::for_each(hidden.destructorsOf(type).all, call);
    if (const CXXRecordDecl *record = type->getAsCXXRecordDecl();
        record && record->hasDefinition())
      noteImport(record->getDestructor());
  };
  for (const Stmt *part : partsOf(function)) {
    forEachStatement(part, [&](const Stmt &statement) {
      if (isLaunch(statement))
        about.launches.push_back(cast<CallExpr>(&statement));
      else
        about.callsIndirectly |= isIndirectCall(statement);
      about.holdsDirective |= isDirective(statement);
      about.callsLibrary |=
          context.getLangOpts().CUDA && isLibraryCall(statement);
      if (const auto *direct = dyn_cast<CallExpr>(&statement)) {
        calledDirectly.insert(direct->getCallee()->IgnoreParenImpCasts());
        noteSettings(*direct);
      }
      if (const auto *declarations = dyn_cast<DeclStmt>(&statement))
        for (const Decl *declaration : declarations->decls())
          if (const auto *variable = dyn_cast<VarDecl>(declaration);
              variable && !variable->isInvalidDecl())
            destroy(variable->getType());
      if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(&statement))
        destroy(temporary->getType());
      if (const auto *deletion = dyn_cast<CXXDeleteExpr>(&statement);
          deletion && !deletion->getDestroyedType().isNull())
        destroy(deletion->getDestroyedType());
      if (const auto *lambda = dyn_cast<LambdaExpr>(&statement))
        if (const auto *generic = lambda->getDependentCallOperator())
          for (const FunctionDecl *instance : generic->specializations())
            call(instance->getDefinition());
      const Decl *target = mentioned(statement);
      if (const auto *callee = dyn_cast_or_null<FunctionDecl>(target)) {
        call(callee->getDefinition());
        noteImport(callee);
        if (!isUsersOwn(*callee))
          llvm::for_each(hidden.calledBy(*callee), call);
        if (isa<DeclRefExpr>(statement) &&
            !calledDirectly.contains(cast<Expr>(&statement))) {
          pointedTo.insert(identityOf(*callee));
          about.namesKernel |= callee->hasAttr<CUDAGlobalAttr>();
          about.callsLibrary |= isLibraryFunction(callee);
        }
      } else if (const auto *variable = dyn_cast_or_null<VarDecl>(target);
                 variable && variable->hasGlobalStorage()) {
        globals.insert(variable->getCanonicalDecl());
      }
    });
    forEachWrittenVariable(part, [&](const VarDecl &variable) {
      if (variable.hasGlobalStorage())
        about.writtenGlobals.push_back(variable.getCanonicalDecl());
    });
  }
  about.reachesLaunch = !about.launches.empty() || about.holdsDirective ||
                        about.callsLibrary || about.namesKernel;
  writtenGlobals.insert_range(about.writtenGlobals);
  functions[&function] = std::move(about);
}

bool HostCode::mayLaunch(const FunctionDecl *function) const {
  const auto *found = functions.find(function);
  return found != functions.end() &&
         (found->second.reachesLaunch || found->second.callsIndirectly);
}

bool HostCode::mayLaunch(const Stmt *statement) const {
  bool found = false;
  forEachStatement(statement, [&](const Stmt &part) {
    const auto *function = dyn_cast_or_null<FunctionDecl>(mentioned(part));
    found |= isLaunch(part) || isDirective(part) || isIndirectCall(part) ||
             isLibraryCall(part) || mayLaunch(definitionOf(function)) ||
             (function && function->hasAttr<CUDAGlobalAttr>()) ||
             (function && !isUsersOwn(*function) &&
              llvm::any_of(hidden.calledBy(*function),
                           [&](auto *own) { return mayLaunch(own); }));
  });
  return found;
}

llvm::SetVector<const VarDecl *>
HostCode::globalsWrittenBy(const FunctionDecl *function) const {
  llvm::SetVector<const VarDecl *> written;
  llvm::SetVector<const FunctionDecl *> reached;
  reached.insert(function);
  for (std::size_t i = 0; i < reached.size(); ++i)
    if (const auto *found = functions.find(reached[i]);
        found != functions.end()) {
      written.insert_range(found->second.writtenGlobals);
      reached.insert_range(found->second.callees);
    }
  return written;
}

} // namespace gpufeat::sites
