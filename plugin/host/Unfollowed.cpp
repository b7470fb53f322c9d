// What is not followed is unknown. A function that runs out of sight is
// skipped, which leaves the counts behind it unknown. One that merely can is
// exposed, which keeps the counts and says what they leave out.
#include "plugin/host/Interpreter.h"
#include "plugin/host/Libraries.h"

#include <clang/AST/Attr.h>
#include <fmt/format.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

bool overrides(const CXXMethodDecl &method, const CXXMethodDecl &base) {
  return declaresSameEntity(&method, &base) ||
         llvm::any_of(method.overridden_methods(),
                      [&](auto *next) { return overrides(*next, base); });
}

void forEachVirtualMethod(const HostCode &code, auto visit) {
  for (const auto &[function, about] : code.functions)
    if (const auto *method = dyn_cast<CXXMethodDecl>(function);
        method && method->isVirtual())
      visit(*method);
}

/// Searches all that a call's pointers lead to for code.
class CodeSearch {
public:
  CodeSearch(Interpreter &in, const Call &call, bool isOtherFile)
      : in(in), call(call), isOtherFile(isOtherFile) {}

  void add(Term pointer, QualType type) {
    if (!pointer || in.terms[pointer].type != Scalar::Pointer)
      return;
    in.memory.forEachTarget(pointer, [&](Term buffer, Term) {
      buffers.insert(buffer);
      if (!type.isNull() && !in.memory.info(buffer).dynamicClass)
        exposeMethods(type->getPointeeCXXRecordDecl(), /*isExact=*/false);
    });
  }

  void run() {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const BufferInfo &about = in.memory.info(buffers[i]);
      if (about.function)
        exposeFunction(*about.function);
      exposeMethods(about.dynamicClass, /*isExact=*/true);
      const Object contents = in.memory.object(buffers[i]);
      for (const Cell &cell : contents.cells)
        add(cell.value, {});
    }
  }

private:
  void exposeFunction(const FunctionDecl &function) {
    const std::size_t first = in.records.size();
    recordLibraryCall(in, {.callee = &function, .expression = call.expression});
    in.repeatUnknown(first, in.memory.here);
    in.expose(function, call.callee ? "by " + call.callee->getNameAsString()
                                    : "through a pointer");
  }

  /// A library calls no virtual function that `HiddenCalls` does not see.
  void exposeMethods(const CXXRecordDecl *record, bool isExact) {
    if (!record || !record->hasDefinition())
      return;
    if (record->isLambda())
      return exposeFunction(*record->getLambdaCallOperator());
    if (!isOtherFile || !record->isPolymorphic())
      return;
    forEachVirtualMethod(in.code, [&](const CXXMethodDecl &method) {
      const CXXRecordDecl *owner = method.getParent();
      if (declaresSameEntity(owner, record) || record->isDerivedFrom(owner) ||
          (!isExact && owner->isDerivedFrom(record)))
        exposeFunction(method);
    });
  }

  Interpreter &in;
  const Call &call;
  bool isOtherFile;
  llvm::SmallSetVector<Term, 8> buffers;
};

void forgetGlobalsOf(Interpreter &in, const FunctionDecl *function) {
  for (const VarDecl *global : in.code.globalsWrittenBy(function))
    in.forgetGlobal(*global, /*keepAsDefault=*/false);
}

} // namespace

void Interpreter::skip(const FunctionDecl *function) {
  if (!memory.state.alive)
    return;
  if (code.mayLaunch(function)) {
    skipped.insert(function);
    memory.forget(sharedLimits);
  }
  forgetGlobalsOf(*this, function);
}

void Interpreter::expose(const FunctionDecl &function, const std::string &to) {
  if (!memory.state.alive || observer)
    return;
  exposed.try_emplace(identityOf(function), to);
  forgetGlobalsOf(*this, function.getDefinition());
}

void Interpreter::exposeTo(const Call &call, bool isOtherFile) {
  // These only ask about a kernel, or set it up.
  const StringRef name = plainName(call.callee);
  if (name.starts_with("cudaOccupancy") || name.starts_with("cudaFunc"))
    return;
  CodeSearch search(*this, call, isOtherFile);
  if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(call.callee);
      method && method->isInstance() && isOtherFile)
    search.add(call.self, method->getThisType());
  for (const auto [index, argument] : llvm::enumerate(call.arguments))
    search.add(argument, call.callee && index < call.callee->getNumParams()
                             ? call.callee->getParamDecl(index)->getType()
                             : QualType());
  if (isOtherFile)
    for (const VarDecl *global : code.definedGlobals)
      if (global->isExternallyVisible() &&
          llvm::is_contained(
              llvm::map_range(layouts.layoutOf(global->getType()).fields,
                              std::mem_fn(&Field::type)),
              Scalar::Pointer) &&
          !global->hasAttr<CUDADeviceAttr>() &&
          !global->hasAttr<CUDAConstantAttr>())
        search.add(addressOf(*global), {});
  search.run();
}

void Interpreter::exposeTargetsOf(const Call &call,
                                  const CXXMethodDecl *method) {
  const std::string to = fmt::format(
      "through the pointer on line {}",
      locate(call.expression ? call.expression->getExprLoc() : memory.here)
          .line);
  if (method && !method->isVirtual())
    return expose(*method, to);
  if (method)
    return forEachVirtualMethod(code, [&](const CXXMethodDecl &other) {
      if (overrides(other, *method))
        expose(other, to);
    });
  const FunctionSet closures = wrapped;
  for (const FunctionDecl *function :
       llvm::concat<const FunctionDecl *const>(code.pointedTo, closures)) {
    if (function->getNumParams() != call.arguments.size() ||
        function->hasAttr<CUDAGlobalAttr>())
      continue;
    expose(*function, to);
    const std::size_t first = records.size();
    recordLibraryCall(*this,
                      {.callee = function, .expression = call.expression});
    repeatUnknown(first, memory.here);
  }
}

void Interpreter::expectDestruction(Term address, QualType type) {
  if (!type->getBaseElementTypeUnsafe()->isRecordType() || !memory.state.alive)
    return;
  const Destructors &destructors = code.hidden.destructorsOf(type);
  skipDestructors(destructors.hidden);
  if (!destructors.all.empty())
    undestroyed[address] = type;
}

void Interpreter::skipDestructors(const FunctionSet &destructors) {
  for (const FunctionDecl *destructor : destructors)
    if (code.mayLaunch(destructor))
      skipped.insert(destructor);
}

} // namespace gpufeat::sites
