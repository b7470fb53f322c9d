// Answers every subject on every device and at every combination of settings,
// on all cores.
#include "utils/gpufeat/query/Query.h"

#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"
#include "models/formats/recording/Recording.h"
#include "models/kernel/execute/SharedExecutions.h"
#include "models/launches/answer/LibraryCalls.h"
#include "models/launches/input/Assignments.h"
#include "models/launches/input/Formula.h"
#include "utils/gpufeat/console/Console.h"
#include "utils/gpufeat/query/EmulatedRun.h"
#include "utils/gpufeat/query/LaunchInput.h"

#include <algorithm>
#include <mutex>

namespace gpufeat {
namespace {

/// Of answers that are in memory together, each of which takes about 4 KB.
constexpr size_t kMaxAnswers = 1'000'000;
/// Enough to keep every core busy.
constexpr size_t kAnswersInPart = 8192;

Question questionOf(const QuestionOptions &options) {
  Question question{.model = chooseModel(options.model),
                    .cache =
                        options.cache == "cold" ? Cache::Cold : Cache::Warm};
  for (const std::string &hint : options.hints)
    question.hints.push_back(UserHint::read(hint, "--hint", ""));
  return question;
}

/// Without --device, one empty entry: the default of each report.
std::vector<std::optional<Device>> devicesOf(const QuestionOptions &options) {
  const std::string &names = options.device;
  std::vector<std::optional<Device>> devices;
  if (std::error_code absent; std::filesystem::is_regular_file(names, absent))
    devices.emplace_back(findDevice(names));
  else
    for (const std::string_view name : splitWords(names, ","))
      if (lowerCase(name) == "all")
        devices.insert(devices.end(), bundledDevices().begin(),
                       bundledDevices().end());
      else
        devices.emplace_back(findDevice(name));
  if (options.clockMhz != 0)
    for (std::optional<Device> &device : devices)
      device = atClock(*device, options.clockMhz);
  if (devices.size() > 1 && !options.sweepsDevices)
    throw Error("this command takes one --device");
  devices.resize(std::max<size_t>(devices.size(), 1));
  return devices;
}

ReportSet loadReports(const std::vector<std::string> &paths) {
  std::vector<std::string> errors;
  ReportSet reports = ReportSet::load({paths.begin(), paths.end()}, errors);
  const bool none = reports.reports().empty();
  std::for_each(errors.begin(), errors.end() - none, reportFailure);
  if (none)
    throw Error("{}", errors.back());
  return reports;
}

/// A formula is rounded down, as the host's integer division would be.
std::uint64_t parseExtent(std::string_view text, std::string_view option,
                          const Settings &settings, Names &used) {
  if (parseNumber(text))
    return parseCount(text, option);
  const double value = evaluateFormula(text, [&](std::string_view name) {
    const auto setting = settings.find(name);
    if (setting == settings.end())
      throw Error("{} uses {}, which has no --set", option, name);
    used.emplace(name);
    return setting->second;
  });
  return parseCount(fmt::format("{:.0f}", std::floor(value)), option);
}

Dim3 parseDimensions(std::string_view text, std::string_view option,
                     const Settings &settings, Names &used) {
  const bool plain = text.find_first_not_of("0123456789x, ") == text.npos &&
                     !text.starts_with('x');
  auto parts = splitWords(text, plain ? "x, " : ",");
  if (parts.empty() || parts.size() > 3)
    throw Error("{} is '{}', not X, X,Y or X,Y,Z", option, text);
  parts.resize(3, "1");
  return {parseExtent(parts[0], option, settings, used),
          parseExtent(parts[1], option, settings, used),
          parseExtent(parts[2], option, settings, used)};
}

void answerLaunch(const Answerer &answerer, AnswerRow &row, Names &names,
                  std::string_view source,
                  const std::function<Launch(const Kernel &)> &build) {
  try {
    if (row.name.empty())
      throw Error("the row names no kernel");
    const FoundKernel found = answerer.findKernel(row.name, source);
    row.answer.found = found;
    row.name = found.kernel->name;
    names = answerer.settableNames({.found = found});
    // A kernel that could not be analysed may not even know its parameters.
    row.answer =
        found.kernel->program
            ? answerer.launch(found, build(*found.kernel), row.settings)
            : answerer.answer({.found = found}, row.settings);
  } catch (const Error &error) {
    row.answer.error = error.what();
  }
}

void reportBadRow(const AnswerRow &row) {
  if (!row.answer.error.empty())
    reportFailure(fmt::format(
        "{}{}{}", row.place().empty() ? "" : row.place() + ": ",
        row.answer.found.kernel ? row.name + ": " : "", row.answer.error));
}

bool lacksKernel(const AnswerRow &row) {
  return !row.answer.found.kernel && !row.answer.error.empty();
}

/// The names that can be set, a row with a kernel and a row without.
void keepForChecks(Answers &part, Answers &kept) {
  kept.settable.merge(part.settable);
  for (const AnswerRow &row : part.rows)
    if (std::ranges::count(kept.rows, lacksKernel(row), lacksKernel) == 0)
      kept.rows.push_back(row);
}

} // namespace

Query::Query(std::vector<std::string> reportPaths, QuestionOptions options,
             const std::string &launches)
    : settings(parseSettings(options.assignments)) {
  if (reportPaths.empty() && !isEmulatedRun(launches))
    throw Error("REPORT is required (see --help)");
  if (reportPaths.empty())
    reportPaths.push_back(launches);
  if (reportPaths.size() == 1 && isEmulatedRun(reportPaths.front()))
    ownRun = reportPaths.front();
  if (const std::string &path = isEmulatedRun(launches) ? launches : ownRun;
      !path.empty())
    options = withDefaults(options, readManifest(path).emulation);
  Question question = questionOf(options);
  const auto devices = devicesOf(options);
  reports = loadReports(reportPaths);
  for (const std::optional<Device> &device : devices) {
    question.device = device;
    chosen.emplace_back(reports, question);
  }
}

Answers Query::ask(const LaunchOptions &launches, const Asking &asking) {
  const std::string &path = launches.table;
  const bool emulated = isEmulatedRun(path);
  const bool aboutRun = asking.aboutRun && !path.empty() && !emulated;
  Answers kept;
  const auto take = [&](Answers part) {
    if (asking.checks && !aboutRun)
      reportBadRows(part);
    if (!asking.eachPart) {
      kept = std::move(part);
      return;
    }
    asking.eachPart(part);
    keepForChecks(part, kept);
  };
  const auto answerTable = [&](const LaunchInput &input) {
    take(aboutRun ? rowsOfRun(input, path)
                  : tableRows(input, path, /*onOwnGpu=*/false));
  };

  const size_t rowsInPart =
      asking.eachPart
          ? std::max<size_t>(1,
                             kAnswersInPart / (settings.size() * chosen.size()))
          : kMaxAnswers + 1;

  if (emulated) {
    const auto groups = groupLaunches(runAt(path).recording, GroupBy::Launch);
    for (size_t first = 0; first < groups.size(); first += rowsInPart)
      take(rowsOfGroups(std::span(groups).subspan(
                            first, std::min(rowsInPart, groups.size() - first)),
                        /*areKernels=*/false));
  } else if (launches.empty() && !ownRun.empty()) {
    // A total is split by limits, which one row for a kernel would hide.
    take(rowsOfGroups(groupLaunches(runAt(ownRun).recording,
                                    asking.aboutRun ? GroupBy::KernelAndLimit
                                                    : GroupBy::Kernel),
                      /*areKernels=*/true));
  } else if (path.empty()) {
    take(launches.empty() ? sites() : oneLaunch(launches));
  } else if (!asking.eachPart) {
    answerTable(LaunchInput(path, kMaxAnswers));
  } else {
    LaunchInput::readInParts(path, rowsInPart, answerTable);
  }

  if (aboutRun && std::ranges::all_of(kept.rows, lacksKernel))
    reportFailure(fmt::format("no kernel of {} is in these reports", path));
  if (asking.checks)
    reportUnusedOptions({{this, &kept}});
  return kept;
}

void Query::set(const Names &names, double value) {
  for (Settings &combination : settings)
    for (const std::string &name : names)
      combination.emplace(name, value);
}

const Answerer &Query::answererForRunOn(const std::string &gpu) {
  if (question().device)
    return answerer();
  if (const auto known = byGpuOfRun.find(gpu); known != byGpuOfRun.end())
    return known->second;
  Question asked = question();
  try {
    if (!gpu.empty())
      asked.device = bundledDevice(gpu);
  } catch (const Error &) {
    fmt::print(stderr,
               "gpufeat: warning: the run was on {:?}, but the predictions are "
               "for another GPU; "
               "name it with --device, or add it with 'gpufeat calibrate'\n",
               gpu);
  }
  return byGpuOfRun.try_emplace(gpu, reports, std::move(asked)).first->second;
}

Answers Query::rowsOfRun(const LaunchInput &run, const std::string &path) {
  const bool onOwnGpu = !question().device;
  if (onOwnGpu)
    for (const Table::Row &row : run.table.rows)
      answererForRunOn(std::string(run.table.cell(row, "gpu")));
  Answers answers = tableRows(run, path, onOwnGpu);
  for (AnswerRow &row : answers.rows)
    try {
      row.answer.count = 0;
      row.measured = run.measurementOf(row.subject);
      row.answer.count = run.countOf(row.subject);
      // A run also holds the kernels of libraries, which no report has.
      if (row.answer.count > 0 && !(row.measured && lacksKernel(row)))
        reportBadRow(row);
      // A time that was measured once belongs to no point of a sweep.
      if (settings.size() * chosen.size() > 1)
        row.measured.reset();
    } catch (const Error &error) {
      reportFailure(fmt::format("{}: {}", row.place(), error.what()));
    }
  std::erase_if(answers.rows,
                [](const AnswerRow &row) { return row.answer.count == 0; });
  return answers;
}

void Query::reportBadRows(const Answers &answers) {
  std::ranges::for_each(answers.rows, reportBadRow);
}

void Query::reportUnusedOptions(
    const std::vector<std::pair<const Query *, const Answers *>> &asked) {
  Names settable;
  for (const auto &[query, answers] : asked) {
    settable.merge(Names(answers->settable));
    // A kernel that was not found might have had a use for them.
    if (std::ranges::any_of(answers->rows, lacksKernel))
      return;
  }
  const Query &first = *asked.front().first;
  for (const auto &[name, value] : first.settings.front())
    if (!settable.contains(name))
      reportFailure(fmt::format(
          "--set {} has no effect; what can be set here: {}", name,
          settable.empty() ? "nothing"
                           : listSome({settable.begin(), settable.end()})));
  for (const UserHint &hint : first.question().hints)
    if (std::ranges::none_of(asked, [&](const auto &one) {
          return hint.appliesTo(one.first->reports);
        }))
      reportFailure(hint.describeMismatch());
}

/// The device changes fastest from row to row, then the settings.
Answers Query::answerEach(size_t count, const AnswerOne &answerOne) const {
  const size_t answersEach = settings.size() * chosen.size();
  if (count * answersEach > kMaxAnswers)
    throw Error("more than {} rows are asked for", kMaxAnswers);
  Answers answers{.rows = std::vector<AnswerRow>(count * answersEach),
                  .cache = question().cache,
                  .deviceCount = chosen.size(),
                  .combinations = settings};
  std::mutex lock;
  parallelFor(count * settings.size(), [&](size_t i) {
    std::optional<SharedExecutions> shared;
    if (chosen.size() > 1)
      shared.emplace();
    Names names;
    for (size_t device = 0; device < chosen.size(); ++device) {
      AnswerRow &row = answers.rows[i * chosen.size() + device];
      row.subject = i / settings.size();
      row.settings = settings[i % settings.size()];
      answerOne(device, row, names);
    }
    const std::scoped_lock guard(lock);
    answers.settable.merge(names);
  });
  return answers;
}

Answers Query::sites() const {
  // The lists differ only in which build of a kernel they hold.
  std::vector<std::vector<Subject>> subjects;
  for (const Answerer &answerer : chosen)
    subjects.push_back(answerer.subjects());
  Answers answers = answerEach(
      subjects[0].size(), [&](size_t device, AnswerRow &row, Names &names) {
        const Subject &subject = subjects[device].at(row.subject);
        SourceLocation place = subject.location();
        if (place.file.empty())
          place.file = subject.report->source;
        names = answerer().settableNames(subject);
        row.answer = chosen[device].answer(subject, row.settings);
        row.name = subject.name();
        layOutAsSite(row, place, subject.site ? subject.site->kernel : "");
      });
  answers.areSites = true;
  answers.settable.merge(settableNamesOfCalls(reports));
  const auto timed =
      std::ranges::find_if(answers.rows, [](const AnswerRow &row) {
        return row.answer.device != nullptr;
      });
  const Device device = timed != answers.rows.end()
                            ? *timed->answer.device
                            : question().device.value_or(bundledDevice("h100"));
  answers.libraryCalls = [this, device] {
    return describeLibraryCalls(reports, device, settings.back());
  };
  answers.leadingColumns = siteColumns();
  return answers;
}

Answers Query::oneLaunch(const LaunchOptions &options) const {
  Answers answers =
      answerEach(1, [&](size_t device, AnswerRow &row, Names &names) {
        row.name = options.kernel;
        const auto build = [&](const Kernel &kernel) {
          return Launch{
              parseDimensions(options.grid, "--grid", row.settings, names),
              parseDimensions(options.block, "--block", row.settings, names),
              parseExtent(options.sharedBytes, "--shared", row.settings, names),
              parseArguments(options.arguments, kernel)};
        };
        answerLaunch(chosen[device], row, names, options.source, build);
        row.leading = launchCells(options.kernel, row.answer);
      });
  answers.leadingColumns = launchColumns();
  return answers;
}

/// Rows that ask the same are answered once.
Answers Query::tableRows(const LaunchInput &launches, const std::string &path,
                         bool onOwnGpu) const {
  const Table &table = launches.table;
  const std::vector<size_t> firstAlike = launches.firstAlike();
  Answers answers = answerEach(
      table.rows.size(), [&](size_t device, AnswerRow &row, Names &names) {
        const size_t i = row.subject;
        const Table::Row &input = table.rows[i];
        row.leading.assign(input.cells.begin(), input.cells.end());
        row.location = {path, input.line};
        if (firstAlike[i] != i)
          return;
        row.name = table.cell(input, "kernel");
        const Answerer &answerer =
            onOwnGpu ? byGpuOfRun.find(table.cell(input, "gpu"))->second
                     : chosen[device];
        answerLaunch(
            answerer, row, names, table.cell(input, "source"),
            [&](const Kernel &kernel) { return launches.launchOf(i, kernel); });
      });
  const size_t answersEach = settings.size() * chosen.size();
  parallelFor(answers.rows.size(), [&](size_t i) {
    AnswerRow &row = answers.rows[i];
    const AnswerRow &first =
        answers.rows[firstAlike[row.subject] * answersEach + i % answersEach];
    if (&first != &row) {
      row.name = first.name;
      row.answer = first.answer;
    }
  });
  std::erase_if(answers.rows, [&](const AnswerRow &row) {
    return lacksKernel(row) && launches.readsAsTotal(row.subject);
  });
  answers.leadingColumns = table.columns;
  return answers;
}

} // namespace gpufeat
