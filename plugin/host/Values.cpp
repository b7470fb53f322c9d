// Expressions: operators, casts, and the addresses of lvalues.
#include "plugin/host/Interpreter.h"

namespace gpufeat::sites {
namespace {

using namespace clang;
using enum Operation;

Term fromConstant(Interpreter &in, const APValue &value, QualType type) {
  const auto scalar = in.layouts.scalarOf(type);
  if (scalar && value.isInt())
    return in.terms.constant(
        fromStorage(value.getInt().extOrTrunc(64).getZExtValue(), *scalar),
        *scalar);
  if (scalar && value.isFloat())
    return in.terms.number(value.getFloat().convertToDouble(), *scalar);
  return kNoTerm;
}

Term load(Interpreter &in, Term address, QualType type) {
  const auto scalar = in.layouts.scalarOf(type);
  return scalar ? in.memory.load(address, *scalar) : address;
}

Term converted(Interpreter &in, Term value, QualType type) {
  const auto scalar = in.layouts.scalarOf(type);
  return scalar ? in.terms.convert(value, *scalar) : in.unknownOf(type);
}

Term elementAt(Interpreter &in, Term pointer, QualType element, Term index) {
  return in.terms.advance(
      pointer, in.terms.binary(Multiply, in.terms.convert(index, Scalar::I64),
                               in.bytesOf(element)));
}

Term apply(Interpreter &in, BinaryOperatorKind kind, Term left,
           QualType leftType, Term right, QualType rightType) {
  Terms &terms = in.terms;
  if (kind == BO_Add && rightType->isPointerType())
    return elementAt(in, right, rightType->getPointeeType(), left);
  if (leftType->isPointerType() && (kind == BO_Add || kind == BO_Sub)) {
    const QualType element = leftType->getPointeeType();
    if (rightType->isPointerType())
      return terms.binary(Divide, terms.binary(Subtract, left, right),
                          in.bytesOf(element));
    return elementAt(in, left, element,
                     kind == BO_Add
                         ? right
                         : terms.binary(Subtract, terms.constant(0), right));
  }
  if (!in.layouts.scalarOf(leftType) || !in.layouts.scalarOf(rightType))
    return kNoTerm;
  // clang-format off
  switch (kind) {
  case BO_Mul: return terms.binary(Multiply, left, right);
  case BO_Div: return terms.binary(Divide, left, right);
  case BO_Rem: return terms.binary(Remainder, left, right);
  case BO_Add: return terms.binary(Add, left, right);
  case BO_Sub: return terms.binary(Subtract, left, right);
  case BO_Shl: return terms.binary(ShiftLeft, left, right);
  case BO_Shr: return terms.binary(ShiftRight, left, right);
  case BO_And: return terms.binary(And, left, right);
  case BO_Xor: return terms.binary(Xor, left, right);
  case BO_Or: return terms.binary(Or, left, right);
  case BO_LT: return terms.binary(Less, left, right);
  case BO_GT: return terms.binary(Less, right, left);
  case BO_LE: return terms.negation(terms.binary(Less, right, left));
  case BO_GE: return terms.negation(terms.binary(Less, left, right));
  case BO_EQ: return terms.binary(Equal, left, right);
  case BO_NE: return terms.negation(terms.binary(Equal, left, right));
  default: return kNoTerm;
  }
  // clang-format on
}

Term operate(Interpreter &in, BinaryOperatorKind kind, Term left,
             QualType leftType, Term right, QualType rightType) {
  const Term result = apply(in, kind, left, leftType, right, rightType);
  if (in.observer && result)
    in.observer->computed(result);
  return result;
}

/// C++ gives the variable that was assigned, and C its value.
Term assigned(Interpreter &in, const Expr &assignment, Term address,
              Term value) {
  return assignment.isGLValue() ? address
                                : converted(in, value, assignment.getType());
}

/// A side that stops the program gives no value.
Term evaluateChoice(Interpreter &in, Term condition, const Expr &whole,
                    llvm::function_ref<Term()> then,
                    llvm::function_ref<Term()> otherwise) {
  Term yes = kNoTerm, no = kNoTerm;
  const auto side = [&](Term &value, llvm::function_ref<Term()> compute) {
    value = compute();
    if (!in.memory.state.alive)
      value = kNoTerm;
  };
  in.branch(
      condition, whole.getExprLoc(), [&] { side(yes, then); },
      [&] { side(no, otherwise); });
  if (!yes || !no)
    return yes ? yes : no;
  return isa<BinaryOperator>(whole) ? in.terms.select(condition, yes, no)
                                    : in.memory.choose(condition, yes, no);
}

Term evaluateBinary(Interpreter &in, const BinaryOperator &binary) {
  const Expr *left = binary.getLHS(), *right = binary.getRHS();
  const BinaryOperatorKind kind = binary.getOpcode();
  if (kind == BO_Comma) {
    in.evaluate(left);
    return in.evaluate(right);
  }
  if (binary.isLogicalOp()) {
    const auto decided = [&] { return in.terms.truth(kind == BO_LOr); };
    const auto rest = [&] { return in.condition(right); };
    const Term first = in.condition(left);
    return kind == BO_LAnd ? evaluateChoice(in, first, binary, rest, decided)
                           : evaluateChoice(in, first, binary, decided, rest);
  }
  if (!binary.isAssignmentOp()) {
    const Term a = in.evaluate(left), b = in.evaluate(right);
    return operate(in, kind, a, left->getType(), b, right->getType());
  }
  Term value = in.evaluate(right);
  const Term address = in.evaluate(left);
  if (const auto *compound = dyn_cast<CompoundAssignOperator>(&binary)) {
    const QualType common = compound->getComputationLHSType();
    value = operate(in, BinaryOperator::getOpForCompoundAssignment(kind),
                    converted(in, load(in, address, left->getType()), common),
                    common, value, right->getType());
  }
  in.memory.here = binary.getOperatorLoc();
  if (!value)
    value = in.unknownOf(left->getType());
  if (in.layouts.scalarOf(left->getType()))
    in.memory.store(address, converted(in, value, left->getType()));
  return assigned(in, binary, address, value);
}

Term evaluateUnary(Interpreter &in, const UnaryOperator &unary) {
  Terms &terms = in.terms;
  const QualType type = unary.getSubExpr()->getType();
  const Term operand = in.evaluate(unary.getSubExpr());
  const auto scalar = in.layouts.scalarOf(type);
  switch (unary.getOpcode()) {
  case UO_AddrOf:
  case UO_Deref:
  case UO_Plus:
  case UO_Extension:
    return operand;
  case UO_LNot:
    return terms.negation(terms.convert(operand, Scalar::Bool));
  case UO_Minus:
    return scalar ? terms.binary(Subtract, terms.number(0, *scalar), operand)
                  : kNoTerm;
  case UO_Not:
    return scalar ? terms.binary(Xor, operand, terms.constant(-1)) : kNoTerm;
  default:
    break;
  }
  if (!scalar || !unary.isIncrementDecrementOp())
    return kNoTerm;
  const Term before = in.memory.load(operand, *scalar);
  const Term after =
      operate(in, unary.isIncrementOp() ? BO_Add : BO_Sub, before, type,
              terms.constant(1), in.context.LongTy);
  in.memory.store(operand, after);
  return unary.isPrefix() ? assigned(in, unary, operand, after) : before;
}

Term evaluateCast(Interpreter &in, const CastExpr &cast) {
  const Expr *source = cast.getSubExpr();
  Term value = in.evaluate(source);
  switch (cast.getCastKind()) {
  case CK_LValueToRValue:
    return load(in, value, cast.getType());
  case CK_FunctionToPointerDecay:
    return value;
  case CK_NullToPointer:
    return in.terms.constant(0, Scalar::Pointer);
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase:
  case CK_BaseToDerived: {
    const bool down = cast.getCastKind() == CK_BaseToDerived;
    QualType derived = down ? cast.getType() : source->getType();
    if (derived->isPointerType())
      derived = derived->getPointeeType();
    for (const CXXBaseSpecifier *base : cast.path()) {
      const Bits offset =
          in.layouts.offsetOf(*derived->getAsCXXRecordDecl(), *base);
      value = in.terms.advanceBy(value, down ? -offset : offset);
      derived = base->getType();
    }
    return value;
  }
  case CK_LValueToRValueBitCast:
    return load(in, value, cast.getType());
  case CK_ToVoid:
    return in.nothing();
  default:
    if (cast.isGLValue() || source->isGLValue())
      return value;
    return in.layouts.scalarOf(source->getType())
               ? converted(in, value, cast.getType())
               : kNoTerm;
  }
}

Term evaluateMember(Interpreter &in, const MemberExpr &member) {
  const Term object = in.evaluate(member.getBase());
  const auto *field = dyn_cast<FieldDecl>(member.getMemberDecl());
  if (!field)
    return in.addressOf(*member.getMemberDecl());
  if (member.isArrow() && in.terms[object].operation == Buffer)
    if (BufferInfo &about = in.memory.info(object); about.type.isNull())
      about.type = member.getBase()->getType()->getPointeeType();
  const Term address = in.addressOfField(object, *field);
  return field->getType()->isReferenceType()
             ? in.memory.load(address, Scalar::Pointer)
             : address;
}

Term evaluateStatements(Interpreter &in, const StmtExpr &expression) {
  const CompoundStmt &block = *expression.getSubStmt();
  for (const Stmt *statement : block.body())
    if (const auto *last = dyn_cast<Expr>(statement);
        last && statement == block.body_back())
      return in.evaluate(last);
    else
      in.execute(statement);
  return kNoTerm;
}

/// `kNoTerm` where the value is unknown.
Term dispatch(Interpreter &in, const Expr &expression) {
  const QualType type = expression.getType();
  if (const auto *cast = dyn_cast<CastExpr>(&expression))
    return evaluateCast(in, *cast);
  if (const auto *name = dyn_cast<DeclRefExpr>(&expression)) {
    if (const auto *constant = dyn_cast<EnumConstantDecl>(name->getDecl()))
      return fromConstant(in, APValue(constant->getInitVal()), type);
    return in.addressOf(*name->getDecl());
  }
  if (const auto *binary = dyn_cast<BinaryOperator>(&expression))
    return evaluateBinary(in, *binary);
  if (const auto *number = dyn_cast<IntegerLiteral>(&expression))
    return fromConstant(in, APValue(llvm::APSInt(number->getValue())), type);
  if (const auto *unary = dyn_cast<UnaryOperator>(&expression))
    return evaluateUnary(in, *unary);
  if (const auto *call = dyn_cast<CallExpr>(&expression))
    return in.call(*call, kNoTerm);
  if (const auto *member = dyn_cast<MemberExpr>(&expression))
    return evaluateMember(in, *member);
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(&expression)) {
    const Term base = in.evaluate(element->getBase());
    return elementAt(in, base, type, in.evaluate(element->getIdx()));
  }
  if (isa<CXXThisExpr>(expression))
    return in.frame->self;
  if (const auto *choice = dyn_cast<ConditionalOperator>(&expression))
    return evaluateChoice(
        in, in.condition(choice->getCond()), *choice,
        [&] { return in.evaluate(choice->getTrueExpr()); },
        [&] { return in.evaluate(choice->getFalseExpr()); });
  if (const auto *value = dyn_cast<MaterializeTemporaryExpr>(&expression)) {
    const Term address = in.temporary(type);
    in.initialise(address, type, value->getSubExpr());
    return address;
  }
  if (isa<StringLiteral, PredefinedExpr>(expression)) {
    Term &text = in.globalAddresses[nullptr];
    return text ? text : text = in.terms.allocation();
  }
  if (const auto *creation = dyn_cast<CXXNewExpr>(&expression))
    return in.allocate(*creation);
  if (const auto *list = dyn_cast<InitListExpr>(&expression);
      list && list->getNumInits())
    return in.evaluate(list->getInit(0));
  if (isa<InitListExpr, ImplicitValueInitExpr, CXXScalarValueInitExpr,
          CXXNullPtrLiteralExpr>(expression))
    return converted(in, in.terms.constant(0), type);
  if (const auto *block = dyn_cast<StmtExpr>(&expression))
    return evaluateStatements(in, *block);
  if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(&expression))
    return in.evaluate(rewritten->getSemanticForm());
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(&expression);
      size && size->getKind() == UETT_SizeOf &&
      size->getTypeOfArgument()->isVariableArrayType())
    return converted(in, in.bytesOf(size->getTypeOfArgument()), type);
  if (const auto *thrown = dyn_cast<CXXThrowExpr>(&expression))
    in.throwException(thrown->getSubExpr() ? thrown->getSubExpr()->getType()
                                           : QualType());
  if (const auto *deletion = dyn_cast<CXXDeleteExpr>(&expression);
      deletion && !deletion->getDestroyedType().isNull()) {
    in.executeDelete(*deletion);
    return kNoTerm;
  }
  if (Expr::EvalResult result; expression.isPRValue() &&
                               in.layouts.scalarOf(type) &&
                               expression.EvaluateAsRValue(result, in.context))
    return fromConstant(in, result.Val, type);
  if (!isa<UnaryExprOrTypeTraitExpr, CXXTypeidExpr>(expression))
    for (const Stmt *part : expression.children())
      in.execute(part);
  return kNoTerm;
}

} // namespace

const Expr *unwrapped(const Expr *expression) {
  for (;;)
    if (const auto *parentheses = dyn_cast<ParenExpr>(expression))
      expression = parentheses->getSubExpr();
    else if (const auto *full = dyn_cast<FullExpr>(expression))
      expression = full->getSubExpr();
    else if (const auto *bound = dyn_cast<CXXBindTemporaryExpr>(expression))
      expression = bound->getSubExpr();
    else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(expression))
      expression = argument->getExpr();
    else if (const auto *member = dyn_cast<CXXDefaultInitExpr>(expression))
      expression = member->getExpr();
    else if (const auto *parameter =
                 dyn_cast<SubstNonTypeTemplateParmExpr>(expression))
      expression = parameter->getReplacement();
    else
      return expression;
}

Term Interpreter::bytesOf(QualType type) {
  if (const VariableArrayType *array = context.getAsVariableArrayType(type);
      array && array->getSizeExpr())
    return terms.binary(
        Multiply, terms.convert(evaluate(array->getSizeExpr()), Scalar::I64),
        bytesOf(array->getElementType()));
  const Bits bytes = type->isVoidType() ? 1 : layouts.sizeOf(type);
  return bytes ? terms.constant(bytes) : terms.unknown(Scalar::I64);
}

Term Interpreter::unknownOf(QualType type) {
  if (type->isVoidType())
    return nothing();
  return terms.unknown(layouts.scalarOf(type).value_or(Scalar::Pointer));
}

Term Interpreter::condition(const Expr *expression) {
  return terms.convert(evaluate(expression), Scalar::Bool);
}

Term Interpreter::evaluate(const Expr *expression) {
  expression = unwrapped(expression);
  const QualType type = expression->getType();
  Term value = kNoTerm;
  if (step() && nesting < kMaxNesting) {
    ++nesting;
    if (expression->isPRValue() &&
        (type->isRecordType() || type->isArrayType()))
      initialise(value = temporary(type), type, expression);
    else
      value = dispatch(*this, *expression);
    --nesting;
  } else if (memory.state.alive) {
    stepLimit = 0;
  }
  if (expression->isGLValue())
    return value ? terms.convert(value, Scalar::Pointer)
                 : terms.unknown(Scalar::Pointer);
  // In C a comparison is an int.
  if (value && terms[value].type == Scalar::Bool && type->isIntegerType())
    return converted(*this, value, type);
  return value ? value : unknownOf(type);
}

} // namespace gpufeat::sites
