// A library is known by the prefix or the namespace of its functions, and what
// only sets it up by a word in their names.
#include "plugin/host/Libraries.h"

#include "plugin/host/Interpreter.h"

#include <llvm/ADT/StringExtras.h>

namespace gpufeat::sites {
namespace {

using namespace clang;

constexpr std::array<StringRef, 12> kLibraryPrefixes{
    "cublas",   "cudnn", "cufft", "cusparse", "cusolver", "curand",
    "cutensor", "cudss", "nccl",  "nppi",     "npps",     "nvjpeg"};
constexpr std::array<StringRef, 19> kSetUpWords{
    "Create", "Destroy",  "Set",       "Get",       "Plan",
    "Init",   "Size",     "Estimate",  "Comm",      "Group",
    "Query",  "Check",    "Logger",    "Finalize",  "Alloc",
    "Free",   "Register", "Heuristic", "Descriptor"};

/// "thrust" or "cub", say.
StringRef outermostNamespaceOf(const Decl &declaration) {
  StringRef name;
  for (const DeclContext *scope = declaration.getDeclContext(); scope;
       scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope))
      name = space->getName();
  return name;
}

/// Thrust runs on the GPU for a policy or an iterator that says so.
bool isThrustAlgorithm(ArrayRef<const Expr *> arguments, StringRef name) {
  constexpr std::array<StringRef, 9> kHelpers{"raw_",    "make_", "device_",
                                              "get",     "swap",  "distance",
                                              "advance", "next",  "prev"};
  return arguments.size() >= 2 &&
         llvm::none_of(
             kHelpers,
             [&](StringRef helper) { return name.starts_with(helper); }) &&
         llvm::any_of(arguments, [](const Expr *argument) {
           const std::string type =
               argument->getType().getCanonicalType().getAsString();
           return StringRef(type).contains("device_") ||
                  StringRef(type).contains("cuda") ||
                  StringRef(type).contains("counting_iterator");
         });
}

/// As users write it; empty for any other call.
std::string libraryFunctionOf(const FunctionDecl *callee,
                              ArrayRef<const Expr *> arguments) {
  StringRef name = plainName(callee);
  if (name.empty())
    return "";
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee)) {
    const StringRef owner = plainName(method->getParent());
    return owner.starts_with("Device") && outermostNamespaceOf(*callee) == "cub"
               ? ("cub::" + owner + "::" + name).str()
               : "";
  }
  if (!callee->isExternC())
    return outermostNamespaceOf(*callee) == "thrust" &&
                   isThrustAlgorithm(arguments, name)
               ? ("thrust::" + name).str()
               : "";
  name.consume_back("_v2");
  if (const SourceManager &sources = callee->getASTContext().getSourceManager();
      name.contains("_execute") &&
      sources.getFilename(sources.getFileLoc(callee->getLocation()))
          .ends_with("cufftw.h"))
    return name.str();
  // The driver launches by a handle, which says nothing of the kernel.
  if (name.starts_with("cuLaunch") && name.contains("Kernel"))
    return name.str();
  const bool works = llvm::any_of(kLibraryPrefixes,
                                  [&](StringRef prefix) {
                                    return name.starts_with(prefix) &&
                                           name.size() > prefix.size() &&
                                           llvm::isUpper(name[prefix.size()]);
                                  }) &&
                     llvm::none_of(kSetUpWords, [&](StringRef word) {
                       return name.contains(word);
                     });
  return works && !callee->hasBody() ? name.str() : "";
}

/// For cuBLAS's matrix products: two flops for each of m * n * k pairs, and
/// four times that for complex numbers.
void countFlops(Interpreter &in, const Call &call, Record &record) {
  const StringRef name = record.library;
  const bool anyType =
      name.starts_with("cublasGemm") || name.starts_with("cublasHgemm");
  if (!name.starts_with("cublas") || name.starts_with("cublasLt") ||
      name.starts_with("cublasXt") || name.contains("Grouped") ||
      name.contains("3m") || (!anyType && !name.contains("gemm")))
    return;
  const char type = name[StringRef("cublas").size()];
  Term flops = in.terms.number(type == 'C' || type == 'Z' ? 8 : 2, Scalar::F64);
  unsigned factors = 0;
  for (const auto [parameter, value] :
       llvm::zip(call.callee->parameters(), call.arguments))
    if (llvm::is_contained({"m", "n", "k", "batchCount"},
                           plainName(parameter))) {
      flops = in.terms.binary(Operation::Multiply, flops,
                              in.terms.convert(value, Scalar::F64));
      ++factors;
    }
  if (factors < 3)
    return;
  record.values = {flops};
  record.arithmetic = type == 'D' || type == 'Z' ? "fp64"
                      : anyType || name.contains("Ex") || in.code.setsMathMode
                          ? "tensor"
                          : "fp32";
}

} // namespace

bool isLibraryCall(const Stmt &statement) {
  const auto *call = dyn_cast<CallExpr>(&statement);
  return call && !libraryFunctionOf(call->getDirectCallee(),
                                    {call->getArgs(), call->getNumArgs()})
                      .empty();
}

bool isLibraryFunction(const FunctionDecl *function) {
  return !libraryFunctionOf(function, {}).empty();
}

void recordLibraryCall(Interpreter &in, const Call &call) {
  if (!in.context.getLangOpts().CUDA || !call.expression ||
      (in.frame && !in.memory.state.alive))
    return;
  std::string library = libraryFunctionOf(call.callee, call.sources);
  // With no storage, CUB only says how much it needs.
  if (library.empty() ||
      (library.starts_with("cub::") && !call.arguments.empty() &&
       in.terms.constantOf(call.arguments[0]) == 0))
    return;
  Record record{.call = call.expression,
                .guard = in.memory.state.guard,
                .values = {in.terms.number(0, Scalar::F64)},
                .library = std::move(library),
                .function = in.frame ? in.frame->function : nullptr};
  countFlops(in, call, record);
  in.records.push_back(std::move(record));
}

} // namespace gpufeat::sites
