// Measured launches with their features: what training and scoring work on.
#pragma once

#include "models/base/Table.h"
#include "models/kernel/predict/Model.h"
#include "models/launches/input/ReportSet.h"

namespace gpufeat {

struct Sample {
  std::string source, kernel;
  std::string arguments; ///< As in a table. They tell problem sizes apart.
  Features features;
  bool flagged = false;
  CodeProvenance provenance;
  double measuredUs = 0, coldUs = 0; ///< 0 where not measured.
  std::string error;                 ///< Why it has no features.

  bool byNvcc = false; ///< It is of the corpus as nvcc builds it.
  /// Set for a launch of the user's own: the GPU that it ran on.
  const Device *ownDevice = nullptr;

  /// Microbenchmarks always train, and are never scored.
  bool isProbe() const { return source.starts_with("probes/"); }
  double timeUs(Cache cache) const {
    return cache == Cache::Warm ? measuredUs : coldUs;
  }
  Circumstances circumstances(Cache cache) const {
    return {cache, flagged, provenance};
  }

  /// Fills in what a prediction would see. Throws where there would be none.
  void examine(const Kernel &code, const Plan &plan, const Launch &launch,
               const Device &device);
};

struct SampleOptions {
  std::string timeColumn = "measured_us";
  /// Takes the table's `registers` for the kernel's: they are what ran.
  bool recordedRegisters = true;
  bool useHints = false; ///< Those that the reports carry.
};

/// A time or a count; 0 for an empty cell. Throws for anything else.
double numberIn(const Table &table, const Table::Row &row,
                std::string_view column);

/// One sample for each row of a table of launches.
std::vector<Sample> makeSamples(const Table &table, const ReportSet &reports,
                                const Device &device,
                                const SampleOptions &options);

} // namespace gpufeat
