#include "models/learn/Samples.h"

#include "models/features/Extraction.h"
#include "models/launch/LaunchTable.h"
#include "models/launch/UserHint.h"
#include "models/support/Error.h"
#include "models/support/Parallel.h"
#include "models/support/Text.h"

#include <chrono>
#include <cmath>

namespace gpufeat {
namespace {

double numberIn(const Table &table, const Table::Row &row,
                std::string_view column) {
  const std::string text = table.plainCell(row, column);
  const auto number = parseNumber(text);
  if (!text.empty() && !(number && *number >= 0 && std::isfinite(*number)))
    throw Error("line {}: {} is '{}', not a number from zero up", row.line,
                column, text);
  return static_cast<double>(number.value_or(0));
}

} // namespace

std::vector<Sample> makeSamples(const Table &table, const ReportSet &reports,
                                const Device &device,
                                const SampleOptions &options) {
  std::vector<Sample> samples(table.rows.size());
  parallelFor(samples.size(), [&](std::size_t index) {
    const Table::Row &row = table.rows[index];
    Sample &sample = samples[index];
    sample.source = table.cell(row, "source");
    sample.kernel = table.cell(row, "kernel");
    try {
      sample.measuredUs = numberIn(table, row, options.timeColumn);
      sample.coldUs = numberIn(table, row, "cold_us");
      const auto [report, kernel] =
          reports.find(sample.kernel, sample.source, device.architecture);
      if (!kernel->program)
        throw Error("{} could not be analysed: {}", kernel->name,
                    kernel->failure);
      Launch launch = launchOfRow(table, row, *kernel);
      for (const StoredHint &hint :
           options.useHints ? report->hints : std::vector<StoredHint>())
        UserHint(hint).addTo(launch, *kernel, *report, {});
      std::optional<Kernel> asRecorded;
      if (const auto registers =
              static_cast<unsigned>(numberIn(table, row, "registers"));
          options.recordedRegisters && registers != 0 && kernel->resources &&
          kernel->resources->registers != registers)
        asRecorded.emplace(*kernel).resources->registers = registers;
      const auto start = std::chrono::steady_clock::now();
      const LaunchAnalysis analysis =
          analyseLaunch(asRecorded ? *asRecorded : *kernel, launch, device);
      sample.analysisUs = std::chrono::duration<double, std::micro>(
                              std::chrono::steady_clock::now() - start)
                              .count();
      sample.features = analysis.features;
      sample.flagged = analysis.dependence.flagged;

    } catch (const Error &error) {
      sample.error = error.what();
    }
  });
  return samples;
}

} // namespace gpufeat
