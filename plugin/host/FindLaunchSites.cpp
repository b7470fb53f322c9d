// Chooses the functions to start from, and gathers the launches that running
// them reaches into one site for each place and kernel.
#include "plugin/host/FindLaunchSites.h"

#include "plugin/host/Induction.h"
#include "plugin/host/Libraries.h"
#include "plugin/host/SiteCollector.h"

#include <clang/AST/Attr.h>
#include <set>

namespace gpufeat {
namespace {

using namespace sites;
using clang::FunctionDecl;

class RootRunner {
public:
  explicit RootRunner(Interpreter &in) : in(in), code(in.code) {}

  void runAll() {
    if (code.main)
      consider(code.main);
    for (const auto &[function, about] : code.functions)
      if (about.reachesLaunch)
        consider(function);
  }

private:
  /// Callers come first: a function that they reach needs no run of its own.
  void consider(const FunctionDecl *function) {
    if (!considered.insert(function).second)
      return;
    const HostFunction &about = code.functions.find(function)->second;
    for (const FunctionDecl *caller : about.callers)
      consider(caller);
    const bool lostTrack = in.skipped.contains(function) ||
                           llvm::any_of(about.callers, [&](auto *caller) {
                             return failed.contains(caller);
                           });
    const bool called = !about.callers.empty();
    if (!lostTrack &&
        (in.entered.contains(function) || (called && !about.addressTaken)))
      return;
    // A lambda in code that never runs is not handed to anyone.
    if (!lostTrack && called && llvm::none_of(about.callers, [&](auto *caller) {
          return in.entered.contains(caller);
        }))
      return;
    const std::size_t first = in.records.size();
    const bool ran = in.run(*function);
    if (!ran) {
      failed.insert(function);
      for (const clang::CallExpr *call : about.launches)
        in.recordBlindly(*call);
      if (about.callsLibrary)
        forEachStatement(
            function->getBody(), [&](const clang::Stmt &statement) {
              if (const auto *call =
                      llvm::dyn_cast<clang::CallExpr>(&statement))
                recordLibraryCall(in, *call, {call->getDirectCallee()});
            });
    }
    if (!ran || lostTrack || called || in.skipped.contains(function))
      in.repeatUnknown(first, function->getLocation());
    else if (function != code.main)
      for (Record &record : llvm::drop_begin(in.records, first))
        record.path.entry = readableName(*function);
  }

  Interpreter &in;
  const HostCode &code;
  llvm::DenseSet<const FunctionDecl *> considered, failed;
};

/// Of the values that got one name on different lines, all but the first
/// become `name@line`.
void tellNamesApart(Expressions &expressions) {
  std::map<std::string, std::set<unsigned>> lines;
  const auto lineOf = [](const Expression &node) {
    return node.operation == Operation::Named &&
                   !llvm::StringRef(node.text).contains('@')
               ? static_cast<unsigned>(node.bits)
               : 0;
  };
  for (const Expression &node : expressions)
    if (lineOf(node))
      lines[node.text].insert(lineOf(node));
  for (Expression &node : expressions)
    if (lineOf(node) && lineOf(node) != *lines[node.text].begin())
      node.text += '@' + std::to_string(lineOf(node));
}

template <class Site> std::vector<Site> takeSites(auto &entries) {
  std::vector<Site> sites;
  for (auto &[key, entry] : entries) {
    tellNamesApart(entry.site.expressions);
    sites.push_back(std::move(entry.site));
  }
  return sites;
}

} // namespace

void sites::runRoots(Interpreter &in) { RootRunner(in).runAll(); }

std::vector<HostBranch> SiteCollector::branchesOf(const Record &record) {
  std::vector<HostBranch> branches = record.path.branches;
  for (const Condition &condition : record.guard) {
    llvm::SmallVector<Term> parts;
    splitConjunction(terms, condition.term, parts);
    // A default without a name could be neither reported nor set.
    for (const Term part : parts)
      branches.push_back(
          {terms[part].hasDefault && terms[part].nameScope == kAnonymous
               ? terms.unknown(Scalar::Bool)
               : part,
           in.locate(condition.location)});
  }
  return branches;
}

template <class Site>
void SiteCollector::copyOut(Term &term, Entry<Site> &entry) {
  term = terms.copyOut(withoutRefutedDefaults(term), entry.site.expressions,
                       entry.copied);
}

template <class Site>
HostPath SiteCollector::controlOf(const Record &record, Entry<Site> &entry) {
  HostPath path{record.path.loops, branchesOf(record), record.path.entry};
  for (HostLoop &loop : path.loops) {
    copyOut(loop.trips, entry);
    copyOut(loop.counter, entry);
  }
  for (HostBranch &branch : path.branches)
    copyOut(branch.condition, entry);
  return path;
}

void SiteCollector::add(const LaunchSite &blank, const Record *record) {
  auto &entry =
      launches.try_emplace({blank.location, blank.kernel}, blank).first->second;
  if (!record)
    return;
  SitePath &path = entry.site.paths.emplace_back(record->path);
  path.branches = branchesOf(*record);
  forEachTerm(path, [&](Term &term) { copyOut(term, entry); });
  for (HostLoop &loop : path.loops)
    copyOut(loop.counter, entry);
  for (HostFill &fill : path.fills)
    copyOut(fill.index, entry);
}

void SiteCollector::add(const CopySite &blank, const Record &record,
                        Term bytes) {
  auto &entry =
      copies.try_emplace({blank.location, blank.route}, blank).first->second;
  copyOut(entry.site.paths.emplace_back(controlOf(record, entry), bytes).bytes,
          entry);
}

void SiteCollector::add(const LibraryCall &blank, const Record &record) {
  auto &entry = libraryCalls.try_emplace({blank.location, blank.callee}, blank)
                    .first->second;
  copyOut(
      entry.site.paths.emplace_back(controlOf(record, entry), record.values[0])
          .flops,
      entry);
}

std::vector<LibraryCall> SiteCollector::takeLibraryCalls() {
  return takeSites<LibraryCall>(libraryCalls);
}

std::vector<LaunchSite> SiteCollector::takeLaunches() {
  for (auto &[key, entry] : launches)
    for (const auto &[own, copied] : entry.copied)
      if (terms[own].operation == Operation::Buffer &&
          in.memory.info(own).pinned)
        entry.site.expressions[copied].text =
            in.memory.info(own).managed ? kManagedBuffer : kHostBuffer;
  return takeSites<LaunchSite>(launches);
}

std::vector<CopySite> SiteCollector::takeCopies() {
  return takeSites<CopySite>(copies);
}

Term SiteCollector::withoutRefutedDefaults(Term term) {
  return terms.rewrite(term, withoutRefuted, [&](Term part) {
    const Node &node = terms[part];
    if (!node.hasDefault)
      return part;
    return node.operation == Operation::Default &&
                   in.refutedDefaults.contains(node.bits)
               ? terms.unknown(node.type)
               : kNoTerm;
  });
}

Report findSites(clang::ASTContext &context) {
  const HostCode code(context);
  Interpreter in(context, code);
  Report report;
  for (const clang::VarDecl *global : code.globals)
    if ((global->hasAttr<clang::CUDADeviceAttr>() ||
         global->hasAttr<clang::CUDAConstantAttr>()) &&
        !global->getType().isConstant(context) && !global->isStaticLocal() &&
        !global->isTemplated())
      report.variablesOfHost.push_back(in.mangle(*global));
  if (llvm::none_of(code.functions,
                    [](auto &entry) { return entry.second.reachesLaunch; }))
    return report;
  runRoots(in);
  SiteCollector collector(in);
  llvm::DenseMap<const FunctionDecl *, LaunchSite> blanks;
  const auto add = [&](const clang::CallExpr &call, const FunctionDecl *kernel,
                       const Record *record) {
    auto [blank, unseen] = blanks.try_emplace(kernel);
    if (unseen && kernel)
      blank->second = {.kernel = in.mangle(*kernel),
                       .kernelName = readableName(*kernel),
                       .lacksOptIn = !code.optsIn(*kernel)};
    blank->second.location = in.locate(call.getBeginLoc());
    collector.add(blank->second, record);
  };
  llvm::DenseSet<const clang::CallExpr *> reached;
  for (const Record &record : in.records) {
    if (record.copy)
      collector.add(
          CopySite{in.locate(record.call->getBeginLoc()), *record.copy}, record,
          record.values[0]);
    else if (!record.library.empty())
      collector.add(LibraryCall{in.locate(record.call->getBeginLoc()),
                                record.library, record.arithmetic},
                    record);
    else
      add(*record.call, record.kernel, &record);
    reached.insert(record.call);
  }
  for (const auto &[function, about] : code.functions)
    for (const clang::CallExpr *call : about.launches)
      if (!reached.contains(call) &&
          llvm::isa<clang::CUDAKernelCallExpr>(call) && call->getDirectCallee())
        add(*call, call->getDirectCallee(), nullptr);
  report.sites = collector.takeLaunches();
  report.copies = collector.takeCopies();
  report.libraryCalls = collector.takeLibraryCalls();
  return report;
}

} // namespace gpufeat
