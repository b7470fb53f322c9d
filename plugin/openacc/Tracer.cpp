// Runs directives, and the runtime routines that move data: finds the buffer
// and the bytes behind each item of a clause.
#include "plugin/openacc/Tracer.h"

#include "plugin/openacc/MathLibrary.h"

#include <llvm/Support/SaveAndRestore.h>

namespace gpufeat::openacc {
namespace {

using clang::QualType;
using llvm::dyn_cast;
using sites::kNoTerm;
using enum Operation;
using Kind = Directive::Kind;

/// `double a[n][m]` keeps its size as a parameter, though C forgets it.
QualType writtenType(const clang::Expr &expression) {
  const auto *name = dyn_cast<clang::DeclRefExpr>(&expression);
  const auto *parameter =
      name ? dyn_cast<clang::ParmVarDecl>(name->getDecl()) : nullptr;
  return parameter ? parameter->getOriginalType().getNonReferenceType()
                   : expression.getType();
}

bool isSized(QualType type) {
  return !type.isNull() && !type->isPointerType() && !type->isIncompleteType();
}

/// The directive that a routine stands for, with its one clause.
const Directive *directiveOfRoutine(llvm::StringRef name) {
  const auto make = [](Kind kind, DataClause clause, bool finalize = false) {
    return Directive{.kind = kind, .finalize = finalize, .items = {{clause}}};
  };
  using enum DataClause;
  static const std::map<llvm::StringRef, Directive> routines{
      {"copyin", make(Kind::EnterData, CopyIn)},
      {"pcopyin", make(Kind::EnterData, CopyIn)},
      {"create", make(Kind::EnterData, Create)},
      {"pcreate", make(Kind::EnterData, Create)},
      {"copyout", make(Kind::ExitData, CopyOut)},
      {"copyout_finalize", make(Kind::ExitData, CopyOut, true)},
      {"delete", make(Kind::ExitData, Delete)},
      {"delete_finalize", make(Kind::ExitData, Delete, true)},
      {"memcpy_to_device", make(Kind::Update, UpdateDevice)},
      {"memcpy_from_device", make(Kind::Update, UpdateHost)},
      {"update_device", make(Kind::Update, UpdateDevice)},
      {"update_self", make(Kind::Update, UpdateHost)}};
  if (!name.consume_front("acc_"))
    return nullptr;
  name.consume_front("present_or_");
  name.consume_back("_async");
  const auto found = routines.find(name);
  return found == routines.end() ? nullptr : &found->second;
}

} // namespace

Tracer::Tracer(const MarkedUnit &unit, const Regions &all, bool wholeFile)
    : in(unit.context, unit.code), directives(unit.directives),
      wholeFile(wholeFile), terms(in.terms) {
  in.observer = in.memory.observer = this;
  keepsGlobals = !wholeFile;
  for (const auto &[marker, region] : all)
    regions[marker] = &region;
}

Term Tracer::valueOf(const clang::Expr &operand) {
  const Term result = in.evaluate(&operand);
  const auto scalar = in.layouts.scalarOf(operand.getType());
  return scalar && operand.isGLValue() ? in.memory.load(result, *scalar)
                                       : result;
}

void Tracer::readSizes(const Construct &construct) {
  for (auto [size, factors] : llvm::zip(sizes, construct.directive->sizes)) {
    Term product = terms.constant(1);
    for (const Operand factor : factors)
      product =
          terms.binary(Multiply, product, valueOf(*construct.operand(factor)));
    // Inside a region, only a constant is known before the launch.
    if (!size && !factors.empty() &&
        (!regionBirth || terms.constantOf(product)))
      size = terms.binary(Max, product, terms.constant(1));
  }
}

void Tracer::recordItem(const Construct &construct, const ListItem &item) {
  const clang::Expr &base = *construct.operand(item.base);
  QualType type = writtenType(base);
  const bool isThis = llvm::isa<clang::CXXThisExpr>(base);
  // A pointer without a section is taken for what it points to.
  Term start =
      base.getType()->isPointerType() ? valueOf(base) : in.evaluate(&base);
  if (terms[start].type != Scalar::Pointer)
    return;
  if (isThis && item.sections.empty())
    type = type->getPointeeType();
  const bool scalar = type->isArithmeticType();
  Term count = terms.constant(1), pieces = count;
  for (const auto [index, section] : llvm::enumerate(item.sections)) {
    const clang::ArrayType *array = in.context.getAsArrayType(type);
    const QualType element =
        array ? array->getElementType() : type->getPointeeType();
    if (element.isNull() || (!section.length && !isSized(type))) {
      type = {};
      break;
    }
    if (index > 0 && !array)
      pieces = count;
    const Term size = in.bytesOf(element);
    const Term lower =
        section.lower
            ? terms.convert(valueOf(*construct.operand(*section.lower)),
                            Scalar::I64)
            : terms.constant(0);
    if (index == 0)
      start = terms.advance(start, terms.binary(Multiply, lower, size));
    count = terms.binary(
        Multiply, count,
        section.length
            ? valueOf(*construct.operand(*section.length))
            : terms.binary(Subtract,
                           terms.binary(Divide, in.bytesOf(type), size),
                           lower));
    type = element;
  }
  const bool sized =
      isSized(type) || (!type.isNull() && !item.sections.empty());
  const Term bytes =
      sized ? terms.binary(Multiply, count, in.bytesOf(type)) : kNoTerm;
  Term buffer = in.memory.firstTarget(start).first;
  if (const Term row = rowAddresses.lookup(buffer))
    buffer = in.memory.firstTarget(row).first;
  record({.kind = Event::Kind::Item,
          .name = item.name,
          .clause = item.clause,
          .scalar = scalar,
          .alwaysIn = item.alwaysIn,
          .alwaysOut = item.alwaysOut,
          .buffer = buffer,
          .start = start},
         {bytes, pieces});
}

void Tracer::recordImplicitItem(const Input &input, Term address) {
  const Term buffer = in.memory.firstTarget(address).first;
  const bool whole = isSized(input.declared) &&
                     (input.loads.empty() || input.declared->isArrayType());
  // An array of rows says only how long one of them is.
  const auto *parameter =
      llvm::dyn_cast_or_null<clang::ParmVarDecl>(input.variable);
  const bool onlyRow =
      !input.loads.empty() &&
      !(parameter && parameter->getOriginalType() == input.declared);
  record({.kind = Event::Kind::Item,
          .name = input.name,
          .clause = !input.declared.isNull() &&
                            in.context.getBaseElementType(input.declared)
                                .isConstQualified()
                        ? DataClause::CopyIn
                        : DataClause::Copy,
          .implicit = true,
          .scalar = whole && input.declared->isArithmeticType(),
          .buffer = buffer,
          .start = address},
         {whole && !onlyRow ? in.bytesOf(input.declared) : kNoTerm,
          terms.constant(1)});
}

void Tracer::runRegion(const Construct &construct,
                       const RegionKernels &region) {
  llvm::SmallVector<Term> arguments;
  for (const Input &input : region.inputs) {
    arguments.push_back(valueOf(input));
    if (input.isPointer)
      recordImplicitItem(input, arguments.back());
  }
  for (const clang::VarDecl *result : region.results)
    recordImplicitItem({sites::plainName(result).str(),
                        result,
                        {},
                        result->getType().getNonReferenceType()},
                       in.addressOf(*result));
  sizes = {};
  readSizes(construct);
  const auto guard = in.memory.state.guard;
  const std::size_t firstRecord = in.records.size();
  const llvm::SaveAndRestore birth(regionBirth, terms.nextSerial());
  const llvm::SaveAndRestore loops(keepsLoops, true);
  in.execute(construct.body);
  for (std::size_t mapping = 0; mapping < region.kernels.size(); ++mapping) {
    recordLaunch(region, mapping, arguments, firstRecord);
    in.records.back().guard = guard;
    events.back().directive = construct.directive;
    events.back().regionBirth = 0;
  }
}

void Tracer::recordEnd(std::size_t begin) {
  record({.kind = Event::Kind::End,
          .directive = eventOf(in.records[begin]).directive});
  in.records.back().guard = in.records[begin].guard;
}

/// The data of a `declare` stays until its block ends.
bool Tracer::executesDeclaring(const clang::CompoundStmt &block) {
  if (std::exchange(enteredBlock, nullptr) == &block ||
      llvm::none_of(block.body(), [&](const clang::Stmt *part) {
        const auto construct = constructOf(*part, directives);
        return construct && construct->directive->lastsToEndOfBlock;
      }))
    return false;
  const std::size_t outer = openDeclares.size();
  in.execute(enteredBlock = &block);
  while (openDeclares.size() > outer)
    recordEnd(openDeclares.pop_back_val());
  return true;
}

bool Tracer::executes(const clang::Stmt &statement) {
  if (const auto *block = dyn_cast<clang::CompoundStmt>(&statement))
    return executesDeclaring(*block);
  const auto construct = constructOf(statement, directives);
  if (!construct)
    return false;
  const Directive &directive = *construct->directive;
  if (regionBirth || directive.kind == Kind::Loop ||
      directive.kind == Kind::Atomic) {
    if (regionBirth)
      readSizes(*construct);
    in.execute(construct->body);
    return true;
  }
  if (directive.waits && !directive.async && !directive.condition)
    record({Event::Kind::Wait});
  if (directive.kind == Kind::Wait)
    return true;
  // Whether offloading pays is asked as if it were on. Only a condition that
  // changes from one iteration to the next belongs to the work.
  std::optional<sites::Condition> condition;
  if (directive.condition)
    if (const Term test = terms.convert(
            valueOf(*construct->operand(*directive.condition)), Scalar::Bool);
        terms[test].newestVariable ||
        (terms.constantOf(test) &&
         (in.frame->loops || directive.kind == Kind::Update)) ||
        (wholeFile && directive.isCompute()))
      condition = {test, statement.getBeginLoc()};
  const std::size_t first = in.records.size();
  record(
      {.kind = Event::Kind::Begin,
       .directive = &directive,
       .spellings = wholeFile ? decltype(Event::spellings)() : spellSizes()});
  for (const ListItem &item : directive.items)
    if (item.clause != DataClause::Private)
      recordItem(*construct, item);
  if (const RegionKernels *region = regions.lookup(construct->marker))
    runRegion(*construct, *region);
  else
    in.execute(construct->body);
  if (directive.lastsToEndOfBlock)
    openDeclares.push_back(first);
  else
    recordEnd(first);
  if (condition && directive.kind != Kind::Data)
    for (sites::Record &own : llvm::drop_begin(in.records, first))
      if (!own.incidental)
        own.guard.push_back(*condition);
  return true;
}

void Tracer::called(const sites::Call &call) {
  const llvm::StringRef name = sites::plainName(call.callee);
  if (llvm::is_contained(
          {"acc_wait", "acc_wait_all", "acc_async_wait", "acc_async_wait_all"},
          name))
    record({Event::Kind::Wait});
  // These have two addresses, and the one on the GPU counts.
  const bool copies = name.starts_with("acc_memcpy");
  if (const Directive *directive = directiveOfRoutine(name);
      directive && call.arguments.size() >= 2U + copies) {
    const Term start = call.arguments[name.contains("from_device")];
    const Term buffer = in.memory.firstTarget(start).first;
    record({.kind = Event::Kind::Begin, .directive = directive});
    record({.kind = Event::Kind::Item,
            .name = in.memory.info(buffer).name,
            .clause = directive->items[0].clause,
            .buffer = buffer,
            .start = start},
           {terms.convert(call.arguments[1 + copies], Scalar::I64),
            terms.constant(1)});
    record({.kind = Event::Kind::End, .directive = directive});
    return;
  }
  const auto isComplex = [](QualType type) {
    return sites::plainName(type.getNonReferenceType()->getAsCXXRecordDecl()) ==
           "complex";
  };
  if (!wholeFile &&
      (isComplex(call.type) ||
       (!call.sources.empty() && isComplex(call.sources[0]->getType())))) {
    const char *spelling =
        clang::getOperatorSpelling(call.callee->getOverloadedOperator());
    record({.kind = Event::Kind::Compute,
            .value = terms.unknown(Scalar::F64),
            .operations = operationsOfComplex(spelling ? spelling : name)});
    return;
  }
  const auto type = in.layouts.scalarOf(call.type.getNonReferenceType());
  if (wholeFile || !type || !isReal(*type) || call.arguments.empty() ||
      llvm::all_of(call.arguments,
                   [&](Term argument) { return terms.constantOf(argument); }))
    return;
  if (const offload::Operations operations =
          operationsOfCall(name, type == Scalar::F64);
      operations.count() > 0)
    record({.kind = Event::Kind::Compute,
            .value = terms.unknown(*type),
            .operations = operations});
}

} // namespace gpufeat::openacc
