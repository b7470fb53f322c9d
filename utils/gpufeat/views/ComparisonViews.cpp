// Each launch is predicted as it ran, and counts as often as it ran.
#include "utils/gpufeat/views/ComparisonViews.h"

#include "models/base/Demangle.h"
#include "models/launches/answer/Describe.h"
#include "utils/gpufeat/views/RooflineViews.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

using Sum = Comparison::Sum;

double errorPercent(const Sum &sum) {
  return 100 * (sum.predictedUs.value / sum.measuredUs - 1);
}

std::string mainLimit(const Sum &sum) {
  const auto most = std::ranges::max_element(
      sum.usByLimit, {}, [](auto &each) { return each.second; });
  return most == sum.usByLimit.end() ? "" : most->first;
}

Sheet::Row rowForPrograms(const Sum &sum, const char *kind) {
  const auto predicted = [&](Cell cell) {
    return sum.whyUnpredicted.empty() ? std::move(cell) : Cell();
  };
  return {{kind, textCell(sum.name), textCell(sum.device), sum.launches,
           sum.measuredUs, predicted(sum.predictedUs.value),
           predicted(sum.predictedUs.low), predicted(sum.predictedUs.high),
           predicted(errorPercent(sum)), textCell(mainLimit(sum)),
           predicted(sum.dataDependent), textCell(sum.whyUnpredicted)}};
}

Sheet::Row rowForPeople(const Sum &sum) {
  Sheet::Row row{{sum.name.empty() ? "total" : shortName(sum.name),
                  sum.launches, describeTime(sum.measuredUs)}};
  if (!sum.whyUnpredicted.empty()) {
    row.cells.insert(row.cells.end(),
                     {Cell(), Cell(), Cell(), Cell(), sum.device});
    row.notes.push_back(sum.whyUnpredicted);
    return row;
  }
  row.cells.insert(row.cells.end(),
                   {describeTime(sum.predictedUs.value),
                    describeError(sum.predictedUs.value, sum.measuredUs),
                    describeRange(sum.predictedUs), mainLimit(sum),
                    sum.device});
  if (sum.dataDependent && !sum.name.empty())
    row.notes.emplace_back("depends on data");
  return row;
}

} // namespace

Comparison &Comparison::add(const Answers &answers) {
  for (const AnswerRow &row : answers.rows)
    if (row.measured)
      add(row);
  return *this;
}

void Comparison::add(const AnswerRow &answered) {
  const Answer &answer = answered.answer;
  const std::uint64_t count = answer.count.value_or(1);
  const auto times = static_cast<double>(count);
  const Kernel *kernel = answer.found.kernel;
  Sum &sum = sums[{kernel ? kernel->mangledName : answered.name,
                   kernel ? answer.found.report->source : "",
                   answered.measured->gpu, answer.prediction.has_value()}];
  if (sum.launches == 0)
    sum.name = kernel ? answered.name : demangle(answered.name);
  sum.launches += count;
  sum.measuredUs += answered.measured->totalUs;
  if (answer.device)
    sum.device = answer.device->id;
  if (!answer.prediction) {
    sum.whyUnpredicted = describeMissingTime(answer, "--set ");
    return;
  }
  const Prediction &prediction = *answer.prediction;
  sum.predictedUs += times * prediction.timeUs;
  sum.usByLimit[std::string(limitOf(prediction))] +=
      times * prediction.timeUs.value;
  sum.dataDependent |= prediction.dataDependent;
}

Sheet Comparison::sheet(Format format) const {
  std::vector<Sum> kernels;
  Sum total;
  double allUs = 0;
  for (const auto &[key, sum] : sums) {
    kernels.push_back(sum);
    allUs += sum.measuredUs;
    if (!sum.whyUnpredicted.empty())
      continue;
    total.launches += sum.launches;
    total.dataDependent |= sum.dataDependent;
    total.measuredUs += sum.measuredUs;
    total.predictedUs += sum.predictedUs;
  }
  std::ranges::stable_sort(kernels, std::greater(), [](const Sum &sum) {
    const bool predicted = sum.whyUnpredicted.empty();
    return std::pair(predicted,
                     predicted ? std::abs(errorPercent(sum)) : sum.measuredUs);
  });

  Sheet sheet{.kind = "gpufeat-comparison"};
  const bool forPrograms = isForPrograms(format);
  if (forPrograms)
    sheet.columns = {"kind",   "name",           "device",
                     "count",  "measured_us",    "predicted_us",
                     "low_us", "high_us",        "error_percent",
                     "limit",  "data_dependent", "notes"};
  else
    sheet.columns = {"kernel", "count", "measured", "predicted",
                     "error",  "range", "limit",    "device"};
  for (const Sum &sum : kernels)
    sheet.rows.push_back(forPrograms ? rowForPrograms(sum, "kernel")
                                     : rowForPeople(sum));
  if (total.launches == 0)
    return sheet;
  sheet.rows.push_back(forPrograms ? rowForPrograms(total, "total")
                                   : rowForPeople(total));
  if (allUs > total.measuredUs)
    sheet.rows.back().notes.push_back(
        fmt::format("leaves out the {} that have no prediction, {:.0f}% of the "
                    "run's kernel time",
                    describeTime(allUs - total.measuredUs),
                    100 * (1 - total.measuredUs / allUs)));
  return sheet;
}

} // namespace gpufeat
