// Models of the library's vectors, smart pointers, std::function and uniform
// distributions, on the layouts that `Layouts` gives them.
#include "plugin/host/Interpreter.h"

#include <clang/AST/DeclTemplate.h>

namespace gpufeat::sites {
namespace {

using namespace clang;
using enum Operation;

const CXXRecordDecl *classOfArgument(const Call &call, unsigned index) {
  return index < call.sources.size()
             ? call.sources[index]->getType()->getAsCXXRecordDecl()
             : nullptr;
}

bool setsWhole(const CXXMethodDecl &method) {
  return isa<CXXConstructorDecl>(method) ||
         method.getOverloadedOperator() == OO_Equal;
}

/// Returns a pointer, or an iterator or a device pointer that holds just one.
Term returnPointer(Interpreter &in, const Call &call, Term pointer) {
  if (call.resultAddress)
    in.memory.store(call.resultAddress, pointer);
  return pointer;
}

class VectorModel {
public:
  VectorModel(Interpreter &in, const Call &call, const CXXMethodDecl &method)
      : in(in), terms(in.terms), memory(in.memory), call(call), method(method),
        element(elementTypeOf(*method.getParent())),
        stride(terms.constant(in.layouts.sizeOf(element))) {}

  Term run() {
    const StringRef name = plainName(&method);
    const std::size_t count = call.arguments.size();
    if (name == "size")
      return size(call.self);
    if (name == "empty")
      return terms.binary(Equal, size(call.self), terms.constant(0));
    if (setsWhole(method) || name == "assign") {
      assign();
      return call.self;
    }
    if (name == "resize" && count > 0)
      resize(call.arguments[0]);
    else if (name == "clear")
      replace(terms.constant(0));
    else if (name == "push_back" || name == "emplace_back")
      append();
    else if (name == "swap" && count == 1)
      swap();
    else if (name != "reserve" && name != "shrink_to_fit")
      return access(name);
    return in.unknownOf(call.type);
  }

private:
  Term data(Term vector) { return memory.load(vector, Scalar::Pointer); }
  Term size(Term vector) {
    return memory.load(terms.advanceBy(vector, kVectorSizeOffset), Scalar::U64);
  }
  Term bytesOf(Term count) { return terms.binary(Multiply, stride, count); }
  Term at(Term index) { return terms.advance(data(call.self), bytesOf(index)); }

  void setSize(Term count) {
    memory.store(terms.advanceBy(call.self, kVectorSizeOffset),
                 terms.convert(count, Scalar::U64));
    if (const Term buffer = data(call.self); terms[buffer].operation == Buffer)
      memory.edit(buffer).bytes = bytesOf(size(call.self));
  }

  Term replace(Term count) {
    const Term buffer = memory.allocateHeap(kNoTerm);
    memory.store(call.self, buffer);
    setSize(count);
    return buffer;
  }

  /// With the second argument, or with zeros.
  void fillWhole(Term count) {
    const Term buffer = replace(count);
    const auto scalar = in.layouts.scalarOf(element);
    if (!scalar || element->isBooleanType())
      return;
    const bool given = call.arguments.size() > 1 && !classOfArgument(call, 1);
    const Term value = given ? terms.convert(in.argumentValue(call, 1), *scalar)
                             : terms.constant(0, *scalar);
    memory.fill(buffer, count, value);
    memory.edit(buffer).zeroed = terms.constantOf(value) == 0;
  }

  void assign() {
    const CXXRecordDecl *source = classOfArgument(call, 0);
    if (call.arguments.empty() || plainName(source) == "allocator") {
      replace(terms.constant(0));
    } else if (in.layouts.kindOf(source) == ClassKind::Vector ||
               plainName(source) == "initializer_list") {
      const Term from = data(call.arguments[0]),
                 count = size(call.arguments[0]);
      const Term buffer = replace(count);
      if (in.context.hasSameUnqualifiedType(elementTypeOf(*source), element))
        memory.copyBytes(buffer, from, bytesOf(count));
    } else if (!call.sources.empty() &&
               call.sources[0]->getType()->isIntegerType()) {
      fillWhole(in.argumentValue(call, 0));
    } else {
      replace(terms.unknown(Scalar::U64));
    }
  }

  void resize(Term count) {
    if (terms.constantOf(size(call.self)) == 0)
      return fillWhole(count);
    memory.forget(data(call.self));
    setSize(count);
  }

  void append() {
    const Term count = size(call.self), place = at(count);
    const auto scalar = in.layouts.scalarOf(element);
    if (call.sources.size() == 1 && scalar)
      memory.store(place, terms.convert(in.argumentValue(call, 0), *scalar));
    else if (call.sources.size() == 1 &&
             in.context.hasSameUnqualifiedType(call.sources[0]->getType(),
                                               element))
      memory.copy(place, call.arguments[0], element);
    else
      memory.forget(place, stride);
    setSize(terms.binary(Add, count, terms.constant(1)));
  }

  void swap() {
    const QualType type = method.getFunctionObjectParameterType();
    const Term spare = in.temporary(type);
    memory.copy(spare, call.self, type);
    memory.copy(call.self, call.arguments[0], type);
    memory.copy(call.arguments[0], spare, type);
  }

  Term access(StringRef name) {
    const bool indexes =
        name == "at" || method.getOverloadedOperator() == OO_Subscript;
    if (name == "at" && in.handling != Interpreter::Handling::Stops)
      in.branch(
          terms.binary(Less, call.arguments[0], size(call.self)),
          in.innermostTry, [] {}, [&] { in.throwException({}); });
    if (!element->isBooleanType()) {
      if (name == "data" || name == "begin" || name == "cbegin")
        return returnPointer(in, call, data(call.self));
      if (name == "end" || name == "cend")
        return returnPointer(in, call, at(size(call.self)));
      if (call.type->isReferenceType() && indexes)
        return at(call.arguments[0]);
      if (call.type->isReferenceType() && (name == "front" || name == "back"))
        return name == "front" ? data(call.self)
                               : at(terms.binary(Subtract, size(call.self),
                                                 terms.constant(1)));
    }
    if (!indexes && !name.ends_with("begin") && !name.ends_with("end"))
      return kNoTerm;
    // A proxy or a foreign iterator may write the elements, but not the size.
    memory.forget(data(call.self));
    return in.unknownOf(call.type);
  }

  Interpreter &in;
  Terms &terms;
  Memory &memory;
  const Call &call;
  const CXXMethodDecl &method;
  QualType element;
  Term stride;
};

Term modelHandle(Interpreter &in, const Call &call,
                 const CXXMethodDecl &method) {
  Terms &terms = in.terms;
  const StringRef name = plainName(&method);
  if (setsWhole(method) || name == "reset") {
    const CXXRecordDecl *source = classOfArgument(call, 0);
    Term pointer = terms.constant(0, Scalar::Pointer);
    if (source)
      pointer = in.layouts.kindOf(source) == ClassKind::Handle
                    ? in.memory.load(call.arguments[0], Scalar::Pointer)
                    : terms.unknown(Scalar::Pointer);
    else if (!call.arguments.empty())
      pointer = terms.convert(in.argumentValue(call, 0), Scalar::Pointer);
    in.memory.store(call.self, pointer);
    if (call.arguments.size() > 1) // A deleter.
      in.exposeTo({.callee = &method, .arguments = {call.arguments[1]}},
                  /*isOtherFile=*/false);
    return call.self;
  }
  const Term pointer = in.memory.load(call.self, Scalar::Pointer);
  const OverloadedOperatorKind kind = method.getOverloadedOperator();
  if (call.type->isBooleanType() && isa<CXXConversionDecl>(method))
    return terms.convert(pointer, Scalar::Bool);
  if (in.layouts.scalarOf(call.type) != Scalar::Pointer)
    return kNoTerm;
  if (kind == OO_Subscript)
    return terms.advance(pointer,
                         terms.binary(Multiply,
                                      terms.constant(in.layouts.sizeOf(
                                          call.type->getPointeeType())),
                                      call.arguments[0]));
  return name == "get" || kind == OO_Arrow || kind == OO_Star ? pointer
                                                              : kNoTerm;
}

Term modelStdFunction(Interpreter &in, const Call &call,
                      const CXXMethodDecl &method) {
  if (method.getOverloadedOperator() == OO_Call)
    return in.invokeCallable(in.memory.load(call.self, Scalar::Pointer),
                             nullptr, call);
  if (!setsWhole(method) || call.sources.size() != 1)
    return kNoTerm;
  const CXXRecordDecl *source = classOfArgument(call, 0);
  Term target = in.argumentValue(call, 0);
  if (in.layouts.kindOf(source) == ClassKind::Function) {
    target = in.memory.load(target, Scalar::Pointer);
  } else if (source) {
    target = in.memory.allocateHeap(kNoTerm);
    in.memory.info(target).dynamicClass = source;
    for (const CXXMethodDecl *member : source->methods())
      if (member->getOverloadedOperator() == OO_Call)
        in.wrapped.insert(member);
    in.memory.copy(target, call.arguments[0], call.sources[0]->getType());
  }
  in.memory.store(call.self, in.terms.convert(target, Scalar::Pointer));
  return call.self;
}

Term modelDistribution(Interpreter &in, const Call &call,
                       const CXXMethodDecl &method) {
  Terms &terms = in.terms;
  const auto type = in.layouts.scalarOf(elementTypeOf(*method.getParent()));
  if (!type)
    return kNoTerm;
  const Term upper = terms.advanceBy(call.self, byteSize(*type));
  if (isa<CXXConstructorDecl>(method) &&
      (call.arguments.size() == 2 ||
       (call.arguments.empty() && isReal(*type)))) {
    const bool given = !call.arguments.empty();
    in.memory.store(call.self,
                    given ? call.arguments[0] : terms.number(0, *type));
    in.memory.store(upper, given ? call.arguments[1] : terms.number(1, *type));
    return call.self;
  }
  if (method.getOverloadedOperator() != OO_Call || call.arguments.size() != 1)
    return kNoTerm;
  const Term low = in.memory.load(call.self, *type),
             high = in.memory.load(upper, *type);
  if (isReal(*type))
    return terms.random(low, high);
  return terms.convert(terms.random(terms.convert(low, Scalar::I64),
                                    terms.binary(Add, terms.constant(1), high)),
                       *type);
}

} // namespace

Term Interpreter::modelMethod(const Call &call, const CXXMethodDecl &method) {
  if (!call.self || method.isStatic())
    return kNoTerm;
  switch (layouts.kindOf(method.getParent())) {
  case ClassKind::Vector:
    return VectorModel(*this, call, method).run();
  case ClassKind::Handle:
    return modelHandle(*this, call, method);
  case ClassKind::Function:
    return modelStdFunction(*this, call, method);
  case ClassKind::Distribution:
    return modelDistribution(*this, call, method);
  default:
    break;
  }
  if (plainName(method.getParent()) == "mersenne_twister_engine" &&
      method.getOverloadedOperator() == OO_Call)
    if (const auto *engine =
            dyn_cast<ClassTemplateSpecializationDecl>(method.getParent());
        engine && engine->getTemplateArgs()[1].getAsIntegral() == 32)
      return terms.convert(
          terms.random(terms.constant(0), terms.constant(Bits{1} << 32)),
          layouts.scalarOf(call.type).value_or(Scalar::U64));
  return kNoTerm;
}

} // namespace gpufeat::sites
