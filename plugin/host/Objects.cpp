// Variables and temporaries: where they live and how they are initialised.
#include "plugin/host/Interpreter.h"

#include <clang/AST/Attr.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

/// A longer list is data, and not worth its steps.
constexpr Bits kMaxInitialisers = 256;

void construct(Interpreter &in, Term address, QualType type,
               const CXXConstructExpr &construction) {
  if (construction.requiresZeroInitialization())
    in.memory.zero(address, type);
  const CXXConstructorDecl *constructor = construction.getConstructor();
  if (constructor->isTrivial() && construction.getNumArgs() == 0)
    return;
  if (const ConstantArrayType *array =
          in.context.getAsConstantArrayType(type)) {
    const QualType element = array->getElementType();
    if (in.layouts.layoutOf(type).complete)
      for (Bits i = 0; i < array->getSExtSize(); ++i)
        construct(in,
                  in.terms.advanceBy(address, i * in.layouts.sizeOf(element)),
                  element, construction);
    else
      in.skip(constructor->getDefinition());
    return;
  }
  Call call{constructor,
            address,
            {},
            {construction.getArgs(), construction.getNumArgs()},
            in.context.VoidTy,
            kNoTerm,
            &construction};
  for (const Expr *argument : call.sources)
    call.arguments.push_back(in.evaluate(argument));
  if (constructor->getParent()->isPolymorphic() &&
      in.terms[address].operation == Operation::Buffer &&
      !in.memory.info(address).dynamicClass)
    in.memory.info(address).dynamicClass = constructor->getParent();
  in.invoke(call);
}

/// For an expression that runs, but is not followed.
void skipCallsIn(Interpreter &in, const Expr *expression) {
  forEachStatement(expression, [&](const Stmt &part) {
    if (const auto *function = dyn_cast_or_null<FunctionDecl>(mentioned(part)))
      in.skip(function->getDefinition());
  });
}

void initialiseArray(Interpreter &in, Term address, QualType type,
                     const ArrayType &array, const InitListExpr &list) {
  const QualType element = array.getElementType();
  const Bits size = in.layouts.sizeOf(element);
  if (!size || list.getNumInits() > kMaxInitialisers)
    return skipCallsIn(in, &list);
  const Bits count = in.layouts.sizeOf(type) / size;
  const Expr *filler = list.getArrayFiller();
  const bool zeroFilled = isa_and_nonnull<ImplicitValueInitExpr>(filler);
  if (zeroFilled)
    in.memory.zero(address, type);
  const Bits written = filler && !zeroFilled && count <= kMaxInitialisers
                           ? count
                           : Bits{list.getNumInits()};
  if (written < count)
    skipCallsIn(in, filler);
  for (Bits i = 0; i < written; ++i)
    in.initialise(in.terms.advanceBy(address, i * size), element,
                  i < list.getNumInits() ? list.getInit(i) : filler);
}

void initialiseMembers(Interpreter &in, Term address, const RecordDecl &record,
                       ArrayRef<const Expr *> values) {
  if (const auto *derived = dyn_cast<CXXRecordDecl>(&record))
    for (const CXXBaseSpecifier &base : derived->bases())
      if (!values.empty())
        in.initialise(
            in.terms.advanceBy(address, in.layouts.offsetOf(*derived, base)),
            base.getType(), values.consume_front());
  for (const FieldDecl *field : record.fields()) {
    if (values.empty() || field->isUnnamedBitField())
      continue;
    const Expr *value = values.consume_front();
    // A default member initialiser has this object for `this`.
    const Term self = in.frame->self;
    if (isa_and_nonnull<CXXDefaultInitExpr>(value))
      in.frame->self = address;
    in.initialise(in.addressOfField(address, *field), field->getType(), value);
    in.frame->self = self;
  }
}

void initialiseFromList(Interpreter &in, Term address, QualType type,
                        const InitListExpr &list) {
  const RecordDecl *record = type->getAsRecordDecl();
  if (list.isTransparent())
    in.initialise(address, type, list.getInit(0));
  else if (const ArrayType *array = in.context.getAsArrayType(type);
           array && !list.isStringLiteralInit())
    initialiseArray(in, address, type, *array, list);
  else if (const FieldDecl *member = list.getInitializedFieldInUnion();
           member && list.getNumInits() == 1)
    in.initialise(address, member->getType(), list.getInit(0));
  else if (record && !record->isUnion())
    initialiseMembers(in, address, *record,
                      {list.getInits(), list.getNumInits()});
}

bool isDeviceVariable(const VarDecl &variable) {
  const auto *constant = variable.getAttr<CUDAConstantAttr>();
  return (constant && !constant->isImplicit()) ||
         variable.hasAttr<CUDADeviceAttr>();
}

Term declareBuffer(Interpreter &in, QualType type, StringRef name) {
  const Term buffer = in.terms.allocation();
  BufferInfo &about = in.memory.info(buffer);
  about.name = name.str();
  about.type = type;
  about.declared = true;
  return buffer;
}

/// Its initialiser runs on the memory that the program starts with.
Term defineGlobal(Interpreter &in, const VarDecl &variable) {
  const VarDecl *definition = variable.getDefinition();
  const QualType type = (definition ? definition : &variable)->getType();
  const Term address = declareBuffer(in, type, plainName(&variable));
  in.globalAddresses[&variable] = address;
  in.memory.info(address).global = &variable;
  const bool constant = type.isConstant(in.context) || type->isReferenceType();
  if (isDeviceVariable(variable) && !constant) {
    in.deviceVariables.push_back(address);
    return address;
  }
  const Expr *value = variable.getAnyInitializer();
  if (variable.hasGlobalStorage() ? !definition && !value : !constant)
    return address;
  if (!constant && !in.fromMain && in.code.writtenGlobals.contains(&variable))
    return address;

  Frame start{.function = in.frame->function, .library = true};
  Frame *outer = std::exchange(in.frame, &start);
  State running = std::exchange(in.memory.state, {});
  const clang::SourceLocation here =
      std::exchange(in.memory.here, variable.getLocation());
  if (variable.hasGlobalStorage() && (!value || isa<CXXConstructExpr>(value)))
    in.memory.zero(address, type);
  in.initialise(address, type, value);
  if (!constant && !in.fromMain && variable.isExternallyVisible())
    in.forgetGlobal(variable, /*keepAsDefault=*/true);
  for (State::Entry &entry : in.memory.state.objects) {
    auto &objects = in.memory.initial.objects;
    in.memory.info(entry.first).global = &variable;
    in.memory.info(entry.first).heap = false;
    if (!in.memory.initial.find(entry.first))
      objects.insert(std::ranges::lower_bound(objects, entry.first, {},
                                              &State::Entry::first),
                     std::move(entry));
  }
  in.memory.here = here;
  in.memory.state = std::move(running);
  in.frame = outer;
  return address;
}

/// Runs the initialiser of a static local variable the first time only.
void initialiseOnce(Interpreter &in, const VarDecl &variable, Term address) {
  Term &flag = in.initialisedFlags[address];
  if (!flag) {
    flag = declareBuffer(in, in.context.BoolTy, "");
    in.memory.info(flag).global = &variable;
    auto start = llvm::makeIntrusiveRefCnt<Object>();
    start->zeroed = true;
    in.memory.initial.objects.emplace_back(flag, std::move(start));
  }
  const Term own = flag;
  in.branch(
      in.memory.load(own, Scalar::Bool), variable.getLocation(), [] {},
      [&] { in.initialise(address, variable.getType(), variable.getInit()); });
  in.memory.store(own, in.terms.truth(true));
}

} // namespace

Term Interpreter::temporary(QualType type, StringRef name) {
  const Term buffer = declareBuffer(*this, type, frame->library ? "" : name);
  BufferInfo &about = memory.info(buffer);
  about.frame = frame->depth;
  about.fleetingNames = frame->helper;
  frame->owned.push_back(buffer);
  expectDestruction(buffer, type);
  return buffer;
}

void Interpreter::declare(const VarDecl &variable) {
  if (variable.hasGlobalStorage())
    skipDestructors(code.hidden.destructorsOf(variable.getType()).all);
  if (variable.hasGlobalStorage() &&
      (!variable.getInit() || variable.hasConstantInitialization()))
    return;
  const QualType type = variable.getType();
  if (variable.hasGlobalStorage()) {
    // It is initialised by the first call, of which nothing is known.
    Term &known = globalAddresses[variable.getCanonicalDecl()];
    const bool isNew = !known;
    if (isNew)
      known = declareBuffer(*this, type, plainName(&variable));
    const Term address = known;
    memory.info(address).global = &variable;
    if (code.mayLaunch(variable.getInit()))
      initialiseOnce(*this, variable, address);
    else if (isNew && type.isConstQualified())
      initialise(address, type, variable.getInit());
    else if (isNew)
      skipCallsIn(*this, variable.getInit());
    return;
  }
  memory.here = variable.getLocation();
  if (type->isReferenceType() && variable.getInit()) {
    const Term referent = evaluate(variable.getInit());
    frame->addresses[&variable] = referent;
  } else {
    const Term address = temporary(type, plainName(&variable));
    frame->addresses[&variable] = address;
    initialise(address, type, variable.getInit());
    if (!variable.isNRVOVariable())
      noteDestructor(address, type);
    else
      undestroyed.erase(address);
  }
  if (const auto *whole = dyn_cast<DecompositionDecl>(&variable))
    for (const BindingDecl *part : whole->flat_bindings()) {
      if (const VarDecl *holder = part->getHoldingVar())
        declare(*holder);
      const Term address = evaluate(part->getBinding());
      frame->addresses[part] = address;
    }
}

Term Interpreter::addressOf(const ValueDecl &declaration) {
  if (const Term local = frame->addresses.lookup(&declaration))
    return local;
  // A call through a pointer to a member is not followed.
  if (const auto *method = dyn_cast<CXXMethodDecl>(&declaration);
      method && method->isInstance())
    exposeTargetsOf({}, method);
  const Decl *canonical = declaration.getCanonicalDecl();
  Term address = globalAddresses.lookup(canonical);
  if (const auto *variable = dyn_cast<VarDecl>(canonical)) {
    if (!address)
      address = defineGlobal(*this, *variable);
    return variable->getType()->isReferenceType()
               ? memory.load(address, Scalar::Pointer)
               : address;
  }
  if (!address) {
    globalAddresses[canonical] = address = terms.allocation();
    memory.info(address).function = dyn_cast<FunctionDecl>(&declaration);
  }
  return address;
}

void Interpreter::runStaticInitialisers() {
  Frame start{.function = code.main, .library = true};
  Frame *outer = std::exchange(frame, &start);
  for (const auto &[function, about] : code.functions)
    if (function->hasAttr<ConstructorAttr>())
      invoke({.callee = function, .type = function->getReturnType()});
  for (const VarDecl *variable : code.activeInitialisers) {
    const Term address =
        declareBuffer(*this, variable->getType(), plainName(variable));
    globalAddresses[variable->getCanonicalDecl()] = address;
    memory.info(address).global = variable;
    memory.here = variable->getLocation();
    memory.zero(address, variable->getType());
    const std::size_t first = records.size();
    initialise(address, variable->getType(), variable->getInit());
    if (variable->getTLSKind() != VarDecl::TLS_None)
      repeatUnknown(first, variable->getLocation());
  }
  frame = outer;
}

Term Interpreter::addressOfField(Term object, const FieldDecl &field) {
  return field.isBitField() ? terms.unknown(Scalar::Pointer)
                            : terms.advanceBy(object, layouts.offsetOf(field));
}

void Interpreter::forgetGlobal(const VarDecl &variable, bool keepAsDefault) {
  if (variable.getType().isConstant(context) || isDeviceVariable(variable))
    return;
  const Term address = addressOf(variable);
  if (!keepAsDefault || variable.getType()->isArrayType()) {
    memory.forgetPointees(address);
    return memory.forget(address);
  }
  const Object before = memory.object(address);
  if (before.zeroed)
    memory.forget(address);
  for (const Cell &cell : before.cells) {
    const Node &node = terms[cell.value];
    // Zero is what a variable holds until another file sets it.
    if (node.operation == Operation::Constant)
      memory.store(terms.advanceBy(address, cell.offset),
                   node.bits
                       ? memory.defaultInCell(address, cell.offset, cell.value)
                       : terms.unknown(node.type));
    else if (before.zeroed)
      memory.store(terms.advanceBy(address, cell.offset), cell.value);
  }
}

Term Interpreter::allocate(const CXXNewExpr &expression) {
  const QualType type = expression.getAllocatedType();
  const auto count = expression.getArraySize();
  const Term bytes =
      terms.binary(Operation::Multiply, terms.constant(layouts.sizeOf(type)),
                   count ? evaluate(*count) : terms.constant(1));
  const bool placed =
      expression.getOperatorNew() &&
      expression.getOperatorNew()->isReservedGlobalPlacementOperator();
  const Term address = placed ? evaluate(expression.getPlacementArg(0))
                              : memory.allocateHeap(bytes);
  const Expr *value = expression.getInitializer();
  const auto *list = dyn_cast_or_null<InitListExpr>(value);
  if (!count && !placed && type->isRecordType())
    memory.info(address).type = type;
  if (!count || (list && list->getNumInits()))
    initialise(address, value ? value->getType() : type, value);
  else if (value && layouts.scalarOf(type))
    memory.fill(address, bytes, terms.constant(0, Scalar::U8));
  else
    skipCallsIn(*this, value);
  if (!placed)
    expectDestruction(address, type);
  return address;
}

void Interpreter::initialise(Term address, QualType type, const Expr *value) {
  if (!value || !step())
    return;
  if (const auto scalar = layouts.scalarOf(type)) {
    const clang::SourceLocation here = memory.here;
    const Term result = terms.convert(evaluate(value), *scalar);
    memory.here = here;
    return memory.store(address, result);
  }
  value = unwrapped(value);
  const auto *cast = dyn_cast<CastExpr>(value);
  const auto *sequence = dyn_cast<BinaryOperator>(value);
  if (value->isGLValue()) {
    memory.copy(address, evaluate(value), type);
  } else if (!type->isRecordType() && !type->isArrayType()) {
    evaluate(value);
  } else if (const auto *construction = dyn_cast<CXXConstructExpr>(value)) {
    construct(*this, address, type, *construction);
  } else if (const auto *callExpression = dyn_cast<CallExpr>(value)) {
    call(*callExpression, address);
  } else if (const auto *list = dyn_cast<InitListExpr>(value)) {
    initialiseFromList(*this, address, type, *list);
  } else if (const auto *lambda = dyn_cast<LambdaExpr>(value)) {
    initialiseMembers(*this, address, *lambda->getLambdaClass(),
                      {lambda->capture_init_begin(), lambda->capture_size()});
  } else if (const auto *items = dyn_cast<CXXStdInitializerListExpr>(value)) {
    const Expr *array = items->getSubExpr();
    memory.store(address, evaluate(array));
    memory.store(
        terms.advanceBy(address, byteSize(Scalar::Pointer)),
        terms.constant(
            context.getAsConstantArrayType(array->getType())->getSExtSize(),
            Scalar::U64));
  } else if (const auto *choice = dyn_cast<ConditionalOperator>(value)) {
    branch(
        condition(choice->getCond()), choice->getExprLoc(),
        [&] { initialise(address, type, choice->getTrueExpr()); },
        [&] { initialise(address, type, choice->getFalseExpr()); });
  } else if (const auto *literal = dyn_cast<CompoundLiteralExpr>(value)) {
    initialise(address, type, literal->getInitializer());
  } else if (const auto *copy = dyn_cast<ArrayInitLoopExpr>(value)) {
    memory.copy(address, evaluate(copy->getCommonExpr()->getSourceExpr()),
                type);
  } else if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr>(value)) {
    memory.zero(address, type);
  } else if (const auto *inherited =
                 dyn_cast<CXXInheritedCtorInitExpr>(value)) {
    Call forwarded{
        inherited->getConstructor(), address, {}, {}, context.VoidTy};
    for (const ParmVarDecl *parameter : frame->function->parameters()) {
      const Term place = addressOf(*parameter);
      const auto scalar = layouts.scalarOf(parameter->getType());
      forwarded.arguments.push_back(
          scalar && !parameter->getType()->isReferenceType()
              ? memory.load(place, *scalar)
              : place);
    }
    invoke(forwarded);
  } else if (sequence && sequence->isAssignmentOp()) {
    initialise(address, type, sequence->getRHS());
    memory.copy(evaluate(sequence->getLHS()), address, type);
  } else if (sequence && sequence->isCommaOp()) {
    evaluate(sequence->getLHS());
    initialise(address, type, sequence->getRHS());
  } else if (cast && context.hasSameUnqualifiedType(
                         cast->getSubExpr()->getType(), type)) {
    initialise(address, type, cast->getSubExpr());
  } else {
    for (const Stmt *part : value->children())
      execute(part);
  }
}

} // namespace gpufeat::sites
