#include "models/kernel/dump/Dump.h"

#include <fmt/ranges.h>

#include <filesystem>

namespace gpufeat {
namespace {

std::string_view nameOf(Space space) {
  return kSpaceNames[static_cast<unsigned>(space)];
}

std::string blockHeading(const Dataflow &data, BlockId block) {
  std::string text = fmt::format("block {}", block);
  if (const auto entry = std::ranges::find(data.entries, block);
      entry != data.entries.end())
    text += fmt::format(", starts function {}", entry - data.entries.begin());
  if (const std::uint32_t loop = data.flow.blocks[block].loop; loop != kNone)
    text += fmt::format(", {} loop {}",
                        data.flow.isHeader(block) ? "heads" : "in", loop);
  return text;
}

std::string describe(const MachineInstruction &each) {
  std::string text = fmt::format(
      "{}{:<14} stall {:>2}", each.predicated ? '@' : ' ',
      kMachineKindNames[static_cast<unsigned>(each.kind)], each.stallCycles);
  if (each.scoreboard != MachineInstruction::kNoScoreboard)
    text += fmt::format("  signals {}", each.scoreboard);
  for (const unsigned scoreboard : SetBits{each.waitMask})
    text += fmt::format("  awaits {}", scoreboard);
  if (each.kind == MachineKind::Branch || each.kind == MachineKind::Call)
    text += fmt::format("  to {}", each.target);
  return text;
}

std::string describe(const BlockCost &cost) {
  std::string text = fmt::format(
      "{}, {:.4g} cycles", cost.matched ? "matched" : "estimated", cost.cycles);
  if (cost.unroll != 1)
    text += fmt::format(", unrolled {:g} times", cost.unroll);
  for (unsigned kind = 0; kind < kMachineKinds; ++kind)
    if (cost.mix.counts[kind] > 0)
      text += fmt::format(", {:.3g} {}", cost.mix.counts[kind],
                          kMachineKindNames[kind]);
  return text;
}

} // namespace

std::string dumpProgram(const Program &program, const Plan &plan) {
  std::string text;
  for (std::size_t index = 0; index < program.variables.size(); ++index) {
    const Variable &variable = program.variables[index];
    text += fmt::format("variable {}: {}, {} bytes of {} memory\n", index,
                        variable.name, variable.bytes, nameOf(variable.space));
  }
  const Dataflow &data = plan.data;
  for (BlockId block = 0; block < data.flow.blocks.size(); ++block) {
    text += blockHeading(data, block) + '\n';
    for (ValueId id = data.flow.blocks[block].begin;
         id < data.flow.blocks[block].end; ++id) {
      Instruction each = data.code[id];
      const SourceLocation &place =
          program.locations[std::exchange(each.location, 0)];
      text +=
          fmt::format("{:>6} {} ", id, plan.dependence.inSlice[id] ? '*' : ' ');
      text += place.line == 0
                  ? formatInstruction(each) + '\n'
                  : fmt::format(
                        "{:<40} {}:{}\n", formatInstruction(each),
                        std::filesystem::path(place.file).filename().string(),
                        place.line);
    }
  }
  return text;
}

std::string dumpMachineCode(const Program &program, const Plan &plan) {
  std::string text = program.machineCode.empty() ? "the report has none\n" : "";
  for (std::size_t index = 0; index < program.machineCode.size(); ++index)
    text +=
        fmt::format("{:>6} {}\n", index, describe(program.machineCode[index]));
  for (BlockId block = 0; block < plan.costs.blocks.size(); ++block)
    text += fmt::format("{}: {}\n", blockHeading(plan.data, block),
                        describe(plan.costs.blocks[block]));
  return text;
}

std::string dumpSamples(const Plan &plan, const Execution &execution) {
  std::string text;
  for (const auto &[at, weight, work, loops] : execution.samples) {
    text += fmt::format(
        "thread block ({}, {}, {}) stands for {:.6g}, with work {:.6g}\n", at.x,
        at.y, at.z, weight, work);
    for (const auto &[loop, sample] : loops)
      text += fmt::format(
          "    loop {}: ran the first {} iterations and the last; for the "
          "{:.0f} between them, {:.0f}\n",
          loop, sample.firstIterations, sample.skipped,
          fmt::join(sample.standIns, " "));
  }
  for (BlockId block = 0; block < execution.warps.size(); ++block)
    text += fmt::format("{}: {:.0f} warps, {:.0f} threads\n",
                        blockHeading(plan.data, block), execution.warps[block],
                        execution.lanes[block]);
  for (std::size_t access = 0; access < execution.accesses.size(); ++access)
    if (const AccessCounts &counts = execution.accesses[access];
        counts.requests > 0)
      text += fmt::format("access %{}, {}: {:.0f} requests, {:.0f} sectors, "
                          "{:.0f} wavefronts\n",
                          plan.steps.accesses[access], nameOf(counts.space),
                          counts.requests, counts.sectors, counts.wavefronts);
  return text;
}

std::string dumpFeatures(const Features &features) {
  std::string text;
  for (const FeatureInfo &feature : featureTable())
    std::visit(
        [&](auto value) {
          text += fmt::format("{:<32} {}\n", feature.name, value);
        },
        feature.read(features));
  return text;
}

std::string dumpBounds(const Limits &limits, const Prediction &prediction) {
  std::string text;
  for (const auto &[limit, timeUs] : prediction.bounds)
    text += fmt::format("{:<10} {:.6g} µs\n", limit, timeUs);
  const auto [time, low, high] = prediction.timeUs;
  return text + fmt::format("together   {:.6g} µs\n"
                            "corrected  {:.6g} µs, by a factor of {:.3f}; from "
                            "{:.6g} to {:.6g} µs\n",
                            limits.timeUs, time, time / limits.timeUs, low,
                            high);
}

} // namespace gpufeat
