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

  FunctionSet runAll() {
    for (const clang::VarDecl *global : code.definedGlobals)
      in.skipDestructors(code.hidden.destructorsOf(global->getType()).all);
    if (code.main)
      consider(code.main);
    for (const auto &[function, about] : code.functions)
      if (about.reachesLaunch)
        consider(function);
    // A later root may skip what an earlier one has followed.
    for (std::size_t i = 0; i < in.skipped.size(); ++i)
      if (!repeated.contains(in.skipped[i]))
        start(in.skipped[i], /*isRepeated=*/true);
    return roots;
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
    start(function, lostTrack || called);
  }

  /// `isRepeated` where it has callers, but how often they call is unknown.
  void start(const FunctionDecl *function, bool isRepeated) {
    const HostFunction &about = code.functions.find(function)->second;
    roots.insert(function);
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
                recordLibraryCall(
                    in, {.callee = call->getDirectCallee(),
                         .sources = {call->getArgs(), call->getNumArgs()},
                         .expression = call});
            });
    }
    if (!ran || isRepeated || in.skipped.contains(function)) {
      repeated.insert(function);
      in.repeatUnknown(first, function->getLocation());
    } else if (function != code.main) {
      for (Record &record : llvm::drop_begin(in.records, first))
        record.path.entry = readableName(*function);
    }
  }

  Interpreter &in;
  const HostCode &code;
  llvm::DenseSet<const FunctionDecl *> considered, failed, repeated;
  FunctionSet roots;
};

/// The ways into `function` that no run has taken. A root's count is already
/// open to any number of calls.
OtherCallers otherCallersOf(Interpreter &in, const FunctionSet &roots,
                            const FunctionDecl *function) {
  OtherCallers others;
  FunctionSet reaching;
  if (in.code.functions.contains(function))
    reaching.insert(function);
  for (std::size_t i = 0; i < reaching.size(); ++i) {
    const FunctionDecl *entry = reaching[i];
    if (roots.contains(entry) || entry->isInvalidDecl())
      continue;
    reaching.insert_range(in.code.functions.find(entry)->second.callers);
    const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(entry);
    const bool isLambda = method && method->getParent()->isLambda();
    if (const auto *to = in.exposed.find(entry); to != in.exposed.end())
      others.doubts.insert("any calls of " +
                           (isLambda ? "a lambda" : readableName(*entry)) +
                           ' ' + to->second);
    // Another file calls a virtual function by the name that it overrides.
    FunctionSet names;
    names.insert(entry);
    for (std::size_t next = 0; method && next < names.size(); ++next)
      names.insert_range(
          llvm::cast<clang::CXXMethodDecl>(names[next])->overridden_methods());
    for (const FunctionDecl *name : names)
      if (name->isExternallyVisible() && !isLambda)
        others.symbols.insert(in.mangle(*name));
  }
  return others;
}

void addOthers(OtherCallers &to, const OtherCallers &more) {
  to.symbols.insert(more.symbols.begin(), more.symbols.end());
  to.doubts.insert(more.doubts.begin(), more.doubts.end());
}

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

FunctionSet sites::runRoots(Interpreter &in) { return RootRunner(in).runAll(); }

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
  addOthers(entry.site.others, blank.others);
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
  addOthers(entry.site.others, blank.others);
  copyOut(
      entry.site.paths.emplace_back(controlOf(record, entry), record.values[0])
          .flops,
      entry);
}

std::vector<LibraryCall> SiteCollector::takeLibraryCalls() {
  return takeSites<LibraryCall>(libraryCalls);
}

std::vector<LaunchSite> SiteCollector::takeLaunches() {
  // Pinned memory that no copy is seen to use is there for kernels. And in a
  // whole program, a pointer is unknown only where the trace of it was lost.
  const bool mayMapMemory =
      in.code.main || llvm::none_of(in.records, [](const Record &record) {
        return record.copy && record.copy->pinned;
      });
  const auto placeOf = [&](const BufferInfo &buffer) -> std::string_view {
    if (buffer.mayStayOnHost)
      return kUnplacedBuffer;
    if (buffer.pinned)
      return buffer.managed ? kManagedBuffer : kHostBuffer;
    // A kernel can use what `new` or a vector gave only if their allocator is
    // the user's.
    if (buffer.onDevice || buffer.global || !in.code.pinsMemory)
      return "";
    if (buffer.heap && !in.code.managesMemory)
      return kHostBuffer;
    return mayMapMemory ? kUnplacedBuffer : "";
  };
  for (auto &[key, entry] : launches)
    for (const auto &[own, copied] : entry.copied)
      if (terms[own].operation == Operation::Buffer)
        if (const std::string_view place = placeOf(in.memory.info(own));
            !place.empty())
          entry.site.expressions[copied].text = place;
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
  for (const FunctionDecl *function : code.imports)
    report.hostImports.insert(in.mangle(*function));
  report.movesData = code.movesData;
  if (llvm::none_of(code.functions,
                    [](auto &entry) { return entry.second.reachesLaunch; }))
    return report;
  const FunctionSet roots = runRoots(in);
  SiteCollector collector(in);
  std::map<const FunctionDecl *, OtherCallers> othersByFunction;
  const auto othersOf = [&](const FunctionDecl *function) {
    const auto [entry, unseen] = othersByFunction.try_emplace(function);
    if (unseen)
      entry->second = otherCallersOf(in, roots, function);
    return entry->second;
  };
  llvm::DenseMap<const FunctionDecl *, LaunchSite> blanks;
  const auto add = [&](const clang::Expr &call, const FunctionDecl *kernel,
                       const FunctionDecl *function, const Record *record) {
    auto [blank, unseen] = blanks.try_emplace(kernel);
    if (unseen && kernel)
      blank->second = {.kernel = in.mangle(*kernel),
                       .kernelName = readableName(*kernel),
                       .lacksOptIn = !code.optsIn(*kernel)};
    blank->second.location = in.locate(call.getBeginLoc());
    OtherCallers &others = blank->second.others = othersOf(function);
    if (const auto *to =
            in.exposed.find(kernel ? identityOf(*kernel) : nullptr);
        to != in.exposed.end())
      others.doubts.insert("any launches " + to->second);
    collector.add(blank->second, record);
  };
  llvm::DenseSet<const clang::Expr *> reached;
  for (const Record &record : in.records) {
    if (record.copy)
      collector.add(
          CopySite{in.locate(record.call->getBeginLoc()), *record.copy}, record,
          record.values[0]);
    else if (!record.library.empty())
      collector.add(LibraryCall{in.locate(record.call->getBeginLoc()),
                                record.library,
                                record.arithmetic,
                                {},
                                {},
                                othersOf(record.function)},
                    record);
    else
      add(*record.call, record.kernel, record.function, &record);
    reached.insert(record.call);
  }
  for (const auto &[function, about] : code.functions)
    for (const clang::CallExpr *call : about.launches)
      if (!reached.contains(call) &&
          llvm::isa<clang::CUDAKernelCallExpr>(call) && call->getDirectCallee())
        add(*call, call->getDirectCallee(), function, nullptr);
  report.sites = collector.takeLaunches();
  report.copies = collector.takeCopies();
  report.libraryCalls = collector.takeLibraryCalls();
  return report;
}

} // namespace gpufeat
