// The operations on terms, with the identities that keep constants constant
// and let two paths' conditions cancel where they meet.
#include "plugin/host/Terms.h"

namespace gpufeat::sites {

using enum Operation;

Term Terms::convert(Term value, Scalar type) {
  const Node &node = nodes[value];
  if (node.type == type)
    return value;
  if (node.operation == Constant) {
    const MaybeBits bits = gpufeat::convert(node.bits, node.type, type);
    return bits ? constant(*bits, type) : unknown(type);
  }
  if (type == Scalar::Bool)
    return negation(binary(Equal, value, constant(0, node.type)));
  if (type == Scalar::Pointer)
    return node.operation == Convert &&
                   nodes[node.operands[0]].type == Scalar::Pointer
               ? node.operands[0]
               : unknown(type);
  if (node.operation == Convert && !isReal(node.type) && !isReal(type)) {
    const Scalar source = nodes[node.operands[0]].type;
    if (!isReal(source) && byteSize(node.type) >= byteSize(type))
      return convert(node.operands[0], type);
  }
  return intern({Convert, type, {value}});
}

Term Terms::unary(Operation operation, Term value) {
  const Scalar type = nodes[value].type;
  if (const MaybeBits bits = constantOf(value)) {
    const MaybeBits result = compute(operation, type, type, *bits, 0);
    return result ? constant(*result, type) : unknown(type);
  }
  return intern({operation, type, {value}});
}

Term Terms::negation(Term condition) {
  const Node &node = nodes[condition];
  if (node.operation == Xor && constantOf(node.operands[1]) == 1)
    return node.operands[0];
  return binary(Xor, condition, truth(true));
}

Term Terms::binary(Operation operation, Term left, Term right) {
  const Scalar operandType = nodes[left].type;
  if (operandType == Scalar::Pointer)
    return operation == Add
               ? advance(left, right)
               : comparePointers(operation, left, convert(right, operandType));
  right = convert(right, operandType);
  const Scalar type =
      operation == Less || operation == Equal ? Scalar::Bool : operandType;
  const MaybeBits a = constantOf(left), b = constantOf(right);
  if (a && b) {
    const MaybeBits result = compute(operation, type, operandType, *a, *b);
    return result ? constant(*result, type) : unknown(type);
  }
  if (a && (operation == Add || operation == Multiply || operation == Equal ||
            operation == And || operation == Or || operation == Xor ||
            operation == Min || operation == Max))
    std::swap(left, right);
  if (!isReal(operandType))
    if (const Term simpler = simplified(operation, left, right))
      return simpler;
  return intern({operation, type, {left, right}});
}

Term Terms::simplified(Operation operation, Term left, Term right) {
  const Node &a = nodes[left];
  const MaybeBits b = constantOf(right);
  const bool logical = a.type == Scalar::Bool;
  switch (operation) {
  case Add:
  case Subtract:
    return simplifiedSum(operation, left, right);
  case Less:
  case Equal:
    return simplifiedComparison(operation, left, right);
  case Multiply:
    return b == 1 ? left : b == 0 ? right : kNoTerm;
  case Divide:
    return b == 1 ? left : kNoTerm;
  case Remainder: {
    if (b == 1)
      return constant(0, a.type);
    // A generator's raw output is far wider than any modulus in use.
    const Node &raw = a.operation == Convert ? nodes[a.operands[0]] : a;
    if (raw.operation == Random && constantOf(raw.operands[0]) == 0 &&
        constantOf(raw.operands[1]) >= INT32_MAX)
      return random(constant(0, a.type), right);
    return kNoTerm;
  }
  case And:
  case Or:
    if (left == right)
      return left;
    if (b == 0 || (logical && b))
      return (b == 0) == (operation == And) ? right : left;
    return logical && negation(left) == right ? truth(operation == Or)
                                              : kNoTerm;
  case Min:
    return left == right || (a.type == Scalar::I64 && b == INT64_MAX) ? left
                                                                      : kNoTerm;
  case Max:
    return left == right ? left : kNoTerm;
  default:
    return b == 0 && operation != Pow ? left : kNoTerm;
  }
}

Term Terms::simplifiedSum(Operation operation, Term left, Term right) {
  const Node &a = nodes[left];
  const MaybeBits b = constantOf(right);
  if (b == 0)
    return left;
  if (operation == Add)
    return b && a.operation == Add && constantOf(a.operands[1])
               ? binary(Add, a.operands[0], binary(Add, a.operands[1], right))
               : kNoTerm;
  if (left == right)
    return constant(0, a.type);
  if (b)
    return binary(Add, left, binary(Subtract, constant(0, a.type), right));
  return a.operation == Add && a.operands[0] == right ? a.operands[1] : kNoTerm;
}

Term Terms::simplifiedComparison(Operation operation, Term left, Term right) {
  if (left == right)
    return truth(operation == Equal);
  const Node &a = nodes[left];
  const MaybeBits b = constantOf(right);
  if (!b)
    return kNoTerm;
  if (a.operation == Select && constantOf(a.operands[1]) &&
      constantOf(a.operands[2]))
    return select(a.operands[0], binary(operation, a.operands[1], right),
                  binary(operation, a.operands[2], right));
  if (operation == Equal && a.operation == Convert &&
      nodes[a.operands[0]].type == Scalar::Bool && (*b == 0 || *b == 1))
    return *b ? a.operands[0] : negation(a.operands[0]);
  return kNoTerm;
}

/// `Subtract` gives bytes.
Term Terms::comparePointers(Operation operation, Term left, Term right) {
  const Node &a = nodes[left], &b = nodes[right];
  const Scalar type = operation == Subtract ? Scalar::I64 : Scalar::Bool;
  if (a.targets > 1 && b.targets > 1 && left != right)
    return unknown(type);
  if (a.operation == Select && left != right)
    return select(a.operands[0],
                  comparePointers(operation, a.operands[1], right),
                  comparePointers(operation, a.operands[2], right));
  if (b.operation == Select && left != right)
    return select(b.operands[0],
                  comparePointers(operation, left, b.operands[1]),
                  comparePointers(operation, left, b.operands[2]));
  const auto [leftBuffer, leftOffset] = split(left);
  const auto [rightBuffer, rightOffset] = split(right);
  if (leftBuffer == rightBuffer)
    return binary(operation, leftOffset, rightOffset);
  const auto distinct = [&](Term buffer) {
    return !buffer || nodes[buffer].allocated;
  };
  if (operation == Equal && distinct(leftBuffer) && distinct(rightBuffer))
    return truth(false);
  if (operation == Equal && (!leftBuffer || !rightBuffer)) {
    const Term buffer = std::max(leftBuffer, rightBuffer);
    return unknownAt(nodes[buffer].birth, -Bits{buffer}, type);
  }
  return unknown(type);
}

Term Terms::select(Term condition, Term then, Term otherwise) {
  const Scalar type = nodes[then].type;
  otherwise = convert(otherwise, type);
  if (const MaybeBits known = constantOf(condition))
    return *known ? then : otherwise;
  if (then == otherwise)
    return then;
  if (type == Scalar::Bool) {
    if (const MaybeBits known = constantOf(then))
      return *known ? binary(Or, condition, otherwise)
                    : binary(And, negation(condition), otherwise);
    if (const MaybeBits known = constantOf(otherwise))
      return *known ? binary(Or, negation(condition), then)
                    : binary(And, condition, then);
  }
  if (type == Scalar::Pointer) {
    const auto [buffer, offset] = split(then);
    const auto [otherBuffer, otherOffset] = split(otherwise);
    if (buffer && buffer == otherBuffer)
      return advance(buffer, select(condition, offset, otherOffset));
  }
  return intern({Select, type, {condition, then, otherwise}});
}

Term Terms::advance(Term pointer, Term bytes) {
  bytes = convert(bytes, Scalar::I64);
  const Node &node = nodes[pointer];
  if (constantOf(bytes) == 0 || node.operation == Constant)
    return pointer;
  if (node.operation == Select)
    return select(node.operands[0], advance(node.operands[1], bytes),
                  advance(node.operands[2], bytes));
  if (node.operation == Add)
    return advance(node.operands[0], binary(Add, node.operands[1], bytes));
  return node.operation == Buffer
             ? intern({Add, Scalar::Pointer, {pointer, bytes}})
             : unknown(Scalar::Pointer);
}

Term Terms::advanceBy(Term pointer, Bits bytes) {
  return bytes ? advance(pointer, constant(bytes)) : pointer;
}

std::pair<Term, Term> Terms::split(Term pointer) {
  const Node &node = nodes[pointer];
  if (node.operation == Add && node.type == Scalar::Pointer)
    return {node.operands[0], node.operands[1]};
  if (node.operation == Buffer)
    return {pointer, constant(0)};
  return {kNoTerm, constant(node.operation == Constant ? node.bits : 0)};
}

} // namespace gpufeat::sites
