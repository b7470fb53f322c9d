// Control flow other than loops. A branch that only reports an error and
// leaves is not taken.
#include "plugin/host/Induction.h"
#include "plugin/host/Interpreter.h"

#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>

namespace gpufeat::sites {
namespace {

using namespace clang;
using enum Operation;

State leave(State &state) {
  State left = std::move(state);
  state = State{.alive = false};
  return left;
}

/// A default under which the program stops with an error is no default.
void refuteDefaults(Interpreter &in, Term failure) {
  Terms &terms = in.terms;
  if (in.memory.state.guard.empty())
    terms.requireArguments(failure);
  if (!terms[failure].hasDefault)
    return;
  llvm::SmallVector<Bits> defaults;
  const auto underDefaults = [&](Term condition) {
    Substitution done;
    const auto strip = [&](const auto &self, Term whole) -> Term {
      return terms.rewrite(whole, done, [&](Term part) {
        const Node &node = terms[part];
        if (!node.hasDefault)
          return part;
        if (node.operation == Default)
          defaults.push_back(node.bits);
        return node.operation == Default || node.operation == Named
                   ? self(self, node.operands[0])
                   : kNoTerm;
      });
    };
    return terms.constantOf(strip(strip, condition));
  };
  for (const Condition &outer : in.memory.state.guard)
    if (underDefaults(outer.term) == 0)
      return;
  llvm::SmallVector<Term> requirements;
  splitConjunction(terms, terms.negation(failure), requirements);
  for (const Term requirement : requirements) {
    defaults.clear();
    if (underDefaults(requirement) == 0)
      in.refutedDefaults.insert_range(defaults);
  }
}

/// What a side of an `if` writes to, and how it ends.
struct Ending {
  const Stmt *last;
  bool prints = false, complains = false;

  explicit Ending(const Stmt *side) : last(side) {
    while (const auto *block = dyn_cast_or_null<CompoundStmt>(last))
      last = block->body_back();
    if (isa_and_nonnull<ReturnStmt, CallExpr>(last))
      forEachStatement(side, [&](const Stmt &part) {
        complains |= namesErrorStream(part);
        prints |= namesOutputStream(part);
      });
  }
};

/// A call of `exit` that is the program's plan, and no failure: after some
/// iteration, say, or with success and no message.
bool isPlannedExit(Interpreter &in, const Ending &ending, Term condition) {
  const auto *call = dyn_cast_or_null<CallExpr>(ending.last);
  if (!call || call->getNumArgs() != 1 ||
      !llvm::is_contained({"exit", "_exit", "_Exit", "quick_exit"},
                          plainName(call->getDirectCallee())))
    return false;
  bool inLoop = false;
  for (const Frame *frame = in.frame; frame; frame = frame->caller)
    inLoop |= frame->loops > 0;
  Expr::EvalResult status;
  const bool succeeds = call->getArg(0)->EvaluateAsInt(status, in.context) &&
                        status.Val.getInt().isZero();
  return !in.terms[condition].hasUnknown ||
         (succeeds && !ending.complains && (inLoop || !ending.prints) &&
          !in.terms[condition].fromCommandLine);
}

/// A condition that can be worked out needs no such guess. Nor is a status an
/// error unless something is printed: the caller decides what it means.
bool isErrorReturn(Interpreter &in, const Stmt *branch, const Ending &ending,
                   Term condition) {
  const auto &[last, prints, complains] = ending;
  const auto *exit = dyn_cast_or_null<ReturnStmt>(last);
  if (!exit || in.frame->library || !in.terms[condition].hasUnknown)
    return false;
  const Expr *value = exit->getRetValue();
  Expr::EvalResult status;
  const bool constant = value &&
                        value->getType()->isIntegralOrEnumerationType() &&
                        value->EvaluateAsInt(status, in.context);
  const bool zero = constant && status.Val.getInt().isZero();
  const bool negative = constant && status.Val.getInt().isNegative();
  bool error = false;
  if (in.frame->function->isMain())
    error = !zero || in.terms[condition].fromCommandLine;
  else if (!value || constant || value->getType()->isPointerType())
    error = complains || (negative && prints) ||
            (prints && zero && value->getType()->isBooleanType());
  return error && !in.code.mayLaunch(branch);
}

void executeIf(Interpreter &in, const IfStmt &statement) {
  if (statement.isConsteval())
    return in.execute(statement.isNegatedConsteval() ? statement.getThen()
                                                     : statement.getElse());
  in.execute(statement.getInit());
  in.execute(statement.getConditionVariableDeclStmt());
  const Term condition = in.condition(statement.getCond());
  const auto side = [&](const Stmt *body) {
    if (in.terms.constantOf(condition))
      return in.execute(body);
    const Ending ending(body);
    if (isErrorReturn(in, body, ending, condition))
      in.memory.state.alive = false;
    else if (isPlannedExit(in, ending, condition))
      in.frame->escapes.push_back(
          {.state = in.memory.state, .isThrown = true, .endsProgram = true});
    in.execute(body);
  };
  in.branch(
      condition, statement.getIfLoc(), [&] { side(statement.getThen()); },
      [&] { side(statement.getElse()); });
}

void executeSwitch(Interpreter &in, const SwitchStmt &statement) {
  in.execute(statement.getInit());
  in.execute(statement.getConditionVariableDeclStmt());
  Terms &terms = in.terms;
  const Term value = in.evaluate(statement.getCond());
  const auto matches = [&](const CaseStmt &label) {
    const Term low = in.evaluate(label.getLHS());
    if (!label.getRHS())
      return terms.binary(Equal, value, low);
    return terms.negation(
        terms.binary(Or, terms.binary(Less, value, low),
                     terms.binary(Less, in.evaluate(label.getRHS()), value)));
  };
  llvm::SmallDenseMap<const SwitchCase *, Term> conditions;
  Term unmatched = terms.truth(true);
  bool hasDefault = false;
  for (const SwitchCase *label = statement.getSwitchCaseList(); label;
       label = label->getNextSwitchCase()) {
    hasDefault |= isa<DefaultStmt>(label);
    if (const auto *numbered = dyn_cast<CaseStmt>(label))
      unmatched =
          terms.binary(And, unmatched,
                       terms.negation(conditions[label] = matches(*numbered)));
  }
  const State entry = leave(in.memory.state);
  const auto enterIf = [&](Term condition) {
    if (terms.constantOf(condition) == 0)
      return;
    State fallen = std::exchange(in.memory.state, entry);
    in.assume(condition, statement.getSwitchLoc());
    in.memory.join(std::move(fallen));
  };
  const auto pending = [&] {
    return in.frame->escapes.size() +
           (in.frame->continues ? in.frame->continues->size() : 0);
  };
  const std::size_t pendingBefore = pending(),
                    destructibles = in.frame->destructibles.size();
  std::vector<State> breaks;
  std::vector<State> *outerBreaks = std::exchange(in.frame->breaks, &breaks);
  const Stmt *body = statement.getBody();
  const auto *block = dyn_cast<CompoundStmt>(body);
  for (const Stmt *part :
       block ? ArrayRef<const Stmt *>(block->body_begin(), block->size())
             : ArrayRef(body)) {
    while (const auto *label = dyn_cast<SwitchCase>(part)) {
      enterIf(conditions.lookup_or(label, unmatched));
      part = label->getSubStmt();
    }
    in.execute(part);
  }
  in.destroyVariables(destructibles);
  in.frame->breaks = outerBreaks;
  if (!hasDefault)
    enterIf(unmatched);
  in.joinAll(breaks);
  if (pending() == pendingBefore)
    in.memory.state.guard = entry.guard;
}

void executeSequence(Interpreter &in, ArrayRef<const Stmt *> statements,
                     bool atLoopLabel = false) {
  for (; !statements.empty(); statements = statements.drop_front()) {
    const auto *label = dyn_cast<LabelStmt>(statements.front());
    if (!label || std::exchange(atLoopLabel, false)) {
      in.execute(statements.front());
      continue;
    }
    in.joinEscapes(label->getDecl());
    bool jumpsBack = false;
    for (const Stmt *later : statements)
      forEachStatement(later, [&](const Stmt &part) {
        const auto *jump = dyn_cast<GotoStmt>(&part);
        jumpsBack |= jump && jump->getLabel() == label->getDecl();
      });
    if (!jumpsBack) {
      in.execute(label);
      continue;
    }
    return in.loop(nullptr, label->getIdentLoc(), [&] {
      executeSequence(in, statements, /*atLoopLabel=*/true);
      in.leaveLoopUnless(in.terms.truth(false), {});
      in.joinEscapes(label->getDecl());
    });
  }
}

void executeBlock(Interpreter &in, const CompoundStmt &block) {
  const std::size_t outer = in.frame->owned.size(),
                    destructibles = in.frame->destructibles.size();
  executeSequence(in, {block.body_begin(), block.size()});
  in.destroyVariables(destructibles);
  while (in.frame->owned.size() > outer)
    in.memory.release(in.frame->owned.pop_back_val());
}

void executeLoopBody(Interpreter &in, const Stmt *body) {
  std::vector<State> continues;
  std::vector<State> *outer = std::exchange(in.frame->continues, &continues);
  in.execute(body);
  in.frame->continues = outer;
  in.joinAll(continues);
}

/// `steps` run in order; the one that is `test` decides whether to go on.
void executeLoop(Interpreter &in, const Stmt &loop, const Expr *test,
                 const Stmt *body, std::initializer_list<const Stmt *> steps) {
  in.loop(&loop, loop.getBeginLoc(), [&] {
    for (const Stmt *step : steps)
      if (step && step == test)
        in.leaveLoopUnless(in.condition(test), test->getExprLoc());
      else if (step == body)
        executeLoopBody(in, body);
      else
        in.execute(step);
  });
}

void executeDo(Interpreter &in, const DoStmt &loop) {
  const Expr *test = loop.getCond()->IgnoreParenImpCasts();
  const auto *number = dyn_cast<IntegerLiteral>(test);
  const auto *truth = dyn_cast<CXXBoolLiteralExpr>(test);
  if (!(number && number->getValue().isZero()) &&
      !(truth && !truth->getValue()))
    return executeLoop(in, loop, loop.getCond(), loop.getBody(),
                       {loop.getBody(), loop.getCond()});
  std::vector<State> breaks;
  std::vector<State> *outer = std::exchange(in.frame->breaks, &breaks);
  executeLoopBody(in, loop.getBody());
  in.frame->breaks = outer;
  in.joinAll(breaks);
}

void executeReturn(Interpreter &in, const ReturnStmt &statement) {
  Frame &frame = *in.frame;
  const QualType type = frame.function->getReturnType();
  const Expr *value = statement.getRetValue();
  const bool onlyReturn = frame.escapes.empty() && frame.loops == 0 &&
                          in.memory.state.guard.size() == frame.guardSize;
  if (value && type->isVoidType())
    in.evaluate(value);
  else if (value && onlyReturn && in.layouts.scalarOf(type))
    frame.result = in.evaluate(value);
  else if (value)
    in.initialise(frame.resultAddress, type, value);
  if (in.memory.state.alive)
    frame.escapes.push_back({nullptr, leave(in.memory.state)});
}

} // namespace

void Interpreter::assume(Term condition, clang::SourceLocation location) {
  if (const MaybeBits known = terms.constantOf(condition))
    memory.state.alive &= *known != 0;
  else
    memory.state.guard.push_back({condition, location});
}

void Interpreter::branch(Term condition, clang::SourceLocation location,
                         llvm::function_ref<void()> then,
                         llvm::function_ref<void()> otherwise) {
  if (!memory.state.alive)
    return;
  if (const MaybeBits known = terms.constantOf(condition))
    return *known ? then() : otherwise();
  const Term opposite = terms.negation(condition);
  for (const Condition &outer : memory.state.guard)
    if (outer.term == condition || outer.term == opposite)
      return outer.term == condition ? then() : otherwise();

  const auto traces = [&] {
    return frame->escapes.size() + (frame->breaks ? frame->breaks->size() : 0) +
           (frame->continues ? frame->continues->size() : 0);
  };
  // True where the side stops the program without having done anything.
  const auto failsOn = [&](Term side, llvm::function_ref<void()> body) {
    const std::size_t before = traces(), recorded = records.size();
    if (side)
      assume(side, location);
    body();
    if (memory.state.alive || traces() != before ||
        !llvm::all_of(llvm::drop_begin(records, recorded),
                      std::mem_fn(&Record::incidental)))
      return false;
    records.resize(recorded);
    return true;
  };
  const std::size_t depth = memory.state.guard.size(),
                    firstRecord = records.size();
  State other = memory.state;
  const bool thenFails = failsOn(condition, then);
  std::swap(memory.state, other);
  if (thenFails) {
    refuteDefaults(*this, condition);
    return otherwise();
  }
  if (!failsOn(opposite, otherwise))
    return memory.join(std::move(other));
  memory.state = std::move(other);
  const auto dropCondition = [&](llvm::SmallVectorImpl<Condition> &guard) {
    if (guard.size() > depth && guard[depth].term == condition)
      guard.erase(guard.begin() + depth);
  };
  dropCondition(memory.state.guard);
  for (Record &record : llvm::drop_begin(records, firstRecord))
    dropCondition(record.guard);
  refuteDefaults(*this, opposite);
}

void Interpreter::joinAll(std::vector<State> &states) {
  for (State &state : llvm::reverse(states))
    memory.join(std::move(state));
  states.clear();
}

void Interpreter::joinEscapes(const LabelDecl *label) {
  for (Escape &escape : llvm::reverse(frame->escapes))
    if (escape.label == label && !escape.isThrown)
      memory.join(leave(escape.state));
}

void Interpreter::leaveLoopUnless(Term condition,
                                  clang::SourceLocation location) {
  if (!memory.state.alive || terms.constantOf(condition) == 1)
    return;
  frame->breaks->push_back(memory.state);
  if (!terms.constantOf(condition))
    frame->breaks->back().guard.push_back(
        {terms.negation(condition), location});
  assume(condition, location);
}

void Interpreter::execute(const Stmt *statement) {
  if (!statement || !step() || (observer && observer->executes(*statement)))
    return;
  if (const auto *expression = dyn_cast<Expr>(statement)) {
    memory.here = expression->getExprLoc();
    const Term result = evaluate(expression);
    if (result && expression->isPRValue() &&
        expression->getType()->isRecordType())
      destroy(result, expression->getType());
  } else if (const auto *block = dyn_cast<CompoundStmt>(statement)) {
    executeBlock(*this, *block);
  } else if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration))
        declare(*variable);
  } else if (const auto *choice = dyn_cast<IfStmt>(statement)) {
    executeIf(*this, *choice);
  } else if (const auto *exit = dyn_cast<ReturnStmt>(statement)) {
    executeReturn(*this, *exit);
  } else if (const auto *loop = dyn_cast<ForStmt>(statement)) {
    execute(loop->getInit());
    executeLoop(*this, *loop, loop->getCond(), loop->getBody(),
                {loop->getConditionVariableDeclStmt(), loop->getCond(),
                 loop->getBody(), loop->getInc()});
  } else if (const auto *loop = dyn_cast<WhileStmt>(statement)) {
    executeLoop(*this, *loop, loop->getCond(), loop->getBody(),
                {loop->getConditionVariableDeclStmt(), loop->getCond(),
                 loop->getBody()});
  } else if (const auto *loop = dyn_cast<DoStmt>(statement)) {
    executeDo(*this, *loop);
  } else if (const auto *loop = dyn_cast<CXXForRangeStmt>(statement)) {
    execute(loop->getInit());
    for (const Stmt *part :
         {loop->getRangeStmt(), loop->getBeginStmt(), loop->getEndStmt()})
      execute(part);
    executeLoop(*this, *loop, loop->getCond(), loop->getBody(),
                {loop->getCond(), loop->getLoopVarStmt(), loop->getBody(),
                 loop->getInc()});
  } else if (const auto *choice = dyn_cast<SwitchStmt>(statement)) {
    executeSwitch(*this, *choice);
  } else if (isa<BreakStmt, ContinueStmt>(statement)) {
    if (auto *target =
            isa<BreakStmt>(statement) ? frame->breaks : frame->continues)
      target->push_back(leave(memory.state));
  } else if (const auto *jump = dyn_cast<GotoStmt>(statement)) {
    frame->escapes.push_back({jump->getLabel(), leave(memory.state)});
  } else if (const auto *attempt = dyn_cast<CXXTryStmt>(statement)) {
    executeTry(*attempt);
  } else if (const auto *directive =
                 dyn_cast<OMPExecutableDirective>(statement)) {
    executeDirective(*directive);
  } else if (const auto *captured = dyn_cast<CapturedStmt>(statement)) {
    execute(captured->getCapturedStmt());
  } else {
    for (const Stmt *part : statement->children())
      execute(part);
  }
}

} // namespace gpufeat::sites
