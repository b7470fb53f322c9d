// Launches are equal where their arguments read the same in a launch table.
#include "models/formats/recording/LaunchIndex.h"

#include "models/base/Error.h"

namespace gpufeat {
namespace {

constexpr size_t kMaxDistinctLaunches = 10'000'000;

auto numbersOf(const Recording::DistinctLaunch &launch) {
  const Dim3 &grid = launch.grid, &block = launch.block;
  return std::array<std::uint64_t, 9>{
      launch.build,
      launch.dynamicSharedBytes,
      grid.x,
      grid.y,
      grid.z,
      block.x,
      block.y,
      block.z,
      std::uint64_t{launch.cluster[0]} << 32 |
          std::uint64_t{launch.cluster[1]} << 16 | launch.cluster[2]};
}

} // namespace

size_t LaunchIndex::ByLaunch::operator()(unsigned place) const {
  const Recording::DistinctLaunch &launch = recording->launches[place];
  const std::array numbers = numbersOf(launch);
  const std::hash<std::string_view> hash;
  return hash(launch.args) ^
         hash({reinterpret_cast<const char *>(numbers.data()), sizeof numbers});
}

bool LaunchIndex::ByLaunch::operator()(unsigned a, unsigned b) const {
  const auto &launches = recording->launches;
  return numbersOf(launches[a]) == numbersOf(launches[b]) &&
         launches[a].args == launches[b].args;
}

LaunchIndex::LaunchIndex(Recording &recording)
    : recording(recording), places(0, {&recording}, {&recording}, &memory) {}

unsigned LaunchIndex::find(const process_file::Kernel &run,
                           std::string_view cluster, const std::string &name,
                           std::string_view argumentBytes, unsigned gpu) {
  if (places.size() > kMaxDistinctLaunches)
    throw Error("more than {} distinct launches", kMaxDistinctLaunches);
  std::vector<Argument> arguments;
  std::vector<unsigned> sizes;
  for (std::string_view value;
       !(value = process_file::takeArgument(argumentBytes)).empty();) {
    arguments.push_back({{value.begin(), value.end()}});
    sizes.push_back(value.size());
  }
  std::vector<process_file::Pointee> pointees(argumentBytes.size() /
                                              sizeof(process_file::Pointee));
  argumentBytes.copy(reinterpret_cast<char *>(pointees.data()),
                     std::span(pointees).size_bytes());
  const Symbol &symbol =
      symbols.try_emplace({name, sizes}, name, sizes).first->second;
  const auto [build, isNewBuild] =
      builds.try_emplace({&symbol, gpu, run.registers}, builds.size());
  if (isNewBuild)
    recording.builds.push_back({name, symbol.name(), run.registers,
                                run.staticSharedBytes, run.localBytes, gpu});

  recording.launches.push_back({build->second,
                                run.dynamicSharedBytes,
                                {run.grid[0], run.grid[1], run.grid[2]},
                                {run.block[0], run.block[1], run.block[2]},
                                {1, 1, 1},
                                symbol.format(std::move(arguments), pointees)});
  if (std::array<std::uint32_t, 3> extents{};
      cluster.size() >= sizeof extents) {
    std::memcpy(extents.data(), cluster.data(), sizeof extents);
    std::ranges::copy(extents, recording.launches.back().cluster.begin());
    recording.hasClusters = true;
  }
  const auto [place, isNew] = places.insert(places.size());
  if (!isNew)
    recording.launches.pop_back();
  return *place;
}

void orderLaunchesByFirstRun(Recording &recording) {
  constexpr unsigned kUnplaced = ~0U;
  std::vector<unsigned> places(recording.launches.size(), kUnplaced);
  unsigned next = 0;
  for (Recording::KernelRun &run : recording.runs) {
    if (places[run.launch] == kUnplaced)
      places[run.launch] = next++;
    run.launch = places[run.launch];
  }
  std::map<unsigned, Recording::Observation> observations;
  for (const auto &[launch, observation] : recording.observations)
    observations.emplace(places[launch], observation);
  recording.observations = std::move(observations);
  for (unsigned launch = 0; launch < places.size(); ++launch)
    for (unsigned place; (place = places[launch]) != launch;) {
      std::swap(recording.launches[launch], recording.launches[place]);
      std::swap(places[launch], places[place]);
    }
}

} // namespace gpufeat
