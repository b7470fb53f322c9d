// A recording's manifest, or else the file of one of its processes.
#include "models/recording/Recording.h"
#include "test/fuzz/Fuzz.h"

void gpufeat::fuzz(std::string_view input) {
  const bool isProcess = input.starts_with(process_file::firstLine);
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
}
