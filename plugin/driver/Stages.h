// The plugin's three stages. Each runs in a copy of the compiler's process, so
// it can neither change the object nor bring the compiler down.
#pragma once

#include "models/base/Isolated.h"
#include "plugin/driver/Job.h"
#include "plugin/driver/Remarks.h"

namespace clang {
class ASTContext;
class CompilerInstance;
class Decl;
} // namespace clang
namespace llvm {
class Module;
} // namespace llvm

namespace gpufeat {

/// From the AST: a report of names, then one of launch sites.
IsolatedResult readSource(clang::ASTContext &context,
                          const std::vector<const clang::Decl *> &declarations);

/// From the device IR: reports of kernels, one to a line.
std::string readDeviceCode(llvm::Module &module, const Job &job);

/// Joins both with the cubins and the hints, writes the report, and returns
/// what there is to tell the user.
std::vector<Message> conclude(const Job &job, const Options &options,
                              const IsolatedResult &source,
                              const std::vector<std::string> &deviceCode);

void removeReport(const Job &job);

/// Does the work of `readSource` and `conclude` while the compiler goes on.
/// Call the result exactly once; it borrows `job`, `options` and `deviceCode`.
using AwaitMessages = std::function<std::vector<Message>()>;
AwaitMessages
startHostStages(clang::ASTContext &context,
                const std::vector<const clang::Decl *> &declarations,
                const Job &job, const Options &options,
                const std::vector<std::string> &deviceCode);

/// All the work for a C or C++ file with OpenACC directives, in the same way.
AwaitMessages startOpenAccStage(const clang::CompilerInstance &compiler,
                                const Job &job, const Options &options);

} // namespace gpufeat
