#include "models/training/study/LaunchData.h"

#include "models/base/Error.h"
#include "models/kernel/methods/Formulas.h"
#include "models/training/fit/Scores.h"
#include "models/training/fit/Training.h"

#include <algorithm>

namespace gpufeat {
namespace {

/// Holds on to what the dataset's rows were made of.
struct ShippedTimes {
  std::shared_ptr<const std::vector<GpuLaunches>> gpus;
  std::shared_ptr<const Model> given;
  std::vector<std::pair<const Sample *, const Device *>> rows;

  Model trainedOn(const Indices &training) const {
    const Device *first = rows[training.front()].second;
    std::vector<const Sample *> samples;
    for (const std::size_t row : training)
      if (rows[row].second == first)
        samples.push_back(rows[row].first);
    return train(samples, *first);
  }

  std::vector<double> operator()(const Fold &fold) const {
    const Model model = given ? *given : trainedOn(fold.training);
    std::vector<double> times;
    for (const std::size_t row : fold.heldOut) {
      const auto [sample, device] = rows[row];
      times.push_back(estimate(model, sample->features, *device,
                               sample->circumstances(Cache::Warm))
                          .timeUs.value);
    }
    return times;
  }
};

/// The kernels of one source file are alike, so they are held out together. In
/// a study of one file, each kernel stands alone.
void separateKernelsOfOneFile(std::vector<Dataset::Row> &rows) {
  if (std::ranges::all_of(rows, [&](const Dataset::Row &row) {
        return row.application == rows.front().application;
      }))
    for (Dataset::Row &row : rows)
      row.application = row.kernel;
}

} // namespace

Dataset datasetOfLaunches(std::vector<GpuLaunches> gpus,
                          std::shared_ptr<const Model> model) {
  Dataset data{.target = "measured_us", .logTimeFactor = 1e-6};
  for (const std::string &name : launchInputNames())
    data.columns.push_back(
        {.name = name, .ofBsp = data.columns.size() < kBspInputs});
  ShippedTimes shipped{
      std::make_shared<const std::vector<GpuLaunches>>(std::move(gpus)),
      std::move(model)};
  // Launches with the same arguments are one size, whatever their blocks.
  std::map<std::array<std::string_view, 3>, double> sizes;
  for (const auto &[device, samples] : *shipped.gpus)
    for (const Sample &sample : samples) {
      if (!sample.error.empty() || sample.measuredUs <= 0)
        continue;
      const auto size =
          sizes.insert({{sample.source, sample.kernel, sample.arguments},
                        sample.features.threadInstructions});
      data.rows.push_back(
          {.application = sample.isProbe()        ? ""
                          : sample.source.empty() ? sample.kernel
                                                  : sample.source,
           .kernel = sample.kernel,
           .gpu = device.id,
           .size = size.first->second,
           .time = sample.measuredUs,
           .scored =
               !sample.isProbe() && sample.measuredUs >= kShortestScoredUs,
           .identity = sample.provenance.identity,
           .bspTime = bspUs(sample.features, device),
           .rooflineTime = rooflineUs(sample.features, device)});
      for (std::size_t column = 0;
           const float value : launchInputs(sample.features, device))
        data.columns[column++].values.push_back(value);
      shipped.rows.emplace_back(&sample, &device);
    }
  if (std::ranges::none_of(data.rows, &Dataset::Row::scored))
    throw Error("no launch has a time of {} µs or more to score",
                kShortestScoredUs);
  separateKernelsOfOneFile(data.rows);
  data.shippedTimes = std::move(shipped);
  return data;
}

} // namespace gpufeat
