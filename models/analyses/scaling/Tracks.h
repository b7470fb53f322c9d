// A recorded process as sequences of events, and what each part of a folded
// sequence did.
#pragma once

#include "models/analyses/scaling/Folding.h"
#include "models/formats/recording/Lane.h"
#include "models/formats/recording/Recording.h"

#include <array>

namespace gpufeat::scaling {

struct EventKind {
  std::string_view category; ///< "kernel", "copy" or "mpi".
  std::string name;
  /// In the order of first use, since runs number their streams differently.
  unsigned lane = 0;

  auto operator<=>(const EventKind &) const = default;
};

/// Numbers the kinds of event of all runs.
class EventKinds {
public:
  std::uint32_t symbolOf(const EventKind &kind);
  std::vector<EventKind> bySymbol;

private:
  std::map<EventKind, std::uint32_t> symbols;
};

struct Event {
  std::uint64_t startNs, durationNs, bytes; ///< From the run's origin.
  std::uint32_t symbol;
};

struct ProcessEvents {
  std::vector<Event> events; ///< By start.
  std::vector<Lane> lanes;
};

/// Those that have events, by rank.
std::vector<ProcessEvents> eventsOf(const Recording &recording,
                                    EventKinds &kinds);

/// Many values in their order: their sum, and how it builds up.
struct Amounts {
  static constexpr size_t kPieces = 8;

  double count = 0, sum = 0;
  /// The share of the sum that each piece of the values ends on.
  std::array<double, kPieces> shares{};
  bool isSteady = true; ///< All but the first are equal.

  static Amounts evenly(double count, double sum);
  /// Keeps the way in which the sum builds up.
  void resize(double newCount, double newSum) {
    count = newCount;
    sum = newSum;
  }
  /// The sum of the first `taken`, interpolated.
  double upTo(double taken) const;
};

/// One place in the loop nest, over all the times that it is reached.
struct Part {
  std::uint32_t symbol = 0;
  Amounts repeats;
  /// The pause before its first repeat, and before each later one. The first
  /// part of a body has no pause of its own.
  Amounts entryNs, betweenNs;
  Amounts durationNs, bytes; ///< Of an event.
  std::vector<Part> body;
};

Part partOf(const Grammar &grammar, const Repeat &repeat,
            std::span<const Event> events);

} // namespace gpufeat::scaling
