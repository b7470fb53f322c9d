// Exceptions and destructors. A `throw` is an error exit, and is not taken,
// unless a handler around it lets the program go on. Where that handler reports
// an error, the `throw` is taken only if it does not depend on anything
// unknown.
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
  });
  return in.code.mayLaunch(&handler) ? Handling::Recovers : handling;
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

} // namespace

void Interpreter::executeTry(const CXXTryStmt &statement) {
  Handling own = Handling::Stops;
  for (unsigned index = 0; index < statement.getNumHandlers(); ++index)
    own = std::max(own, handlingBy(*this, *statement.getHandler(index)));
  const std::size_t first = frame->escapes.size();
  const Handling outer = std::exchange(handling, own);
  execute(statement.getTryBlock());
  handling = outer;
  const std::size_t end = frame->escapes.size();
  for (unsigned index = 0; index < statement.getNumHandlers(); ++index) {
    const CXXCatchStmt &handler = *statement.getHandler(index);
    State others = std::exchange(memory.state, State{.alive = false});
    for (std::size_t at = first; at < std::min(end, frame->escapes.size());
         ++at)
      if (Escape &escape = frame->escapes[at];
          escape.isThrown && catches(context, handler, escape.thrown))
        memory.join(std::exchange(escape.state, State{.alive = false}));
    if (const VarDecl *caught = handler.getExceptionDecl();
        caught && memory.state.alive)
      frame->addresses[caught] =
          temporary(caught->getType().getNonReferenceType(), plainName(caught));
    execute(handler.getHandlerBlock());
    memory.join(std::move(others));
  }
}

void Interpreter::throwException(QualType type) {
  const bool isCertain =
      llvm::none_of(memory.state.guard, [&](const Condition &condition) {
        return terms[condition.term].hasUnknown;
      });
  if (memory.state.alive && (handling == Handling::Recovers ||
                             (handling == Handling::Reports && isCertain)))
    frame->escapes.push_back(
        {nullptr, std::move(memory.state), /*isThrown=*/true, type});
  memory.state = State{.alive = false};
}

void Interpreter::noteDestructor(Term address, QualType type) {
  bool matters = !ownedBy(*this, type).isNull();
  forEachDestructor(context, type,
                    [&](const CXXDestructorDecl &destructor, Bits) {
                      matters |= code.functions.contains(&destructor);
                    });
  if (matters)
    frame->destructibles.push_back(
        {address, type, frame->escapes.size(),
         frame->breaks ? frame->breaks->size() : 0,
         frame->continues ? frame->continues->size() : 0});
}

void Interpreter::destroy(Term address, QualType type) {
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
      destroyIn(frame->escapes[at].state);
    for (const auto &[states, first] :
         {std::pair(frame->breaks, variable.breaks),
          std::pair(frame->continues, variable.continues)})
      for (std::size_t at = first; states && at < states->size(); ++at)
        destroyIn((*states)[at]);
  }
}

} // namespace gpufeat::sites
