// Exceptions and destructors. A `throw` is an error exit, and is not taken,
// unless a handler around it lets the program go on. Where that handler reports
// an error, the `throw` is taken only if it does not depend on anything
// unknown. A call that is not followed may throw only to a handler that does
// more than print.
#include "plugin/host/Interpreter.h"

#include <clang/AST/StmtCXX.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

using Handling = Interpreter::Handling;

Handling handlingBy(const Interpreter &in, const CXXCatchStmt &handler) {
  Handling handling = Handling::Recovers;
  forEachStatement(handler.getHandlerBlock(), [&](const Stmt &part) {
    const auto *call = dyn_cast<CallExpr>(&part);
    if ((isa<ReturnStmt>(part) && in.frame->function->isMain()) ||
        (call && call->getDirectCallee() &&
         call->getDirectCallee()->isNoReturn()))
      handling = Handling::Stops;
    else if (isa<CXXThrowExpr>(part))
      handling = std::min(handling, in.handling);
    else if (namesErrorStream(part))
      handling = std::min(handling, Handling::Reports);
    else if (namesOutputStream(part))
      handling = std::min(handling, Handling::Prints);
  });
  const bool setsValue =
      handling != Handling::Stops && !assignedVariables(&handler).empty();
  return setsValue || in.code.mayLaunch(&handler) ? Handling::Recovers
                                                  : handling;
}

bool catches(const ASTContext &context, const CXXCatchStmt &handler,
             QualType thrown) {
  if (handler.getCaughtType().isNull() || thrown.isNull())
    return true;
  const QualType caught = handler.getCaughtType().getNonReferenceType();
  const CXXRecordDecl *base = caught->getAsCXXRecordDecl(),
                      *derived = thrown->getAsCXXRecordDecl();
  return context.hasSameUnqualifiedType(caught, thrown) ||
         (caught->isPointerType() && thrown->isPointerType()) ||
         (base && derived && derived->hasDefinition() &&
          derived->isDerivedFrom(base));
}

/// What a smart pointer owns, if that has a destructor of the user's.
QualType ownedBy(Interpreter &in, QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const QualType owned = in.layouts.kindOf(record) == ClassKind::Handle
                             ? elementTypeOf(*record)
                             : QualType();
  bool matters = false;
  if (!owned.isNull())
    forEachDestructor(in.context, owned,
                      [&](const CXXDestructorDecl &, Bits) { matters = true; });
  return matters ? owned : QualType();
}

/// As many as were allocated there.
void destroyArray(Interpreter &in, Term array, QualType element) {
  Terms &terms = in.terms;
  const Term bytes = terms[array].operation == Operation::Buffer
                         ? in.memory.object(array).bytes
                         : kNoTerm;
  const Term size = in.bytesOf(element);
  in.undestroyed.erase(array);
  in.repeat(bytes ? terms.binary(Operation::Divide, bytes, size)
                  : terms.unknown(Scalar::I64),
            [&](Term index) {
              in.destroy(terms.advance(array, terms.binary(Operation::Multiply,
                                                           index, size)),
                         element);
            });
}

} // namespace

void Interpreter::executeTry(const CXXTryStmt &statement) {
  const auto pendingJumps = [&] {
    return (frame->breaks ? frame->breaks->size() : 0) +
           (frame->continues ? frame->continues->size() : 0);
  };
  const unsigned handlers = statement.getNumHandlers();
  // What no handler here catches goes to those around.
  Handling own = statement.getHandler(handlers - 1)->getExceptionDecl()
                     ? handling
                     : Handling::Stops;
  for (unsigned index = 0; index < handlers; ++index)
    own = std::max(own, handlingBy(*this, *statement.getHandler(index)));
  const std::size_t first = frame->escapes.size(), jumps = pendingJumps();
  const auto guard = memory.state.guard;
  const Handling outer = std::exchange(handling, own);
  const auto outerTry = std::exchange(innermostTry, statement.getTryLoc());
  execute(statement.getTryBlock());
  handling = outer;
  innermostTry = outerTry;
  const std::size_t end = frame->escapes.size();
  for (unsigned index = 0; index < handlers; ++index) {
    const CXXCatchStmt &handler = *statement.getHandler(index);
    State others = std::exchange(memory.state, State{.alive = false});
    for (std::size_t at = std::min(end, frame->escapes.size()); at-- > first;) {
      Escape &escape = frame->escapes[at];
      if (!escape.isThrown || escape.endsProgram ||
          !catches(context, handler, escape.thrown))
        continue;
      State caught = escape.state;
      // An exception of unknown type may as well go on to a later handler.
      if (escape.thrown.isNull() && handler.getExceptionDecl() &&
          (index + 1 < handlers || outer == Handling::Recovers)) {
        const Term fits = terms.unknown(Scalar::Bool);
        caught.guard.push_back({fits, handler.getCatchLoc()});
        escape.state.guard.push_back(
            {terms.negation(fits), handler.getCatchLoc()});
      } else {
        escape.state = {.alive = false};
      }
      memory.join(std::move(caught));
    }
    if (const VarDecl *caught = handler.getExceptionDecl();
        caught && memory.state.alive)
      frame->addresses[caught] =
          temporary(caught->getType().getNonReferenceType(), plainName(caught));
    execute(handler.getHandlerBlock());
    memory.join(std::move(others));
  }
  if (pendingJumps() == jumps &&
      llvm::none_of(llvm::drop_begin(frame->escapes,
                                     std::min(first, frame->escapes.size())),
                    [](const Escape &escape) { return escape.state.alive; }))
    memory.state.guard = guard;
}

void Interpreter::throwException(QualType type) {
  const bool isCertain =
      llvm::none_of(memory.state.guard, [&](const Condition &condition) {
        return terms[condition.term].hasUnknown;
      });
  if (memory.state.alive && (handling >= Handling::Prints ||
                             (handling == Handling::Reports && isCertain)))
    frame->escapes.push_back(
        {nullptr, std::move(memory.state), /*isThrown=*/true, type});
  memory.state = State{.alive = false};
}

void Interpreter::throwMaybe(const FunctionDecl *callee) {
  // C does not throw, and a stream is taken not to.
  if (const auto *type =
          callee ? callee->getType()->getAs<FunctionProtoType>() : nullptr;
      callee &&
      (!type || callee->isExternC() || isa<CXXDestructorDecl>(callee) ||
       isUnresolvedExceptionSpec(type->getExceptionSpecType()) ||
       type->isNothrow() || callee->getOverloadedOperator() == OO_LessLess))
    return;
  if (callee && callee->isNoReturn())
    throwException({});
  else if (handling == Handling::Recovers)
    branch(
        terms.unknown(Scalar::Bool), innermostTry, [] {},
        [&] { throwException({}); });
}

void Interpreter::noteDestructor(Term address, QualType type) {
  if (!code.hidden.destructorsOf(type).all.empty())
    frame->destructibles.push_back(
        {address, type, frame->escapes.size(),
         frame->breaks ? frame->breaks->size() : 0,
         frame->continues ? frame->continues->size() : 0});
}

void Interpreter::destroy(Term address, QualType type) {
  if (const auto *made = undestroyed.find(address);
      made != undestroyed.end() &&
      context.hasSameUnqualifiedType(made->second, type))
    undestroyed.erase(address);
  for (const FunctionDecl *destructor : code.hidden.destructorsOf(type).hidden)
    skip(destructor);
  // Another pointer may own the object too, so its destructor may or may not
  // run.
  if (const QualType owned = ownedBy(*this, type); !owned.isNull())
    for (const Field &field : layouts.layoutOf(owned).fields)
      if (const QualType declared = field.declared;
          !declared.isNull() && declared->isReferenceType() &&
          !declared->getPointeeType().isConstQualified())
        memory.forgetPointees(
            terms.advanceBy(memory.load(address, Scalar::Pointer),
                            field.offset),
            terms.constant(byteSize(field.type)));
  const Handling outer = std::exchange(handling, Handling::Stops);
  forEachDestructor(context, type,
                    [&](const CXXDestructorDecl &destructor, Bits offset) {
                      if (code.functions.contains(&destructor))
                        invoke({&destructor,
                                terms.advanceBy(address, offset),
                                {},
                                {},
                                context.VoidTy});
                    });
  handling = outer;
}

void Interpreter::executeDelete(const CXXDeleteExpr &expression) {
  const QualType type = expression.getDestroyedType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const CXXDestructorDecl *destructor =
      record && record->hasDefinition() ? record->getDestructor() : nullptr;
  const bool isVirtual = destructor && destructor->isVirtual();
  const Term pointer = evaluate(expression.getArgument());
  if (!isVirtual && code.hidden.destructorsOf(type).all.empty())
    return;
  forEachChoice(pointer, [&](Term object) {
    if (terms.constantOf(object) == 0)
      return;
    const CXXRecordDecl *actual = memory.info(object).dynamicClass;
    if (expression.isArrayForm())
      return destroyArray(*this, object, type);
    if (isVirtual && !actual)
      exposeTargetsOf({.expression = &expression}, destructor);
    destroy(object,
            isVirtual && actual ? context.getCanonicalTagType(actual) : type);
  });
}

void Interpreter::destroyVariables(std::size_t kept) {
  while (frame->destructibles.size() > kept) {
    const Destructible variable = frame->destructibles.back();
    frame->destructibles.pop_back();
    destroy(variable.address, variable.type);
    const auto destroyIn = [&](State &state) {
      std::swap(memory.state, state);
      destroy(variable.address, variable.type);
      std::swap(memory.state, state);
    };
    for (std::size_t at = variable.escapes; at < frame->escapes.size(); ++at)
      if (!frame->escapes[at].endsProgram)
        destroyIn(frame->escapes[at].state);
    for (const auto &[states, first] :
         {std::pair(frame->breaks, variable.breaks),
          std::pair(frame->continues, variable.continues)})
      for (std::size_t at = first; states && at < states->size(); ++at)
        destroyIn((*states)[at]);
  }
}

} // namespace gpufeat::sites
