// The run nearest to the target gives the loop nest. The same place in the
// other runs' nests gives a series for each trip count, pause and duration.
#include "models/analyses/scaling/Timeline.h"

#include "models/analyses/scaling/Unroll.h"
#include "models/base/Error.h"
#include "models/base/Parallel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxRoles = 16, kMaxRanks = 65536, kMaxPartsOfTrack = 5000;
/// Lanes take turns where less than this share of their time overlaps.
constexpr double kMaxOverlap = 0.02;
/// The nest is no guide where the number of its events is this far from the
/// number that the runs' totals lead to.
constexpr double kMaxEventRatio = 1.5;
/// Ranks that end this close together in the runs wait for each other.
constexpr double kMaxSpreadOfEnds = 1.1;
constexpr double kRoundsOfMixture = 100;

/// The rank of `others` with the same place as `rank` of `ranks`: the first,
/// the last, or one as far in between and as odd. Nothing where there is none.
std::optional<size_t> counterpartOf(size_t rank, size_t ranks, size_t others) {
  if (rank == 0 || rank + 1 == ranks)
    return rank == 0 ? 0 : others - 1;
  if (others < 3)
    return std::nullopt;
  size_t other = 1 + (rank - 1) * (others - 2) / (ranks - 2);
  if (other % 2 != rank % 2 && others > 3)
    other = other + 2 < others ? other + 1 : other - 1;
  return other;
}

bool takesTurns(const std::vector<Event> &events) {
  std::uint64_t busyNs = 0, overlapNs = 0, endNs = 0;
  for (const Event &event : events) {
    busyNs += event.durationNs;
    overlapNs +=
        std::min(event.durationNs, endNs - std::min(endNs, event.startNs));
    endNs = std::max(endNs, event.startNs + event.durationNs);
  }
  return double(overlapNs) <= kMaxOverlap * double(busyNs);
}

/// For each of `own`, the one of `other` in their longest common subsequence.
std::vector<const Repeat *> align(std::span<const Repeat> own,
                                  std::span<const Repeat> other) {
  std::vector<std::vector<std::uint16_t>> common(
      own.size() + 1, std::vector<std::uint16_t>(other.size() + 1));
  for (size_t i = own.size(); i-- > 0;)
    for (size_t j = other.size(); j-- > 0;)
      common[i][j] = own[i].symbol == other[j].symbol
                         ? common[i + 1][j + 1] + 1
                         : std::max(common[i + 1][j], common[i][j + 1]);
  std::vector<const Repeat *> matches(own.size());
  for (size_t i = 0, j = 0; i < own.size() && j < other.size();)
    if (own[i].symbol == other[j].symbol)
      matches[i++] = &other[j++];
    else
      ++(common[i + 1][j] >= common[i][j + 1] ? i : j);
  return matches;
}

size_t sizeOf(const Grammar &grammar, std::uint32_t symbol) {
  size_t size = 1;
  for (const std::uint32_t part : grammar.bodyOf(symbol))
    size += sizeOf(grammar, part);
  return size;
}

/// One track of one role, from the events that it had in each run.
class TrackScaler {
public:
  TrackScaler(const Extrapolation &extrapolation,
              const std::vector<EventKind> &kinds, size_t nearest)
      : extrapolation(extrapolation), kinds(kinds), nearest(nearest) {}

  /// Nothing where the runs' loop nests do not agree.
  std::optional<Timeline::Track>
  asNest(const std::vector<std::vector<Event>> &events) const {
    std::vector<std::vector<std::uint32_t>> sequences;
    std::vector<double> totals;
    for (const std::vector<Event> &own : events) {
      sequences.emplace_back();
      for (const Event &event : own)
        sequences.back().push_back(event.symbol);
      totals.push_back(own.empty() ? NAN : double(own.size()));
    }
    const Grammar grammar(sequences, std::uint32_t(kinds.size()));
    const std::span<const Repeat> top = grammar.folded(nearest);
    size_t size = 0;
    for (const Repeat &repeat : top)
      size += sizeOf(grammar, repeat.symbol);
    if (size > kMaxPartsOfTrack)
      return std::nullopt;
    std::vector<std::vector<const Repeat *>> matches;
    for (size_t run = 0; run < events.size(); ++run)
      matches.push_back(
          align(top, grammar.folded(run).first(std::min(
                         grammar.folded(run).size(), kMaxPartsOfTrack))));

    Timeline::Track track(top.size());
    parallelFor(top.size(), [&](size_t i) {
      std::vector<std::optional<Part>> parts(events.size());
      PartsByRun byRun(events.size());
      for (size_t run = 0; run < events.size(); ++run)
        if (matches[run][i])
          byRun[run] = &parts[run].emplace(
              partOf(grammar, *matches[run][i], events[run]));
      track[i] = scale(byRun, 1, {});
    });
    const Ranged expected = fit(totals, {}, Nature::Count).fit.estimate;
    const double count = eventsIn(track);
    if (count * kMaxEventRatio < expected.value ||
        count > kMaxEventRatio * expected.value)
      return std::nullopt;
    return track;
  }

  /// A single loop, each round of which has its share of every kind of event.
  Timeline::Track
  asMixture(const std::vector<std::vector<Event>> &events) const {
    std::map<std::uint32_t, std::vector<std::array<double, 4>>> sums;
    for (size_t run = 0; run < events.size(); ++run) {
      std::uint64_t endNs = 0;
      for (const Event &event : events[run]) {
        auto &[count, pauseNs, durationNs, bytes] =
            sums.try_emplace(event.symbol, events.size()).first->second[run];
        count += 1;
        pauseNs += double(event.startNs - std::min(event.startNs, endNs));
        durationNs += double(event.durationNs);
        bytes += double(event.bytes);
        endNs = event.startNs + event.durationNs;
      }
    }
    Part loop{.repeats = Amounts::evenly(1, kRoundsOfMixture)};
    for (const auto &[symbol, byRun] : sums) {
      constexpr Nature kNatures[] = {Nature::Count, Nature::Time, Nature::Time,
                                     Nature::Amount};
      std::array<double, 4> totals{};
      for (size_t k = 0; k < totals.size(); ++k) {
        std::vector<double> values;
        for (size_t run = 0; run < events.size(); ++run)
          values.push_back(events[run].empty() ? NAN : byRun[run][k]);
        totals[k] = fit(values, {}, kNatures[k]).fit.estimate.value;
      }
      const auto [count, pauseNs, durationNs, bytes] = totals;
      loop.body.push_back({symbol,
                           Amounts::evenly(kRoundsOfMixture, count),
                           Amounts::evenly(kRoundsOfMixture, pauseNs),
                           {},
                           Amounts::evenly(count, durationNs),
                           Amounts::evenly(count, bytes)});
    }
    return {loop};
  }

private:
  using PartsByRun = std::vector<const Part *>;

  struct Fitted {
    std::vector<double> byPoint;
    Fit fit;
  };

  Fitted fit(const std::vector<double> &byRun, const Fitted *guide,
             Nature nature) const {
    Fitted fitted{extrapolation.measurements().byPoint(byRun)};
    Observed observed{fitted.byPoint, {}, nature};
    if (guide)
      observed.guides.push_back({guide->byPoint, &guide->fit});
    fitted.fit = extrapolation.fitter().fit(observed);
    return fitted;
  }

  Part scale(const PartsByRun &byRun, double instances,
             const Fitted *outer) const {
    const auto seriesOf = [&](Amounts Part::*member, bool asMean) {
      std::vector<double> values;
      for (const Part *part : byRun)
        values.push_back(!part || (part->*member).count == 0
                             ? NAN
                             : (part->*member).sum /
                                   (asMean ? (part->*member).count : 1));
      return values;
    };
    Part part = *byRun[nearest];
    const Fitted repeats =
        fit(seriesOf(&Part::repeats, false), outer, Nature::Count);
    const double count =
        instances > 0 ? std::round(repeats.fit.estimate.value) : 0;
    part.repeats.resize(instances, count);
    const auto scaleMean = [&](Amounts Part::*member, double count,
                               const Fitted *guide) {
      Fitted mean = fit(seriesOf(member, true), guide,
                        member == &Part::bytes ? Nature::Amount : Nature::Time);
      (part.*member).resize(count, count * mean.fit.estimate.value);
      return mean;
    };
    scaleMean(&Part::entryNs, instances, nullptr);
    scaleMean(&Part::betweenNs, std::max(count - instances, 0.), nullptr);
    const Fitted bytes = scaleMean(&Part::bytes, count, nullptr);
    scaleMean(&Part::durationNs, count, &bytes);
    for (size_t k = 0; k < part.body.size(); ++k) {
      PartsByRun inner;
      for (const Part *own : byRun)
        inner.push_back(own ? &own->body[k] : nullptr);
      part.body[k] = scale(inner, count, &repeats);
    }
    return part;
  }

  const Extrapolation &extrapolation;
  const std::vector<EventKind> &kinds;
  size_t nearest;
};

template <class Visit>
void forEachPart(std::vector<Part> &parts, const Visit &visit) {
  for (Part &part : parts) {
    visit(part);
    forEachPart(part.body, visit);
  }
}

template <class Visit>
void forEachPart(Timeline::Role &role, const Visit &visit) {
  for (Timeline::Track &track : role.tracks)
    forEachPart(track, visit);
}

/// Returns a rank of `ranks` for each role. Ranks with the same sequence of
/// events share one, except the first and the last.
std::vector<size_t> assignRoles(const std::vector<ProcessEvents> &ranks,
                                size_t targetRanks, Timeline &timeline) {
  std::vector<size_t> examples, roleOf(ranks.size());
  for (size_t k = 0; k < ranks.size(); ++k) {
    const size_t rank = k == 0 ? 0 : k == 1 ? ranks.size() - 1 : k - 1;
    const auto same = std::find_if(
        examples.begin() + std::ptrdiff_t(std::min<size_t>(k, 2)),
        examples.end(), [&](size_t example) {
          return std::ranges::equal(ranks[rank].events, ranks[example].events,
                                    {}, &Event::symbol, &Event::symbol);
        });
    roleOf[rank] = std::min<size_t>(same - examples.begin(), kMaxRoles - 1);
    if (roleOf[rank] == examples.size())
      examples.push_back(rank);
  }
  for (size_t rank = 0; rank < targetRanks; ++rank)
    timeline.roleOfRank.push_back(
        roleOf[counterpartOf(rank, targetRanks, ranks.size())
                   .value_or(rank % ranks.size())]);
  return examples;
}

/// Gives each kernel the total time that the static model gave it.
void applyReports(const Extrapolation &extrapolation, Timeline &timeline) {
  std::map<std::string, double> totalsNs;
  for (size_t r = 0; r < timeline.roles.size(); ++r) {
    const auto ranks = double(std::ranges::count(timeline.roleOfRank, r));
    forEachPart(timeline.roles[r], [&](const Part &part) {
      if (part.body.empty())
        totalsNs[timeline.kinds[part.symbol].name] +=
            ranks * part.durationNs.sum;
    });
  }
  const double shown =
      double(timeline.roleOfRank.size()) / extrapolation.processes;
  for (Timeline::Role &role : timeline.roles)
    forEachPart(role, [&](Part &part) {
      if (!part.body.empty())
        return;
      const std::string &name = timeline.kinds[part.symbol].name;
      if (const Projection *time = extrapolation.find(name, metric::kTime);
          time && time->isFromReport && totalsNs[name] > 0)
        part.durationNs.sum *=
            time->fit.estimate.value * 1e3 * shown / totalsNs[name];
    });
}

/// Each role was fitted alone. Those that end together are made to again.
void alignEnds(const std::vector<ProcessEvents> &ranks, Timeline &timeline) {
  const auto lastStart = [](const ProcessEvents &rank) {
    return double(rank.events.back().startNs);
  };
  double first = INFINITY, last = 0;
  for (const ProcessEvents &rank : ranks) {
    first = std::min(first, lastStart(rank));
    last = std::max(last, lastStart(rank));
  }
  std::vector<double> endsNs;
  for (const Timeline::Role &role : timeline.roles) {
    endsNs.push_back(0);
    for (const Timeline::Track &track : role.tracks)
      endsNs.back() = std::max(endsNs.back(), lengthNs(track));
  }
  if (last > kMaxSpreadOfEnds * first || std::ranges::min(endsNs) <= 0)
    return;
  const double meanNs =
      std::reduce(endsNs.begin(), endsNs.end()) / double(endsNs.size());
  for (size_t r = 0; r < endsNs.size(); ++r)
    forEachPart(timeline.roles[r], [&](Part &part) {
      for (Amounts *times : {&part.entryNs, &part.betweenNs, &part.durationNs})
        times->sum *= meanNs / endsNs[r];
    });
}

} // namespace

Timeline predictTimeline(const Extrapolation &extrapolation) {
  const std::vector<Run> &runs = extrapolation.measurements().runs;
  EventKinds kinds;
  std::vector<std::vector<ProcessEvents>> ranksByRun;
  for (const Run &run : runs) {
    if (!run.recording)
      throw Error(
          "{} has no timestamps: a timeline needs runs from 'gpufeat record'",
          run.source);
    if (ranksByRun.emplace_back(eventsOf(*run.recording, kinds)).empty())
      throw Error("{} has no events", run.source);
  }
  const size_t nearest = extrapolation.runsByNearness().front();
  const std::vector<ProcessEvents> &ranks = ranksByRun[nearest];

  Timeline timeline{kinds.bySymbol};
  if (extrapolation.processes > kMaxRanks)
    timeline.warnings.push_back(
        fmt::format("the timeline has {} ranks in place of {}", kMaxRanks,
                    extrapolation.processes));
  const TrackScaler scaler(extrapolation, timeline.kinds, nearest);
  for (const size_t rank : assignRoles(
           ranks, size_t(std::min<double>(extrapolation.processes, kMaxRanks)),
           timeline)) {
    Timeline::Role &role =
        timeline.roles.emplace_back(Timeline::Role{.lanes = ranks[rank].lanes});
    const bool isOneTrack = takesTurns(ranks[rank].events);
    for (size_t lane = 0; lane < (isOneTrack ? 1 : role.lanes.size()); ++lane) {
      std::vector<std::vector<Event>> events(runs.size());
      for (size_t run = 0; run < runs.size(); ++run)
        if (const auto other =
                counterpartOf(rank, ranks.size(), ranksByRun[run].size()))
          std::ranges::copy_if(
              ranksByRun[run][*other].events, std::back_inserter(events[run]),
              [&](const Event &event) {
                const unsigned own = timeline.kinds[event.symbol].lane;
                return isOneTrack ? own < role.lanes.size() : own == lane;
              });
      std::optional<Timeline::Track> nest = scaler.asNest(events);
      if (!nest)
        timeline.warnings.push_back(fmt::format(
            "the events of rank {} form no loops that the runs share, so the "
            "timeline has their totals but not their order",
            rank));
      role.tracks.push_back(nest ? std::move(*nest) : scaler.asMixture(events));
    }
  }
  alignEnds(ranks, timeline);
  applyReports(extrapolation, timeline);
  return timeline;
}

} // namespace gpufeat::scaling
