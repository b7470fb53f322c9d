// A call that is not followed is taken to change all that its arguments and
// the globals let it.
#include "plugin/host/Interpreter.h"
#include "plugin/host/Libraries.h"

#include <clang/Basic/SourceManager.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// The size of all that a callee can reach through a pointer, if that is plain
/// from the argument or from what it points at.
QualType extentOf(Interpreter &in, Term pointer, QualType parameter,
                  const Expr *source) {
  if (parameter->isReferenceType())
    return parameter->getPointeeType();
  const Expr *bare = source ? source->IgnoreParenCasts() : nullptr;
  if (bare && bare->getType()->isArrayType())
    return bare->getType();
  if (const auto *unary = dyn_cast_or_null<UnaryOperator>(bare);
      unary && unary->getOpcode() == UO_AddrOf &&
      isa<DeclRefExpr, MemberExpr>(unary->getSubExpr()->IgnoreParens()))
    return unary->getSubExpr()->getType();
  const QualType pointee = parameter->getPointeeType();
  const auto [buffer, offset] = in.terms.split(pointer);
  const MaybeBits place = in.terms.constantOf(offset);
  const QualType whole = buffer ? in.memory.info(buffer).type : QualType();
  if (pointee.isNull() || pointee->isCharType() || !place || whole.isNull())
    return {};
  const Field *field = in.layouts.layoutOf(whole).at(*place);
  return field && field->path.find('[') == std::string::npos ? pointee
                                                             : QualType();
}

/// Forgets what the pointers in an object let a callee write.
void forgetHeldBy(Interpreter &in, Term address, QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record && record->hasDefinition() && record->isLambda())
    in.skip(record->getLambdaCallOperator());
  for (const Field &field : in.layouts.layoutOf(type).fields)
    if (field.type == Scalar::Pointer &&
        (field.declared.isNull() || field.declared->isNullPtrType() ||
         !field.declared->getPointeeType().isConstQualified()))
      in.memory.forgetPointees(in.terms.advanceBy(address, field.offset),
                               in.terms.constant(byteSize(field.type)));
}

void forgetArgument(Interpreter &in, Term value, QualType type,
                    const Expr *source) {
  if (type->isRecordType())
    return forgetHeldBy(in, value, type);
  const QualType pointee = type->getPointeeType();
  if (pointee.isNull() || in.terms[value].type != Scalar::Pointer)
    return;
  if (pointee->isFunctionType())
    return in.memory.forEachTarget(value, [&](Term buffer, Term) {
      if (const FunctionDecl *function = in.memory.info(buffer).function)
        in.skip(function->getDefinition());
    });
  const ClassKind kind = in.layouts.kindOf(pointee->getAsCXXRecordDecl());
  if (pointee.isConstQualified()) {
    if (pointee->isRecordType() && kind != ClassKind::Vector)
      forgetHeldBy(in, value, pointee);
    return;
  }
  if (kind == ClassKind::Distribution ||
      (kind == ClassKind::Opaque &&
       in.layouts.layoutOf(pointee).fields.empty()))
    return;
  const QualType extent = extentOf(in, value, type, source);
  const Bits size = in.layouts.sizeOf(extent);
  const Term bytes = size ? in.terms.constant(size) : kNoTerm;
  in.memory.forgetPointees(value, bytes);
  if (const auto scalar = size ? in.layouts.scalarOf(extent) : std::nullopt)
    in.memory.store(value, in.terms.unknown(*scalar));
  else
    in.memory.forget(value, bytes);
}

/// The C and C++ libraries and CUDA keep no pointer to an argument. An option
/// parser does, and writes through it in a later call.
bool mayKeepAddresses(const Interpreter &in, const FunctionDecl *callee) {
  if (!callee || callee->getBuiltinID() || callee->isImplicit() ||
      inLibraryNamespace(*callee) ||
      in.code.functions.contains(callee->getDefinition()))
    return false;
  return !callee->isExternC() ||
         !in.context.getSourceManager().isInSystemHeader(
             callee->getFirstDecl()->getLocation());
}

/// Lets the variables escape that a closure refers to, also from within a
/// wrapper.
void escapeCaptures(Interpreter &in, Term object, unsigned depth) {
  const Term buffer = in.terms.split(object).first;
  if (!buffer || depth == 0)
    return;
  const Object contents = in.memory.object(buffer);
  for (const Cell &cell : contents.cells)
    if (in.terms[cell.value].type == Scalar::Pointer) {
      in.memory.escape(cell.value);
      escapeCaptures(in, cell.value, depth - 1);
    }
}

void followEscapedAddresses(Interpreter &in, const Call &call) {
  in.memory.forgetEscaped(std::nullopt);
  for (const auto [parameter, value] :
       llvm::zip(call.callee->parameters(), call.arguments)) {
    const QualType type = parameter->getType(),
                   pointee = type->getPointeeType();
    const CXXRecordDecl *record =
        type.getNonReferenceType()->getAsCXXRecordDecl();
    if (record && record->hasDefinition() &&
        (record->isLambda() ||
         in.layouts.kindOf(record) == ClassKind::Function))
      escapeCaptures(in, value, 2);
    else if (!pointee.isNull() && !pointee.isConstQualified() &&
             !pointee->isCharType() &&
             (pointee->isArithmeticType() || pointee->isVoidType()))
      in.memory.escape(value, /*wholeObject=*/pointee->isVoidType());
  }
}

} // namespace

Term Interpreter::opaque(const Call &call) {
  const FunctionDecl *callee = call.callee;
  if (const auto status = layouts.scalarOf(call.type);
      status && encodeTensorMap(call))
    return terms.constant(0, *status);
  throwMaybe(callee);
  if (callee && callee->isNoReturn()) {
    memory.state.alive = false;
    return kNoTerm;
  }
  if (!callee || !code.functions.contains(callee->getDefinition()))
    exposeTo(call, /*isOtherFile=*/mayKeepAddresses(*this, callee) &&
                       !isLibraryFunction(callee));
  if (callee && !isUsersOwn(*callee))
    for (const FunctionDecl *own : code.hidden.calledBy(*callee))
      skip(own);
  if (!observer && mayKeepAddresses(*this, callee))
    followEscapedAddresses(*this, call);
  if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
      method && method->isInstance() && call.self)
    forgetArgument(*this, call.self,
                   context.getLValueReferenceType(
                       method->getFunctionObjectParameterType()),
                   nullptr);
  for (unsigned i = 0; i < call.arguments.size(); ++i) {
    const Expr *source = i < call.sources.size() ? call.sources[i] : nullptr;
    if (callee && i < callee->getNumParams())
      forgetArgument(*this, call.arguments[i],
                     callee->getParamDecl(i)->getType(), source);
    else if (source)
      forgetArgument(*this, call.arguments[i],
                     source->isGLValue()
                         ? context.getLValueReferenceType(source->getType())
                         : source->getType(),
                     source);
  }
  if (callee && callee->getDefinition()) {
    skip(callee->getDefinition());
  } else if (observer && observer->keepsGlobals) {
    return unknownOf(call.type);
  } else if (!callee || (!callee->getBuiltinID() && !callee->isImplicit() &&
                         !context.getSourceManager().isInSystemHeader(
                             callee->getFirstDecl()->getLocation()))) {
    for (const VarDecl *global : code.globals)
      if (global->isExternallyVisible() && !global->isStaticLocal() &&
          !context.getSourceManager().isInSystemHeader(global->getLocation()))
        forgetGlobal(*global, /*keepAsDefault=*/true);
  }
  return unknownOf(call.type);
}

} // namespace gpufeat::sites
