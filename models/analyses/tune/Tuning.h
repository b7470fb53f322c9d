// Ranks the block shapes that a launch could have instead of its own.
#pragma once

#include "models/launches/answer/Answer.h"

namespace gpufeat {

struct Tuning {
  struct Offer {
    Answer answer; ///< Its launch has the shape, its grid and its shared bytes.
    bool isCurrent = false;
    std::string condition; ///< What the host code must see to; mostly empty.
  };

  std::vector<Offer> offers; ///< The fastest first, the launch's own included.
  /// The shapes that are not offered, by the reason.
  std::map<std::string, std::vector<Dim3>> refused;
  /// What held the search back as a whole.
  std::vector<std::string> notes;
};

/// `settings` are those that `answer` is for. Without a time, it gets no
/// offers.
Tuning tune(const Answer &answer, const Settings &settings);

} // namespace gpufeat
