// Asks about the same work on other GPUs, real and imagined. A launch site is
// bound anew each time, since a host may size its grids by the GPU.
#include "models/analyses/roofline/Application.h"

#include "models/base/Error.h"
#include "models/base/Parallel.h"
#include "models/kernel/execute/SharedExecutions.h"
#include "models/launches/answer/LibraryCalls.h"
#include "models/launches/answer/RunAnswer.h"

#include <algorithm>
#include <deque>

namespace gpufeat {
namespace {

struct Improvement {
  std::string_view id, description;
  void (*apply)(Device &);
};

constexpr std::array kImprovements{
    Improvement{"dram-bandwidth", "twice the memory bandwidth",
                [](Device &d) { d.dramGbPerSecond *= 2; }},
    Improvement{"l2-bandwidth", "twice the L2 bandwidth",
                [](Device &d) {
                  d.l2ReadGbPerSecond *= 2;
                  d.l2WriteGbPerSecond *= 2;
                }},
    Improvement{"l2-size", "twice the L2 cache",
                [](Device &d) {
                  d.l2Bytes *= 2;
                  d.l2UsableBytes *= 2;
                }},
    Improvement{"sms", "twice the SMs",
                [](Device &d) { d.multiprocessors *= 2; }},
    Improvement{"fp64", "twice the FP64 rate",
                [](Device &d) { d.fp64Lanes *= 2; }},
    Improvement{"tensor", "twice the tensor rate",
                [](Device &d) { d.tensorFlops *= 2; }},
    Improvement{"launch", "half the cost of a launch", [](Device &d) {
                  d.emptyKernelUs /= 2;
                  d.blockDispatchNs /= 2;
                }}};

/// So much work is answered on every GPU before it is summed up.
constexpr size_t kWorkInPart = 1024;

double countOf(const Answer &answer) {
  return static_cast<double>(answer.count.value_or(1));
}

/// What is kept of an answer.
struct Outcome {
  const Kernel *kernel = nullptr;
  Total total;
  bool refused = false, uncounted = false;
  std::string obstacle;
};

Outcome outcomeOf(const Answer &answer) {
  Outcome outcome{.kernel = answer.found.kernel,
                  .refused = !answer.prediction && answer.count != 0,
                  .uncounted = !answer.countNeeds.empty()};
  outcome.total.add(answer);
  if (outcome.refused)
    outcome.obstacle = answer.error.empty() ? "it has no time" : answer.error;
  return outcome;
}

/// Its answerers are for the application's devices, its own first, and then for
/// its upgrades.
class Assessor {
public:
  explicit Assessor(const Answer &first) : original(*first.answerer) {
    application.device = first.device;
    addDevice(*first.device);
    for (const Device &other : bundledDevices())
      if (other.id != first.device->id)
        addDevice(other);
    for (const auto &[id, description, apply] : kImprovements) {
      Device better = *first.device;
      apply(better);
      addAnswerer(std::move(better));
      application.upgrades.push_back({id, description});
    }
  }

  std::vector<Outcome> outcomesOf(const Work &work) const {
    const SharedExecutions shared;
    std::vector<Outcome> outcomes;
    for (const Answerer &answerer : answerers)
      outcomes.push_back(outcomeOf(answerAgain(work, answerer)));
    return outcomes;
  }

  void add(const std::vector<Outcome> &outcomes) {
    const Outcome &own = outcomes.front();
    auto outcome = outcomes.begin();
    for (Application::DeviceTotal &device : application.devices)
      addTo(device, *outcome++);
    // Better hardware slows nothing down, whatever the learned part may say.
    for (Application::Upgrade &upgrade : application.upgrades) {
      upgrade.timeUs +=
          std::min(own.total.timeUs.value,
                   (outcome->refused ? own : *outcome).total.timeUs.value);
      ++outcome;
    }
    application.untimed += own.refused;
    application.uncounted += own.uncounted;
    application.total += own.total;
    const auto [place, isNew] = places.try_emplace(own.kernel, places.size());
    if (isNew)
      application.kernels.push_back({own.kernel});
    application.kernels[place->second].total += own.total;
  }

  Application finish() {
    std::ranges::stable_sort(
        application.kernels, std::greater(),
        [](const auto &each) { return each.total.timeUs.value; });
    std::ranges::stable_sort(application.upgrades, {},
                             &Application::Upgrade::timeUs);
    std::ranges::stable_sort(application.devices, {}, [](const auto &each) {
      return std::tuple(!each.total, each.total ? each.total->timeUs.value : 0);
    });
    return std::move(application);
  }

private:
  static void addTo(Application::DeviceTotal &device, const Outcome &outcome) {
    if (!device.total)
      return;
    *device.total += outcome.total;
    if (!outcome.obstacle.empty())
      device.obstacle = outcome.kernel->name + ": " + outcome.obstacle;
    if (outcome.refused)
      device.total.reset();
  }

  void addDevice(const Device &device) {
    addAnswerer(device);
    application.devices.push_back({&device, Total()});
  }

  void addAnswerer(Device device) {
    Question question = original.question;
    question.device = std::move(device);
    answerers.emplace_back(original.reports, std::move(question));
  }

  const Answerer &original;
  std::deque<Answerer> answerers;
  Application application;
  std::map<const Kernel *, size_t> places; ///< In `application.kernels`.
};

} // namespace

Answer answerAgain(const Work &work, const Answerer &answerer) {
  FoundKernel found = work.answer->found;
  try {
    found =
        answerer.findKernel(found.kernel->mangledName, found.report->source);
  } catch (const Error &) {
    // One source has several reports: keep the one that was chosen.
    found = work.answer->found;
  }
  if (const LaunchSite *site = work.answer->site)
    return answerer.answer({found.report, site, found}, work.settings);
  Answer answer = answerer.launch(found, *work.answer->launch, work.settings);
  answer.count = work.answer->count;
  if (work.answer->run)
    anchorToRun(answer, *work.answer->run);
  return answer;
}

double totalUsOf(const Answer &answer) {
  return answer.prediction ? countOf(answer) * answer.prediction->timeUs.value
                           : 0;
}

void Total::add(const Answer &answer) {
  if (!answer.prediction)
    return;
  const double count = countOf(answer);
  Total one{count, count * answer.prediction->timeUs};
  one.usByBound[boundClassOf(*answer.prediction)] = one.timeUs.value;
  *this += one;
}

Total &Total::operator+=(const Total &other) {
  launches += other.launches;
  timeUs += other.timeUs;
  std::ranges::transform(usByBound, other.usByBound, usByBound.begin(),
                         std::plus());
  return *this;
}

unsigned Total::mainBound() const {
  return std::ranges::max_element(usByBound) - usByBound.begin();
}

Application assessApplication(std::vector<Work> work) {
  Names siteless;
  std::erase_if(work, [&](const Work &each) {
    const Answer &answer = *each.answer;
    const bool lacksSite = answer.found.kernel && !answer.site &&
                           !answer.launch && answer.error.empty();
    // CUB puts this kernel into every file, to ask about it, and never runs it.
    if (lacksSite && !answer.found.kernel->name.ends_with("EmptyKernel<void>"))
      siteless.insert(answer.found.kernel->name);
    return answer.count == 0 || lacksSite;
  });
  const size_t untimed = std::erase_if(
      work, [](const Work &each) { return !each.answer->prediction; });
  if (work.empty())
    return {.untimed = untimed};

  Assessor assessor(*work.front().answer);
  for (size_t first = 0; first < work.size(); first += kWorkInPart) {
    std::vector<std::vector<Outcome>> part(
        std::min(kWorkInPart, work.size() - first));
    parallelFor(part.size(), [&](size_t i) {
      part[i] = assessor.outcomesOf(work[first + i]);
    });
    for (const std::vector<Outcome> &outcomes : part)
      assessor.add(outcomes);
  }
  Application application = assessor.finish();
  application.untimed += untimed;
  application.siteless = std::move(siteless);
  for (const Work &each : work) {
    application.assumedCalls.merge(Names(each.answer->assumedCalls));
    application.undercounted +=
        each.answer->site && !each.answer->site->others.doubts.empty();
  }
  if (const Answer &first = *work.front().answer; first.site) {
    const ReportSet &reports = first.answerer->reports;
    application.libraryCalls =
        describeLibraryCalls(reports, *first.device, work.front().settings);
    application.movesData =
        std::ranges::any_of(reports.reports(), [](const Report &report) {
          return report.movesData || !report.copies.empty();
        });
  }
  return application;
}

} // namespace gpufeat
