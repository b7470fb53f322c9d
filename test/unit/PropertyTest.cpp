// What must hold for every generated kernel, whatever its seed.
#include "models/formats/hardware/DeviceFile.h"
#include "models/formats/report/Report.h"
#include "models/kernel/features/Extraction.h"
#include "models/kernel/plan/Plan.h"
#include "models/kernel/predict/Model.h"
#include "models/kernel/predict/Predictor.h"
#include "test/unit/GeneratedKernel.h"

#include <gtest/gtest.h>

namespace gpufeat {
namespace {

/// From one block to many waves, so that every limit has its turn.
GeneratedKernel subjectOf(unsigned seed) {
  GeneratedKernel subject(seed, Regularity::Irregular);
  subject.launch.grid.x <<= seed % 12;
  subject.launch.block.x <<= seed % 5;
  return subject;
}

TEST(Report, SurvivesSavingAndLoading) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const GeneratedKernel subject = subjectOf(seed);
    const std::string saved = serializeReport({.kernels = {subject.kernel}});
    const Report loaded = parseReport(saved);
    EXPECT_EQ(serializeReport(loaded), saved);
    const auto timeOf = [&](const Kernel &kernel) {
      return predict(kernel, Plan(*kernel.program), subject.launch,
                     bundledDevice("h100"), bundledModel().get())
          .timeUs.value;
    };
    EXPECT_EQ(timeOf(loaded.kernels.at(0)), timeOf(subject.kernel));
  }
}

/// By how much to multiply a figure to make the device faster; 0 for a size.
double speedUpOf(std::string_view key, double factor) {
  for (const char *delay : {"_cycles", "_us", "_ns"})
    if (key.ends_with(delay))
      return 1 / factor;
  for (const char *rate : {"_mhz", "_lanes", "_flops", "_second", "l1_bytes"})
    if (key.ends_with(rate))
      return factor;
  return 0;
}

TEST(Limits, NeverGrowOnAFasterDevice) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    const GeneratedKernel subject = subjectOf(seed);
    const Device &device = bundledDevices()[seed % bundledDevices().size()];
    const Features features =
        predict(subject.kernel, Plan(*subject.kernel.program), subject.launch,
                device, nullptr)
            .features;
    const auto timeOn = [&](const Device &each) {
      return findLimits(features, each, bundledModel()->constants,
                        seed % 7 < 3 ? Cache::Cold : Cache::Warm)
          .timeUs;
    };
    const double limitUs = timeOn(device) * (1 + 1e-12);
    for (const double factor : {1.01, 1.5, 4.0}) {
      Device allFaster = device;
      for (const DeviceFigure &figure : deviceFigures())
        if (const double speedUp = speedUpOf(figure.key, factor)) {
          const auto member = std::get<double Device::*>(figure.member);
          Device faster = device;
          allFaster.*member = faster.*member *= speedUp;
          EXPECT_LE(timeOn(faster), limitUs)
              << "seed " << seed << ", " << figure.key << " by " << factor;
        }
      EXPECT_LE(timeOn(allFaster), limitUs) << "seed " << seed;
    }
  }
}

} // namespace
} // namespace gpufeat
