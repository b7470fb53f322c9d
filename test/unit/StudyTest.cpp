// The study's formulas against figures worked out by hand.
#include "models/training/study/Study.h"

#include <gtest/gtest.h>

namespace gpufeat {
namespace {

const Device kDevice{.multiprocessors = 10,
                     .clockMhz = 1000,
                     .fp32Lanes = 100,
                     .fp64Lanes = 2,
                     .dramGbPerSecond = 200,
                     .emptyKernelUs = 1};

TEST(Study, BspFollowsThePaper) {
  constexpr double kWarps = 1000;
  const Features features{.blocks = 250,
                          .threadsPerBlock = 128,
                          .warpInstructions = 115 * kWarps,
                          .threadInstructions = 115 * 32 * kWarps,
                          .globalLoadRequests = 8 * kWarps,
                          .globalStoreRequests = 1 * kWarps,
                          .sharedRequests = 6 * kWarps,
                          .l1HitShare = 0.5,
                          .l2HitShare = 0.25};
  // Of a thread's 9 global accesses, 4 hit in L1 and 1 in L2.
  const double cycles = 100 + (4 * 500 + 4 * 5 + 1 * 250) + 6 * 5;
  EXPECT_NEAR(bspUs(features, kDevice), 32'000 * cycles / (1000 * 1000), 1e-9);
}

TEST(Study, RooflineIsTheLongestBound) {
  EXPECT_DOUBLE_EQ(rooflineUs({}, kDevice), 1);
  EXPECT_DOUBLE_EQ(
      rooflineUs({.fp32Flops = 2e7, .dramReadBytes = 1e6}, kDevice), 10);
  EXPECT_DOUBLE_EQ(rooflineUs({.fp32Flops = 2e7, .fp64Flops = 2e6}, kDevice),
                   50);
  EXPECT_DOUBLE_EQ(
      rooflineUs({.dramReadBytes = 3e6, .dramWriteBytes = 1e6}, kDevice), 20);
}

/// Two kernels at three sizes on two GPUs. λ is 2 or 10 by the kernel, and
/// twice that on the second GPU.
Dataset launchesWithLambdas() {
  Dataset data;
  for (const std::uint32_t gpu : {1, 2})
    for (const std::uint32_t lambda : {2, 10})
      for (const double size : {1, 2, 3})
        data.rows.push_back({.application = std::to_string(lambda),
                             .gpu = std::to_string(gpu),
                             .size = size,
                             .time = 100 * size / (lambda * gpu),
                             .identity = {gpu * 100 + lambda, lambda},
                             .bspTime = 100 * size});
  return data;
}

TEST(Study, LambdaComesFromOneLaunchThatIsNotScored) {
  const Dataset data = launchesWithLambdas();
  const std::vector<Trial> trials =
      runTrials(data, {{Method::Bsp, Method::BspBlind}}, Split::Gpu,
                makeFolds(data, Split::Gpu));
  const Errors measured = errorsOf(data, trials[0]).at(""),
               blind = errorsOf(data, trials[1]).at("");
  EXPECT_EQ(measured.rows, 8);
  EXPECT_NEAR(measured.mean, 0, 1e-12);
  EXPECT_EQ(trials[0].predicted[2], 0);
  // The other GPU's λ gives twice the time on one, and half on the other.
  EXPECT_EQ(blind.rows, 12);
  EXPECT_NEAR(blind.mean, 0.75, 1e-12);
}

TEST(Study, ScoresRealAndLogTimeApart) {
  const Dataset data{.rows = {{.application = "a", .time = 100}},
                     .logTimeFactor = 1e-6};
  const Errors errors = errorsOf(data, {.predicted = {1000}}).at("a");
  EXPECT_DOUBLE_EQ(errors.mean, 9);
  // log 1e-3 against log 1e-4.
  EXPECT_NEAR(errors.meanOfLogs, 0.25, 1e-12);
}

} // namespace
} // namespace gpufeat
