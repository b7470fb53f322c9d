// Each host thread takes the next cluster of blocks, in the order of the grid,
// and runs it to its end. Where blocks wait for one that has not started, as at
// a barrier over the grid, all host threads come to poll. Each then takes on
// more clusters and runs them in turns, up to as many as the GPU would hold.
#include "models/emulator/grid/Grid.h"

#include "models/base/Parallel.h"
#include "models/emulator/grid/DefaultRounding.h"
#include "models/emulator/grid/ThreadBlock.h"
#include "models/formats/launch/TensorMap.h"

#include <cstring>
#include <thread>

namespace gpufeat::emulator {
namespace {

/// Shared memory is handed out in such units, and an access within them works.
constexpr Word kSharedUnit = 128;

struct GivenUp {};

struct Cluster {
  std::vector<std::uint8_t> shared;
  std::deque<ThreadBlock> blocks;
};

class Scheduler {
public:
  explicit Scheduler(const GridRequest &request)
      : request(request), launch(request.launch),
        places(request.kernel, launch),
        clusters(launch.grid.volume() / places.cluster.volume()),
        mostResident(std::max<std::uint64_t>(1, request.residentBlocks /
                                                    places.cluster.volume())) {
    placeParameters();
    if (request.observed)
      observer.emplace(request.code, places, *request.block.memory.device,
                       parameters, *request.observed);
  }

  GridResult run() {
    const unsigned threads = std::min<std::uint64_t>(
        clusters, request.threads != 0 ? request.threads : availableCores());
    parallelFor(threads, [&](std::size_t) { work(); }, threads);
    result.touched.erase(&parameters);
    result.isFinished = !isOver;
    if (observer && result.isFinished)
      result.execution = observer->finish(result.touched);
    return std::move(result);
  }

private:
  void placeParameters() {
    Word bytes = 0;
    for (const Argument &argument : launch.arguments) {
      offsets.push_back(bytes);
      bytes += (argument.bytes.size() + TensorMap::kAlignment - 1) &
               -Word{TensorMap::kAlignment};
    }
    parameterWords.resize(bytes / sizeof(WarpWords) + 1);
    parameters = {reinterpret_cast<Word>(parameterWords.data()),
                  bytes + sizeof(Word)};
    for (std::size_t index = 0; index < offsets.size(); ++index)
      std::ranges::copy(launch.arguments[index].bytes,
                        parameters.data() + offsets[index]);
  }

  Cluster &addCluster(std::list<Cluster> &list, Worker &worker) {
    Cluster &cluster = list.emplace_back();
    BlockState state = request.block;
    BlockMemory &memory = state.memory;
    memory.sharedBytes = (request.code.dynamicSharedOffset +
                          launch.dynamicSharedBytes + kSharedUnit - 1) &
                         -kSharedUnit;
    cluster.shared.resize(memory.sharedBytes * places.cluster.volume());
    memory.shared = cluster.shared;
    memory.parameters = &parameters;
    memory.touched = &worker.touched;
    memory.threads = places.warps * kWarpSize;
    state.printed = &worker.printed;
    for (; memory.rank < places.cluster.volume(); ++memory.rank)
      cluster.blocks.emplace_back(worker, state, cluster.blocks);
    return cluster;
  }

  /// Moves a spare cluster to `running`. False where none may start now.
  bool startCluster(std::list<Cluster> &running, std::list<Cluster> &spare,
                    Worker &worker) {
    if (!running.empty() && resident >= mostResident)
      return false;
    const std::uint64_t index = started++;
    if (index >= clusters)
      return false;
    ++resident;
    if (spare.empty())
      addCluster(spare, worker);
    running.splice(running.end(), spare, spare.begin());
    const Dim3 &size = places.cluster;
    const std::uint64_t across = launch.grid.x / size.x,
                        down = launch.grid.y / size.y;
    for (ThreadBlock &block : running.back().blocks) {
      const unsigned rank = block.state.memory.rank;
      block.start({index % across * size.x + rank % size.x,
                   index / across % down * size.y + rank / size.x % size.y,
                   index / across / down * size.z + rank / size.x / size.y});
    }
    return true;
  }

  /// Gives whether it has finished.
  static bool runCluster(Cluster &cluster, const ThreadBlock *&current,
                         bool &hasMoved) {
    using enum ThreadBlock::Progress;
    for (bool moved = true; std::exchange(moved, false);) {
      bool polls = false;
      const ThreadBlock *waiting = nullptr;
      for (ThreadBlock &block : cluster.blocks) {
        current = &block;
        const ThreadBlock::Progress progress = block.run();
        moved |= block.hasMoved;
        polls |= progress == Polling;
        waiting = progress == Finished ? waiting : &block;
      }
      hasMoved |= moved;
      if (!waiting)
        return true;
      if (polls)
        return false;
      current = waiting;
    }
    throw Fault{Fault::Kind::Deadlock,
                "its threads wait at barriers that the others never reach"};
  }

  void runClusters(Worker &worker, std::list<Cluster> &running,
                   std::list<Cluster> &spare, const ThreadBlock *&current) {
    bool isStalled = false;
    while (!running.empty() || startCluster(running, spare, worker)) {
      bool hasMoved = false;
      for (auto cluster = running.begin(); cluster != running.end();)
        if (const auto done = cluster++; runCluster(*done, current, hasMoved)) {
          spare.splice(spare.end(), running, done);
          --resident;
        }
      if (std::exchange(isStalled, !hasMoved) == hasMoved)
        stalled += isStalled ? 1 : -1;
      if (!isStalled)
        continue;
      worker.tick();
      std::size_t more =
          launch.cooperative || stalled >= working ? running.size() : 0;
      while (more > 0 && startCluster(running, spare, worker))
        --more;
      std::this_thread::yield();
    }
  }

  void work() {
    const DefaultRounding rounding;
    Worker worker{request.code,
                  places,
                  parameters,
                  offsets,
                  vectorLock,
                  observer ? &*observer : nullptr,
                  observer ? &observer->addShare() : nullptr,
                  [&] {
                    if (isOver || !request.mayGoOn())
                      throw GivenUp();
                  }};
    worker.spareFrames.resize(request.code.functions.size());
    std::list<Cluster> running, spare;
    const ThreadBlock *current = nullptr;
    std::optional<Fault> fault;
    ++working;
    try {
      runClusters(worker, running, spare, current);
    } catch (const Fault &thrown) {
      fault = located(thrown, current);
      isOver = true;
    } catch (const StaleRead &) {
      isOver = true;
    } catch (const GivenUp &) {
      isOver = true;
    }
    --working;
    running.splice(running.end(), spare);
    report(worker, running, fault);
  }

  Fault located(Fault fault, const ThreadBlock *block) const {
    const Code &code = request.code;
    const SourceLocation &place =
        code.program
            .locations[code.data.code[block ? block->position() : 0].location];
    const Dim3 id = block ? block->id : Dim3{0, 0, 0};
    fault.cause = fmt::format(
        "{}{}, block ({}, {}, {}): {}", request.kernel.name,
        place.line == 0 ? " (build with -lineinfo to see the line)"
                        : fmt::format(" at {}:{}", place.file, place.line),
        id.x, id.y, id.z, fault.cause);
    return fault;
  }

  void report(const Worker &worker, const std::list<Cluster> &used,
              std::optional<Fault> &fault) {
    const std::scoped_lock lock(mutex);
    if (!result.fault)
      result.fault = std::move(fault);
    result.wasWaiting |= stalled > 0;
    result.printed += worker.printed;
    for (const Cluster &cluster : used)
      for (const ThreadBlock &block : cluster.blocks)
        result.hasSideEffects |= block.state.hasSideEffects;
    for (const auto &[allocation, use] : worker.touched) {
      Touched &all = result.touched.try_emplace(allocation, use).first->second;
      all.read.add(use.read);
      all.written.add(use.written);
      all.isChanged |= use.isChanged;
    }
  }

  const GridRequest &request;
  const Launch &launch;
  ThreadPlaces places;
  std::uint64_t clusters, mostResident;
  std::vector<WarpWords> parameterWords;
  std::vector<Word> offsets;
  Allocation parameters;
  std::optional<Observer> observer;
  std::atomic<std::uint64_t> started = 0, resident = 0;
  std::atomic<int> working = 0, stalled = 0;
  std::atomic<bool> isOver = false;
  std::mutex mutex, vectorLock;
  GridResult result;
};

} // namespace

GridResult computeGrid(const GridRequest &request) {
  return Scheduler(request).run();
}

} // namespace gpufeat::emulator
