// Binds a site in two walks over each of its paths: one counts the executions,
// one collects their distinct launches, which are then thinned out.
#include "models/launches/sites/Binding.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/kernel/features/Occupancy.h"
#include "models/launches/sites/Calls.h"
#include "models/launches/sites/Executions.h"
#include "models/launches/sites/Fills.h"
#include "models/launches/sites/Inputs.h"
#include "models/launches/sites/Values.h"

#include <fmt/ranges.h>
#include <utility>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>

namespace gpufeat {
namespace {

constexpr std::uint64_t kCountingVisits = 1 << 20;
/// Each launch costs a prediction.
constexpr std::size_t kMaxLaunches = 64;
/// CUDA's limit on all of a kernel's parameters together.
constexpr unsigned kMaxParameterBytes = 32764;

/// One distinct launch, and where to find it again.
struct Sample {
  const SitePath *path;
  std::vector<MaybeBits> counters;
  double threads = 0, executions = 0;
};

std::vector<Term> geometryOf(const SitePath &path) {
  return {path.grid[0],  path.grid[1],  path.grid[2],    path.block[0],
          path.block[1], path.block[2], path.sharedBytes};
}

/// Keeps the first sample and one from each stratum of the others by size.
/// Strata hold equal shares of executions plus threads, so that neither the
/// many small launches nor the few large ones are missed.
void thinOut(std::vector<Sample> &samples) {
  if (samples.size() <= kMaxLaunches)
    return;
  std::stable_sort(samples.begin() + 1, samples.end(),
                   [](auto &a, auto &b) { return a.threads < b.threads; });
  double executions = 0, threads = 1;
  for (const Sample &sample : samples) {
    executions += sample.executions;
    threads += sample.executions * sample.threads;
  }
  std::vector<Sample> kept{samples.front()};
  double share = 0, inStratum = 0;
  for (std::size_t begin = 1, i = 1; i < samples.size(); ++i) {
    inStratum += samples[i].executions;
    share += samples[i].executions *
             (1 / executions + samples[i].threads / threads) / 2;
    if (share * (kMaxLaunches - 2) < 1 && i + 1 < samples.size())
      continue;
    for (double below = samples[begin].executions;
         below < inStratum / 2 && begin < i;)
      below += samples[++begin].executions;
    kept.push_back(samples[begin]);
    kept.back().executions = inStratum;
    begin = i + 1;
    share = inStratum = 0;
  }
  samples = std::move(kept);
}

class Binder {
public:
  Binder(const LaunchSite &site, const Kernel &kernel, const Device &device,
         const Settings &settings)
      : site(site), kernel(kernel), device(device), settings(settings),
        spellings(spellingsOf(site.expressions)),
        evaluator(site.expressions,
                  inputsOf(site.expressions, device, settings),
                  kMaxBindingSteps) {
    bound.parameterNeeds.resize(kernel.parameters.size());
    for (const SitePath &path : site.paths)
      for (const ArgumentPiece &piece : path.arguments)
        if (piece.parameter >= kernel.parameters.size() ||
            kernel.parameters[piece.parameter].bytes > kMaxParameterBytes ||
            std::uint64_t{piece.offset} +
                    byteSize(evaluator.typeOf(piece.value)) >
                kernel.parameters[piece.parameter].bytes)
          throw Error("the launch at {}:{} does not fit the parameters of {}",
                      site.location.file, site.location.line, kernel.name);
  }

  BoundSite bind() {
    count();
    collect(/*forced=*/false);
    if (samples.empty() && bound.unset.empty())
      collect(/*forced=*/true);
    if (bound.unset.empty())
      makeLaunches();
    checkEffort(/*dispensable=*/bound.count || !bound.countNeeds.empty() ||
                !bound.unset.empty());
    // These come last: a fill that takes too long to read costs only its hint.
    for (std::size_t i = 0; i < bound.launches.size(); ++i)
      addFills(revisit(samples[i]), bound.launches[i].launch.hints);
    for (const auto &[name, value] : used.defaults)
      if (!bound.unset.contains(name))
        assume({}, fmt::format("{} is {}, the source's default", name, value),
               {name});
    bound.defaults = {used.defaults.begin(), used.defaults.end()};
    if (used.guessedLoopExit)
      assume({}, "a host loop does not end early", {});
    return std::move(bound);
  }

private:
  /// A loop that was given up is no error where its result is `dispensable`.
  void checkEffort(bool dispensable) const {
    if (evaluator.exhausted() || (evaluator.outOfIterations() && !dispensable))
      throw Error("the host loops around this launch take too long to follow");
  }

  void refuseOverflow(const Provenance &provenance) {
    if (!provenance.overflow.empty() && !settings.empty())
      throw Error("at these sizes, {}", provenance.overflow);
    if (!provenance.overflow.empty())
      assume({}, provenance.overflow, {});
  }

  void assume(const SourceLocation &location, std::string text,
              const Names &settable) {
    if (!assumed.emplace(location, text).second)
      return;
    std::vector<std::string> options;
    for (const std::string &name : settable)
      options.push_back(fmt::format("--set {}=VALUE", name));
    bound.assumptions.push_back(
        {location, std::move(text), fmt::to_string(fmt::join(options, " "))});
  }

  /// What to set for a value, including the loops whose counter it needs.
  static Names needsOf(const Provenance &provenance,
                       const ExecutionWalk &walk) {
    Names names = provenance.missing;
    for (const auto &[counter, trips] : walk.unknownLoops)
      if (provenance.unknownVariables.contains(counter))
        names.insert(trips.missing.begin(), trips.missing.end());
    return names;
  }

  void count() {
    double total = 0;
    bool known = true;
    for (const SitePath &path : site.paths) {
      ExecutionWalk walk{.maxVisits = kCountingVisits / site.paths.size()};
      double executions = 0;
      walkExecutions(path, evaluator, walk,
                     [&](double more) { executions += more; });
      refuseOverflow(walk.control);
      const std::optional<double> calls = callsOf(path, settings);
      executions *= calls.value_or(1);
      used.defaults.merge(walk.control.defaults);
      used.guessedLoopExit |= walk.control.guessedLoopExit;
      if (executions == 0)
        continue;
      total += executions;
      known &= walk.unknownLoops.empty();
      for (auto &[counter, trips] : walk.unknownLoops)
        bound.countNeeds.merge(trips.missing);
      for (const auto &[branch, condition] : walk.unknownBranches)
        assume(branch->location,
               "the host's condition here lets the launch run",
               condition.missing);
      if (walk.sampled)
        assume({}, "the count is estimated from a sample of the host loops",
               {});
      if (!calls) {
        assume({}, fmt::format("{} is called once", path.entry),
               {callsName(path.entry)});
        bound.assumedCalls.insert(path.entry);
      }
    }
    if (std::ranges::count(site.expressions, kUnplacedBuffer,
                           &Expression::text) > 0)
      assume({},
             "its buffers are taken to be in the GPU's memory, but the host "
             "code may leave one in the host's, which is far slower",
             {});
    const std::string doubts = describeDoubts(site.others);
    if (!doubts.empty())
      assume({}, doubts, {});
    if (known && total < 0x1p64 && (total > 0 || doubts.empty()))
      bound.count = static_cast<std::uint64_t>(total);
  }

  void collect(bool forced) {
    std::map<std::vector<MaybeBits>, std::size_t> sampleOf;
    for (const SitePath &path : site.paths) {
      std::vector<Term> observed = geometryOf(path);
      std::ranges::copy(valueTermsOf(path), std::back_inserter(observed));
      observed.insert(observed.end(), path.cluster.begin(), path.cluster.end());
      for (const HostFill &fill : path.fills)
        observed.push_back(fill.element);
      if (path.sharedLimit)
        observed.push_back(*path.sharedLimit);
      ExecutionWalk walk{observed, forced ? 1 : kLaunchVisits, forced};
      bool first = true;
      walkExecutions(path, evaluator, walk, [&](double executions) {
        const double threads = threadsOf(path, walk, first);
        if (std::isnan(threads) || (forced && threads == 0))
          return;
        traceArguments(path, walk, std::exchange(first, false));
        if (path.sharedLimit && !forced)
          checkSharedLimit(path, walk);
        if (path.allocatedBytes && !forced)
          checkAllocations(*path.allocatedBytes);
        const auto [entry, added] =
            sampleOf.emplace(valuesOf(observed, evaluator), samples.size());
        if (added)
          samples.push_back({&path, countersOf(path), threads});
        samples[entry->second].executions +=
            executions * std::max(callsOf(path, settings).value_or(1), 1.0);
      });
      if (forced && !samples.empty())
        return bound.unset.clear();
    }
  }

  /// A warning only, since the program may cope with the failure.
  void checkAllocations(Term bytes) {
    if (static_cast<double>(evaluator.evaluate(bytes).value_or(0)) >
        device.memoryBytes)
      assume({},
             fmt::format("warning: CUDA refuses to allocate its buffers, which "
                         "exceed the {:.1f} GB of {}",
                         device.memoryBytes / 1e9, device.id),
             {});
  }

  /// A limit beyond the GPU's own is not granted, and so raises nothing.
  void checkSharedLimit(const SitePath &path, const ExecutionWalk &walk) {
    const MaybeBits limit = evaluator.evaluate(*path.sharedLimit);
    const auto bytes = static_cast<std::uint64_t>(
        evaluator.evaluate(path.sharedBytes).value_or(0));
    if (!limit)
      return;
    const bool isGranted =
        *limit > 0 &&
        std::cmp_less_equal(*limit, device.maxSharedBytesPerBlock);
    if (isGranted && std::cmp_greater(bytes, *limit) &&
        walk.unknownBranches.empty() && bound.refusal.empty())
      bound.refusal = fmt::format(
          "too much shared memory: {} dynamic bytes, and cudaFuncSetAttribute "
          "allows {}",
          bytes, *limit);
    else if (isGranted ? std::cmp_greater(bytes, *limit)
                       : bytes > kSharedBytesWithoutOptIn)
      assume({},
             "warning: CUDA refuses this much shared memory, since no "
             "cudaFuncSetAttribute is seen to allow it before the launch",
             {});
  }

  /// NaN where the geometry is unknown, and `unset` then says why.
  double threadsOf(const SitePath &path, const ExecutionWalk &walk,
                   bool first) {
    const std::vector<Term> geometry = geometryOf(path);
    double threads = 1;
    for (unsigned axis = 0; axis < 6; ++axis)
      threads *= evaluator.real(geometry[axis]).value_or(NAN);
    if (!evaluator.evaluate(path.sharedBytes))
      threads = NAN;
    checkEffort(/*dispensable=*/true);
    if (!first && !std::isnan(threads))
      return threads;
    Provenance provenance;
    evaluator.trace(geometry, provenance);
    refuseOverflow(provenance);
    Names needs = needsOf(provenance, walk);
    // A default that gives no launch only stands in for a required value.
    if (!(threads > 0) && (threads == 0 || needs.empty()))
      for (const auto &[name, value] : provenance.defaults)
        if (value <= 0) {
          needs.insert(name);
          threads = NAN;
        }
    used.defaults.merge(provenance.defaults);
    used.guessedLoopExit |= provenance.guessedLoopExit;
    if (!std::isnan(threads))
      return threads;
    checkEffort(!needs.empty());
    if (needs.empty() && !walk.forced)
      throw Error("the host code leaves this launch's geometry undefined, as "
                  "a division by zero or an endless loop does");
    bound.unset.merge(needs);
    return threads;
  }

  void traceArguments(const SitePath &path, const ExecutionWalk &walk,
                      bool first) {
    for (const ArgumentPiece &piece : path.arguments) {
      const bool known = evaluator.evaluate(piece.value).has_value();
      Names &needs = bound.parameterNeeds[piece.parameter];
      const bool isPointer = evaluator.typeOf(piece.value) == Scalar::Pointer;
      if ((isPointer && known) ||
          (!first && (isPointer || known || !needs.empty())))
        continue;
      Names names = traceValue(piece.value, walk);
      if (isPointer)
        bound.pointerNeeds.merge(names);
      if (known || isPointer)
        continue;
      const std::string &parameter = kernel.parameters[piece.parameter].name;
      if (names.empty() && !parameter.empty())
        names.insert(parameter);
      needs.merge(names);
    }
    for (const auto &[parameter, offset, variable, place, value] : path.fields)
      if (Names names = first ? traceValue(value, walk) : Names();
          !names.empty() && !evaluator.evaluate(value))
        bound.fieldNeeds[{variable, parameter, offset, place}].merge(names);
  }

  /// Notes what it rests on, and gives what it lacks.
  Names traceValue(Term value, const ExecutionWalk &walk) {
    Provenance provenance;
    evaluator.trace({&value, 1}, provenance);
    used.defaults.merge(provenance.defaults);
    if (!provenance.overflow.empty() && !settings.empty())
      assume({}, "in an argument, " + provenance.overflow, {});
    return needsOf(provenance, walk);
  }

  std::vector<MaybeBits> countersOf(const SitePath &path) {
    std::vector<MaybeBits> counters;
    counters.reserve(path.loops.size());
    for (const HostLoop &loop : path.loops)
      counters.push_back(evaluator.evaluate(loop.counter));
    return counters;
  }

  std::vector<Argument> argumentsOf(const SitePath &path,
                                    std::span<const MaybeBits> values) {
    std::vector<Argument> arguments;
    for (const Parameter &parameter : kernel.parameters) {
      const unsigned bytes = std::min(parameter.bytes, kMaxParameterBytes);
      arguments.push_back(
          {std::vector<std::uint8_t>(bytes), std::vector<bool>(bytes, true)});
    }
    for (std::size_t i = 0; i < path.arguments.size(); ++i) {
      const ArgumentPiece &piece = path.arguments[i];
      const Parameter &parameter = kernel.parameters[piece.parameter];
      const Scalar type = evaluator.typeOf(piece.value);
      MaybeBits value = values[i];
      if (!value && parameter.kind != Parameter::Kind::Aggregate &&
          !spellings.contains(parameter.name))
        if (const auto set = settings.find(parameter.name);
            set != settings.end())
          value = settingAs(parameter.name, set->second, type);
      Argument &argument = arguments[piece.parameter];
      for (unsigned byte = 0; value && byte < byteSize(type); ++byte) {
        argument.bytes[piece.offset + byte] =
            toStorage(*value, type) >> 8 * byte;
        argument.unknown[piece.offset + byte] = false;
      }
    }
    for (Argument &argument : arguments)
      if (std::ranges::find(argument.unknown, true) == argument.unknown.end())
        argument.unknown.clear();
    return arguments;
  }

  const SitePath &revisit(const Sample &sample) {
    for (std::size_t i = 0; i < sample.counters.size(); ++i)
      evaluator.assign(sample.path->loops[i].counter, sample.counters[i]);
    return *sample.path;
  }

  Launch launchOf(const SitePath &path) {
    const auto size = [&](Term term) {
      const MaybeBits value = evaluator.evaluate(term);
      checkEffort(value.has_value());
      return static_cast<std::uint64_t>(value.value_or(0));
    };
    const std::vector<MaybeBits> values =
        valuesOf(valueTermsOf(path), evaluator);
    const auto ofCluster = [&](unsigned axis) {
      return static_cast<std::uint64_t>(
          path.cluster.empty()
              ? 1
              : evaluator.evaluate(path.cluster[axis]).value_or(1));
    };
    return {{size(path.grid[0]), size(path.grid[1]), size(path.grid[2])},
            {size(path.block[0]), size(path.block[1]), size(path.block[2])},
            size(path.sharedBytes),
            argumentsOf(path, values),
            {describeStructs(path.fields,
                             std::span(values).subspan(path.arguments.size()),
                             evaluator)},
            {ofCluster(0), ofCluster(1), ofCluster(2)},
            path.cooperative};
  }

  void addFills(const SitePath &path, Hints &hints) {
    for (const HostFill &fill : path.fills) {
      auto [entry, added] = hintOf.try_emplace(&fill);
      if (added || std::ranges::any_of(path.loops, [&](const HostLoop &loop) {
            return evaluator.dependsOn(fill.element, loop.counter) ||
                   evaluator.dependsOn(fill.valid, loop.counter);
          }))
        entry->second = describeFill(fill, evaluator);
      if (const auto &hint = entry->second)
        hints.buffers.push_back(*hint);
    }
  }

  void makeLaunches() {
    // CUDA refuses an empty grid, which the last turn of a loop often has.
    const auto empty = [](const Sample &sample) { return sample.threads == 0; };
    if (!std::ranges::all_of(samples, empty) && std::erase_if(samples, empty))
      assume({}, "launches with an empty grid are left out of the mean", {});
    thinOut(samples);
    const double executions = std::transform_reduce(
        samples.begin(), samples.end(), 0., std::plus(),
        [](const Sample &sample) { return sample.executions; });
    assert((samples.empty() || executions > 0) && "the weights add up to 1");
    for (const Sample &sample : samples)
      bound.launches.push_back(
          {launchOf(revisit(sample)), sample.executions / executions});
  }

  const LaunchSite &site;
  const Kernel &kernel;
  const Device &device;
  const Settings &settings;
  std::map<std::string, std::vector<std::string>> spellings;
  ExpressionEvaluator evaluator;
  BoundSite bound;
  Provenance used;
  std::vector<Sample> samples;
  std::map<const HostFill *, std::optional<BufferHint>> hintOf;
  std::set<std::pair<SourceLocation, std::string>> assumed;
};

} // namespace

Names BoundSite::needs(const std::vector<unsigned> &parameters) const {
  Names names;
  for (const unsigned parameter : parameters)
    if (parameter < parameterNeeds.size())
      names.insert(parameterNeeds[parameter].begin(),
                   parameterNeeds[parameter].end());
  return names;
}

BoundSite bindSite(const LaunchSite &site, const Kernel &kernel,
                   const Device &device, const Settings &settings) {
  return Binder(site, kernel, device, settings).bind();
}

std::string describeDoubts(const OtherCallers &others) {
  return others.doubts.empty()
             ? ""
             : "the count leaves out " +
                   listSome({others.doubts.begin(), others.doubts.end()});
}

Names settableNames(const Expressions &expressions) {
  Names names;
  for (const auto &[name, spellings] : spellingsOf(expressions))
    names.insert(spellings.begin(), spellings.end());
  return names;
}

Names settableNames(const LaunchSite &site, const Kernel &kernel) {
  Names names = settableNames(site.expressions);
  // A parameter's own name serves where the host's value may stay unknown.
  std::vector<bool> unknown;
  for (const Expression &node : site.expressions) {
    const auto *operands = node.operands.data();
    unknown.push_back(
        node.operation == Operation::Unknown ||
        node.operation == Operation::Random ||
        node.operation == Operation::Varying ||
        std::any_of(operands, operands + operandCount(node.operation),
                    [&](Term operand) { return unknown[operand]; }));
  }
  for (const SitePath &path : site.paths)
    for (const ArgumentPiece &piece : path.arguments)
      if (piece.parameter < kernel.parameters.size() && unknown[piece.value]) {
        const Parameter &parameter = kernel.parameters[piece.parameter];
        if (parameter.kind == Parameter::Kind::Integer ||
            parameter.kind == Parameter::Kind::Float)
          names.insert(parameter.name);
      }
  for (const SitePath &path : site.paths)
    if (!path.entry.empty())
      names.insert(callsName(path.entry));
  names.erase("");
  return names;
}

} // namespace gpufeat
