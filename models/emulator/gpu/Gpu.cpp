#include "models/emulator/gpu/Gpu.h"

#include "models/emulator/gpu/Repeats.h"
#include "models/emulator/grid/Grid.h"
#include "models/kernel/features/Occupancy.h"

#include <chrono>
#include <cstring>

namespace gpufeat::emulator {
namespace {

using Clock = std::chrono::steady_clock;

/// Less work than this is not worth starting threads for.
constexpr double kLeastParallelSeconds = 300e-6;
constexpr Word kGridBarrierBytes = 64;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Extent extentOf(const void *start, Word bytes) {
  const auto address = reinterpret_cast<Word>(start);
  return {address, address + bytes - 1};
}

} // namespace

struct Gpu::LoadedKernel {
  LoadedKernel(const Kernel &kernel, std::vector<Word> variables,
               const Device &device, const Model &model)
      : kernel(kernel), plan(*kernel.program),
        code(*kernel.program, plan, std::move(variables),
             device.reservedSharedBytesPerBlock),
        timer(kernel, plan, device, model),
        // The observer does not follow bulk copies.
        canObserve(
            std::ranges::none_of(plan.data.code, [](const Instruction &each) {
              return each.has(Bulk);
            })) {}

  const Kernel &kernel;
  Plan plan;
  Code code;
  Timer timer;
  Repeats repeats;
  bool canObserve;
  double secondsPerBlock = INFINITY;
};

struct Gpu::State {
  Gpu &gpu;
  std::shared_ptr<const Model> model;
  Options options;
  CacheHistory cache;
  std::deque<LoadedKernel> kernels;
  Allocation *gridBarrier = nullptr;
  double secondsSpent = 0, timeUs = 0;
  std::atomic<int> secondsShown = 0;
  std::string whyStale; ///< Of the first launch that was not computed.

  GridResult compute(LoadedKernel &loaded, const Launch &launch,
                     const Occupancy &occupancy, const Pointers *toObserve);
  void giveUp(const LoadedKernel &loaded, const Pointers &pointers,
              const GridResult &result);
  Outcome finish(const Timing &timing, const Footprint &footprint);
};

GridResult Gpu::State::compute(LoadedKernel &loaded, const Launch &launch,
                               const Occupancy &occupancy,
                               const Pointers *toObserve) {
  const Device &device = gpu.device;
  if (gpu.isPastBudget())
    return {};
  if (launch.cooperative && !gridBarrier)
    gridBarrier = gpu.memory.allocate(kGridBarrierBytes, Placement::Device);
  const auto blocks = static_cast<double>(launch.grid.volume());
  const Clock::time_point start = Clock::now();
  GridRequest request{
      loaded.kernel,
      loaded.code,
      launch,
      {.clock = static_cast<Word>(timeUs * device.clockMhz),
       .clockMhz = device.clockMhz,
       .multiprocessors = device.multiprocessors,
       .gridBarrier =
           launch.cooperative && gridBarrier ? gridBarrier->address : 0},
      std::uint64_t{occupancy.blocksPerSm} * device.multiprocessors,
      loaded.secondsPerBlock * blocks < kLeastParallelSeconds ? 1U : 0U};
  request.block.memory.device = &gpu.memory;
  request.block.memory.reservedBytes = device.reservedSharedBytesPerBlock;
  if (toObserve)
    request.observed = toObserve->named;
  request.mayGoOn = [&] {
    const double seconds = secondsSpent + secondsSince(start);
    if (int shown = secondsShown;
        seconds >= shown + 1 && options.progress &&
        secondsShown.compare_exchange_strong(shown, static_cast<int>(seconds)))
      options.progress(loaded.kernel, seconds);
    return seconds < options.budgetSeconds;
  };
  GridResult result = computeGrid(request);
  const double seconds = secondsSince(start);
  secondsSpent += seconds;
  loaded.secondsPerBlock = seconds / blocks;
  for (const auto &[allocation, use] : result.touched)
    if (use.isChanged)
      gpu.memory.markChanged(*allocation);
  return result;
}

void Gpu::State::giveUp(const LoadedKernel &loaded, const Pointers &pointers,
                        const GridResult &result) {
  if (whyStale.empty())
    whyStale =
        result.fault
            ? "a kernel cannot be computed: " + result.fault->cause
            : fmt::format("the budget of {:g} s ran out in {}{}",
                          options.budgetSeconds, loaded.kernel.name,
                          result.wasWaiting
                              ? ", which was waiting for memory to change"
                              : "");
  std::vector<Allocation *> spoiled = pointers.writable();
  for (const auto &[allocation, use] : result.touched)
    if (use.isChanged)
      spoiled.push_back(allocation);
  for (Allocation *each : spoiled) {
    each->isStale = each != gridBarrier;
    gpu.memory.markChanged(*each);
  }
}

Outcome Gpu::State::finish(const Timing &timing, const Footprint &footprint) {
  Outcome outcome = timing.outcome;
  const double cold = outcome.coldShare =
      cache.visit(footprint, timing.footprintBytes);
  outcome.timeUs = (1 - cold) * outcome.timeUs;
  outcome.timeUs += cold * timing.coldUs;
  timeUs += outcome.timeUs.value;
  return outcome;
}

Gpu::Gpu(Device device, std::shared_ptr<const Model> model, Options options)
    : device(std::move(device)),
      state(new State{*this, std::move(model), std::move(options),
                      CacheHistory(this->device.l2UsableBytes)}) {}

Gpu::~Gpu() = default;

Gpu::LoadedKernel &Gpu::load(const Kernel &kernel,
                             std::vector<std::uint64_t> variables) {
  for (std::size_t at = 0; at < variables.size(); ++at)
    if (Allocation *found = memory.find(variables[at]);
        found && kernel.program->variables[at].space == Space::Constant)
      found->isConstant = true;
  return state->kernels.emplace_back(kernel, std::move(variables), device,
                                     *state->model);
}

Outcome Gpu::launch(LoadedKernel &loaded, const Launch &launch) {
  const Occupancy occupancy = findOccupancy(loaded.kernel, launch, device);
  memory.forgetReleased();
  if (const Repeats::Entry *earlier = loaded.repeats.find(launch, memory)) {
    Outcome outcome = state->finish(earlier->timing, earlier->footprint);
    outcome.isSkipped = true;
    outcome.observation = nullptr;
    return outcome;
  }

  const Pointers pointers(loaded.kernel, loaded.code, launch, memory);
  const Launch plain = pointers.withoutAddresses();
  std::optional<Timing> timing = loaded.timer.withoutData(plain);
  if (!timing && !loaded.canObserve)
    timing = loaded.timer.sampled(plain, pointers);
  GridResult result =
      state->compute(loaded, launch, occupancy, timing ? nullptr : &pointers);
  if (result.fault && result.fault->kind != Fault::Kind::Unsupported)
    return {.isComputed = false,
            .fault = std::move(result.fault),
            .printed = std::move(result.printed)};

  Footprint footprint;
  if (result.isFinished) {
    if (!timing)
      timing = loaded.timer.observed(plain, std::move(*result.execution));
    if (!result.hasSideEffects)
      loaded.repeats.add(launch, result.touched, *timing);
    footprint = footprintOf(result.touched);
  } else {
    // What it has half changed is no input to predict from.
    for (const auto &[allocation, use] : result.touched)
      allocation->isStale |= use.isChanged && use.read.sectors() > 0;
    if (!timing)
      timing = loaded.timer.sampled(plain, pointers);
    state->giveUp(loaded, pointers, result);
    for (const Allocation *each : pointers.named)
      footprint.read.push_back(extentOf(each->data(), each->bytes));
  }
  Outcome outcome = state->finish(*timing, footprint);
  outcome.isComputed = result.isFinished;
  outcome.fault = std::move(result.fault);
  outcome.printed = result.isFinished ? std::move(result.printed) : "";
  return outcome;
}

void Gpu::copy(void *to, const void *from, std::uint64_t bytes) {
  if (bytes == 0)
    return;
  Allocation *target = memory.find(reinterpret_cast<Word>(to));
  const Allocation *source = memory.find(reinterpret_cast<Word>(from));
  const bool isStale = source && source->isStale;
  if (isStale && !state->options.timingOnly &&
      (!target || target->placement != Placement::Device))
    throw NotComputed("{}", state->whyStale);
  // Pages of zeros stay untouched, and equal data keeps launches from
  // repeating.
  constexpr Word kPieceBytes = 1 << 16;
  auto *out = static_cast<std::uint8_t *>(to);
  const auto *in = static_cast<const std::uint8_t *>(from);
  bool isChanged = !target || target == source;
  if (isChanged)
    std::memmove(to, from, bytes);
  for (Word done = 0; target && target != source && done < bytes;
       done += kPieceBytes)
    if (const Word length = std::min(kPieceBytes, bytes - done);
        std::memcmp(out + done, in + done, length) != 0) {
      std::memcpy(out + done, in + done, length);
      isChanged = true;
    }
  Footprint footprint;
  if (source && source->placement != Placement::Host)
    footprint.read.push_back(extentOf(from, bytes));
  if (target && target->placement != Placement::Host)
    footprint.written.push_back(extentOf(to, bytes));
  state->cache.visit(footprint, INFINITY);
  if (!target)
    return;
  target->isStale = isStale || (target->isStale && bytes < target->bytes);
  if (isChanged)
    memory.markChanged(*target);
}

void Gpu::fill(void *to, std::span<const std::uint8_t> pattern,
               std::uint64_t bytes) {
  Allocation *target = memory.find(reinterpret_cast<Word>(to));
  constexpr Word kRepeats = 1 << 14;
  std::vector<std::uint8_t> piece;
  while (piece.size() < std::min(bytes, kRepeats * pattern.size()))
    piece.insert(piece.end(), pattern.begin(), pattern.end());
  auto *out = static_cast<std::uint8_t *>(to);
  bool isChanged = false;
  for (Word done = 0; done < bytes; done += piece.size())
    if (const Word length = std::min(piece.size(), bytes - done);
        std::memcmp(out + done, piece.data(), length) != 0) {
      std::memcpy(out + done, piece.data(), length);
      isChanged = true;
    }
  if (!target || bytes == 0)
    return;
  state->cache.visit({.written = {extentOf(to, bytes)}}, INFINITY);
  target->isStale &= bytes < target->bytes;
  if (isChanged)
    memory.markChanged(*target);
}

void Gpu::checkHostVisible() const {
  if (!state->whyStale.empty() && !state->options.timingOnly)
    for (const Allocation *each : memory.all())
      if (each->isStale && each->placement != Placement::Device)
        throw NotComputed("{}", state->whyStale);
}

double Gpu::secondsSpent() const { return state->secondsSpent; }

bool Gpu::isPastBudget() const {
  return state->secondsSpent >= state->options.budgetSeconds;
}

} // namespace gpufeat::emulator
