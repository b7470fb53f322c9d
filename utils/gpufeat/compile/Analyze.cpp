// Compiles what has changed, in parallel, and keeps the folder of reports true.
#include "utils/gpufeat/compile/Analyze.h"

#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/formats/report/Report.h"
#include "models/launches/input/Completion.h"
#include "utils/gpufeat/compile/BuiltCode.h"
#include "utils/gpufeat/compile/Stamp.h"
#include "utils/gpufeat/compile/Unit.h"
#include "utils/gpufeat/console/Console.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <unistd.h>

namespace gpufeat {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStampSuffix = ".stamp";

/// A preamble costs about as much as it saves on two files.
constexpr size_t kFewestFilesForPreamble = 3;

/// The file and its hints.
std::set<std::string> inputsBesideHeaders(const fs::path &source) {
  const std::string hintsFile = hintsFileOf(source);
  std::set<std::string> inputs = {source, hintsFile};
  std::vector<std::string> ignored;
  if (fs::is_regular_file(hintsFile))
    for (const UserHint &hint : readHintsFile(hintsFile, ignored))
      if (!hint.dataFile().empty())
        inputs.insert(source.parent_path() / hint.dataFile());
  return inputs;
}

struct Item {
  Analysis result;
  std::optional<Unit> unit; ///< None for code that is already built.
  std::string name, command;
  Stamp stamp;
  std::shared_ptr<Preamble> preamble;
};

class Batch {
public:
  Batch(const std::vector<CompileCommand> &commands,
        const AnalyzeOptions &options)
      : options(options), folder(fs::absolute(options.folder)),
        stampFolder(folder / ".gpufeat"), items(commands.size()) {
    std::error_code error;
    if (fs::create_directories(stampFolder, error); error)
      throw Error("cannot make {}: {}", folder.string(), error.message());
    forEach([&](Item &item) { prepare(item, commands[&item - items.data()]); });
    chooseNames();
  }

  std::vector<Analysis> run() {
    forEach([&](Item &item) { findWhetherChanged(item); });
    sharePreambles();
    forEach([&](Item &item) { update(item); }, true);
    removeOrphans();
    std::vector<Analysis> results;
    for (Item &item : items)
      results.push_back(std::move(item.result));
    return results;
  }

private:
  void forEach(const std::function<void(Item &)> &step, bool finishes = false) {
    parallelFor(
        items.size(),
        [&](size_t i) {
          attempt(items[i], step);
          if (finishes)
            finish(items[i]);
        },
        options.jobs);
  }

  static void attempt(Item &item, const std::function<void(Item &)> &step) {
    try {
      if (item.result.error.empty())
        step(item);
    } catch (const std::exception &error) {
      item.result.error = error.what();
    }
  }

  void prepare(Item &item, const CompileCommand &command) const {
    item.result.source = command.resolve(command.file);
    item.stamp = {options.owner, item.result.source};
    if (!fs::is_regular_file(item.result.source))
      throw Error("no such file");
    if (isBuiltCode(item.result.source))
      return;
    const Unit &unit = item.unit.emplace(command);
    if (!unit.translation().object.empty())
      item.stamp.identity +=
          " " + command.resolve(unit.translation().object).string();
    item.result.droppedFlags = unit.translation().dropped;
    item.result.compilerCommand = unit.compilerCommand();
    item.command = fmt::format("{}\n{}\n{}", command.resolve(".").string(),
                               fmt::join(unit.clangCommand(), "\n"),
                               fmt::join(item.result.compilerCommand, "\n"));
  }

  fs::path stampPath(const std::string &name) const {
    return stampFolder / (name + std::string(kStampSuffix));
  }

  fs::path reportPath(const std::string &name) const {
    return folder / (name + std::string(kReportSuffix));
  }

  /// A report is named after its file, with a hash where that name is taken.
  void chooseNames() {
    std::map<std::string, unsigned> uses;
    for (const Item &item : items)
      ++uses[item.result.source.filename()];
    for (Item &item : items) {
      const std::string plain = item.result.source.filename();
      item.name = plain + "-" + shortHash(item.stamp.identity);
      const auto holder = Stamp::load(stampPath(plain));
      if (holder ? holder->identity == item.stamp.identity ||
                       (!options.owner.empty() &&
                        holder->owner == options.owner && uses[plain] == 1)
                 : uses[plain] == 1 && !fs::exists(stampPath(item.name)))
        item.name = plain;
      if (const unsigned earlier = uses["/" + item.name]++)
        item.name += fmt::format("-{}", earlier + 1);
      item.result.report = reportPath(item.name);
    }
  }

  fs::path scratchPath(const Item &item) const {
    return stampFolder / fmt::format("{}.{}", item.name, getpid());
  }

  /// A file of several translation units has a report for each.
  fs::path reportPath(const std::string &name, size_t index) const {
    return reportPath(index == 0 ? name : fmt::format("{}+{}", name, index));
  }

  void removeReports(const std::string &name) const {
    std::error_code ignored;
    for (size_t index = 0;
         fs::remove(reportPath(name, index), ignored) || index == 0;)
      ++index;
  }

  void readBuilt(Item &item) const {
    std::vector<Report> reports = readBuiltCode(
        item.result.source, scratchPath(item), item.result.warnings);
    for (size_t index = 0; index < reports.size(); ++index) {
      completeReport(reports[index], {}, item.result.warnings);
      saveReport(reports[index], reportPath(item.name, index));
    }
  }

  void compile(Item &item) const {
    Compiled compiled = item.unit->compile(
        item.result.report, scratchPath(item), item.preamble.get());
    item.stamp.inputs.merge(compiled.inputs);
    item.result.warnings = std::move(compiled.warnings);
    item.result.compilerCommand = item.unit->compilerCommand();
    if (!compiled.error.empty())
      throw Error("{}", compiled.error);
    if (!fs::exists(item.result.report))
      throw Error("the plugin wrote {}", fmt::join(item.result.warnings, "; "));
  }

  void findWhetherChanged(Item &item) {
    const auto old = Stamp::load(stampPath(item.name));
    item.result.reused =
        old && old->digest == states.digest(item.command, old->inputs) &&
        fs::exists(item.result.report);
    if (old && options.owner.empty())
      item.stamp.owner = old->owner;
  }

  void sharePreambles() {
    std::map<std::string_view, std::vector<Item *>> byCommand;
    for (Item &item : items)
      if (item.result.error.empty() && !item.result.reused && item.unit)
        byCommand[item.command].push_back(&item);
    for (const auto &[command, alike] : byCommand)
      if (alike.size() >= kFewestFilesForPreamble) {
        const auto preamble = std::make_shared<Preamble>(
            stampFolder / ("preamble-" + shortHash(command)));
        for (Item *item : alike)
          item->preamble = preamble;
      }
  }

  void update(Item &item) const {
    if (item.result.reused)
      return;
    item.stamp.save(stampPath(item.name));
    removeReports(item.name);
    item.stamp.inputs = inputsBesideHeaders(item.result.source);
    if (!item.unit || item.unit->deviceJobs().empty())
      item.stamp.inputs.insert(executableFolder() / "gpufeat");
    if (item.unit)
      compile(item);
    else
      readBuilt(item);
  }

  void finish(Item &item) {
    item.preamble.reset();
    attempt(item, [&](Item &) {
      // A file that was edited during the compile is compiled again next time.
      if (item.result.reused || anyChangedSince(item.stamp.inputs, start))
        return;
      item.stamp.digest = states.digest(item.command, item.stamp.inputs);
      item.stamp.save(stampPath(item.name));
    });
    if (!item.result.error.empty())
      removeReports(item.name);
    const std::scoped_lock guard(progressLock);
    if (options.progress)
      options.progress(item.result);
  }

  void removeOrphans() const {
    if (options.owner.empty())
      return;
    std::set<fs::path> current;
    for (const Item &item : items)
      current.insert(stampPath(item.name));
    for (const fs::path &path : fs::directory_iterator(stampFolder))
      if (const auto stamp =
              current.contains(path) ? std::nullopt : Stamp::load(path);
          stamp && stamp->owner == options.owner) {
        removeReports(path.stem());
        fs::remove(path);
      }
  }

  const AnalyzeOptions &options;
  const fs::file_time_type start = fs::file_time_type::clock::now();
  const fs::path folder, stampFolder;
  std::vector<Item> items;
  FileStates states;
  std::mutex progressLock;
};

} // namespace

std::vector<Analysis> analyze(const std::vector<CompileCommand> &commands,
                              const AnalyzeOptions &options) {
  return Batch(commands, options).run();
}

} // namespace gpufeat
