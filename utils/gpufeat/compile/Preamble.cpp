#include "utils/gpufeat/compile/Preamble.h"

#include "models/base/Files.h"
#include "utils/gpufeat/compile/Unit.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace gpufeat {

Preamble::~Preamble() {
  std::error_code ignored;
  for (const std::string &file : files)
    std::filesystem::remove(file, ignored);
}

const std::vector<std::string> &Preamble::flagsFor(const Unit &unit) {
  std::call_once(made, [&] { make(unit); });
  return flags;
}

void Preamble::make(const Unit &unit) {
  // The plugin does not see what a precompiled header declares, so the user's
  // own must stay out. A comma would split the flag that names the file.
  if (std::ranges::any_of(unit.translation().flags,
                          [](const std::string &flag) {
                            return flag.starts_with("-include") ||
                                   flag.starts_with("--include");
                          }) ||
      stem.native().find(',') != std::string::npos)
    return;
  const std::string empty = files.emplace_back(stem.string() + ".cu");
  writeFileAtomically(empty, "");
  std::vector<std::string> jobs = unit.deviceJobs(), found;
  // Each job must see the list of them all, as it will in the real compile.
  std::set<long> numbers;
  for (const std::string &name : jobs)
    numbers.insert(
        10 * std::strtol(name.substr(name.find('_') + 1).c_str(), nullptr, 10));
  const std::string list =
      fmt::format("-D__CUDA_ARCH_LIST__={}", fmt::join(numbers, ","));
  jobs.emplace_back("host");
  for (const std::string &job : jobs) {
    const std::string file =
        files.emplace_back(stem.string() + "." + job + ".pch");
    std::vector<std::string> arguments{"-Xclang", "-emit-pch",       "-S", "-o",
                                       file,      "--cuda-host-only"};
    if (job != "host")
      arguments.insert(arguments.end(),
                       {"--cuda-device-only", "--no-offload-arch=all",
                        "--offload-arch=" + job, "-Xclang", list});
    Compiled compiled = unit.run(empty, arguments, stem);
    if (!compiled.error.empty())
      return;
    inputs.merge(compiled.inputs);
    found.insert(found.end(), {"-Xarch_" + job, "-Wp,-include-pch," + file});
  }
  flags = std::move(found);
}

} // namespace gpufeat
