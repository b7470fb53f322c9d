// Reads a launch in any of its spellings into a record, and lets the kernel
// overwrite what it may.
#include "plugin/host/Interpreter.h"

#include <clang/AST/Attr.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Basic/TargetInfo.h>

namespace gpufeat::sites {
namespace {

using namespace clang;
using enum Operation;

/// The addresses of two `dim3`s, and the shared bytes.
struct Configuration {
  Term grid = kNoTerm, block = kNoTerm, sharedBytes = kNoTerm;
  std::vector<Term> cluster;
  bool cooperative = false;
};

/// From an array of `cudaLaunchAttribute`.
void readAttributes(Interpreter &in, Term array, Bits count,
                    Configuration &configuration) {
  constexpr Bits kAttributeBytes = 72, kValueOffset = 8, kMostAttributes = 16;
  constexpr Bits kCooperative = 2, kClusterDimension = 4;
  for (Bits index = 0; index < std::min(count, kMostAttributes); ++index) {
    const auto load = [&](Bits offset) {
      return in.memory.load(
          in.terms.advanceBy(array, index * kAttributeBytes + offset),
          Scalar::U32);
    };
    const MaybeBits id = in.terms.constantOf(load(0));
    if (id == kCooperative)
      configuration.cooperative = in.terms.constantOf(load(kValueOffset)) > 0;
    else if (id == kClusterDimension)
      configuration.cluster = {load(kValueOffset), load(kValueOffset + 4),
                               load(kValueOffset + 8)};
  }
}

/// From a `cudaLaunchConfig_t`.
Configuration readConfiguration(Interpreter &in, const Expr &pointer) {
  const Term address = in.evaluate(&pointer);
  Configuration configuration;
  Term attributes = kNoTerm;
  for (const Field &field :
       in.layouts.layoutOf(pointer.getType()->getPointeeType()).fields) {
    const Term place = in.terms.advanceBy(address, field.offset);
    if (field.path == ".gridDim.x")
      configuration.grid = place;
    else if (field.path == ".blockDim.x")
      configuration.block = place;
    else if (field.path == ".dynamicSmemBytes")
      configuration.sharedBytes = in.memory.load(place, field.type);
    else if (field.path == ".attrs")
      attributes = in.memory.load(place, field.type);
    else if (field.path == ".numAttrs" && attributes)
      readAttributes(
          in, attributes,
          in.terms.constantOf(in.memory.load(place, field.type)).value_or(0),
          configuration);
  }
  return configuration;
}

SitePath geometryOf(Interpreter &in, const Configuration &configuration) {
  const auto named = [&](const std::string &name, Term value) {
    return in.memory.nameAs(name, value, kAnonymous - 1, /*fleeting=*/false);
  };
  const auto axis = [&](const char *name, Term address, unsigned index) {
    return named(
        std::string(name) + '.' + "xyz"[index],
        address ? in.memory.load(in.terms.advanceBy(
                                     address, index * byteSize(Scalar::U32)),
                                 Scalar::U32)
                : in.terms.unknown(Scalar::U32));
  };
  SitePath path;
  path.cluster = configuration.cluster;
  path.cooperative = configuration.cooperative;
  for (unsigned index = 0; index < 3; ++index) {
    path.grid[index] = axis("gridDim", configuration.grid, index);
    path.block[index] = axis("blockDim", configuration.block, index);
  }
  path.sharedBytes =
      named("dynamicSmemBytes", configuration.sharedBytes
                                    ? configuration.sharedBytes
                                    : in.terms.unknown(Scalar::U64));
  return path;
}

/// The fill of a buffer, as elements of the type that the kernel reads.
std::optional<HostFill> fillOf(Interpreter &in, Term buffer, QualType pointee) {
  Terms &terms = in.terms;
  const auto region = in.memory.regionOf(buffer);
  if (!region)
    return std::nullopt;
  Term element = region->element, elements = region->elements;
  const Scalar stored = terms[element].type;
  const Term filled =
      terms.binary(Multiply, elements, terms.constant(byteSize(stored)));
  const MaybeBits constant = terms.constantOf(element);
  if (constant != 0) {
    if (pointee.isNull())
      return std::nullopt;
    const auto &fields =
        in.layouts.layoutOf(in.context.getBaseElementType(pointee)).fields;
    // A class of 16 bits is a float of its own kind, such as __half.
    if (fields.empty() ||
        (pointee->isRecordType() && byteSize(fields[0].type) == 2) ||
        llvm::any_of(fields,
                     [&](auto &field) { return field.type != fields[0].type; }))
      return std::nullopt;
    const Scalar read = fields[0].type;
    if (constant && byteSize(stored) == 1) {
      constexpr std::uint64_t kEveryByte = 0x0101010101010101;
      element = terms.constant(
          fromStorage((*constant & 0xff) * kEveryByte, read), read);
      elements = terms.binary(Divide, filled, terms.constant(byteSize(read)));
    } else if (byteSize(stored) != byteSize(read) ||
               isReal(stored) != isReal(read)) {
      return std::nullopt;
    }
  }
  const BufferInfo &about = in.memory.info(buffer);
  const Term bytes = about.declared
                         ? terms.constant(in.layouts.sizeOf(about.type))
                         : in.memory.object(buffer).bytes;
  Term valid =
      terms.binary(And, region->valid,
                   terms.binary(Equal, region->offset, terms.constant(0)));
  // Kernels seldom read more of a constant table than the host has set.
  if (bytes && !about.global)
    valid = terms.binary(And, valid,
                         terms.negation(terms.binary(Less, filled, bytes)));
  if (terms.constantOf(valid) == 0 || terms[element].type == Scalar::Pointer ||
      terms[element].operation == Unknown)
    return std::nullopt;
  return HostFill{0,       0,        "",    in.memory.index,
                  element, elements, valid, in.locate(region->origin)};
}

/// Adds what the host put into a buffer: a struct or a single number field by
/// field, and an array by its pattern. `where` says which buffer it is to the
/// kernel.
void addContents(Interpreter &in, SitePath &path, Term buffer, QualType type,
                 HostField where) {
  constexpr std::size_t kMaxFields = 96;
  const Object &object = in.memory.object(buffer);
  const bool isOneObject =
      !type.isNull() && !type->isArrayType() && !object.cells.empty() &&
      object.cells.back().offset <
          std::min<Bits>(in.layouts.sizeOf(type), kMaxFieldPlace);
  const bool holdsPointers = llvm::any_of(object.cells, [&](const Cell &cell) {
    return in.terms[cell.value].type == Scalar::Pointer;
  });
  if (((isOneObject && (type->isRecordType() || !where.variable.empty())) ||
       holdsPointers) &&
      object.cells.size() <= kMaxFields) {
    for (const auto &[place, value] : object.cells)
      if (place < kMaxFieldPlace)
        path.fields.push_back({where.parameter, where.offset, where.variable,
                               static_cast<unsigned>(place), value});
  } else if (auto fill = fillOf(in, buffer, type)) {
    fill->parameter = where.parameter;
    fill->offset = where.offset;
    fill->variable = std::move(where.variable);
    path.fills.push_back(std::move(*fill));
  }
}

void addArgument(Interpreter &in, SitePath &path, const FunctionDecl &kernel,
                 unsigned index, Term address,
                 llvm::SmallVectorImpl<Term> &written) {
  const ParmVarDecl &parameter = *kernel.getParamDecl(index);
  const std::string name = plainName(&parameter).str();
  for (const Field &field : in.layouts.layoutOf(parameter.getType()).fields) {
    const auto offset = static_cast<unsigned>(field.offset);
    const Term value =
        in.memory.load(in.terms.advanceBy(address, offset), field.type);
    path.arguments.push_back({index, offset,
                              field.type == Scalar::Pointer || name.empty()
                                  ? value
                                  : in.memory.nameAs(name + field.path, value,
                                                     kAnonymous - 1, false)});
    if (field.type != Scalar::Pointer)
      continue;
    const QualType pointee =
        field.declared.isNull() ? QualType() : field.declared->getPointeeType();
    if (in.terms[value].operation == Buffer)
      addContents(in, path, value, pointee, {index, offset});
    const bool constant = !pointee.isNull() && pointee.isConstQualified();
    if (!constant &&
        !(field.path.empty() && in.code.onlyReadsThrough(kernel, index)))
      written.push_back(value);
    in.memory.forgetPointees(value);
  }
}

void addAllocatedBytes(Interpreter &in, SitePath &path) {
  llvm::SmallSetVector<Term, 8> buffers;
  for (const ArgumentPiece &piece : path.arguments)
    if (in.terms[piece.value].operation == Buffer &&
        in.memory.info(piece.value).onDevice)
      buffers.insert(piece.value);
  for (const Term buffer : buffers)
    if (const Term bytes = in.memory.object(buffer).bytes)
      path.allocatedBytes =
          path.allocatedBytes
              ? in.terms.binary(Add, *path.allocatedBytes, bytes)
              : bytes;
}

void record(Interpreter &in, const CallExpr &call, const FunctionDecl *kernel,
            SitePath path,
            llvm::function_ref<Term(unsigned)> addressOfArgument) {
  llvm::SmallVector<Term> written;
  for (unsigned index = 0; kernel && index < kernel->getNumParams(); ++index)
    addArgument(in, path, *kernel, index, addressOfArgument(index), written);
  addAllocatedBytes(in, path);
  for (const Term buffer : in.deviceVariables) {
    const VarDecl &variable = *in.memory.info(buffer).global;
    addContents(in, path, buffer, variable.getType(),
                {.variable = in.mangle(variable)});
    in.memory.forgetPointees(buffer);
    if (!variable.hasAttr<CUDAConstantAttr>())
      written.push_back(buffer);
  }
  for (const Term pointer : written)
    in.memory.forEachTarget(
        pointer, [&](Term buffer, Term) { in.memory.forget(buffer); });
  if (kernel && in.code.optsIn(*kernel) && in.frame)
    path.sharedLimit = in.memory.load(in.sharedLimitOf(*kernel), Scalar::I32);
  if (in.memory.state.alive)
    in.records.push_back({.call = &call,
                          .kernel = kernel,
                          .guard = in.memory.state.guard,
                          .path = std::move(path),
                          .function = in.frame ? in.frame->function : nullptr});
}

/// The address of an argument, converted to a parameter's type.
Term spill(Interpreter &in, const Call &call, unsigned index, QualType type) {
  if (index >= call.arguments.size())
    return in.terms.unknown(Scalar::Pointer);
  const auto scalar = in.layouts.scalarOf(type);
  if (!scalar)
    return in.context.hasSameUnqualifiedType(type,
                                             call.sources[index]->getType())
               ? call.arguments[index]
               : in.terms.unknown(Scalar::Pointer);
  const Term address = in.temporary(type);
  in.memory.store(address,
                  in.terms.convert(in.argumentValue(call, index), *scalar));
  return address;
}

} // namespace

Interpreter::Interpreter(ASTContext &context, const HostCode &code)
    : context(context), code(code), layouts(context),
      memory(terms, layouts, context.getSourceManager()),
      mangler(context.createMangleContext(context.getLangOpts().CUDAIsDevice
                                              ? nullptr
                                              : context.getAuxTargetInfo())) {}

void Interpreter::launch(const CallExpr &call) {
  const StringRef name = plainName(call.getDirectCallee());
  ArrayRef<const Expr *> operands(call.getArgs(), call.getNumArgs());
  const Expr *function = call.getCallee(), *argumentArray = nullptr;
  Configuration configuration;
  if (const auto *chevrons = dyn_cast<CUDAKernelCallExpr>(&call)) {
    const CallExpr *values = chevrons->getConfig();
    if (values && values->getNumArgs() >= 3)
      configuration = {evaluate(values->getArg(0)), evaluate(values->getArg(1)),
                       evaluate(values->getArg(2))};
  } else if (name.starts_with("cudaLaunchKernelEx")) {
    configuration = readConfiguration(*this, *operands.consume_front());
    function = operands.consume_front();
    if (name.ends_with("C") && !operands.empty())
      argumentArray = operands.consume_front();
  } else {
    configuration = {evaluate(operands[1]), evaluate(operands[2]),
                     evaluate(operands[4])};
    configuration.cooperative = name == "cudaLaunchCooperativeKernel";
    function = operands[0];
    argumentArray = operands[3];
    operands = {};
  }
  memory.here = call.getBeginLoc();
  const SitePath geometry = geometryOf(*this, configuration);
  Call given{.sources = operands};
  for (const Expr *operand : operands)
    given.arguments.push_back(evaluate(operand));
  const Term array = argumentArray ? evaluate(argumentArray) : kNoTerm;
  forEachChoice(
      terms.convert(evaluate(function), Scalar::Pointer), [&](Term target) {
        const FunctionDecl *kernel = memory.info(target).function;
        if (kernel && !kernel->hasAttr<CUDAGlobalAttr>())
          kernel = nullptr;
        if (kernel && kernel->getDefinition())
          kernel = kernel->getDefinition();
        for (const FunctionDecl *candidate : code.pointedTo)
          if (!kernel && candidate->hasAttr<CUDAGlobalAttr>())
            expose(*candidate,
                   "through the pointer on line " +
                       std::to_string(locate(call.getBeginLoc()).line));
        record(*this, call, kernel, geometry, [&](unsigned index) {
          return array ? memory.load(
                             terms.advanceBy(array,
                                             index * byteSize(Scalar::Pointer)),
                             Scalar::Pointer)
                       : spill(*this, given, index,
                               kernel->getParamDecl(index)->getType());
        });
      });
}

Term Interpreter::sharedLimitOf(const FunctionDecl &kernel) {
  // Any number that is the kernel's alone will do for its place.
  return terms.advanceBy(sharedLimits,
                         Bits{addressOf(kernel)} * byteSize(Scalar::I32));
}

void Interpreter::recordBlindly(const CallExpr &call) {
  const FunctionDecl *kernel =
      isa<CUDAKernelCallExpr>(call) ? call.getDirectCallee() : nullptr;
  memory.state = {};
  record(*this, call, kernel, geometryOf(*this, {}),
         [&](unsigned) { return terms.unknown(Scalar::Pointer); });
}

gpufeat::SourceLocation
Interpreter::locate(clang::SourceLocation location) const {
  const SourceManager &sources = context.getSourceManager();
  const PresumedLoc place =
      sources.getPresumedLoc(sources.getFileLoc(location));
  if (place.isInvalid())
    return {};
  return {place.getFilename(), place.getLine(), place.getColumn()};
}

std::string Interpreter::mangle(const NamedDecl &declaration) {
  if (!mangler->shouldMangleDeclName(&declaration))
    return plainName(&declaration).str();
  std::string name;
  llvm::raw_string_ostream stream(name);
  GlobalDecl global;
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&declaration))
    global = {constructor, Ctor_Complete};
  else if (const auto *destructor = dyn_cast<CXXDestructorDecl>(&declaration))
    global = {destructor, Dtor_Complete};
  else if (const auto *function = dyn_cast<FunctionDecl>(&declaration))
    global = {function, KernelReferenceKind::Kernel};
  else
    global = cast<VarDecl>(&declaration);
  mangler->mangleName(global, stream);
  return name;
}

void forEachTerm(SitePath &path, llvm::function_ref<void(Term &)> visit) {
  for (HostLoop &loop : path.loops)
    visit(loop.trips);
  for (HostBranch &branch : path.branches)
    visit(branch.condition);
  for (unsigned axis = 0; axis < 3; ++axis) {
    visit(path.grid[axis]);
    visit(path.block[axis]);
  }
  visit(path.sharedBytes);
  if (path.sharedLimit)
    visit(*path.sharedLimit);
  if (path.allocatedBytes)
    visit(*path.allocatedBytes);
  for (ArgumentPiece &piece : path.arguments)
    visit(piece.value);
  for (HostField &field : path.fields)
    visit(field.value);
  llvm::for_each(path.cluster, visit);
  for (HostFill &fill : path.fills)
    for (Term *term : {&fill.element, &fill.elements, &fill.valid})
      visit(*term);
}

} // namespace gpufeat::sites
