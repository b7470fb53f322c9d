// Exceptions and destructors. A `throw` is an error exit, and is not taken,
// unless a handler around it lets the program go on.
#include "plugin/host/Interpreter.h"

#include <clang/AST/StmtCXX.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// It neither reports an error nor stops the program.
bool goesOn(const Interpreter &in, const CXXCatchStmt &handler) {
  bool stops = false;
  forEachStatement(handler.getHandlerBlock(), [&](const Stmt &part) {
    const auto *call = dyn_cast<CallExpr>(&part);
    stops |= isa<CXXThrowExpr>(part) || namesErrorStream(part) ||
             (isa<ReturnStmt>(part) && in.frame->function->isMain()) ||
             (call && call->getDirectCallee() &&
              call->getDirectCallee()->isNoReturn());
  });
  return !stops || in.code.mayLaunch(&handler);
}

} // namespace

void Interpreter::executeTry(const CXXTryStmt &statement) {
  const CXXCatchStmt *handler = nullptr;
  for (unsigned index = 0; !handler && index < statement.getNumHandlers();
       ++index)
    if (goesOn(*this, *statement.getHandler(index)))
      handler = statement.getHandler(index);
  const std::size_t first = frame->escapes.size();
  const bool outer = std::exchange(recovers, handler != nullptr);
  execute(statement.getTryBlock());
  recovers = outer;
  State normal = std::exchange(memory.state, State{.alive = false});
  for (Escape &escape : llvm::drop_begin(frame->escapes, first))
    if (escape.isThrown)
      memory.join(std::exchange(escape.state, State{.alive = false}));
  if (handler && memory.state.alive) {
    if (const VarDecl *caught = handler->getExceptionDecl())
      frame->addresses[caught] = terms.unknown(Scalar::Pointer);
    execute(handler->getHandlerBlock());
  }
  memory.join(std::move(normal));
}

void Interpreter::throwException() {
  if (recovers && memory.state.alive)
    frame->escapes.push_back(
        {nullptr, std::move(memory.state), /*isThrown=*/true});
  memory.state = State{.alive = false};
}

void Interpreter::noteDestructor(Term address, QualType type) {
  bool matters = false;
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
  const bool outer = std::exchange(recovers, false);
  forEachDestructor(context, type,
                    [&](const CXXDestructorDecl &destructor, Bits offset) {
                      if (code.functions.contains(&destructor))
                        invoke({&destructor,
                                terms.advanceBy(address, offset),
                                {},
                                {},
                                context.VoidTy});
                    });
  recovers = outer;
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
