// The events of the large run, as loop nests with their counts and times.
#pragma once

#include "models/analyses/scaling/Extrapolation.h"
#include "models/analyses/scaling/Tracks.h"

namespace gpufeat::scaling {

struct Timeline {
  /// Events that follow each other: a lane's, or a whole process's where its
  /// lanes take turns.
  using Track = std::vector<Part>;

  /// What some of the ranks do.
  struct Role {
    std::vector<Track> tracks;
    std::vector<Lane> lanes;
  };

  std::vector<EventKind> kinds; ///< By symbol.
  std::vector<Role> roles;
  std::vector<size_t> roleOfRank;
  std::vector<std::string> warnings;
};

/// Throws unless the runs are recordings.
Timeline predictTimeline(const Extrapolation &extrapolation);

} // namespace gpufeat::scaling
