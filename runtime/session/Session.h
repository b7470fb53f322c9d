// The GPU of one process, and all that the program has made on it.
#pragma once

#include "models/formats/hardware/System.h"
#include "runtime/objects/Timeline.h"
#include "runtime/session/Buffers.h"
#include "runtime/session/Journal.h"

#include <set>
#include <thread>

namespace gpufeat::standin {

/// Set during a call of a _ptsz or _ptds function, whose null stream is the
/// thread's own.
extern thread_local bool nullStreamIsPerThread;

class Session {
public:
  /// Takes its settings from the environment.
  Session();

  /// Keeps an object until the program destroys it, and gives its handle.
  template <class Kind> auto keep(const std::shared_ptr<Kind> &object) {
    kept[object->handle()] = object;
    return object->handle();
  }
  template <class Kind> void destroy(const void *handle) {
    Kind::of(handle);
    require(kept.erase(handle) != 0, cudaErrorInvalidResourceHandle);
  }
  /// Refuses a child graph, which the program does not own.
  std::shared_ptr<Graph> shareGraph(const void *handle);

  cudaStream_t addStream(unsigned flags, int priority);
  Stream &stream(cudaStream_t handle);
  /// Refuses the legacy stream while one that it waits for is being captured.
  Stream &streamForWork(cudaStream_t handle);

  /// Does the work now, or adds it to the graph that the stream is captured to.
  void submit(cudaStream_t handle, Work work);
  /// In a capture, the event only marks a place for other streams to join at.
  void record(cudaStream_t handle, Event &event);
  void launchGraph(cudaStream_t handle, const Graph &graph);

  /// The host waits until then. It sees what kernels have printed, and their
  /// faults, and may now read what they wrote.
  void synchronise(std::uint64_t untilNs);
  void synchronise(Stream &stream);
  void synchroniseDevice() { synchronise(timeline.endNs()); }

  cudaError_t pendingFault() const { return pendingError; }

  /// As cudaDeviceReset does.
  void reset();
  /// Ends the program, which would otherwise get wrong results.
  [[noreturn]] void stop(file::Stopped::Reason reason, std::string_view cause);
  /// At the program's exit.
  void finish();
  /// A line on standard error, unless it has been said before.
  void sayOnce(const std::string &message);

  /// What an object of a texture or surface was made from.
  struct TextureSource {
    cudaResourceDesc resource;
    cudaTextureDesc sampling;
  };

  emulator::Gpu gpu;
  Journal journal;
  Loader loader;
  Buffers buffers{gpu};
  Timeline timeline;
  const std::shared_ptr<Pool> defaultPool =
      std::make_shared<Pool>(Placement::Device);
  std::shared_ptr<Pool> currentPool = defaultPool;
  std::map<std::uint64_t, TextureSource> textures;
  std::map<cudaLimit, std::size_t> limits;
  unsigned deviceFlags = 0;
  cudaFuncCache cacheConfig = cudaFuncCachePreferNone;
  std::vector<std::weak_ptr<Capture>> captures;
  /// A kernel's fault, once the host has waited for it. Every call returns it.
  std::atomic<cudaError_t> stickyError = cudaSuccess;

private:
  void perform(Stream &stream, const Work &work, std::uint64_t node);
  void perform(Stream &stream, const Graph &graph);
  void launch(Stream &stream, const KernelWork &work, std::uint64_t node);
  void copy(Stream &stream, const CopyWork &work);
  void fill(Stream &stream, const FillWork &work);
  void showPrinted();

  const offload::System system;
  std::unordered_map<const void *, std::shared_ptr<void>> kept;
  const std::shared_ptr<Stream> legacyStream =
      std::make_shared<Stream>(Stream::kLegacyId, 0, 0);
  std::map<std::thread::id, cudaStream_t> threadStreams;
  std::uint32_t lastStreamId = Stream::kLegacyId;
  /// A fault that the host has not yet waited for. No work is done after it.
  cudaError_t pendingError = cudaSuccess;
  std::string printed; ///< By kernels, since the host last waited.
  std::set<std::string> said;
};

} // namespace gpufeat::standin
