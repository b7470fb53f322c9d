// Lists the shapes, lets each find its grid, and predicts those that compute
// the same.
#include "models/analyses/tune/Tuning.h"

#include "models/analyses/tune/Equivalence.h"
#include "models/analyses/tune/Reshaping.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/kernel/features/Occupancy.h"

#include <fmt/ranges.h>
#include <utility>

namespace gpufeat {
namespace {

constexpr std::uint64_t kWarp = 32, kMostThreads = 1024, kMostInZ = 64;

/// Whole warps only: the usual sizes along a lone axis, and else powers of two.
std::vector<Dim3> listShapes(const ShapeUse &use, const Dim3 &own) {
  const bool lone =
      std::ranges::count(use.axes, true, &ShapeUse::Axis::free) == 1;
  std::array<std::set<std::uint64_t>, 3> sizes;
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (!use.axes[axis].free) {
      sizes[axis] = {extentsOf(own)[axis]};
      continue;
    }
    for (std::uint64_t size = 1; size <= kMostThreads; size *= 2)
      sizes[axis].insert(size);
    if (lone)
      sizes[axis].insert({96, 160, 192, 224, 320, 384, 448, 640, 768});
  }
  std::vector<Dim3> shapes;
  for (const std::uint64_t z : sizes[2])
    for (const std::uint64_t y : sizes[1])
      for (const std::uint64_t x : sizes[0])
        if (const Dim3 shape{x, y, z}; shape.volume() % kWarp == 0 &&
                                       shape.volume() <= kMostThreads &&
                                       z <= kMostInZ && shape != own)
          shapes.push_back(shape);
  return shapes;
}

class Tuner {
public:
  Tuner(const Answer &answer, const Settings &settings)
      : equivalence(*answer.found.kernel, answer.plan()), answer(answer),
        settings(settings), kernel(*answer.found.kernel),
        site(answer.site ? *answer.site
                         : siteOfLaunch(kernel, *answer.launch)) {}

  /// The answer has an error where the shape is not to be offered.
  Tuning::Offer tryShape(const Dim3 &block) const {
    if (kernel.maxThreadsPerBlock != 0 &&
        block.volume() > kernel.maxThreadsPerBlock)
      return {{.error = fmt::format("its launch bounds allow {} threads",
                                    kernel.maxThreadsPerBlock)}};
    Tuning::Offer offer;
    std::vector<Dim3> tried;
    for (const GridRule rule : {GridRule::OfSite, GridRule::SameThreads}) {
      LaunchSite reshaped = reshape(site, equivalence.use, block, rule);
      std::vector<LaunchPair> pairs =
          pairLaunches(site, reshaped, kernel, *answer.device, settings);
      if (!answer.site)
        pairs.at(0).before = *answer.launch;
      std::vector<Dim3> grids;
      for (const LaunchPair &pair : pairs)
        grids.push_back(pair.grid);
      if (std::exchange(tried, grids) == grids)
        break;
      offer = tryLaunches(std::move(reshaped), pairs);
      if (offer.answer.prediction)
        break;
    }
    return offer;
  }

  const Equivalence equivalence;

private:
  /// Trials are slow, so of a site's like launches only a few get one.
  bool isWorthJudging(const std::vector<LaunchPair> &pairs,
                      std::size_t i) const {
    const auto &[before, grid, block] = pairs[i];
    const auto coverage = [](const LaunchPair &pair) {
      return pair.grid.volume() * pair.block.volume() <=>
             pair.before.grid.volume() * pair.before.block.volume();
    };
    return !equivalence.needsTrial(before.block, block) ||
           i + 1 == pairs.size() ||
           (grid != before.grid && coverage(pairs[i]) < 0) ||
           std::none_of(pairs.data(), &pairs[i],
                        [&](const LaunchPair &earlier) {
                          return earlier.before.block == before.block &&
                                 earlier.before.dynamicSharedBytes ==
                                     before.dynamicSharedBytes &&
                                 coverage(earlier) == coverage(pairs[i]);
                        });
  }

  Tuning::Offer tryLaunches(LaunchSite reshaped,
                            const std::vector<LaunchPair> &pairs) const {
    Tuning::Offer offer;
    std::set<std::int64_t> growths;
    std::uint64_t sharedBytes = 0;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (!isWorthJudging(pairs, i))
        continue;
      const auto &[before, grid, block] = pairs[i];
      Verdict verdict = equivalence.judge(before, grid, block);
      if (!verdict.objection.empty())
        return {{.error = std::move(verdict.objection)}};
      if (!verdict.partialResults.empty())
        offer.condition = fmt::format(
            "'{}' gets one result for each block: its size, and what reads it, "
            "must follow the grid",
            verdict.partialResults);
      sharedBytes = std::max(sharedBytes, verdict.dynamicSharedBytes);
      growths.insert(static_cast<std::int64_t>(verdict.dynamicSharedBytes -
                                               before.dynamicSharedBytes));
    }
    const bool growsAlike = growths.size() == 1;
    setSharedBytes(reshaped,
                   growsAlike ? *growths.begin()
                              : static_cast<std::int64_t>(sharedBytes),
                   growsAlike);
    offer.answer =
        answer.site
            ? answer.answerer->answer(
                  {answer.found.report, &reshaped, answer.found}, settings)
            : answer.answerer->launch(answer.found,
                                      {pairs[0].grid, pairs[0].block,
                                       sharedBytes, answer.launch->arguments,
                                       answer.launch->hints},
                                      settings);
    offer.answer.site = answer.site;
    if (offer.answer.prediction)
      askForSharedMemory(offer);
    else
      offer.answer.error =
          offer.answer.error.substr(0, offer.answer.error.find(':'));
    return offer;
  }

  void askForSharedMemory(Tuning::Offer &offer) const {
    if (offer.answer.prediction->features.sharedBytes >
            kSharedBytesWithoutOptIn &&
        offer.answer.launch->dynamicSharedBytes >
            answer.launch->dynamicSharedBytes)
      offer.condition += std::string(offer.condition.empty() ? "" : "; ") +
                         "raise cudaFuncAttributeMaxDynamicSharedMemorySize";
  }

  const Answer &answer;
  const Settings &settings;
  const Kernel &kernel;
  const LaunchSite site;
};

/// A run's real data was observed with one shape alone. So that all are ranked
/// alike, that one is predicted as the others must be.
Tuning tuneLaunchOfRun(const Answer &answer, const Settings &settings) {
  Launch launch = *answer.launch;
  launch.hints.observation.reset();
  const Answer alone =
      answer.answerer->launch(answer.found, std::move(launch), settings);
  Tuning tuning = tune(alone, settings);
  if (alone.prediction && alone.prediction->dataDependent)
    tuning.notes.emplace_back("all shapes are ranked on guessed data: check "
                              "the best with another gpufeat run");
  return tuning;
}

} // namespace

Tuning tune(const Answer &answer, const Settings &settings) {
  if (!answer.prediction)
    return {};
  if (answer.run)
    return tuneLaunchOfRun(answer, settings);
  Tuning tuning{.offers = {{answer, /*isCurrent=*/true}}};
  const Tuner tuner(answer, settings);
  const ShapeUse &use = tuner.equivalence.use;
  const std::string obstacle = answer.found.report->openAcc
                                   ? "the OpenACC compiler chooses the blocks"
                                   : use.obstacle;
  if (!obstacle.empty()) {
    tuning.notes.push_back("no other shape is offered: " + obstacle);
    return tuning;
  }
  for (unsigned axis = 0; axis < 3; ++axis)
    if (const std::uint64_t size = extentsOf(answer.launch->block)[axis];
        !use.axes[axis].free && (size > 1 || axis == 0))
      tuning.notes.push_back(
          fmt::format("the block's {0} stays {1}: the kernel does not read "
                      "both threadIdx.{0} "
                      "and blockDim.{0}",
                      "xyz"[axis], size));

  const std::vector<Dim3> shapes = listShapes(use, answer.launch->block);
  std::vector<Tuning::Offer> tried(shapes.size());
  parallelFor(shapes.size(), [&](std::size_t i) {
    try {
      tried[i] = tuner.tryShape(shapes[i]);
    } catch (const Error &error) {
      tried[i].answer.error = error.what();
    }
  });
  for (std::size_t i = 0; i < shapes.size(); ++i)
    if (tried[i].answer.prediction)
      tuning.offers.push_back(std::move(tried[i]));
    else
      tuning.refused[tried[i].answer.error].push_back(shapes[i]);
  std::ranges::stable_sort(tuning.offers, {}, [](const Tuning::Offer &offer) {
    return offer.answer.prediction->timeUs.value;
  });
  return tuning;
}

} // namespace gpufeat
