// The predicted clock. All work is done at the call that asks for it; this says
// when a GPU would have done it.
//
// The GPU has an engine for kernels and one for copies each way, and each does
// one thing at a time. So copies overlap kernels of other streams, but kernels
// do not overlap each other. The host's own work takes no time: its clock moves
// only when it waits.
#pragma once

#include "models/formats/recording/ProcessFile.h"
#include "runtime/objects/Stream.h"

#include <cmath>

namespace gpufeat::standin {

enum class Engine : std::uint8_t { Kernels, Upload, Download };

inline std::uint64_t toNanoseconds(double timeUs) {
  constexpr double kLongestNs = 1e17;
  return std::llround(std::clamp(timeUs * 1000, 1.0, kLongestNs));
}

class Timeline {
public:
  /// When the next work of a stream could start.
  std::uint64_t readyNs(const Stream &stream) const {
    return std::max({hostNs, stream.endNs,
                     stream.isLegacy()     ? blockingEndNs
                     : stream.isBlocking() ? legacyEndNs
                                           : 0});
  }

  /// Makes a stream wait until then.
  void delay(Stream &stream, std::uint64_t untilNs) {
    stream.endNs = std::max(readyNs(stream), untilNs);
    lastEndNs = std::max(lastEndNs, stream.endNs);
    if (stream.isBlocking())
      blockingEndNs = std::max(blockingEndNs, stream.endNs);
    if (stream.isLegacy())
      legacyEndNs = stream.endNs;
  }

  process_file::Interval schedule(Stream &stream, Engine engine,
                                  double timeUs) {
    std::uint64_t &freeNs = engineEndNs[static_cast<unsigned>(engine)];
    const std::uint64_t startNs = std::max(readyNs(stream), freeNs);
    delay(stream, freeNs = startNs + toNanoseconds(timeUs));
    return {startNs, freeNs, 0, stream.id};
  }

  void delayHost(std::uint64_t untilNs) { hostNs = std::max(hostNs, untilNs); }
  std::uint64_t endNs() const { return lastEndNs; }

private:
  /// In a recording, a time of zero means that it was lost.
  std::uint64_t hostNs = 1000;
  std::uint64_t legacyEndNs = 0, blockingEndNs = 0, lastEndNs = 0;
  std::array<std::uint64_t, 3> engineEndNs{};
};

} // namespace gpufeat::standin
