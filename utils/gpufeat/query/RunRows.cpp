// The rows of a query about a `gpufeat run`.
#include "models/base/Error.h"
#include "utils/gpufeat/query/EmulatedRun.h"
#include "utils/gpufeat/query/LaunchInput.h"
#include "utils/gpufeat/query/RecordedLaunches.h"

namespace gpufeat {

const EmulatedRun &Query::runAt(const std::string &path) {
  if (!run || run->path != path)
    run = std::make_shared<const EmulatedRun>(path, openRecording(path));
  return *run;
}

std::vector<Advice> Query::adviseOnRun(const std::string &path,
                                       const Silence &silence) const {
  if (run)
    return adviseOnRecording(run->recording, answerer(), silence);
  if (!isRecording(path))
    return {};
  return adviseOnRecording(readRecording(path), answerer(), silence);
}

/// Kernels are laid out as launch sites are, and launches as `export` does.
Answers Query::rowsOfGroups(std::span<const LaunchGroup> groups,
                            bool areKernels) const {
  const Recording &recording = run->recording;
  Answers answers = answerEach(
      groups.size(), [&](size_t device, AnswerRow &row, Names &names) {
        const auto group = std::make_shared<LaunchGroup>(groups[row.subject]);
        const Recording::Build &build = recording.buildOf(group->launch);
        row.name = build.name;
        row.location = {run->path, group->launch + 2}; // Its line in an export.
        try {
          row.answer = run->answer(group, chosen[device], row.settings);
          row.name = row.answer.found.kernel->name;
          names = answerer().settableNames({.found = row.answer.found});
        } catch (const Error &error) {
          row.answer.error = error.what();
        }
        row.answer.count = group->count;
        if (areKernels)
          layOutAsSite(row, run->placeOf(*group), build.kernel);
        else
          (row.leading = recordedLaunchCells(recording, group->launch))
              .emplace_back(group->count);
      });
  answers.areSites = areKernels;
  answers.areOfRun = true;
  if (areKernels)
    answers.leadingColumns = siteColumns();
  else
    (answers.leadingColumns = recordedLaunchColumns(recording))
        .emplace_back("count");
  return answers;
}

} // namespace gpufeat
