// From the options of `evaluate` and `train` to the data and plan of a study.
#pragma once

#include "models/training/study/LaunchData.h"
#include "models/training/study/Study.h"
#include "models/training/study/TableData.h"
#include "utils/gpufeat/learn/Learn.h"

namespace gpufeat {

/// The heading of a study's options in --help.
inline const std::string kStudyHeading = "Other methods";

struct StudyOptions {
  TableLayout table;
  std::vector<std::string> methods, featureSets;
  std::size_t mostTrainingRows = StudyPlan().mostTrainingRows;

  /// What is not named is all that the data allows.
  StudyPlan plan() const;
};

/// --learner, --features, --training-rows, and --table with its columns.
void addStudyOptions(CLI::App &command, StudyOptions &options);
bool isStudyAsked(const CLI::App &command);

/// Each reports the rows that it leaves out.
Dataset loadTable(const TableLayout &layout);
GpuLaunches loadLaunches(Table table, const ReportSet &reports,
                         const DataOptions &data, const SampleOptions &options);

/// Accepts a list of these names, in any letter case.
template <std::size_t Count>
CLI::Option *takeNames(CLI::Option *option,
                       const std::array<std::string_view, Count> &names) {
  return option->delimiter(',')->type_name("NAME")->transform(CLI::IsMember(
      std::vector<std::string>(names.begin(), names.end()), CLI::ignore_case));
}

/// The enumerators that are `named`, each once and in their own order.
template <class Enum, std::size_t Count>
std::vector<Enum> fromNames(const std::vector<std::string> &named,
                            const std::array<std::string_view, Count> &names) {
  std::vector<Enum> chosen;
  for (std::size_t index = 0; index < Count; ++index)
    if (std::ranges::count(named, names[index]) != 0)
      chosen.push_back(static_cast<Enum>(index));
  return chosen;
}

} // namespace gpufeat
