// Models of the free functions of the C and C++ libraries: memory, arithmetic,
// random numbers, options, and the algorithms that fill a range.
#include "plugin/host/Interpreter.h"

#include <llvm/ADT/StringSwitch.h>

namespace gpufeat::sites {
namespace {

using namespace clang;
using enum Operation;

bool isOneOf(StringRef name, std::initializer_list<StringRef> names) {
  return llvm::is_contained(names, name);
}

std::optional<Operation> mathOperation(StringRef name) {
  return llvm::StringSwitch<std::optional<Operation>>(name)
      .Case("ceil", Ceil)
      .Case("floor", Floor)
      .Cases({"round", "lround", "llround"}, Round)
      .Case("sqrt", Sqrt)
      .Case("cbrt", Cbrt)
      .Case("log", Log)
      .Case("log2", Log2)
      .Case("log10", Log10)
      .Case("exp", Exp)
      .Cases({"pow", "exp2"}, Pow)
      .Case("fmod", Remainder)
      .Cases({"min", "fmin", "umin"}, Min)
      .Cases({"max", "fmax", "umax", "abs", "fabs", "labs", "llabs"}, Max)
      .Default(std::nullopt);
}

Term modelMath(Interpreter &in, const Call &call, StringRef name) {
  Terms &terms = in.terms;
  if (!mathOperation(name))
    name.consume_back("f");
  const auto operation = mathOperation(name);
  const QualType type = call.type.getNonReferenceType();
  const auto result = in.layouts.scalarOf(type);
  if (!operation || !result || *result == Scalar::Pointer ||
      llvm::any_of(call.sources, [](auto *source) {
        return !source->getType()->isArithmeticType();
      }))
    return kNoTerm;
  const Scalar working =
      isReal(*result) || *operation == Min || *operation == Max ? *result
                                                                : Scalar::F64;
  const auto operand = [&](unsigned index) {
    return terms.convert(in.argumentValue(call, index), working);
  };
  Term value = kNoTerm;
  if (name.ends_with("abs"))
    value = terms.binary(
        Max, operand(0),
        terms.binary(Subtract, terms.number(0, working), operand(0)));
  else if (name == "exp2")
    value = terms.binary(Pow, terms.number(2, working), operand(0));
  else if (operandCount(*operation) == 1)
    value = terms.unary(*operation, operand(0));
  else
    value = terms.binary(*operation, operand(0), operand(1));
  value = terms.convert(value, *result);
  if (!call.type->isReferenceType())
    return value;
  const Term address = in.temporary(type);
  in.memory.store(address, value);
  return address;
}

/// The pointer that a contiguous iterator is, and the type of its elements.
std::pair<Term, QualType> rangeEnd(Interpreter &in, const Call &call,
                                   unsigned index) {
  const QualType type = call.sources[index]->getType();
  if (type->isPointerType())
    return {call.arguments[index], type->getPointeeType()};
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (plainName(record) != "__normal_iterator")
    return {};
  return {in.memory.load(call.arguments[index], Scalar::Pointer),
          elementTypeOf(*record)->getPointeeType()};
}

/// Runs a generator in a loop, since it may keep a state of its own.
void generate(Interpreter &in, const Call &call, Term begin, Term count,
              QualType element) {
  Terms &terms = in.terms;
  const CXXRecordDecl *closure =
      call.sources[2]->getType()->getAsCXXRecordDecl();
  const Scalar type = *in.layouts.scalarOf(element);
  in.repeat(count, [&](Term index) {
    in.memory.store(
        terms.advance(begin, terms.binary(Multiply, index,
                                          terms.constant(byteSize(type)))),
        in.invokeCallable(call.arguments[2], closure, {.type = element}));
  });
}

Term modelAlgorithm(Interpreter &in, const Call &call, StringRef name) {
  Terms &terms = in.terms;
  if (call.arguments.size() != 3 ||
      !isOneOf(name,
               {"fill", "fill_n", "iota", "copy", "generate", "generate_n"}))
    return kNoTerm;
  const auto [begin, element] = rangeEnd(in, call, 0);
  const auto type = begin ? in.layouts.scalarOf(element) : std::nullopt;
  if (!type)
    return kNoTerm;
  const Term size = terms.constant(byteSize(*type));
  const Term count =
      name.ends_with("_n")
          ? terms.convert(call.arguments[1], Scalar::I64)
          : terms.binary(
                Divide,
                terms.binary(Subtract, rangeEnd(in, call, 1).first, begin),
                size);
  if (name == "copy") {
    const auto [target, targetElement] = rangeEnd(in, call, 2);
    if (!target || in.layouts.scalarOf(targetElement) != type)
      return kNoTerm;
    in.memory.copyBytes(target, begin, terms.binary(Multiply, count, size));
  } else if (name.starts_with("generate")) {
    generate(in, call, begin, count, element);
  } else {
    Term value = in.argumentValue(call, 2);
    if (name == "iota")
      value = terms.binary(Add, value, in.memory.index);
    in.memory.fill(begin, count, terms.convert(value, *type));
  }
  return in.unknownOf(call.type);
}

Term modelMemory(Interpreter &in, const Call &call, StringRef name) {
  Terms &terms = in.terms;
  const auto &arguments = call.arguments;
  const auto is = [&](std::size_t count,
                      std::initializer_list<StringRef> names) {
    return arguments.size() == count && isOneOf(name, names);
  };
  if (is(1, {"malloc", "alloca"}) || is(2, {"aligned_alloc", "memalign"}))
    return in.memory.allocateHeap(arguments.back());
  if (is(2, {"fopen", "realloc"}))
    return in.memory.allocateHeap(kNoTerm);
  if (is(2, {"calloc"})) {
    const Term bytes = terms.binary(Multiply, arguments[0], arguments[1]);
    const Term buffer = in.memory.allocateHeap(bytes);
    in.memory.fill(buffer, bytes, terms.constant(0, Scalar::U8));
    in.memory.edit(buffer).zeroed = true;
    return buffer;
  }
  if (is(3, {"posix_memalign"})) {
    in.memory.store(arguments[0], in.memory.allocateHeap(arguments[2]));
    return terms.constant(0, Scalar::I32);
  }
  if (is(3, {"memset"}))
    in.memory.fill(arguments[0], arguments[2],
                   terms.convert(arguments[1], Scalar::U8));
  else if (is(3, {"memcpy", "memmove"}))
    in.memory.copyBytes(arguments[0], arguments[1], arguments[2]);
  else if (is(1, {"raw_pointer_cast", "device_pointer_cast"}) &&
           call.resultAddress)
    in.memory.store(call.resultAddress, in.argumentValue(call, 0));
  else if (is(1, {"raw_pointer_cast"}))
    return call.sources[0]->getType()->isPointerType()
               ? in.argumentValue(call, 0)
               : in.memory.load(arguments[0], Scalar::Pointer);
  else if (!is(1,
               {"move", "forward", "addressof", "__addressof", "as_const"}) &&
           !is(2, {"expect"}))
    return kNoTerm;
  return arguments[0];
}

} // namespace

Term Interpreter::modelFunction(const Call &call, StringRef name) {
  if (name.empty() || call.sources.size() != call.arguments.size())
    return kNoTerm;
  name.consume_front("__builtin_");
  if (isOneOf(name, {"printf", "fprintf", "free", "fwrite", "fflush", "fclose",
                     "atoi", "atol", "atof"}))
    return unknownOf(call.type);
  const auto result = layouts.scalarOf(call.type);
  if (result && call.arguments.empty()) {
    constexpr double kRandomRange = 0x1p31;
    if (isOneOf(name, {"rand", "random", "lrand48"}))
      return terms.convert(
          terms.random(terms.constant(0),
                       terms.number(kRandomRange, Scalar::I64)),
          *result);
    if (name == "drand48")
      return terms.random(terms.number(0, *result), terms.number(1, *result));
  }
  if (result && isOneOf(name, {"getopt", "getopt_long", "getopt_long_only"}))
    return terms.commandLine(*result, -1);
  if (name == "getenv")
    return terms.select(terms.commandLine(Scalar::Bool, 0), terms.allocation(),
                        terms.constant(0, Scalar::Pointer));
  for (const auto model : {modelMemory, modelMath, modelAlgorithm})
    if (const Term value = model(*this, call, name))
      return value;
  return kNoTerm;
}

} // namespace gpufeat::sites
