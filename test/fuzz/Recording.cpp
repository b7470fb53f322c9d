// A recording's manifest, or else the file of one of its processes; and the
// timeline that follows from it.
#include "models/formats/recording/Recording.h"
#include "models/analyses/scaling/Timeline.h"
#include "models/analyses/scaling/Unroll.h"
#include "test/fuzz/Fuzz.h"

#include <cmath>

void gpufeat::fuzz(std::string_view input) {
  const bool isProcess = input.starts_with(process_file::kFirstLine);
  scratchFile("run.recording.json",
              isProcess ? R"({"format": "gpufeat-recording", "version": 1,
                              "command": [], "parameters": {}})"
                        : input);
  const Recording recording =
      readRecording(scratchFile("run.1.gpurec", input).parent_path());
  for (const Recording::KernelRun &run : recording.runs)
    require(run.launch < recording.launches.size() &&
                run.span.process < recording.processes.size() &&
                recording.buildOf(run.launch).gpu < recording.gpus.size(),
            "a run has a launch, a process and a GPU");

  using namespace scaling;
  std::vector<Run> runs(
      3, runOfRecording(std::make_shared<Recording>(recording), true));
  for (size_t i = 0; i < runs.size(); ++i)
    runs[i].labels = {{"n", std::to_string(i + 1)}};
  for (const Timeline::Role &role :
       predictTimeline(Extrapolation(std::move(runs), {{"n", 100}})).roles)
    for (const Timeline::Track &track : role.tracks)
      unroll(track, 2, [](const Slice &slice) {
        require(std::isfinite(slice.startNs + slice.durationNs),
                "a slice is finite");
      });
}
