// From a command's options to answers: about launch sites, the rows of a table
// or one launch.
#pragma once

#include "models/analyses/advice/Advice.h"
#include "utils/gpufeat/views/AnswerViews.h"

#include <deque>
#include <functional>

namespace gpufeat {

struct LaunchInput;

struct QuestionOptions {
  std::string device, model, cache;
  std::vector<std::string> assignments, hints;
  bool sweepsDevices = false; ///< Whether `device` may be a list, or "all".
};

struct LaunchOptions {
  std::string table;
  std::string kernel, source, grid, block, sharedBytes = "0", arguments;

  bool empty() const { return table.empty() && kernel.empty(); }
};

/// A bad report or row is reported as a failure and the rest is answered. The
/// answers borrow from this object.
class Inquiry {
public:
  using UseAnswers = std::function<void(const Answers &)>;

  /// Throws for a bad option, and where no report can be read.
  Inquiry(const std::vector<std::string> &reportPaths,
          const QuestionOptions &options);
  Inquiry(const Inquiry &) = delete;
  Inquiry &operator=(const Inquiry &) = delete;

  /// About those launches; about the source's own where `options` is empty.
  Answers ask(const LaunchOptions &options) const;
  /// As `ask`, and reports bad rows and options that had no effect.
  Answers askAndCheck(const LaunchOptions &options) const;
  /// As `askAndCheck`, but a long table is answered a part at a time.
  void askInParts(const LaunchOptions &options, const UseAnswers &use) const;
  /// As `askAndCheck`, with each launch's count and measured time, and by
  /// default on the GPU that it ran on.
  Answers askAboutRun(const std::string &path);
  /// The same, a part at a time.
  void askAboutRunInParts(const std::string &path, const UseAnswers &use);
  /// `askAboutRun` for a table or a recording, else `askAndCheck`.
  Answers askAboutApplication(const LaunchOptions &options);

  /// About what the host did, where `path` is a recording; else none.
  std::vector<Advice> adviseOnRun(const std::string &path,
                                  const Silence &silence) const;

  static void reportBadRows(const Answers &answers);
  /// Reports each --set and --hint that none of these inquiries has a use for.
  static void reportUnusedOptions(
      const std::vector<std::pair<const Inquiry *, const Answers *>> &asked);

  const ReportSet &reportSet() const { return reports; }
  /// These two are for the first device.
  const Question &question() const { return chosen.front().question; }
  const Answerer &answerer() const { return chosen.front().answerer; }
  /// For the chosen device, else for the GPU of that name.
  const Answerer &answererForRunOn(const std::string &gpu);

private:
  /// The question for one device. It cannot move, as its answerer borrows it.
  struct Asker {
    Asker(const ReportSet &reports, Question asked)
        : question(std::move(asked)), answerer(reports, question) {}
    Asker(const Asker &) = delete;

    Question question;
    Answerer answerer;
  };
  using AnswerOne = std::function<void(size_t device, AnswerRow &, Names &)>;

  Answers sites() const;
  Answers oneLaunch(const LaunchOptions &options) const;
  Answers tableRows(const LaunchInput &launches, const std::string &path,
                    bool onOwnGpu) const;
  Answers rowsOfRun(const LaunchInput &run, const std::string &path);
  void checkRun(const Answers &answers, const std::string &path) const;
  /// Returns what the checks need of all parts: the names that can be set, a
  /// row with a kernel and a row without.
  Answers
  answerInParts(const std::string &path,
                const std::function<Answers(const LaunchInput &)> &answer,
                const UseAnswers &use) const;
  Answers answerEach(size_t count, const AnswerOne &answerOne) const;
  void addGpuOfRun(const std::string &gpu);

  std::vector<Settings> settings;
  ReportSet reports{std::vector<Report>()};
  std::deque<Asker> chosen;
  std::map<std::string, Asker, std::less<>> byGpuOfRun;
};

} // namespace gpufeat
