// Gives equal launches of all processes one entry in a recording.
#pragma once

#include "models/formats/recording/Recording.h"
#include "models/formats/recording/Symbol.h"

#include <memory_resource>
#include <unordered_set>

namespace gpufeat {

class LaunchIndex {
public:
  explicit LaunchIndex(Recording &recording);

  /// The place in `Recording::launches`. Throws past the limit on their number.
  unsigned find(const process_file::Kernel &run, std::string_view cluster,
                const std::string &name, std::string_view argumentBytes,
                unsigned gpu);

private:
  /// Hashes and compares places by their launches, so that none is kept twice.
  struct ByLaunch {
    const Recording *recording;
    size_t operator()(unsigned place) const;
    bool operator()(unsigned a, unsigned b) const;
  };

  Recording &recording;
  std::map<std::pair<std::string, std::vector<unsigned>>, Symbol> symbols;
  /// By the kernel, the GPU and the registers.
  std::map<std::tuple<const Symbol *, unsigned, unsigned>, unsigned> builds;
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_set<unsigned, ByLaunch, ByLaunch> places;
};

/// Puts the launches in the order of their first runs, which must be sorted.
void orderLaunchesByFirstRun(Recording &recording);

} // namespace gpufeat
