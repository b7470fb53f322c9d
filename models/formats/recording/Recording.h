// What a program did on its GPUs and through MPI, merged over its processes.
// Where the manifest has an `emulation`, the times are predicted.
#pragma once

#include "models/formats/launch/Launch.h"
#include "models/formats/recording/Manifest.h"
#include "models/formats/recording/ProcessFile.h"

#include <deque>

namespace gpufeat {

struct Recording {
  struct Process {
    std::string host;
    int pid = 0, rank = -1;
    std::uint64_t mpiStartNs = 0; ///< When MPI_Init returned; 0 without MPI.
  };

  /// A kind of GPU: equal cards are one entry.
  struct Gpu {
    std::string name;
    unsigned architecture = 0, multiprocessors = 0, clockKhz = 0;
    std::uint64_t l2Bytes = 0, memoryBytes = 0;
    process_file::GpuLimits limits{}; ///< Zero where they were not recorded.

    bool operator==(const Gpu &) const = default;
  };

  /// A kernel as it ran on one kind of GPU.
  struct Build {
    std::string kernel, name; ///< Mangled; readable.
    unsigned registers = 0, staticSharedBytes = 0, localBytes = 0;
    unsigned gpu = 0; ///< Index into `gpus`.
  };

  /// Stands for all launches that differ in no more than the addresses in
  /// their pointer parameters. A step counter makes millions of these.
  struct DistinctLaunch {
    unsigned build = 0; ///< Index into `builds`.
    unsigned dynamicSharedBytes = 0;
    Dim3 grid, block;
    std::array<std::uint16_t, 3> cluster{1, 1, 1};
    std::string args; ///< As in a launch table; empty where they are unknown.
    std::vector<BufferHint> samples; ///< Of the first that has any.
  };

  struct Span {
    std::uint64_t startNs = 0, durationNs = 0;
    unsigned process = 0; ///< Index into `processes`.
    unsigned gpuOrdinal = 0, stream = 0;
  };

  struct KernelRun {
    Span span;
    unsigned launch = 0; ///< Index into `launches`.
    bool inGraph : 1 = false;
    unsigned outcome : 31 = 0; ///< Index into `outcomes`, if there are any.
  };

  struct Copy {
    Span span;
    std::uint64_t bytes = 0;
    process_file::CopyKind kind{};
    bool pageable = false;
  };

  struct MpiCall {
    /// Its stream is the number of the thread. Beside predicted times it has
    /// none: ranks then wait for each other's emulation, not for a GPU.
    Span span;
    std::uint64_t bytes = 0;
    unsigned function = 0; ///< Index into `mpiFunctions`.
  };

  /// What a launch did on its real data, for `Hints::observation`.
  struct Observation {
    std::shared_ptr<const std::string> bytes;
    std::uint64_t durationNs = 0;
  };

  struct Stop {
    process_file::Stopped::Reason reason{};
    std::string cause;

    bool operator==(const Stop &) const = default;
  };

  Manifest manifest;
  std::vector<Process> processes;
  std::vector<Gpu> gpus;
  std::vector<Build> builds;
  std::deque<DistinctLaunch> launches; ///< By first start.
  std::vector<KernelRun> runs;         ///< By start, as are the next two.
  std::vector<Copy> copies;
  std::vector<MpiCall> mpiCalls;
  std::vector<std::string> mpiFunctions;
  std::uint64_t kernelCount = 0, copyCount = 0, mpiCallCount = 0, kernelNs = 0;
  /// Where its timestamps count from: its first event, or return of MPI_Init.
  std::uint64_t originNs = ~std::uint64_t{0};
  /// What is missing from it, and why; for the user.
  std::vector<std::string> gaps;
  /// Files that could not be read. The others are still merged.
  std::vector<std::string> errors;

  bool hasClusters = false;

  // Only `gpufeat run` gives these.
  std::vector<process_file::Outcome> outcomes; ///< With indices into `texts`.
  std::vector<std::string> texts{""};
  /// By index into `launches`: that of its longest run that has one.
  std::map<unsigned, Observation> observations;
  std::map<std::string, std::uint64_t> faults; ///< How often each happened.
  std::vector<Stop> stops;
  double computingSeconds = 0; ///< Of the process that spent most.

  bool isPredicted() const { return manifest.emulation.has_value(); }
  const Build &buildOf(size_t launch) const {
    return builds[launches[launch].build];
  }
};

/// Reads the folder that `gpufeat record` or `gpufeat run` wrote. Throws for
/// any other.
Recording readRecording(const std::filesystem::path &folder);

/// The totals, gaps and errors of the processes whose files' paths begin with
/// `prefix`, in memory that does not grow with their length.
Recording summariseProcesses(const std::string &prefix, Manifest manifest);

/// Throws where its arguments do not fit the kernel.
Launch recordedLaunch(const Recording::DistinctLaunch &launch,
                      const Kernel &kernel);

/// "host to device"
std::string describeCopy(process_file::CopyKind kind);

/// "rank 3 (process 120 on node7)"
std::string describeProcess(const Recording::Process &process);

} // namespace gpufeat
