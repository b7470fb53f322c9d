// Sums a call's copies, allocations and launches, and has each kernel
// predicted at a few of its launches.
#include "models/analyses/offload/Demand.h"

#include "models/analyses/offload/Describe.h"
#include "models/base/Error.h"
#include "models/formats/report/OpenAcc.h"
#include "models/formats/report/OpenAccGeometry.h"
#include "models/launches/openacc/Sizes.h"

#include <cmath>

namespace gpufeat::offload {
namespace {

/// Enough for a time that grows with the square of a host loop's counter.
constexpr unsigned kLaunchesPredicted = 5;

/// The launches in the middle of equal shares of the weight.
std::vector<const Launch *> someOf(const std::vector<WeightedLaunch> &all) {
  std::vector<const Launch *> chosen;
  double below = 0;
  for (const WeightedLaunch &one : all)
    for (below += one.weight;
         below > (chosen.size() + 0.5) / kLaunchesPredicted;)
      chosen.push_back(&one.launch);
  return chosen;
}

class DeviceSide {
public:
  DeviceSide(const Offloadable &subject, const System &system,
             Settings &settings, Demand &demand)
      : subject(subject), function(*subject.function), system(system),
        mapping(static_cast<std::size_t>(system.mapping)), settings(settings),
        demand(demand) {}

  /// Also turns hints about loops into settings, for the host's count.
  void predictKernels() {
    for (const Region &region : function.regions) {
      const LaunchSite &site = region.sites[mapping];
      RegionDemand &own =
          demand.regions.emplace_back(&kernelOf(site), region.async);
      BoundSite bound = bind(site, *own.kernel);
      checkArguments(site, *own.kernel, settings);
      const std::vector<const Launch *> launches = someOf(bound.launches);
      double us = 0;
      for (std::size_t i = 0; i < launches.size(); ++i) {
        if (i == 0 || launches[i] != launches[i - 1])
          us = predict(*own.kernel, *launches[i]);
        own.kernelUs += us / launches.size();
      }
      if (!launches.empty())
        own.threads = launches[0]->block.volume();
    }
  }

  void count(Counter &counter) {
    for (const Copy &copy : function.copies)
      for (const auto part :
           {&CopyVolume::copies, &CopyVolume::uploadedBytes,
            &CopyVolume::downloadedBytes, &CopyVolume::stagedBytes})
        demand.copies.*part +=
            counter.sum(copy.block, {copy.bytes, copy.pieces}, [&] {
              return CopyVolume::of(std::max(0., counter.value(copy.pieces)),
                                    std::max(0., counter.value(copy.bytes)),
                                    {copy.upload}).*
                     part;
            });
    for (const Allocation &allocation : function.allocations) {
      demand.allocations += counter.executions(allocation.block);
      demand.pages += counter.sum(
          allocation.block, {allocation.bytes, allocation.smallest}, [&] {
            return needsPage(counter.value(allocation.bytes),
                             counter.value(allocation.smallest));
          });
    }
    for (const Visit &visit : function.visits)
      add(visit, counter);
    for (std::size_t i = 0; i < demand.regions.size(); ++i) {
      RegionDemand &region = demand.regions[i];
      // Gangs without work come and go while the others run.
      region.kernelUs =
          std::max(region.kernelUs * region.visits,
                   region.visits * system.device.emptyKernelUs +
                       region.gangs * system.device.blockDispatchNs / 1000);
      region.scalars = region.launches * function.regions[i].scalars;
    }
  }

private:
  /// The driver serves a small allocation from a page that is partly in use.
  /// A new page takes it many times longer.
  double needsPage(double bytes, double smallest) const {
    return smallest <= 0 || std::max(bytes, smallest) >= system.pageBytes;
  }

  void add(const Visit &visit, Counter &counter) {
    RegionDemand &region = demand.regions[visit.region];
    const auto total = [&](Term term) {
      return counter.sum(visit.block, {term},
                         [&] { return std::max(0., counter.value(term)); });
    };
    const double visits = counter.executions(visit.block);
    region.visits += visits;
    region.launches += system.mapping == Mapping::Gcc
                           ? visits
                           : std::max(visits, total(visit.launches[mapping]));
    region.gangs += total(visit.gangs[mapping]);
    region.reducers += total(visit.reducers[mapping]);
    // Each launch allocates a block for its arguments.
    region.pages += counter.sum(visit.block, {visit.smallest}, [&] {
      return needsPage(0, counter.value(visit.smallest));
    });
  }

  const Kernel &kernelOf(const LaunchSite &site) const {
    for (const auto *kernels :
         {&subject.report->kernels, &subject.report->openAcc->otherKernels})
      if (const auto found =
              std::ranges::find(*kernels, site.kernel, &Kernel::mangledName);
          found != kernels->end())
        return *found;
    throw Error("the report lacks the kernel {}", site.kernel);
  }

  /// A value that no loop's length and no size depends on.
  Settings guess(const Names &names) {
    Settings guessed;
    for (const std::string &name : names) {
      guessed[name] = 1;
      assume({{}, name + " is taken as 1", "--set " + name + "=VALUE"});
    }
    return guessed;
  }

  void assume(const Assumption &assumption) {
    if (std::ranges::none_of(demand.assumptions, [&](const Assumption &known) {
          return known.location == assumption.location &&
                 known.text == assumption.text;
        }))
      demand.assumptions.push_back(assumption);
  }

  BoundSite bind(const LaunchSite &site, const Kernel &kernel) {
    Settings all = settings;
    BoundSite bound = bindSite(site, kernel, system.device, all);
    if (bound.unset.empty())
      return bound;
    all.merge(guess(bound.unset));
    return bindSite(site, kernel, system.device, all);
  }

  void exchangeTrips(Launch &launch, const Kernel &kernel) {
    Launch hinted = launch;
    const FoundKernel found{subject.report, &kernel};
    PlanCache &plans = subject.answerer->reports.plans();
    for (const StoredHint &hint : subject.report->hints)
      UserHint(hint).addTo(hinted, found, plans, settings);
    for (const UserHint &hint : subject.answerer->question.hints)
      hint.addTo(hinted, found, plans, settings);
    for (const LineHint &trips : hinted.hints.trips)
      settings[tripsName(trips.line)] = std::round(trips.value);
    for (const Loop &loop : function.loops)
      if (const auto set = settings.find(tripsName(loop.location.line));
          set != settings.end())
        launch.hints.trips.push_back({"", loop.location.line, set->second});
  }

  double predict(const Kernel &kernel, Launch launch) {
    exchangeTrips(launch, kernel);
    const FoundKernel found{subject.report, &kernel};
    Answer answer = subject.answerer->launch(found, launch, {});
    if (!answer.unset.empty()) {
      Settings values = guess(answer.unset);
      for (auto &[name, value] : values)
        if (const auto set = settings.find(name); set != settings.end())
          value = set->second;
      answer = subject.answerer->launch(found, launch, values);
    }
    if (!answer.prediction)
      throw Error("{}: {}", kernel.name, answer.error);
    demand.dataDependent |= answer.prediction->dataDependent;
    // Those without a place say how the kernel was built.
    for (const Assumption &assumption : answer.prediction->assumptions)
      if (assumption.location.line)
        assume(assumption);
    return answer.prediction->timeUs.value;
  }

  const Offloadable &subject;
  const Function &function;
  const System &system;
  std::size_t mapping;
  Settings &settings;
  Demand &demand;
};

} // namespace

Demand demandOf(const Offloadable &subject, const System &system,
                Settings settings) {
  const Function &function = *subject.function;
  if (function.regions.empty())
    throw Error("{}", function.obstacle);
  Demand demand{.peakBytes = Counter(function, settings).peakBytes()};
  if (demand.peakBytes > system.device.memoryBytes)
    throw Error("its data would not fit the GPU: it needs {}, and {} has {}",
                describeBytes(demand.peakBytes), system.device.name,
                describeBytes(system.device.memoryBytes));
  settings.emplace(kVectorLengthName, system.vectorLength);
  settings.emplace(kGangsName, system.gangsPerMultiprocessor);
  settings.emplace(kMultiprocessorsName, system.device.multiprocessors);
  DeviceSide device(subject, system, settings, demand);
  device.predictKernels();
  Counter counter(function, settings);
  device.count(counter);
  demand.loops = hostDemand(counter);
  for (const auto &more : {counter.assumptions(), function.assumptions})
    for (const Assumption &assumption : more)
      // One that a setting has replaced is no longer made.
      if (!settings.contains(tripsName(assumption.location.line)))
        demand.assumptions.push_back(assumption);
  return demand;
}

Times timesOf(const Demand &demand, const System &system) {
  Times times{.hostUs = system.callUs};
  for (const LoopDemand &loop : demand.loops) {
    const HostTime time = hostTime(loop, system);
    times.hostUs += time.us;
    times.hostMemoryUs += time.memoryUs;
    if (!loop.offloaded)
      times.remainingUs += time.us;
  }
  times.transferUs = demand.copies.timeUs(system);
  times.allocationUs =
      demand.allocations * system.allocationUs + demand.pages * system.pageUs;
  for (const RegionDemand &region : demand.regions) {
    const double kernelUs = region.kernelUs * system.kernelFactor;
    const double launchUs = region.launches * system.launchUs +
                            region.scalars * system.scalarUs +
                            region.pages * system.pageUs;
    times.kernelUs += kernelUs;
    times.reductionUs += region.reducers * system.reductionUs;
    // The host prepares the next launch while an `async` one runs.
    times.launchUs +=
        region.async && region.visits > 1
            ? std::max(launchUs - kernelUs, launchUs / region.visits)
            : launchUs;
    if (system.threads > 1)
      times.hostUs += region.visits * system.forkUs;
  }
  return times;
}

} // namespace gpufeat::offload
