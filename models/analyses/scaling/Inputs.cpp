// Tells formats by their contents. Callgrind files of one folder with the same
// labels are the processes of one run.
#include "models/analyses/scaling/Inputs.h"

#include "models/analyses/scaling/Callgrind.h"
#include "models/analyses/scaling/ExtraP.h"
#include "models/analyses/scaling/Labels.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/ParseFile.h"
#include "models/formats/report/Report.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>

namespace gpufeat::scaling {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMaxFileBytes = std::uint64_t{2} << 30;
constexpr size_t kMaxFiles = 1'000'000, kHeaderBytes = 1 << 14;
constexpr int kMaxFolderDepth = 16;

struct Source {
  enum class Kind : std::uint8_t {
    Callgrind,
    Recording,
    Report,
    ExtraP,
    Other
  };

  fs::path path;
  Labels labels; ///< Those that the user gave, which win over all others.
  Kind kind = Kind::Other;
  CallgrindHeader header;
};
using Kind = Source::Kind;

Source classify(const fs::path &path, const Labels &labels) {
  if (path.string().ends_with(kReportSuffix))
    return {path, labels, Kind::Report};
  std::ifstream in(path, std::ios::binary);
  if (!in)
    throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
  std::string start(kHeaderBytes, '\0');
  start.resize(in.read(start.data(), std::ssize(start)).gcount());
  if (auto header = parseCallgrindHeader(start))
    return {path, labels, Kind::Callgrind, std::move(*header)};
  return {path, labels, looksLikeExtraP(start) ? Kind::ExtraP : Kind::Other};
}

void addFolder(const fs::path &folder, Labels labels, int depth,
               std::vector<Source> &sources) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), {});
  std::ranges::sort(entries);
  if (depth > kMaxFolderDepth || sources.size() + entries.size() > kMaxFiles)
    throw Error("{}: more than {} files or {} levels of folders",
                folder.string(), kMaxFiles, kMaxFolderDepth);
  const bool isRecording = std::ranges::any_of(entries, isManifest);
  if (isRecording)
    labels.merge(readManifest(folder).parameters);
  const size_t before = sources.size();
  for (const fs::path &entry : entries)
    if (fs::is_directory(entry))
      addFolder(entry, labels, depth + 1, sources);
    else if (fs::is_regular_file(entry) && !isManifest(entry) &&
             entry.extension() != process_file::kExtension)
      if (Source source = classify(entry, labels);
          source.kind <= Kind::Report ||
          (!isRecording &&
           (entry.extension() == ".csv" ||
            (source.kind == Kind::ExtraP && entry.extension() != ".json"))))
        sources.push_back(std::move(source));
  // Times under Valgrind say nothing, so such a recording only lends its
  // labels.
  if (isRecording && std::ranges::count(std::span(sources).subspan(before),
                                        Kind::Callgrind, &Source::kind) == 0)
    sources.push_back({folder, labels, Kind::Recording});
}

std::vector<Source> sourcesOf(std::string path) {
  std::error_code absent;
  const Labels labels =
      fs::exists(path, absent) ? Labels() : takeLabelSuffix(path);
  if (!fs::is_directory(path, absent)) {
    if (fs::exists(path, absent) && !fs::is_regular_file(path, absent))
      throw Error("{}: not a file or a folder", path);
    return {classify(path, labels)};
  }
  std::vector<Source> sources;
  addFolder(path, labels, 0, sources);
  if (sources.empty())
    throw Error("{}: holds no recording, callgrind file, Extra-P file, launch "
                "table or report",
                path);
  // Tables beside runs are more likely their exports than further runs.
  if (std::ranges::any_of(sources, [](const Source &source) {
        return source.kind <= Kind::Report;
      }))
    std::erase_if(sources, [](const Source &source) {
      return source.kind > Kind::Report;
    });
  return sources;
}

Labels labelsOfCallgrind(const Source &file, const InputOptions &options) {
  Labels labels = file.labels;
  const std::vector<std::string> numbers =
      numbersInCommand(file.header.command);
  if (numbers.size() < options.argumentNames.size())
    throw Error("{}: --args names {} numbers, but its command is '{}'",
                file.path.string(), options.argumentNames.size(),
                file.header.command);
  for (size_t i = 0; i < options.argumentNames.size(); ++i)
    if (options.argumentNames[i] != "_")
      labels.emplace(options.argumentNames[i], numbers[i]);

  std::string name = file.path.filename();
  if (const size_t pid = name.rfind('.' + file.header.pid);
      pid != name.npos && !file.header.pid.empty())
    name.erase(pid, file.header.pid.size() + 1);
  labels.merge(
      labelsInPath((file.path.parent_path() / name).string(), options.wanted));
  labels.merge(labelsInCommand(file.header.command));
  std::erase_if(labels, [&](const auto &label) {
    return namesProcess(label.first) &&
           std::ranges::count(options.wanted, label.first) == 0;
  });
  return labels;
}

/// Where one parameter has no value yet, and one number on the command lines
/// varies and is no other parameter, it must be that one.
void labelByElimination(std::vector<Source> &files,
                        const std::vector<std::string> &wanted) {
  std::vector<std::string> missing = wanted;
  std::erase_if(missing, [&](const std::string &name) {
    return files.front().labels.contains(name);
  });
  // Files with one folder and one command are ranks, which can be counted.
  std::set<std::pair<fs::path, std::string>> commands;
  for (const Source &file : files)
    commands.emplace(file.path.parent_path(), file.header.command);
  if (commands.size() < files.size())
    std::erase_if(missing, namesRankCount);
  if (missing.size() != 1)
    return;
  std::vector<std::vector<std::string>> numbers;
  for (const Source &file : files)
    if (numbers.emplace_back(numbersInCommand(file.header.command)).size() !=
        numbers.front().size())
      return;
  const auto holdsEverywhere = [&](auto holds) {
    for (size_t i = 0; i < files.size(); ++i)
      if (!holds(i))
        return false;
    return true;
  };
  std::vector<size_t> unexplained;
  for (size_t k = 0; k < numbers.front().size(); ++k)
    if (!holdsEverywhere(
            [&](size_t i) { return numbers[i][k] == numbers[0][k]; }) &&
        std::ranges::none_of(wanted, [&](const std::string &name) {
          return holdsEverywhere([&](size_t i) {
            const auto label = files[i].labels.find(name);
            return label != files[i].labels.end() &&
                   parseLabel(label->second) == parseLabel(numbers[i][k]);
          });
        }))
      unexplained.push_back(k);
  for (size_t i = 0; i < files.size() && unexplained.size() == 1; ++i)
    files[i].labels.emplace(missing.front(), numbers[i][unexplained.front()]);
}

/// Returns the index of each file's run.
std::vector<size_t> groupIntoRuns(const std::vector<Source> &files,
                                  std::vector<Run> &runs) {
  std::map<std::pair<fs::path, Labels>, std::pair<size_t, const Source *>>
      groups;
  std::vector<size_t> runOfFile;
  for (const Source &file : files) {
    const auto [group, isNew] = groups.try_emplace(
        {file.path.parent_path(), file.labels}, runs.size(), &file);
    const auto [run, first] = group->second;
    if (isNew)
      runs.push_back(
          {.source = file.path, .labels = file.labels, .processes = 0});
    if (numbersInCommand(file.header.command) !=
        numbersInCommand(first->header.command))
      throw Error("{} and {} ran '{}' and '{}', but no parameter tells them "
                  "apart. Name the numbers "
                  "on the command line, as in --args n,p, or put them into the "
                  "paths, as in n100_p4",
                  first->path.string(), file.path.string(),
                  first->header.command, file.header.command);
    runs[run].processes += file.header.isFirstOfProcess;
    runOfFile.push_back(run);
  }
  return runOfFile;
}

void addCallgrindRuns(std::vector<Source> files, const InputOptions &options,
                      Inputs &inputs) {
  for (Source &file : files)
    file.labels = labelsOfCallgrind(file, options);
  labelByElimination(files, options.wanted);
  std::vector<Run> runs;
  const std::vector<size_t> runOfFile = groupIntoRuns(files, runs);
  std::vector<std::string> errors(files.size());
  std::vector<std::mutex> locks(runs.size());
  parallelFor(files.size(), [&](size_t i) {
    try {
      const Run process =
          parseFile(files[i].path, kMaxFileBytes, parseCallgrind);
      const std::scoped_lock lock(locks[runOfFile[i]]);
      runs[runOfFile[i]].add(process);
    } catch (const Error &error) {
      errors[i] = error.what();
    }
  });
  for (size_t i = 0; i < files.size(); ++i)
    if (!errors[i].empty()) {
      inputs.errors.push_back(errors[i]);
      runs[runOfFile[i]].values.clear();
    }
  for (Run &run : runs)
    if (!run.values.empty()) {
      run.processes = std::max<size_t>(run.processes, 1);
      inputs.runs.push_back(std::move(run));
    }
}

std::vector<Run> runsOf(const Source &source, const InputOptions &options,
                        Inputs &inputs) {
  if (source.kind == Kind::ExtraP)
    return parseFile(source.path, kMaxFileBytes, parseExtraP);
  if (source.kind != Kind::Recording)
    return options.readTable(source.path);
  auto recording =
      std::make_shared<const Recording>(readRecording(source.path));
  if (!recording->errors.empty())
    throw Error("{}", recording->errors.front());
  if (!recording->stops.empty())
    throw Error("{} is only part of a run, since its program was stopped",
                source.path.string());
  for (const std::string &gap : recording->gaps)
    inputs.warnings.push_back(source.path.string() + ": " + gap);
  std::vector<Run> runs = {
      runOfRecording(std::move(recording), options.withReports)};
  if (!options.keepsEvents && !options.withReports)
    runs.front().recording.reset();
  return runs;
}

} // namespace

Inputs readInputs(const std::vector<std::string> &paths,
                  const InputOptions &given) {
  Inputs inputs;
  const auto noteFailure = [&](auto work) {
    try {
      work();
    } catch (const Error &error) {
      inputs.errors.emplace_back(error.what());
    } catch (const fs::filesystem_error &error) {
      inputs.errors.push_back(error.path1().string() + ": " +
                              error.code().message());
    }
  };
  std::vector<Source> callgrind, others;
  std::set<std::string> seen;
  for (const std::string &path : paths)
    noteFailure([&] {
      for (Source &source : sourcesOf(path))
        if (!seen.insert(fs::canonical(source.path)).second)
          continue;
        else if (source.kind == Kind::Report)
          inputs.reports.push_back(source.path);
        else
          (source.kind == Kind::Callgrind ? callgrind : others)
              .push_back(std::move(source));
    });

  InputOptions options = given;
  options.withReports |= !inputs.reports.empty();
  if (!callgrind.empty())
    addCallgrindRuns(std::move(callgrind), options, inputs);
  for (const Source &source : others)
    noteFailure([&] {
      Labels inPath = labelsInPath(source.path.string(), options.wanted);
      std::erase_if(inPath, [&](const auto &label) {
        return std::ranges::count(options.wanted, label.first) == 0;
      });
      for (Run &run : runsOf(source, options, inputs)) {
        Labels labels = source.labels;
        labels.merge(run.labels);
        labels.merge(Labels(inPath));
        run.labels = std::move(labels);
        run.source = source.path;
        inputs.runs.push_back(std::move(run));
      }
    });

  const auto isPredicted = [](const Run &run) {
    return run.emulation.has_value();
  };
  if (const auto predicted = std::ranges::find_if(inputs.runs, isPredicted),
      measured = std::ranges::find_if_not(inputs.runs, isPredicted);
      predicted != inputs.runs.end() && measured != inputs.runs.end())
    throw Error("the times of {} are predicted and those of {} are measured: "
                "give runs of one kind",
                predicted->source, measured->source);
  if (std::ranges::any_of(inputs.runs,
                          [](const Run &run) { return run.processes > 1; }))
    for (Run &run : inputs.runs)
      for (const std::string &name : options.wanted)
        if (namesRankCount(name))
          run.labels.emplace(name, std::to_string(run.processes));
  return inputs;
}

} // namespace gpufeat::scaling
