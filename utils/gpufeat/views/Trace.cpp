// Perfetto wants the slices of a track to nest, but those of a stream may
// overlap. So a lane gets a further track when its others are busy.
#include "utils/gpufeat/views/Trace.h"

#include "models/base/Json.h"

#include <fmt/compile.h>

#include <algorithm>

namespace gpufeat {
namespace {

constexpr size_t kBytesInPiece = 1 << 20;
/// Far more kernels than a GPU runs at once.
constexpr size_t kMaxTracksOfLane = 256;

} // namespace

std::string PerfettoTrace::label(std::string_view category,
                                 const std::string &name,
                                 std::string_view details) {
  return fmt::format(R"("cat":"{}","name":{},"args":{{{}}})", category,
                     asJson(name), details);
}

void PerfettoTrace::beginEvent() {
  if (pending.size() > kBytesInPiece) {
    print(pending);
    pending.clear();
  }
  pending += isEmpty ? "\n" : ",\n";
  isEmpty = false;
}

void PerfettoTrace::addName(const char *kind, size_t process, unsigned track,
                            const std::string &name) {
  beginEvent();
  pending += fmt::format(
      R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})",
      kind, process + 1, track, asJson(name));
}

void PerfettoTrace::nameProcess(size_t process, const std::string &name) {
  addName("process_name", process, 0, name);
}

void PerfettoTrace::addSlice(size_t process, Lane lane, std::uint64_t startNs,
                             std::uint64_t durationNs, std::string_view label) {
  std::vector<Track> &tracks = lanes[{process, lane}];
  auto track = std::ranges::find_if(
      tracks, [&](const Track &other) { return other.busyUntilNs <= startNs; });
  if (track == tracks.end() && tracks.size() == kMaxTracksOfLane) {
    --track;
  } else if (track == tracks.end()) {
    track = tracks.insert(track, {++lastTrack, 0});
    addName("thread_name", process, track->id,
            lane.isMpi ? fmt::format("MPI thread {}", lane.number)
                       : fmt::format("GPU {} stream {}", lane.gpuOrdinal,
                                     lane.number));
  }
  track->busyUntilNs = startNs + durationNs;
  beginEvent();
  fmt::format_to(
      std::back_inserter(pending),
      FMT_COMPILE(
          R"({{"ph":"X","pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03},{}}})"),
      process + 1, track->id, startNs / 1000, startNs % 1000, durationNs / 1000,
      durationNs % 1000, label);
}

void PerfettoTrace::finish() { print(pending + "\n]}\n"); }

} // namespace gpufeat
