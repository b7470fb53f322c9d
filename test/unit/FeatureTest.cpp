// Features against references: running everything, NVIDIA's occupancy
// calculator, and the manual.
#include "models/base/Error.h"
#include "models/base/Files.h"
#include "models/kernel/features/Extraction.h"
#include "models/kernel/plan/Plan.h"
#include "models/kernel/predict/Predictor.h"
#include "test/unit/GeneratedKernel.h"

#include <cuda_occupancy.h>
#include <gtest/gtest.h>

#include <cmath>

namespace gpufeat {
namespace {

Features featuresOf(const GeneratedKernel &subject, const Effort &effort = {}) {
  return predict(subject.kernel, Plan(*subject.kernel.program), subject.launch,
                 bundledDevice("h100"), nullptr, Cache::Warm, effort)
      .features;
}

/// The largest relative error of a count, for each seed, in ascending order.
std::vector<double> samplingErrors(Regularity regularity) {
  std::vector<double> errors;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const GeneratedKernel subject(seed, regularity);
    const Features sampled = featuresOf(subject);
    const Features whole =
        featuresOf(subject, {.maxSteps = ~0ULL, .exhaustive = true});
    double &error = errors.emplace_back();
    for (const auto count :
         {&Features::fp64Flops, &Features::warpInstructions,
          &Features::globalLoadRequests, &Features::globalStoreSectors})
      error = std::max(error, std::abs(sampled.*count / whole.*count - 1));
  }
  std::ranges::sort(errors);
  return errors;
}

TEST(Sampling, IsExactForRegularKernels) {
  EXPECT_LT(samplingErrors(Regularity::Regular).back(), 1e-9);
}

TEST(Sampling, IsCloseForIrregularKernels) {
  const std::vector<double> errors = samplingErrors(Regularity::Irregular);
  EXPECT_LT(errors[errors.size() / 2], 0.03);
  EXPECT_LT(errors[errors.size() * 9 / 10], 0.15);
  EXPECT_LT(errors.back(), 0.4);
}

TEST(Sampling, FindsGuardedWorkOrSaysThatItMayNot) {
  constexpr unsigned kKernels = 500;
  unsigned far = 0, noted = 0;
  for (unsigned seed = 0; seed < kKernels; ++seed) {
    const GeneratedKernel subject(seed, Regularity::Guarded);
    const Prediction sampled =
        predict(subject.kernel, Plan(*subject.kernel.program), subject.launch,
                bundledDevice("h100"), nullptr);
    const Features whole =
        featuresOf(subject, {.maxSteps = ~0ULL, .exhaustive = true});
    double error = 0;
    for (const auto count : {&Features::fp64Flops, &Features::globalLoadSectors,
                             &Features::globalStoreSectors})
      if (whole.*count > 0)
        error = std::max(error,
                         std::abs(sampled.features.*count / whole.*count - 1));
    const bool hasNote =
        std::ranges::any_of(sampled.assumptions, [](const Assumption &each) {
          return each.text.find("sample") != std::string::npos;
        });
    far += error > 0.1 ? 1 : 0;
    noted += hasNote ? 1 : 0;
    EXPECT_TRUE(error <= 0.1 || hasNote)
        << "seed " << seed << " is off by " << error;
  }
  RecordProperty("far", static_cast<int>(far));
  RecordProperty("noted", static_cast<int>(noted));
  EXPECT_LE(far, kKernels / 100);
  EXPECT_LE(noted, kKernels / 10);
}

TEST(Floors, HoldForEveryAnswer) {
  for (unsigned seed = 0; seed < 60; ++seed)
    for (const Device &device : bundledDevices()) {
      GeneratedKernel subject(seed, Regularity::Regular);
      subject.launch.grid.x *= 10'000;
      const Prediction answer =
          predict(subject.kernel, Plan(*subject.kernel.program), subject.launch,
                  device, bundledModel().get(), Cache::Cold);
      const double flopsPerUs =
          2 * device.fp64Lanes * device.multiprocessors * device.clockMhz;
      EXPECT_GE(1.0001 * answer.timeUs.low,
                answer.features.fp64Flops / flopsPerUs);
      EXPECT_GE(1.0001 * answer.timeUs.low, answer.features.readFootprintBytes /
                                                device.dramGbPerSecond / 1000);
    }
}

TEST(Sampling, GivesTheSameEveryTime) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Features first = featuresOf({seed, Regularity::Irregular});
    const Features second = featuresOf({seed, Regularity::Irregular});
    for (const FeatureInfo &feature : featureTable())
      EXPECT_EQ(feature.read(first), feature.read(second)) << feature.name;
  }
}

int blocksByToolkit(const Device &device, const Resources &resources,
                    const Launch &launch) {
  cudaOccDeviceProp gpu;
  gpu.computeMajor = device.architecture / 10;
  gpu.computeMinor = device.architecture % 10;
  gpu.maxThreadsPerBlock = 1024;
  gpu.maxThreadsPerMultiprocessor = device.maxThreadsPerSm;
  gpu.regsPerBlock = gpu.regsPerMultiprocessor = device.registersPerSm;
  gpu.warpSize = 32;
  gpu.sharedMemPerBlock = 48 * 1024;
  gpu.sharedMemPerMultiprocessor = device.sharedBytesPerSm;
  gpu.numSms = device.multiprocessors;
  gpu.sharedMemPerBlockOptin = device.maxSharedBytesPerBlock;
  gpu.reservedSharedMemPerBlock = device.reservedSharedBytesPerBlock;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = 1024;
  function.numRegs = resources.registers;
  function.sharedSizeBytes = resources.staticSharedBytes;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = launch.dynamicSharedBytes;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &function,
                                                    &state, launch.block.x,
                                                    launch.dynamicSharedBytes),
            CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

TEST(Occupancy, AgreesWithTheToolkit) {
  for (const Device &device : bundledDevices()) {
    std::mt19937 random(device.architecture);
    const auto below = [&](unsigned end) -> unsigned {
      // As many small values as large ones.
      const unsigned value = random() % end;
      return value >> random() % 5;
    };
    for (int round = 0; round < 2000; ++round) {
      const Kernel kernel{.resources = Resources{
                              1 + below(255), below(48 << 10) * (round % 2)}};
      const Launch launch{.block = {1 + below(1024)},
                          .dynamicSharedBytes =
                              round % 3 == 0 ? below(240 << 10) : 0};
      const int expected = blocksByToolkit(device, *kernel.resources, launch);
      SCOPED_TRACE(fmt::format("{}, round {}", device.id, round));
      if (expected == 0)
        ASSERT_THROW(findOccupancy(kernel, launch, device), Error);
      else
        ASSERT_EQ(findOccupancy(kernel, launch, device).blocksPerSm, expected);
    }
  }
}

TEST(Manual, ListsEveryFeature) {
  const std::string page =
      readFile(GPUFEAT_SOURCE_DIR "/docs/features.md", 1 << 20);
  std::string table;
  for (const FeatureInfo &feature : featureTable())
    table += fmt::format("| `{}` | {} | {} |\n", feature.name, feature.unit,
                         feature.description);
  EXPECT_TRUE(page.ends_with("|---|\n" + table))
      << "docs/features.md must end with these rows:\n"
      << table;
}

} // namespace
} // namespace gpufeat
