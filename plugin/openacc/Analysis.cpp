// Parses again, builds the kernels, runs the file for their launch sites, and
// runs each function alone for its summary.
#include "plugin/openacc/Analysis.h"

#include "models/base/Files.h"
#include "models/code/source/Statements.h"
#include "plugin/host/SiteCollector.h"
#include "plugin/openacc/Summary.h"

#include <clang/Lex/Preprocessor.h>

namespace gpufeat::openacc {
namespace {

bool analysing = false;

class Watcher : public clang::PPCallbacks {
public:
  Watcher(clang::Preprocessor &preprocessor, std::function<void()> found)
      : preprocessor(preprocessor), found(std::move(found)) {}

  /// The lexer stands behind `#pragma`, or at the start of a `_Pragma`'s text.
  void PragmaDirective(clang::SourceLocation,
                       clang::PragmaIntroducerKind) override {
    const auto *lexer =
        static_cast<const clang::Lexer *>(preprocessor.getCurrentLexer());
    if (!lexer)
      return;
    const llvm::StringRef buffer = lexer->getBuffer();
    llvm::StringRef text =
        buffer.substr(lexer->getBufferLocation() - buffer.data())
            .ltrim(" \t\\\r\n");
    if (text.consume_front("acc") && !text.empty() && !llvm::isAlnum(text[0]))
      found();
  }

  void Ifdef(clang::SourceLocation, const clang::Token &name,
             const clang::MacroDefinition &) override {
    check(name);
  }
  void Ifndef(clang::SourceLocation, const clang::Token &name,
              const clang::MacroDefinition &) override {
    check(name);
  }
  void Defined(const clang::Token &name, const clang::MacroDefinition &,
               clang::SourceRange) override {
    check(name);
  }
  /// `#if _OPENACC` names no macro that is defined, so nothing else tells.
  void If(clang::SourceLocation, clang::SourceRange condition,
          ConditionValueKind value) override {
    const clang::SourceManager &sources = preprocessor.getSourceManager();
    if (value == CVK_False && condition.getBegin().isFileID() &&
        std::strncmp(sources.getCharacterData(condition.getBegin()),
                     kMacro.data(), kMacro.size()) == 0)
      found();
  }

private:
  static constexpr llvm::StringLiteral kMacro = "_OPENACC";

  void check(const clang::Token &name) const {
    if (name.getIdentifierInfo()->getName() == kMacro)
      found();
  }

  clang::Preprocessor &preprocessor;
  std::function<void()> found;
};

void makePathsAbsolute(offload::Function &function) {
  function.location.file = absolutePath(function.location.file);
  for (offload::Pragma &pragma : function.pragmas)
    pragma.location.file = absolutePath(pragma.location.file);
}

/// Those whose size a clause gives.
std::vector<CopySite> sitesOfCopies(Tracer &file, const Residence &residence) {
  sites::SiteCollector collector(file.in);
  for (const Movement &movement : residence.movements) {
    if (movement.kind > Movement::Kind::Download)
      continue;
    SourceLocation location =
        file.eventOf(*movement.at).directive->source.location;
    location.file = absolutePath(location.file);
    collector.add({location, {movement.kind == Movement::Kind::Upload}},
                  *movement.at, movement.bytes);
  }
  return collector.takeCopies();
}

Report describe(MarkedUnit &unit, offload::Mapping mapping,
                unsigned architecture) {
  const auto own = static_cast<std::size_t>(mapping);
  const Regions regions = buildKernels(unit, architecture);
  Tracer file(unit, regions, /*wholeFile=*/true);
  sites::runRoots(file.in);
  const std::vector<const sites::Record *> records = file.liveRecords();

  Report report;
  auto openAcc = std::make_shared<OpenAcc>(mapping);
  sites::SiteCollector collector(file.in);
  for (const auto &[marker, region] : regions) {
    report.kernels.push_back(region.kernels[own]);
    openAcc->otherKernels.push_back(region.kernels[1 - own]);
    collector.add(blankSite(region.kernels[own]), nullptr);
  }
  markEarlyExits(report.kernels);
  markEarlyExits(openAcc->otherKernels);
  for (const sites::Record *record : records)
    if (const Event &event = file.eventOf(*record);
        event.region && event.mapping == own)
      collector.add(blankSite(event.region->kernels[own]), record);
  report.sites = collector.takeLaunches();

  const Residence residence = findResidence(
      file, records, unit.directives, {}, [](Term, std::size_t, std::size_t) {
        return std::pair(sites::kNoTerm, false);
      });
  report.copies = sitesOfCopies(file, residence);
  for (const auto &[function, about] : unit.code.functions)
    if (about.reachesLaunch)
      if (auto summary = summarise(unit, regions, *function, residence.held)) {
        summary->defaults.merge(file.passedTo[function]);
        makePathsAbsolute(openAcc->functions.emplace_back(std::move(*summary)));
      }
  report.openAcc = std::move(openAcc);
  return report;
}

} // namespace

bool isAnalysing() { return analysing; }

void watch(clang::Preprocessor &preprocessor, std::function<void()> found) {
  supplyHeader(preprocessor);
  preprocessor.addPPCallbacks(
      std::make_unique<Watcher>(preprocessor, std::move(found)));
}

Report analyse(const clang::CompilerInstance &compiler,
               offload::Mapping mapping, unsigned architecture,
               const std::function<void(const SourceLocation &,
                                        const std::string &)> &warn) {
  analysing = true;
  Report report;
  reparse(compiler, [&](MarkedUnit &unit) {
    for (const auto &[location, reason] : unit.rejected)
      warn(location, "the clauses of this directive are left out: " + reason);
    if (!unit.directives.empty())
      report = describe(unit, mapping, architecture);
  });
  return report;
}

} // namespace gpufeat::openacc
