// Writes JSON in the Trace Event format, which ui.perfetto.dev opens.
#pragma once

#include "models/formats/recording/Lane.h"
#include "utils/gpufeat/console/Console.h"

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace gpufeat {

class PerfettoTrace {
public:
  explicit PerfettoTrace(Print print) : print(std::move(print)) {}

  /// What a slice says. `details` are the members of a JSON object.
  static std::string label(std::string_view category, const std::string &name,
                           std::string_view details);

  void nameProcess(size_t process, const std::string &name);
  /// In the order of their starts, within a lane.
  void addSlice(size_t process, Lane lane, std::uint64_t startNs,
                std::uint64_t durationNs, std::string_view label);
  void finish();

private:
  struct Track {
    unsigned id;
    std::uint64_t busyUntilNs;
  };

  void beginEvent();
  void addName(const char *kind, size_t process, unsigned track,
               const std::string &name);

  Print print;
  std::string pending = R"({"displayTimeUnit":"ns","traceEvents":[)";
  bool isEmpty = true;
  std::map<std::pair<size_t, Lane>, std::vector<Track>> lanes;
  /// Above every process's number, which Perfetto gives to its main thread.
  unsigned lastTrack = 1000000;
};

} // namespace gpufeat
