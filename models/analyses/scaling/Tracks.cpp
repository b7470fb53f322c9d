// A pause belongs to the outermost loop that begins or repeats after it, so
// that the work before a burst of messages is not spread over the burst.
#include "models/analyses/scaling/Tracks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace gpufeat::scaling {
namespace {

/// A program may make a stream for each launch. Later ones share the last lane.
constexpr size_t kMaxLanes = 64;
/// First calls are slow, and the system stops a process now and then. So the
/// longest few times, at most a tenth, are cut to a multiple of the next. Long
/// ones that recur, as the work between bursts of messages does, must stay.
constexpr size_t kMaxOutliers = 2, kTimesForOutlier = 10;
constexpr float kMaxOverUsual = 3;

Amounts amountsOf(const std::vector<float> &values) {
  Amounts amounts{double(values.size()),
                  std::reduce(values.begin(), values.end(), 0.)};
  amounts.isSteady =
      values.size() < 3 ||
      std::equal(values.begin() + 2, values.end(), values.begin() + 1);
  double passed = 0;
  for (size_t piece = 0, i = 0; piece < Amounts::kPieces; ++piece) {
    const double share = double(piece + 1) / Amounts::kPieces,
                 end = share * amounts.count;
    for (; double(i + 1) <= end; ++i)
      passed += values[i];
    const double partly = i < values.size() ? (end - double(i)) * values[i] : 0;
    amounts.shares[piece] =
        amounts.sum > 0 ? (passed + partly) / amounts.sum : share;
  }
  return amounts;
}

Amounts timesOf(std::vector<float> values) {
  std::vector<float> longest(
      std::min(kMaxOutliers, values.size() / kTimesForOutlier) + 1);
  std::ranges::partial_sort_copy(values, longest, std::greater());
  for (float &value : values)
    value = std::min(value, kMaxOverUsual * longest.back());
  return amountsOf(values);
}

class Tally {
public:
  Tally(const Grammar &grammar, std::uint32_t symbol)
      : grammar(grammar), symbol(symbol) {
    for (const std::uint32_t part : grammar.bodyOf(symbol))
      body.emplace_back(grammar, part);
  }

  void add(const Repeat &repeat, std::span<const Event> events, bool hasPause) {
    repeats.push_back(float(repeat.count));
    for (size_t i = 0; i < repeat.count; ++i) {
      const size_t first = firstEventOf(repeat, i);
      const std::uint64_t idleFromNs =
          first > 0 ? events[first - 1].startNs + events[first - 1].durationNs
                    : 0;
      const auto pauseNs = float(events[first].startNs -
                                 std::min(events[first].startNs, idleFromNs));
      if (i > 0 || hasPause)
        (i > 0 ? betweenNs : entryNs).push_back(pauseNs);
      if (body.empty()) {
        durationNs.push_back(float(events[first].durationNs));
        bytes.push_back(float(events[first].bytes));
      }
      for (size_t k = 0; k < body.size(); ++k)
        body[k].add(grammar.iteration(repeat, i)[k], events, k > 0);
    }
  }

  Part part() const {
    Part part{symbol,
              amountsOf(repeats),
              timesOf(entryNs),
              timesOf(betweenNs),
              timesOf(durationNs),
              amountsOf(bytes)};
    for (const Tally &inner : body)
      part.body.push_back(inner.part());
    return part;
  }

private:
  size_t firstEventOf(const Repeat &repeat, size_t index) const {
    return grammar.bodyOf(repeat.symbol).empty()
               ? repeat.first + index
               : firstEventOf(grammar.iteration(repeat, index).front(), 0);
  }

  const Grammar &grammar;
  std::uint32_t symbol;
  std::vector<float> repeats, entryNs, betweenNs, durationNs, bytes;
  std::vector<Tally> body;
};

} // namespace

std::uint32_t EventKinds::symbolOf(const EventKind &kind) {
  const auto [entry, isNew] = symbols.try_emplace(kind, bySymbol.size());
  if (isNew)
    bySymbol.push_back(kind);
  return entry->second;
}

std::vector<ProcessEvents> eventsOf(const Recording &recording,
                                    EventKinds &kinds) {
  std::vector<ProcessEvents> processes(recording.processes.size());
  const auto add = [&](const auto &events, std::string_view category,
                       auto keyOf, auto nameOf, auto bytesOf) {
    std::map<std::pair<unsigned, unsigned>, std::uint32_t> known;
    for (const auto &event : events) {
      const Recording::Span &span = event.span;
      std::vector<Lane> &lanes = processes[span.process].lanes;
      const Lane lane{category == "mpi", span.gpuOrdinal, span.stream};
      const auto place = std::min<unsigned>(
          std::ranges::find(lanes, lane) - lanes.begin(), kMaxLanes - 1);
      if (place == lanes.size())
        lanes.push_back(lane);
      const auto [symbol, isNew] = known.try_emplace({keyOf(event), place});
      if (isNew)
        symbol->second = kinds.symbolOf({category, nameOf(event), place});
      processes[span.process].events.push_back(
          {span.startNs - recording.originNs, span.durationNs, bytesOf(event),
           symbol->second});
    }
  };
  const auto bytes = [](const auto &event) { return event.bytes; };
  if (!recording.isPredicted())
    add(
        recording.mpiCalls, "mpi",
        [](const auto &call) { return call.function; },
        [&](const auto &call) { return recording.mpiFunctions[call.function]; },
        bytes);
  add(
      recording.runs, "kernel",
      [&](const auto &run) { return recording.launches[run.launch].build; },
      [&](const auto &run) { return recording.buildOf(run.launch).name; },
      [](const auto &) { return std::uint64_t{0}; });
  add(
      recording.copies, "copy",
      [](const auto &copy) { return unsigned(copy.kind); },
      [](const auto &copy) { return describeCopy(copy.kind); }, bytes);

  std::set<std::pair<int, size_t>> order;
  for (size_t i = 0; i < processes.size(); ++i)
    if (!processes[i].events.empty())
      order.emplace(recording.processes[i].rank, i);
  std::vector<ProcessEvents> byRank;
  for (const auto &[rank, i] : order) {
    if (!std::ranges::is_sorted(processes[i].events, {}, &Event::startNs))
      std::ranges::stable_sort(processes[i].events, {}, &Event::startNs);
    byRank.push_back(std::move(processes[i]));
  }
  return byRank;
}

Amounts Amounts::evenly(double count, double sum) {
  Amounts amounts = amountsOf({});
  amounts.resize(count, sum);
  amounts.isSteady = false;
  return amounts;
}

double Amounts::upTo(double taken) const {
  if (count <= 0 || taken <= 0)
    return 0;
  const double place = std::min(taken / count, 1.) * kPieces;
  const size_t piece = std::min(size_t(place), kPieces - 1);
  return sum * std::lerp(piece > 0 ? shares[piece - 1] : 0, shares[piece],
                         place - double(piece));
}

Part partOf(const Grammar &grammar, const Repeat &repeat,
            std::span<const Event> events) {
  Tally tally(grammar, repeat.symbol);
  tally.add(repeat, events, true);
  return tally.part();
}

} // namespace gpufeat::scaling
