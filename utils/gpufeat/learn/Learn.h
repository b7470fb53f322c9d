// The commands that fit to measurements, and the data that they share.
#pragma once

#include "models/training/fit/Samples.h"
#include "utils/gpufeat/options/SharedOptions.h"

namespace gpufeat {

void addCalibrate(CLI::App &app);
void addMeasure(CLI::App &app);
void addTrain(CLI::App &app);
void addEvaluate(CLI::App &app);

struct DataOptions {
  std::string folder;               ///< Holds corpus/ and measurements/.
  std::vector<std::string> reports; ///< Empty: compile the corpus.
  std::string device;

  std::filesystem::path measurements(std::string_view file) const;
  /// As named; else the one that the bundled times are of.
  Device measuredDevice() const;
  ReportSet loadReports() const;
};

/// --data, --reports and --device.
void addDataOptions(CLI::App &command, DataOptions &options);

/// The bundled launches of the corpus, with their times on the H100.
constexpr std::string_view kCorpusTimes = "h100-clang.csv";

struct MeasuredLaunches {
  Table table;
  std::vector<Sample> samples; ///< One for each row.
};

MeasuredLaunches measure(Table table, const ReportSet &reports,
                         const DataOptions &data, const SampleOptions &options);
/// The corpus's kernels as nvcc builds them, which this compiles.
MeasuredLaunches measureNvccCorpus(const DataOptions &data,
                                   const SampleOptions &options);

/// The samples that have features. The others' causes are reported.
std::vector<const Sample *> usableSamples(const std::vector<Sample> &samples);

/// Says on standard error what is being done.
void progress(std::string_view step);

} // namespace gpufeat
