// Calls: finds the callee, and follows it if it is the user's own or simple
// library code for which there is no model.
#include "plugin/host/Copies.h"
#include "plugin/host/Interpreter.h"
#include "plugin/host/Libraries.h"

#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringSwitch.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// A step is one AST node, and takes about a quarter of a microsecond. These
/// bound one function that cannot launch, one root, and the whole file.
constexpr std::uint64_t kHelperSteps = 6000, kRootSteps = 300'000;
constexpr std::uint64_t kFileSteps = 900'000, kLeftoverSteps = 3000;
/// In a large file, only helpers as small as a rounding function are followed.
constexpr std::uint64_t kLargeFileSteps = 60'000, kSmallHelperSteps = 400;
constexpr unsigned kMaxCallDepth = 40;

/// The parts of the C++ library that are simple enough to be followed.
bool isSimpleLibraryCode(Layouts &layouts, const FunctionDecl &function) {
  if (const auto *method = dyn_cast<CXXMethodDecl>(&function))
    return layouts.kindOf(method->getParent()) == ClassKind::Plain;
  if (function.isOverloadedOperator())
    return plainName(dyn_cast<NamespaceDecl>(function.getDeclContext())) ==
           "__gnu_cxx";
  return llvm::StringSwitch<bool>(plainName(&function))
      .Cases({"clamp", "swap", "exchange", "get", "__get_helper", "begin",
              "end", "size", "data", "make_pair", "make_tuple", "tie",
              "make_unique"},
             true)
      .Default(false);
}

void bindCaptures(Interpreter &in, const CXXRecordDecl &closure) {
  Frame &frame = *in.frame;
  const Term object = frame.closure = std::exchange(frame.self, kNoTerm);
  for (const auto [field, capture] :
       llvm::zip(closure.fields(), closure.captures())) {
    Term address = in.addressOfField(object, *field);
    if (capture.capturesThis() ? field->getType()->isPointerType()
                               : field->getType()->isReferenceType())
      address = in.memory.load(address, Scalar::Pointer);
    if (capture.capturesThis())
      frame.self = address;
    else if (capture.capturesVariable())
      frame.addresses[capture.getCapturedVar()] = address;
  }
}

void initialiseObject(Interpreter &in, const CXXConstructorDecl &constructor) {
  for (const CXXCtorInitializer *initialiser : constructor.inits()) {
    Term address = in.frame->self;
    QualType type = initialiser->getInit()->getType();
    if (const FieldDecl *field = initialiser->getAnyMember()) {
      type = field->getType();
      if (const IndirectFieldDecl *nested = initialiser->getIndirectMember())
        for (const NamedDecl *outer : nested->chain().drop_back())
          address = in.addressOfField(address, *cast<FieldDecl>(outer));
      address = in.addressOfField(address, *field);
    }
    for (const CXXBaseSpecifier &base : constructor.getParent()->bases())
      if (initialiser->isBaseInitializer() &&
          in.context.hasSameUnqualifiedType(base.getType(), type))
        address = in.terms.advanceBy(
            address, in.layouts.offsetOf(*constructor.getParent(), base));
    in.initialise(address, type, initialiser->getInit());
  }
}

/// Follows a function that cannot launch, unless that takes too long.
Term enterHelper(Interpreter &in, const Call &call,
                 const FunctionDecl &definition) {
  State before = in.memory.state;
  const std::uint64_t limit = in.stepLimit;
  const std::size_t recorded = in.records.size(),
                    escapes = in.frame->escapes.size();
  in.stepLimit = std::min(limit, in.steps + (in.steps < kLargeFileSteps
                                                 ? kHelperSteps
                                                 : kSmallHelperSteps));
  in.insideHelper = true;
  const Term result = in.enter(call, definition);
  in.insideHelper = false;
  if (in.steps <= std::exchange(in.stepLimit, limit))
    return result;
  in.tooLong.insert(&definition);
  in.records.resize(recorded);
  in.frame->escapes.resize(escapes);
  in.memory.state = std::move(before);
  return in.opaque(call);
}

/// A function that calls itself under an unknown condition would never return.
bool recursesBlindly(const Interpreter &in, const FunctionDecl &definition) {
  for (const Frame *frame = in.frame; frame; frame = frame->caller)
    if (frame->function == &definition)
      return in.memory.state.guard.size() > frame->guardSize;
  return false;
}

/// Null where the object's class is unknown and it matters.
const FunctionDecl *overriderFor(Interpreter &in, const CXXMethodDecl &method,
                                 Term object) {
  const CXXRecordDecl *actual = in.memory.info(object).dynamicClass;
  // While a base is made or destroyed, the object is no more than that base.
  for (const Frame *frame = in.frame; frame; frame = frame->caller)
    if (frame->self == object &&
        isa_and_nonnull<CXXConstructorDecl, CXXDestructorDecl>(frame->function))
      if (const auto *base = cast<CXXMethodDecl>(frame->function)->getParent();
          actual && actual->isDerivedFrom(base)) {
        actual = base;
        break;
      }
  if (actual && (declaresSameEntity(actual, method.getParent()) ||
                 actual->isDerivedFrom(method.getParent())))
    return method.getCorrespondingMethodInClass(actual);
  const bool overridden = llvm::any_of(in.code.functions, [&](auto &entry) {
    const auto *other = dyn_cast<CXXMethodDecl>(entry.first);
    return other && other->getDeclName() == method.getDeclName() &&
           other->getParent()->isDerivedFrom(method.getParent());
  });
  return overridden || method.isPureVirtual() ? nullptr : &method;
}

/// Null for a class with none, with several or with a template.
const FunctionDecl *callOperatorOf(const CXXRecordDecl &record) {
  const auto found = record.lookup(
      record.getASTContext().DeclarationNames.getCXXOperatorName(OO_Call));
  return found.isSingleResult() ? dyn_cast<FunctionDecl>(found.front())
                                : nullptr;
}

/// A wrapper's signature need not be that of the function in it.
void adaptArguments(Interpreter &in, Call &call) {
  for (unsigned i = 0;
       i < call.callee->getNumParams() && i < call.arguments.size(); ++i) {
    const QualType type = call.callee->getParamDecl(i)->getType();
    const Term given = call.arguments[i];
    if (!type->isReferenceType()) {
      call.arguments[i] = in.argumentValue(call, i);
    } else if (i < call.sources.size() && call.sources[i]->isPRValue() &&
               in.layouts.scalarOf(call.sources[i]->getType())) {
      call.arguments[i] = in.temporary(type->getPointeeType());
      in.memory.store(call.arguments[i], given);
    }
  }
}

/// Makes a call for each target of `pointer`, whose callee `choose` sets.
Term invokeEach(Interpreter &in, Term pointer, const Call &call,
                llvm::function_ref<void(Term, Call &)> choose) {
  const auto scalar = in.layouts.scalarOf(call.type);
  const Term slot = scalar ? in.temporary(call.type) : kNoTerm;
  in.forEachChoice(pointer, [&](Term target) {
    Call chosen = call;
    choose(target, chosen);
    const Term result = chosen.callee ? in.invoke(chosen) : in.opaque(chosen);
    if (slot)
      in.memory.store(slot, result ? in.terms.convert(result, *scalar)
                                   : in.terms.unknown(*scalar));
  });
  return slot ? in.memory.load(slot, *scalar) : in.nothing();
}

} // namespace

Term Interpreter::argumentValue(const Call &call, unsigned index) {
  if (index >= call.arguments.size())
    return terms.unknown(Scalar::I64);
  if (index < call.sources.size() && call.sources[index]->isGLValue())
    if (const auto scalar = layouts.scalarOf(call.sources[index]->getType()))
      return memory.load(call.arguments[index], *scalar);
  return call.arguments[index];
}

void Interpreter::forEachChoice(Term pointer,
                                llvm::function_ref<void(Term)> body) {
  const Node &node = terms[pointer];
  if (node.operation != Operation::Select)
    return body(pointer);
  branch(
      node.operands[0], memory.here,
      [&] { forEachChoice(node.operands[1], body); },
      [&] { forEachChoice(node.operands[2], body); });
}

Term Interpreter::call(const CallExpr &expression, Term resultAddress) {
  if (isLaunch(expression)) {
    launch(expression);
    return terms.constant(
        0, layouts.scalarOf(expression.getType()).value_or(Scalar::Bool));
  }
  if (expression.isUnevaluatedBuiltinCall(context))
    return kNoTerm;
  Call call{expression.getDirectCallee(),
            kNoTerm,
            {},
            {expression.getArgs(), expression.getNumArgs()},
            expression.isGLValue()
                ? context.getLValueReferenceType(expression.getType())
                : expression.getType(),
            resultAddress,
            &expression};
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(call.callee);
  const auto *member =
      dyn_cast<MemberExpr>(expression.getCallee()->IgnoreParens());
  Term target = kNoTerm;
  if (method && member)
    call.self = evaluate(member->getBase());
  else if (method && isa<CXXOperatorCallExpr>(expression) &&
           !method->isExplicitObjectMemberFunction())
    call.self = evaluate(call.sources.consume_front());
  else if (!call.callee)
    target = evaluate(expression.getCallee());
  for (const Expr *argument : call.sources)
    call.arguments.push_back(evaluate(argument));
  if (const StringRef name = plainName(call.callee);
      team && (name == "omp_get_thread_num" || name == "omp_get_num_threads"))
    return terms.convert(name == "omp_get_thread_num" ? team->counter
                                                      : team->trips,
                         Scalar::I32);
  if (target)
    return invokeCallable(terms.convert(target, Scalar::Pointer), nullptr,
                          call);
  if (method && method->isVirtual() && call.self &&
      !(member && member->hasQualifier()))
    return invokeEach(*this, call.self, call, [&](Term object, Call &chosen) {
      chosen.self = object;
      chosen.callee = overriderFor(*this, *method, object);
      if (!chosen.callee) {
        exposeTargetsOf(call, method);
        memory.forgetPointees(object);
        memory.forget(object);
      }
    });
  return invoke(call);
}

Term Interpreter::invokeCallable(Term callable, const CXXRecordDecl *closure,
                                 const Call &call) {
  return invokeEach(*this, callable, call, [&](Term target, Call &chosen) {
    const CXXRecordDecl *record =
        closure ? closure : memory.info(target).dynamicClass;
    chosen.self = record ? target : kNoTerm;
    chosen.callee =
        record ? callOperatorOf(*record) : memory.info(target).function;
    if (chosen.callee)
      adaptArguments(*this, chosen);
    else if (record)
      memory.forgetPointees(target);
    else
      exposeTargetsOf(call, nullptr);
  });
}

Term Interpreter::invoke(const Call &call) {
  if (!memory.state.alive)
    return kNoTerm;
  recordCopy(*this, call);
  recordLibraryCall(*this, call);
  const FunctionDecl &callee = *call.callee;
  const auto *method = dyn_cast<CXXMethodDecl>(&callee);
  if (method && call.self && method->isTrivial() &&
      call.arguments.size() == 1) {
    memory.copy(call.self, call.arguments[0],
                context.getCanonicalTagType(method->getParent()));
    return call.self;
  }
  if (method && isa<CXXConversionDecl>(method) &&
      method->getParent()->isLambda()) {
    const Term pointer = terms.allocation();
    memory.info(pointer).dynamicClass = method->getParent();
    wrapped.insert(method->getParent()->getLambdaCallOperator());
    return pointer;
  }
  const FunctionDecl *definition = callee.getDefinition();
  if (!code.functions.contains(definition)) {
    if (observer)
      observer->called(call);
    const StringRef name = plainName(&callee);
    Term result = method ? modelMethod(call, *method) : modelCuda(call, name);
    if (!result && !method)
      result = modelFunction(call, name);
    // A model leaves out the constructors and destructors of elements. That
    // of `std::function` makes its calls itself.
    if (result && method &&
        layouts.kindOf(method->getParent()) != ClassKind::Function)
      for (const FunctionDecl *own : code.hidden.calledBy(callee))
        skip(own);
    if (result)
      return result;
    if (!definition || !definition->getBody() ||
        (inLibraryNamespace(callee) && !isSimpleLibraryCode(layouts, callee)))
      return opaque(call);
  }
  if ((callee.isNoReturn() && handling == Handling::Stops) ||
      tooLong.contains(definition))
    return opaque(call);
  if (frame->depth >= kMaxCallDepth || recursesBlindly(*this, *definition))
    return opaque(call);
  // The survey does not see the constructor that make_unique calls.
  return insideHelper || code.mayLaunch(definition) ||
                 plainName(definition) == "make_unique"
             ? enter(call, *definition)
             : enterHelper(*this, call, *definition);
}

Term Interpreter::enter(const Call &call, const FunctionDecl &definition) {
  const bool own = code.functions.contains(&definition);
  const QualType type = definition.getReturnType();
  const auto scalar = layouts.scalarOf(type);
  const bool root = !frame->function;
  Frame inner{.function = &definition,
              .caller = frame,
              .depth = frame->depth + 1,
              .guardSize = memory.state.guard.size(),
              .helper = !root && !code.mayLaunch(&definition),
              .library = !own,
              .self = call.self,
              .resultAddress = call.resultAddress};
  if (!type->isVoidType() && (scalar || !inner.resultAddress))
    inner.resultAddress = temporary(type);
  const auto guard = memory.state.guard;
  const clang::SourceLocation here = memory.here;
  if (own && memory.state.alive)
    entered.insert(&definition);
  frame = &inner;
  for (const auto [parameter, argument] :
       llvm::zip(definition.parameters(), call.arguments)) {
    const QualType declared = parameter->getType();
    const Term address = declared->isReferenceType()
                             ? argument
                             : temporary(declared, plainName(parameter));
    inner.addresses[parameter] = address;
    if (declared->isReferenceType() || !argument)
      continue;
    if (const auto held = layouts.scalarOf(declared))
      memory.store(address,
                   observer ? observer->passed(*parameter,
                                               terms.convert(argument, *held))
                            : terms.convert(argument, *held));
    else
      memory.copy(address, argument, declared);
  }
  if (const auto *method = dyn_cast<CXXMethodDecl>(&definition);
      method && call.self && method->getParent()->isLambda())
    bindCaptures(*this, *method->getParent());
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&definition))
    initialiseObject(*this, *constructor);
  execute(definition.getBody());
  joinEscapes(nullptr);
  for (const Term buffer : inner.owned)
    memory.release(buffer);
  frame = inner.caller;
  const std::size_t escapes = frame->escapes.size();
  for (Escape &escape : inner.escapes)
    if (escape.isThrown && escape.state.alive)
      frame->escapes.push_back(std::move(escape));
  if (frame->escapes.size() == escapes)
    memory.state.guard = guard;
  memory.here = here;
  if (!scalar)
    return nothing();
  const Term result =
      inner.result ? inner.result : memory.load(inner.resultAddress, *scalar);
  memory.release(inner.resultAddress);
  return memory.withoutNamesBelow(frame->depth, result);
}

bool Interpreter::run(const FunctionDecl &root) {
  fromMain = root.isMain();
  memory.state = {};
  memory.initial = {};
  globalAddresses.clear();
  deviceVariables.clear();
  captureStart.reset();
  memory.escaped.clear();
  sharedLimits = terms.allocation();
  memory.edit(sharedLimits).zeroed = fromMain;
  stepLimit = steps + (steps < kFileSteps ? kRootSteps : kLeftoverSteps);
  Frame outside;
  frame = &outside;
  const auto unknownObject = [&](QualType type, StringRef name) {
    const Term object = terms.allocation();
    memory.info(object).name = name.str();
    memory.info(object).type = type;
    return object;
  };
  Call call{&root};
  if (const auto *method = dyn_cast<CXXMethodDecl>(&root);
      method && method->isInstance())
    call.self = unknownObject(method->getFunctionObjectParameterType(), "");
  for (const ParmVarDecl *parameter : root.parameters())
    call.arguments.push_back(
        parameter->getType()->isReferenceType()
            ? unknownObject(parameter->getType()->getPointeeType(),
                            plainName(parameter))
            : kNoTerm);
  if (fromMain && !call.arguments.empty())
    call.arguments[0] = terms.argumentCount();

  const std::size_t first = records.size();
  const auto enteredBefore = entered;
  if (observer)
    observer->started();
  if (fromMain)
    runStaticInitialisers();
  enter(call, root);
  frame = nullptr;
  if (captureStart)
    repeatUnknown(*captureStart, root.getLocation());
  for (const auto &[address, type] : undestroyed.takeVector())
    skipDestructors(code.hidden.destructorsOf(type).all);
  if (steps <= stepLimit)
    return true;
  records.resize(first);
  entered = enteredBefore;
  return false;
}

} // namespace gpufeat::sites
