// From a command's options to answers: about launch sites, the rows of a table
// or one launch.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "models/launches/answer/Answers.h"

#include <deque>
#include <functional>

namespace gpufeat {

class EmulatedRun;
struct LaunchInput;

struct QuestionOptions {
  std::string device, model, cache;
  std::vector<std::string> assignments, hints;
  unsigned clockMhz = 0;      ///< 0 for each device's own.
  bool sweepsDevices = false; ///< Whether `device` may be a list, or "all".
};

struct LaunchOptions {
  std::string table;
  std::string kernel, source, grid, block, sharedBytes = "0", arguments;

  bool empty() const { return table.empty() && kernel.empty(); }
};

/// How to read the launches, and what to do with their answers.
struct Asking {
  /// Where there is a table, it is of a run: each row has a count and perhaps a
  /// measured time, and is by default predicted for the GPU that it ran on.
  bool aboutRun = false;
  /// Reports bad rows, and options that had no effect.
  bool checks = true;
  /// If set, it gets the answers, those of a long table a part at a time.
  std::function<void(const Answers &)> eachPart;
};

/// A bad report or row is reported as a failure and the rest is answered. The
/// answers borrow from this object.
class Query {
public:
  /// Throws for a bad option, and where no report can be read. Where
  /// `launches` or the only path is a `gpufeat run`, its GPU and model are the
  /// defaults, and without paths so are its reports.
  Query(std::vector<std::string> reportPaths, QuestionOptions options,
        const std::string &launches = "");
  Query(const Query &) = delete;
  Query &operator=(const Query &) = delete;

  /// About those launches. Where `launches` is empty, about the source's own,
  /// or each kernel of the `gpufeat run` that the reports are of.
  /// With `eachPart`, the result holds only what the checks need.
  Answers ask(const LaunchOptions &launches, const Asking &asking = {});

  /// Adds to the --set options.
  void set(const Names &names, double value);

  /// About what the host did, where `path` is a recording or a `gpufeat run`
  /// was asked about; else none.
  std::vector<Advice> adviseOnRun(const std::string &path,
                                  const Silence &silence) const;

  static void reportBadRows(const Answers &answers);
  /// Reports each --set and --hint that none of these queries has a use for.
  static void reportUnusedOptions(
      const std::vector<std::pair<const Query *, const Answers *>> &asked);

  const ReportSet &reportSet() const { return reports; }
  /// These two are for the first device.
  const Question &question() const { return chosen.front().question; }
  const Answerer &answerer() const { return chosen.front(); }
  /// For the chosen device, else for the GPU of that name.
  const Answerer &answererForRunOn(const std::string &gpu);

private:
  using AnswerOne = std::function<void(size_t device, AnswerRow &, Names &)>;

  Answers sites() const;
  Answers oneLaunch(const LaunchOptions &options) const;
  Answers tableRows(const LaunchInput &launches, const std::string &path,
                    bool onOwnGpu) const;
  Answers rowsOfRun(const LaunchInput &run, const std::string &path);
  const EmulatedRun &runAt(const std::string &path);
  Answers rowsOfGroups(std::span<const LaunchGroup> groups,
                       bool areKernels) const;
  Answers answerEach(size_t count, const AnswerOne &answerOne) const;

  std::vector<Settings> settings;
  ReportSet reports{std::vector<Report>()};
  std::deque<Answerer> chosen;
  std::map<std::string, Answerer, std::less<>> byGpuOfRun;
  std::string ownRun; ///< The `gpufeat run` that the reports are of, if any.
  std::shared_ptr<const EmulatedRun> run; ///< The last that was asked about.
};

} // namespace gpufeat
