// Scales one block's reuse up to the blocks that share a multiprocessor, to a
// wave and to the grid, buffer by buffer.
#include "models/kernel/features/Traffic.h"

#include <cmath>

namespace gpufeat {
namespace {

using Box = std::array<double, 3>;

/// Blocks that follow each other run on neighbouring multiprocessors. Where
/// they read the same data, this share of their requests is joined on the way
/// to L2.
constexpr double kJoinedShare = 0.55;

double share(double part, double whole, double otherwise) {
  return whole > 0 ? part / whole : otherwise;
}

void addTo(ByGranule &sum, const ByGranule &more) {
  for (unsigned granule = 0; granule < kGranules; ++granule)
    sum[granule] += more[granule];
}

/// The sectors of one buffer that are read, or those that are written.
struct Footprint {
  double firstTouches = 0; ///< Summed over blocks, as the log suggests.
  double block = 0, grid = 0;
  double blockSpan = 0;
  double fairShare = 0; ///< Of the grid's, for one block.
  Box overlap{};

  /// Of a box of neighbouring blocks.
  double of(const Box &blocks) const {
    return std::min(grid, std::max(spread(blocks), fairShare * blocks[0] *
                                                       blocks[1] * blocks[2]));
  }
  double spread(const Box &blocks) const {
    double sectors = block;
    for (unsigned axis = 0; axis < 3; ++axis)
      sectors *= 1 + (blocks[axis] - 1) * (1 - overlap[axis]);
    return sectors;
  }
  void settle(const Box &all, double span, double extent, const Box &shared) {
    const double blocks = all[0] * all[1] * all[2];
    blockSpan = span;
    overlap = shared;
    block = std::min(firstTouches / blocks, span);
    // Blocks further apart may differ though neighbours do not: the grid fills
    // its extent at least as densely as a block fills its own.
    grid = std::min({extent, block * blocks,
                     std::max(spread(all), extent * share(block, span, 0))});
    fairShare = grid / blocks;
  }
};

using Footprints = std::array<Footprint, kGranules>;

struct Buffer {
  Footprints read, written;
  double storedBytes = 0;
  bool updated = false, byData = false;
  double l1Miss = 1, l1MissOfRepeats = 0; ///< For first touches and the excess.
  double dramMiss = 0; ///< For reads of another block's data.

  double room(const Box &blocks) const {
    return std::max(read[ByLine].of(blocks), written[ByLine].of(blocks));
  }
};

class TrafficModel {
public:
  TrafficModel(const Plan &plan, const Execution &execution,
               const Launch &launch, const Occupancy &occupancy,
               const Device &device)
      : plan(plan), execution(execution),
        grid{static_cast<double>(launch.grid.x),
             static_cast<double>(launch.grid.y),
             static_cast<double>(launch.grid.z)},
        blocks(grid[0] * grid[1] * grid[2]),
        blocksOfSm(std::ceil(blocks / device.multiprocessors)),
        resident(std::min<double>(occupancy.blocksPerSm, blocksOfSm)),
        waveBlocks(std::min(blocks, resident * device.multiprocessors)),
        wave{std::min(grid[0], waveBlocks),
             std::clamp(waveBlocks / grid[0], 1.0, grid[1]),
             std::max(waveBlocks / grid[0] / grid[1], 1.0)},
        l1Sectors(occupancy.l1Bytes / kSectorBytes),
        l2Sectors(device.l2UsableBytes / kSectorBytes) {}

  Traffic run() {
    findFootprints(resident);
    // Blocks that work on the same data leave each other more room.
    double together = 0;
    for (const Buffer &buffer : buffers)
      together += buffer.room({1, 1, 1}) * resident *
                  missAmong(buffer.read[BySector], resident);
    if (const double rivals = share(together, traffic.blockRoom, resident);
        reuse.evicts && rivals < 0.8 * resident)
      findFootprints(rivals);
    for (std::size_t region = 0; region < buffers.size(); ++region)
      if (buffers[region].read[BySector].block > 0) {
        shareInL1(buffers[region]);
        buffers[region].dramMiss = missesAcrossBlocks(
            buffers[region].read, execution.regions[region].ascending,
            buffers[region].byData);
      }
    traffic.accesses.resize(execution.accesses.size());
    for (std::size_t access = 0; access < execution.accesses.size(); ++access)
      if (execution.accesses[access].space == Space::Global)
        route(access);
    return std::move(traffic);
  }

private:
  const Instruction &instruction(std::size_t access) const {
    return plan.data.code[plan.steps.accesses[access]];
  }

  void addFirstTouches(std::size_t access) {
    const AccessCounts &counts = execution.accesses[access];
    const Reuse::Access &logged = reuse.accesses[access];
    const Op op = instruction(access).op;
    Buffer &buffer = buffers[counts.region];
    const auto add = [&](Footprints &footprints, const ByGranule &first) {
      for (unsigned granule = 0; granule < kGranules; ++granule)
        footprints[granule].firstTouches +=
            counts.sectors * share(first[granule], logged.sectors, 1);
    };
    if (op != Op::Store)
      add(buffer.read, logged.first);
    if (op == Op::Store || op == Op::Atomic)
      add(buffer.written, logged.firstWritten);
    buffer.storedBytes +=
        op == Op::Store ? counts.lanes * instruction(access).size : 0;
    buffer.updated |= op == Op::Atomic;
    buffer.byData |=
        plan.dependence.taint[instruction(access).operands[0]] != 0;
  }

  void settle(Footprints &footprints, double span, const Extent &extent,
              const Reuse::Region &shared) const {
    for (unsigned granule = 0; granule < kGranules; ++granule) {
      // A window of iterations may end before it reaches the next granule.
      Footprint &own = footprints[granule];
      const Footprint &finer = footprints[granule == 0 ? 0 : granule - 1];
      own.firstTouches = std::max(own.firstTouches, finer.firstTouches);
      own.settle(
          grid,
          std::max<double>(span, granule > 0 && span >= 1 ? 1U << granule : 0),
          extent.sectors() / execution.coverage, shared.overlap[granule]);
      own.grid = std::max(own.grid, finer.grid);
    }
  }

  /// `rivals` blocks divide L1 among them.
  void findFootprints(double rivals) {
    reuse = findReuse(plan, execution, l1Sectors * kSectorBytes / rivals);
    buffers.assign(execution.regions.size(), {});
    traffic = {};
    waveRoom = rowRoom = planeRoom = 0;
    for (std::size_t access = 0; access < execution.accesses.size(); ++access)
      if (execution.accesses[access].space == Space::Global)
        addFirstTouches(access);
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      Buffer &buffer = buffers[index];
      const Execution::Region &region = execution.regions[index];
      Extent both = region.read;
      both.add(region.written);
      if (both.sectors() == 0)
        continue;
      settle(buffer.read, region.blockReadSectors, region.read,
             reuse.regions[index]);
      settle(buffer.written,
             std::max(region.blockWrittenSectors,
                      buffer.updated ? region.blockReadSectors : 0),
             buffer.updated ? both : region.written, reuse.regions[index]);
      const bool apart =
          !buffer.updated && both.sectors() >= 0.9 * (region.read.sectors() +
                                                      region.written.sectors());
      const auto size = [&](Granule granule) {
        const double read = buffer.read[granule].grid,
                     written = buffer.written[granule].grid;
        return apart ? read + written : std::max(read, written);
      };
      traffic.footprint += size(BySector);
      traffic.room += size(ByLine);
      for (unsigned granule = 0; granule < kGranules; ++granule) {
        traffic.read[granule] += buffer.read[granule].grid;
        traffic.written[granule] += buffer.written[granule].grid;
      }
      const Footprint &read = buffer.read[BySector],
                      &written = buffer.written[BySector];
      traffic.sharedFootprint +=
          read.grid *
          std::clamp(share(read.block * blocks, read.grid, 1) - 1, 0.0, 1.0);
      traffic.blockFootprint += std::max(read.block, written.block);
      traffic.waveFootprint += std::max(read.of(wave), written.of(wave));
      if (read.grid == 0)
        traffic.partlyWritten += std::min(
            written.grid, 2 * std::max(0.0, written.grid - buffer.storedBytes /
                                                               kSectorBytes));
      traffic.blockRoom += buffer.room({1, 1, 1});
      waveRoom += buffer.room(wave);
      rowRoom += buffer.room({grid[0], 1, 1});
      planeRoom += buffer.room({grid[0], grid[1], 1});
    }
  }

  /// The chance that two blocks of a wave need a given sector of the first's.
  double sharing(const Footprint &read) const {
    const double sharers = share(read.block * waveBlocks, read.of(wave), 1);
    return waveBlocks > 1
               ? std::clamp((sharers - 1) / (waveBlocks - 1), 0.0, 1.0)
               : 0;
  }

  /// A multiprocessor gets its blocks from all over the wave.
  double missAmong(const Footprint &read, double count) const {
    const double chance = sharing(read);
    return chance * count < 1e-3
               ? 1
               : std::min(1.0,
                          (1 - std::pow(1 - chance, count)) / (chance * count));
  }

  void shareInL1(Buffer &buffer) const {
    const Footprint &read = buffer.read[BySector];
    const double remembered = l1Sectors / traffic.blockRoom;
    const double forgotten =
        remembered < 1
            ? 1
            : std::pow(1 - std::min(sharing(read), read.block / read.grid),
                       remembered);
    buffer.l1Miss = std::min(missAmong(read, resident),
                             std::max(missAmong(read, blocksOfSm), forgotten));
    const double held = l1Sectors * read.firstTouches /
                        std::max(read.firstTouches, traffic.blockRoom * blocks);
    buffer.l1MissOfRepeats =
        1 - std::min(1.0, held / (buffer.read[ByLine].block * resident *
                                  missAmong(read, resident)));
  }

  /// Neighbours along x run together; those along y are a row of blocks apart,
  /// those along z a plane. Whatever else is shared comes back at random,
  /// and is then found as often as L2 has room for it. But a grid that goes
  /// round a buffer comes back to the oldest lines first, and finds all of them
  /// or none.
  double missesAcrossBlocks(const Footprints &footprints, bool ascending,
                            bool byData) const {
    const Footprint &own = footprints[BySector], &lines = footprints[ByLine];
    const double rows =
        std::max(own.grid, own.spread({grid[0], 1, 1}) * grid[1] * grid[2]);
    const double planes =
        std::max(own.grid, own.spread({grid[0], grid[1], 1}) * grid[2]);
    const double rest = std::max(own.grid, own.spread(grid));
    const double distance =
        ascending ? lines.blockSpan * traffic.room / lines.grid
                  : lines.grid + (traffic.room - lines.grid) * own.grid / rest;
    const bool goesRound =
        !ascending && !byData && own.blockSpan < 4 * own.block;
    const double again =
        (rows - planes) * l2Eviction(rowRoom) / wave[1] +
        (planes - rest) * l2Eviction(planeRoom) / wave[2] +
        (rest - own.grid) *
            (goesRound ? l2Eviction(distance)
                       : 1 - std::min(1.0, l2Sectors / std::min(distance,
                                                                traffic.room)));
    return again / (own.block * blocks);
  }

  bool wrapsAround(std::uint32_t region) const {
    return !execution.regions[region].writesAscending && grid[1] * grid[2] == 1;
  }

  double l2Eviction(double distance) const {
    // L2 is full before its usable size: the distances are lower bounds.
    constexpr double kEarlier = 1.4;
    return evictionChance(kEarlier * std::min(distance, traffic.room),
                          l2Sectors);
  }

  /// What comes back from DRAM comes in the granules of the blocks then
  /// running.
  ByGranule inGranules(const Footprints &footprints, double sectors,
                       const AccessCounts &counts, bool scattered) const {
    ByGranule moved;
    const double lone =
        share(kLineBytes * counts.lines, kSectorBytes * counts.sectors, 0);
    for (unsigned granule = 0; granule < kGranules; ++granule)
      moved[granule] =
          sectors * std::clamp<double>(
                        scattered ? lone
                                  : share(footprints[granule].of(wave),
                                          footprints[BySector].of(wave), 1),
                        1, 1U << granule);
    return moved;
  }

  void route(std::size_t access) {
    const AccessCounts &counts = execution.accesses[access];
    const Reuse::Access &logged = reuse.accesses[access];
    const Instruction &each = instruction(access);
    const Buffer &buffer = buffers[counts.region];
    Traffic::Access &out = traffic.accesses[access];
    double evicted = 0, fromDram = 0;
    for (unsigned power = 0; power < Reuse::kDistances; ++power)
      if (const double part = share(logged.evicted[power], logged.sectors, 0);
          part > 0) {
        evicted += part;
        fromDram +=
            part * l2Eviction(std::ldexp(1.4, static_cast<int>(power)) /
                              kSectorBytes * waveRoom / traffic.blockRoom);
      }
    const Footprints &footprints =
        each.op == Op::Store ? buffer.written : buffer.read;
    const Footprint &own = footprints[BySector];
    for (unsigned granule = 0; granule < kGranules; ++granule)
      out.first[granule] =
          footprints[granule].grid * counts.sectors *
          share((each.op == Op::Store ? logged.firstWritten
                                      : logged.first)[BySector],
                logged.sectors, 1) *
          share(1, own.firstTouches, 0);
    // A block that touches a small part of a wide span does so at random.
    const bool scattered = own.overlap[0] < 0.1 &&
                           own.blockSpan > 0.5 * own.grid &&
                           own.blockSpan > 4 * own.block;
    out.targetLines = std::max(1.0, buffer.written[ByLine].of(wave) *
                                        kSectorBytes / kLineBytes);
    if (each.op == Op::Store) {
      const double again =
          fromDram +
          (own.block > 0
               ? share(logged.firstWritten[BySector], logged.sectors, 1) *
                     missesAcrossBlocks(
                         footprints, !scattered && !wrapsAround(counts.region),
                         buffer.byData || scattered)
               : 0);
      out.l2Sectors =
          counts.sectors * (1 - share(logged.merged, logged.sectors, 0));
      out.again =
          inGranules(footprints, counts.sectors * again, counts, scattered);
      addTo(traffic.writtenAgain, out.again);
      return;
    }

    // The log takes for new whatever it has not seen; the extent shows how much
    // of that must have been repeats.
    const double logFirst = share(logged.first[BySector], logged.sectors, 1);
    const double fresh = share(own.block * blocks, own.firstTouches, 1);
    const bool bypasses = each.op == Op::Atomic || each.has(BypassL1);
    const double freshMiss = fresh * (bypasses ? 1 : buffer.l1Miss);
    const double repeatMiss =
        (1 - fresh) * (bypasses ? 1 : buffer.l1MissOfRepeats);
    const double evictedMiss =
        bypasses ? 1 : std::max(buffer.l1Miss, buffer.l1MissOfRepeats);
    const double compulsory = share(own.grid, own.firstTouches, 0);
    const double repeatDram =
        (1 - fresh) *
        (1 - std::min(1.0, share(l2Sectors, footprints[ByLine].of(wave), 1)));
    const double again =
        fresh * buffer.dramMiss + std::min(repeatMiss, repeatDram);
    const double together = share(own.block * waveBlocks, own.of(wave), 1);
    fromDram /= together;
    out.l1Misses =
        counts.sectors * std::min(1.0, logFirst * (freshMiss + repeatMiss) +
                                           evicted * evictedMiss);
    out.refetched =
        std::max(0.0, out.l1Misses - counts.sectors * logFirst * freshMiss);
    out.l2Sectors = out.l1Misses *
                    (1 - (logged.sameAsNext && !bypasses ? kJoinedShare : 0));
    const double dramAgain = counts.sectors * (logFirst * again + fromDram);
    out.again = inGranules(footprints, dramAgain, counts, scattered);
    addTo(traffic.readAgain, out.again);
    if (each.op == Op::Atomic)
      addTo(traffic.writtenAgain, out.again);

    // A request waits for the slowest of its lines.
    const double lines = std::clamp(share(counts.lines, counts.requests, 1),
                                    1.0, scattered ? 32.0 : 2.0);
    const auto anyOf = [&](double chance) {
      return 1 - std::pow(1 - std::clamp(chance, 0.0, 1.0), lines);
    };
    const double firstRequests =
        share(logged.firstRequests, logged.requests, 1);
    const double evictedRequests =
        share(logged.evictedRequests, logged.requests, 0);
    const double waiting = resident >= blocksOfSm ? fresh : freshMiss;
    out.leading = share(logged.leadingRequests, logged.requests, 1);
    out.pastL1 = firstRequests * anyOf(waiting + repeatMiss) +
                 evictedRequests * anyOf(evictedMiss);
    // Blocks of one wave wait together for what the first of them asks for.
    out.firstFromDram = std::min(
        out.pastL1, firstRequests * anyOf(compulsory * std::sqrt(together)));
    out.againFromDram =
        std::min(out.pastL1 - out.firstFromDram,
                 firstRequests * anyOf(again) +
                     evictedRequests * anyOf(share(fromDram, evicted, 0)));
  }

  const Plan &plan;
  const Execution &execution;
  Box grid;
  double blocks, blocksOfSm, resident, waveBlocks;
  Box wave;
  double l1Sectors, l2Sectors;
  Reuse reuse;
  std::vector<Buffer> buffers;
  /// In whole lines, over all buffers.
  double waveRoom = 0, rowRoom = 0, planeRoom = 0;
  Traffic traffic;
};

} // namespace

Traffic findTraffic(const Plan &plan, const Execution &execution,
                    const Launch &launch, const Occupancy &occupancy,
                    const Device &device) {
  return TrafficModel(plan, execution, launch, occupancy, device).run();
}

} // namespace gpufeat
