// An observation is CBOR. A trace keeps only its log.
#include "models/kernel/execute/Observation.h"

#include "models/kernel/execute/Totals.h"

#include <nlohmann/json.hpp>

namespace gpufeat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessCounts, requests, lanes, sectors,
                                   lines, wavefronts, collisions, sameAddress,
                                   space, region, reach)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Execution::Region, read, written,
                                   blockReadSectors, blockWrittenSectors,
                                   ascending, writesAscending, space, placement)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Execution, warps, lanes, divergent,
                                   slowestWarp, slowestBlock, tailLanes,
                                   imbalance, accesses, sleepNs, regions)

namespace {

using Json = nlohmann::json;

constexpr std::size_t kEventFields = 5;

Json identityOf(const Plan &plan, const Launch &launch) {
  Word code = 0;
  for (const Instruction &each : plan.data.code)
    code = scramble(code + static_cast<Word>(each.op));
  const auto &[grid, block] = std::tie(launch.grid, launch.block);
  return {code, grid.x, grid.y, grid.z, block.x, block.y, block.z};
}

Json savedLog(const Trace &trace) {
  std::vector<Word> events;
  for (const Event &each : trace.events)
    events.insert(events.end(),
                  {each.warp, each.access, each.end, each.visit, each.address});
  return {{"events", events},
          {"touches", trace.touches},
          {"on_chip", trace.onChip}};
}

void require(bool holds) {
  if (!holds)
    throw Error("the record of what a launch did is damaged");
}

Trace loadedLog(const Json &json, const Execution &execution) {
  Trace trace =
      Trace::blank(execution.warps.size(), 1, execution.accesses.size(),
                   execution.regions.size());
  json.at("touches").get_to(trace.touches);
  json.at("on_chip").get_to(trace.onChip);
  require(trace.onChip.size() == execution.regions.size());
  const std::vector<Word> events = json.at("events");
  Word end = 0;
  for (std::size_t at = 0; at + kEventFields <= events.size();
       at += kEventFields) {
    const Word *fields = &events[at];
    require(fields[0] < kMaxWarps && fields[1] < execution.accesses.size() &&
            fields[2] >= end && fields[2] <= trace.touches.size());
    end = fields[2];
    trace.events.push_back(
        {Event::Request, static_cast<std::uint8_t>(fields[0]),
         static_cast<std::uint32_t>(fields[1]), static_cast<std::uint32_t>(end),
         static_cast<std::uint32_t>(fields[3]), fields[4]});
  }
  return trace;
}

} // namespace

std::string saveObservation(const Execution &execution, const Plan &plan,
                            const Launch &launch) {
  Json json = execution;
  json["of"] = identityOf(plan, launch);
  json["typical"] = savedLog(execution.typical);
  for (const std::optional<Trace> &each : execution.neighbours)
    json["neighbours"].push_back(each ? savedLog(*each) : Json());
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

std::optional<Execution> loadObservation(std::string_view bytes,
                                         const Plan &plan,
                                         const Launch &launch) try {
  const Json json = Json::from_cbor(bytes);
  if (json.at("of") != identityOf(plan, launch))
    return std::nullopt;
  Execution execution = Totals(plan, 1, 0).finish();
  json.get_to(execution);
  execution.isObserved = true;
  for (const auto *counts :
       {&execution.warps, &execution.lanes, &execution.divergent,
        &execution.slowestWarp, &execution.slowestBlock, &execution.tailLanes})
    require(counts->size() == plan.data.flow.blocks.size());
  require(execution.accesses.size() == plan.steps.accesses.size());
  for (const AccessCounts &each : execution.accesses)
    require(each.region < execution.regions.size() &&
            each.space <= Space::Unknown);
  execution.typical = loadedLog(json.at("typical"), execution);
  for (unsigned axis = 0; axis < 3; ++axis)
    if (const Json &each = json.at("neighbours").at(axis); !each.is_null())
      execution.neighbours[axis] = loadedLog(each, execution);
  return execution;
} catch (const Json::exception &error) {
  throw Error("the record of what a launch did is damaged: {}", error.what());
}

} // namespace gpufeat
