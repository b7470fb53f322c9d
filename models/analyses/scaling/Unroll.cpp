// Counts and times are running totals, so any stretch of a loop can be skipped
// in one step.
#include "models/analyses/scaling/Unroll.h"

#include <algorithm>
#include <cmath>

namespace gpufeat::scaling {
namespace {

/// In the first `instances` times that the part is reached.
double repeatsIn(const Part &part, double instances) {
  const Amounts &repeats = part.repeats;
  if (instances <= 0)
    return 0;
  // A loop that is entered in the middle of its body begins with an odd count.
  const double each = std::round(repeats.sum / repeats.count);
  if (repeats.isSteady && repeats.sum > (repeats.count - 1) * each &&
      repeats.sum <= (repeats.count + 1) * each)
    return repeats.sum - (repeats.count - instances) * each;
  return std::round(repeats.upTo(instances));
}

double timeIn(const Part &part, double instances);

/// Without the pauses before them.
double timeOfRepeats(const Part &part, double repeats) {
  double ns = part.durationNs.upTo(repeats);
  for (const Part &inner : part.body)
    ns += timeIn(inner, repeats);
  return ns;
}

double timeIn(const Part &part, double instances) {
  const double repeats = repeatsIn(part, instances);
  return part.entryNs.upTo(instances) +
         part.betweenNs.upTo(repeats - instances) +
         timeOfRepeats(part, repeats);
}

struct Unroller {
  void add(const Part &part, double instance) {
    const auto step = [](const Amounts &amounts, double from, double to) {
      return amounts.upTo(to) - amounts.upTo(from);
    };
    const double first = repeatsIn(part, instance),
                 end = repeatsIn(part, instance + 1);
    clockNs += step(part.entryNs, instance, instance + 1);
    for (std::uint64_t i = 0; double(i) < end - first; ++i) {
      const double repeat = first + double(i);
      if (i > 0)
        clockNs +=
            step(part.betweenNs, repeat - instance - 1, repeat - instance);
      const bool folds = double(i) >= maxRepeats && repeat + 1 < end;
      if (folds || part.body.empty()) {
        const double last = folds ? end : repeat + 1;
        const double ns =
            timeOfRepeats(part, last) - timeOfRepeats(part, repeat) +
            step(part.betweenNs, repeat - instance, last - instance - 1);
        use({&part, clockNs, ns, step(part.bytes, repeat, last),
             folds ? last - repeat : 0});
        clockNs += ns;
      }
      if (folds)
        return;
      for (const Part &inner : part.body)
        add(inner, repeat);
    }
  }

  double maxRepeats;
  const std::function<void(const Slice &)> &use;
  double clockNs = 0;
};

} // namespace

void unroll(const std::vector<Part> &track, double maxRepeats,
            const std::function<void(const Slice &)> &use) {
  Unroller unroller{maxRepeats, use};
  for (const Part &part : track)
    unroller.add(part, 0);
}

double eventsIn(const std::vector<Part> &track, double maxRepeats) {
  double events = 0;
  for (const Part &part : track)
    if (const double each = part.repeats.sum / part.repeats.count; each > 0)
      events += std::min(each, maxRepeats) *
                    (part.body.empty() ? 1 : eventsIn(part.body, maxRepeats)) +
                (each > maxRepeats);
  return events;
}

double lengthNs(const std::vector<Part> &track) {
  double ns = 0;
  for (const Part &part : track)
    ns += timeIn(part, 1);
  return ns;
}

} // namespace gpufeat::scaling
