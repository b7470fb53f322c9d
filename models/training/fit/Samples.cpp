#include "models/training/fit/Samples.h"

#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/base/Text.h"
#include "models/formats/launch/Arguments.h"
#include "models/kernel/predict/Predictor.h"
#include "models/launches/input/LaunchTable.h"
#include "models/launches/input/UserHint.h"

#include <cmath>

namespace gpufeat {

double numberIn(const Table &table, const Table::Row &row,
                std::string_view column) {
  const std::string text = table.plainCell(row, column);
  const auto number = parseNumber(text);
  if (!text.empty() && !(number && *number >= 0 && std::isfinite(*number)))
    throw Error("line {}: {} is '{}', not a number from zero up", row.line,
                column, text);
  return static_cast<double>(number.value_or(0));
}

void Sample::examine(const Kernel &code, const Plan &plan, const Launch &launch,
                     const Device &device) {
  const Prediction seen = predict(code, plan, launch, device, nullptr);
  if (!seen.unsetParameters.empty())
    throw Error("{} needs a value for {}", code.name,
                parameterName(code, seen.unsetParameters.front()));
  features = seen.features;
  flagged = seen.dataDependent;
  provenance = seen.provenance;
  provenance.identity = identityOf(code, launch, device, flagged);
}

std::vector<Sample> makeSamples(const Table &table, const ReportSet &reports,
                                const Device &device,
                                const SampleOptions &options) {
  std::vector<Sample> samples(table.rows.size());
  parallelFor(samples.size(), [&](std::size_t index) {
    const Table::Row &row = table.rows[index];
    Sample &sample = samples[index];
    sample.source = table.cell(row, "source");
    sample.kernel = table.cell(row, "kernel");
    sample.arguments = table.cell(row, "args");
    try {
      sample.measuredUs = numberIn(table, row, options.timeColumn);
      sample.coldUs = numberIn(table, row, "cold_us");
      const auto [report, kernel] =
          reports.find(sample.kernel, sample.source, device.architecture);
      Launch launch = launchOfRow(table, row, *kernel);
      for (const StoredHint &hint :
           options.useHints ? report->hints : std::vector<StoredHint>())
        UserHint(hint).addTo(launch, {report, kernel}, reports.plans(), {});
      std::optional<Kernel> asRecorded;
      if (const auto registers =
              static_cast<unsigned>(numberIn(table, row, "registers"));
          options.recordedRegisters && registers != 0 && kernel->resources &&
          kernel->resources->registers != registers)
        asRecorded.emplace(*kernel).resources->registers = registers;
      sample.examine(asRecorded ? *asRecorded : *kernel,
                     reports.plans().of(*kernel), launch, device);
    } catch (const Error &error) {
      sample.error = error.what();
    }
  });
  return samples;
}

} // namespace gpufeat
