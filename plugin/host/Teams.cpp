// OpenMP. Each thread of a team runs a parallel region, so that is a loop over
// the threads, but for the parts that a directive shares out among them.
#include "plugin/host/Interpreter.h"

#include <clang/AST/StmtOpenMP.h>

#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

namespace gpufeat::sites {

using namespace clang;

void Interpreter::executeDirective(const OMPExecutableDirective &directive) {
  if (!directive.hasAssociatedStmt())
    return;
  const Stmt *body = directive.getRawStmt();
  const std::size_t first = records.size();
  if (!isa<OMPParallelDirective>(directive)) {
    execute(body);
    if (isa<OMPForDirective, OMPForSimdDirective, OMPSectionsDirective,
            OMPSingleDirective, OMPMasterDirective, OMPMaskedDirective>(
            directive))
      for (Record &record : llvm::drop_begin(records, first))
        record.isSharedOut = true;
    return;
  }
  Term threads = terms.unknown(Scalar::I64);
  if (const auto *clause = directive.getSingleClause<OMPNumThreadsClause>()) {
    execute(clause->getPreInitStmt());
    threads = terms.convert(evaluate(clause->getNumThreads()), Scalar::I64);
  }
  const gpufeat::SourceLocation where = locate(directive.getBeginLoc());
  const HostLoop own{terms.variable(),
                     memory.nameAs(fmt::format("threads@{}", where.line),
                                   threads, frame->depth, /*fleeting=*/false),
                     where};
  // Any thread may have been the last to write a variable that they share.
  llvm::SmallVector<std::pair<Term, Scalar>> shared;
  for (const VarDecl *variable : assignedVariables(body))
    if (const auto type = layouts.scalarOf(variable->getType());
        type && type != Scalar::Pointer &&
        context.getSourceManager().isBeforeInTranslationUnit(
            variable->getLocation(), directive.getBeginLoc()))
      shared.emplace_back(addressOf(*variable), *type);
  const std::optional<HostLoop> outer = std::exchange(team, own);
  execute(body);
  team = outer;
  for (const auto &[address, type] : shared)
    memory.store(address, terms.unknown(type));
  for (Record &record : llvm::drop_begin(records, first))
    if (!std::exchange(record.isSharedOut, false))
      record.path.loops.insert(record.path.loops.begin(), own);
}

} // namespace gpufeat::sites
