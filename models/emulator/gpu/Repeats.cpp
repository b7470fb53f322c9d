#include "models/emulator/gpu/Repeats.h"

namespace gpufeat::emulator {
namespace {

constexpr std::size_t kMostRepeats = 1024;
constexpr Word kMostCheckedBytes = 1 << 30;

/// The program writes pinned and managed memory without telling.
Word checksumOf(const Allocation &each) {
  return each.placement == Placement::Device
             ? 0
             : std::hash<std::string_view>()(
                   {reinterpret_cast<const char *>(each.data()), each.bytes});
}

std::string wholeKeyOf(const Launch &launch) {
  std::string key = geometryKeyOf(launch);
  for (const Argument &argument : launch.arguments)
    key.append(argument.bytes.begin(), argument.bytes.end());
  return key;
}

} // namespace

const Repeats::Entry *Repeats::find(const Launch &launch,
                                    const DeviceMemory &memory) const {
  const auto isUnchanged = [&](const Entry::Buffer &each) {
    const Allocation *now = memory.find(each.address);
    return now && now->version == each.version && !now->isStale &&
           checksumOf(*now) == each.checksum;
  };
  const auto found = entries.find(wholeKeyOf(launch));
  return found != entries.end() &&
                 std::ranges::all_of(found->second.buffers, isUnchanged)
             ? &found->second
             : nullptr;
}

void Repeats::add(const Launch &launch, const TouchedAllocations &touched,
                  const Timing &timing) {
  for (const auto &[allocation, use] : touched)
    if ((use.isChanged && use.read.sectors() > 0) ||
        (allocation->placement != Placement::Device &&
         allocation->bytes > kMostCheckedBytes))
      return;
  if (entries.size() >= kMostRepeats)
    entries.clear();
  Entry &entry =
      entries[wholeKeyOf(launch)] = {{}, footprintOf(touched), timing};
  for (const auto &[allocation, use] : touched)
    entry.buffers.push_back(
        {allocation->address, allocation->version, checksumOf(*allocation)});
}

} // namespace gpufeat::emulator
