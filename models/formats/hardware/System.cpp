// A system's JSON file, the figures that it holds, and tables of timings.
#include "models/formats/hardware/System.h"

#include "models/base/Json.h"
#include "models/base/Numbers.h"
#include "models/base/ParseFile.h"
#include "models/base/Table.h"
#include "models/base/Text.h"
#include "models/formats/report/OpenAcc.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace gpufeat::offload {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatName = "gpufeat-system";
constexpr unsigned kFormatVersion = 1;
constexpr std::uint64_t kMaxFileBytes = 16 << 20;
constexpr std::size_t kMaxTimings = 10'000;
/// Far beyond any hardware, and safe to multiply.
constexpr double kLeastNumber = 1e-6, kMostNumber = 1e15;

constexpr std::string_view kBundledFiles[] = {
#include "BundledSystems.inc"
};

constexpr double kLoose = 0.7, kFirm = 0.3;
constexpr SystemFigure kFigures[] = {
    {"host", "threads", &System::threads},
    {"host", "clock_mhz", &System::clockMhz, 3000, kFirm},
    {"host", "vector_bytes", &System::vectorBytes},
    {"host", "l1_bytes", &System::l1Bytes},
    {"host", "l2_bytes", &System::l2Bytes},
    {"host", "l3_usable_bytes", &System::l3Bytes, 24e6, kLoose},
    {"host", "tlb_pages", &System::tlbPages, 2048, kLoose},
    {"host", "instructions_per_cycle", &System::instructionsPerCycle, 3.5,
     kFirm},
    {"host", "flops_per_cycle", &System::flopsPerCycle, 2.5, kFirm},
    {"host", "add_cycles", &System::addCycles, 2.5, kFirm},
    {"host", "multiply_cycles", &System::multiplyCycles, 4, kFirm},
    {"host", "divide_cycles", &System::divideCycles, 4, kFirm},
    {"host", "library_cycles", &System::libraryCycles, 16, kLoose},
    {"host", "loop_cycles", &System::loopCycles, 5, kLoose},
    {"host", "call_us", &System::callUs, 0.03, kLoose},
    {"host", "l2_gb_per_second", &System::l2GbPerSecond, 60, kLoose},
    {"host", "l3_gb_per_second", &System::l3GbPerSecond, 25, kLoose},
    {"host", "dram_gb_per_second", &System::dramGbPerSecond, 12, kLoose},
    {"host", "l2_stride_ns", &System::l2StrideNs, 0.7, kLoose},
    {"host", "l3_stride_ns", &System::l3StrideNs, 3, kLoose},
    {"host", "dram_stride_ns", &System::dramStrideNs, 8, kLoose},
    {"host", "page_walk_ns", &System::pageWalkNs, 6, kLoose},
    {"host", "all_threads_gb_per_second", &System::allThreadsGbPerSecond},
    {"host", "fork_us", &System::forkUs},
    {"link", "upload_gb_per_second", &System::uploadGbPerSecond, 10, kLoose},
    {"link", "download_gb_per_second", &System::downloadGbPerSecond, 10,
     kLoose},
    {"link", "staging_gb_per_second", &System::stagingGbPerSecond, 20, kLoose},
    {"link", "pinned_gb_per_second", &System::pinnedGbPerSecond},
    {"link", "copy_us", &System::copyUs, 8, kFirm},
    {"compiler", "vector_length", &System::vectorLength},
    {"compiler", "gangs_per_multiprocessor", &System::gangsPerMultiprocessor},
    {"compiler", "launch_us", &System::launchUs, 15, kLoose},
    {"compiler", "scalar_us", &System::scalarUs, 5, kLoose},
    {"compiler", "allocation_us", &System::allocationUs, 4, kLoose},
    {"compiler", "page_us", &System::pageUs, 65, kLoose},
    {"compiler", "page_bytes", &System::pageBytes},
    {"compiler", "reduction_us", &System::reductionUs, 1, kLoose},
    {"compiler", "kernel_factor", &System::kernelFactor, 1, kFirm},
    {"error", "host_factor", &System::hostFactor},
    {"error", "device_factor", &System::deviceFactor},
    {"error", "ratio_factor", &System::ratioFactor}};

double checked(double value, std::string_view what) {
  if (!(value >= kLeastNumber && value <= kMostNumber))
    throw Error("{} is {}, but must lie between {} and {}", what, value,
                kLeastNumber, kMostNumber);
  return value;
}

const Json &member(const Json &object, std::string_view key) {
  if (!object.contains(key))
    throw Error("'{}' is missing", key);
  return object[key];
}

double number(const Json &object, std::string_view key) {
  if (!member(object, key).is_number())
    throw Error("'{}' is not a number", key);
  return checked(object[key], key);
}

Timing readTiming(const Json &json) {
  Timing timing{member(json, "function"), json.value("source", "")};
  for (const auto &[name, value] : member(json, "sizes").items())
    timing.sizes[name] = value;
  if (json.contains("host_us"))
    timing.hostUs = number(json, "host_us");
  if (json.contains("device_us"))
    timing.deviceUs = number(json, "device_us");
  timing.benchmark = json.value("benchmark", false);
  return timing;
}

void refuseUnknownKeys(const Json &json) {
  for (const char *section : {"host", "link", "compiler", "error"})
    for (const auto &[key, value] : member(json, section).items())
      if (key != "name" && key != "mapping" &&
          std::ranges::none_of(kFigures, [&](const SystemFigure &figure) {
            return figure.section == section && figure.key == key;
          }))
        throw Error("'{:.60}' is no figure of '{}'", key, section);
}

/// Four digits are more than any fit can tell.
Json rounded(double value) {
  const double kept = value == std::trunc(value)
                          ? value
                          : *parseNumber(fmt::format("{:.4g}", value));
  return kept == std::trunc(kept) ? Json(static_cast<std::int64_t>(kept))
                                  : Json(kept);
}

} // namespace

std::span<const SystemFigure> systemFigures() { return kFigures; }

System parseSystem(std::string_view text,
                   const std::filesystem::path &folder) try {
  const Json json = parseJson(text);
  if (!json.contains("format") || json["format"] != kFormatName)
    throw Error("not a gpufeat system");
  if (member(json, "version") != kFormatVersion)
    throw Error(
        "the system has version {:.20}, but this gpufeat reads version {}",
        json["version"].dump(), kFormatVersion);
  refuseUnknownKeys(json);
  System system{member(json, "id"), member(json["host"], "name"),
                member(json["compiler"], "name"), member(json, "gpu")};
  system.device = findDevice(system.deviceName.ends_with(".json")
                                 ? (folder / system.deviceName).string()
                                 : system.deviceName);
  system.mapping =
      mappingNamed(member(json["compiler"], "mapping").get<std::string>());
  for (const SystemFigure &figure : kFigures)
    if (system.*figure.member == 0 || json[figure.section].contains(figure.key))
      system.*figure.member = number(json[figure.section], figure.key);
  if (std::min({system.hostFactor, system.deviceFactor, system.ratioFactor,
                system.threads}) < 1)
    throw Error("the threads and the factors of 'error' must be 1 or more");
  const auto &timings =
      member(json, "timings").get_ref<const Json::array_t &>();
  if (timings.size() > kMaxTimings)
    throw Error("more than {} timings", kMaxTimings);
  for (const Json &timing : timings)
    system.timings.push_back(readTiming(timing));
  return system;
} catch (const Json::exception &error) {
  throw Error("not a whole gpufeat system: {:.200}", causeOf(error));
}

System findSystem(std::string_view idOrPath) {
  std::vector<std::string> ids;
  const std::filesystem::path path = idOrPath;
  if (idOrPath.find_first_of("/.") == std::string_view::npos) {
    for (const std::string_view file : kBundledFiles)
      if (System system = parseSystem(file, {});
          ids.emplace_back(system.id) == lowerCase(idOrPath))
        return system;
    if (std::error_code ignored; !exists(path, ignored))
      throw Error("unknown system '{}'; give a file, or one of these: {}",
                  idOrPath, fmt::join(ids, ", "));
  }
  return parseFile(path, kMaxFileBytes, [&](std::string_view text) {
    return parseSystem(text, path.parent_path());
  });
}

std::string formatSystem(const System &system) {
  if (system.timings.size() > kMaxTimings)
    throw Error("a system holds at most {} timings", kMaxTimings);
  const auto quoted = [](const Json &json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::map<std::string_view, std::vector<std::string>> sections{
      {"host", {"\"name\": " + quoted(system.hostName)}},
      {"compiler",
       {"\"name\": " + quoted(system.compilerName),
        "\"mapping\": " +
            quoted(kMappingNames[static_cast<std::size_t>(system.mapping)])}}};
  for (const SystemFigure &figure : kFigures)
    sections[figure.section].push_back(fmt::format(
        "\"{}\": {}", figure.key, quoted(rounded(system.*figure.member))));
  std::string text = fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": "
                                 "{},\n  \"id\": {},\n  \"gpu\": "
                                 "{},\n",
                                 kFormatName, kFormatVersion, quoted(system.id),
                                 quoted(system.deviceName));
  for (const char *section : {"host", "link", "compiler", "error"})
    text += fmt::format("  \"{}\": {{\n    {}\n  }},\n", section,
                        fmt::join(sections[section], ",\n    "));
  std::vector<std::string> rows;
  for (const Timing &timing : system.timings) {
    Json row{{"function", timing.function}, {"sizes", Json::object()}};
    for (const auto &[name, value] : timing.sizes)
      row["sizes"][name] = rounded(value);
    if (!timing.source.empty())
      row["source"] = timing.source;
    if (timing.hostUs)
      row["host_us"] = *timing.hostUs;
    if (timing.deviceUs)
      row["device_us"] = *timing.deviceUs;
    if (timing.benchmark)
      row["benchmark"] = true;
    rows.push_back("\n    " + quoted(row));
  }
  return text +
         fmt::format("  \"timings\": [{}\n  ]\n}}\n", fmt::join(rows, ","));
}

std::vector<Timing> readTimings(const std::filesystem::path &path) {
  const Table table = readTable(path, {"function"});
  if (!table.findColumn("host_us") && !table.findColumn("device_us"))
    throw Error("{}: there is no column host_us or device_us", path.string());
  if (table.rows.size() > kMaxTimings)
    throw Error("{}: more than {} timings", path.string(), kMaxTimings);
  std::vector<std::string> sizes = table.columns;
  for (const char *known : {"function", "source", "host_us", "device_us"})
    if (const auto column = table.findColumn(known))
      std::erase(sizes, table.columns[*column]);
  // A column that has no number for a function is a remark, or another's size.
  std::set<std::pair<std::string, std::string>> numbered;
  for (const Table::Row &row : table.rows)
    for (const std::string &name : sizes)
      if (const std::string_view cell = table.cell(row, name);
          parseNumber(cell) || plainNumber(cell, '.') || plainNumber(cell, ','))
        numbered.emplace(table.cell(row, "function"), name);
  std::vector<Timing> timings;
  for (const Table::Row &row : table.rows)
    try {
      if (!row.error.empty())
        throw Error("{}", row.error);
      Timing timing{std::string(table.cell(row, "function")),
                    std::string(table.cell(row, "source"))};
      if (timing.function.empty())
        throw Error("the function is not named");
      for (const std::string &name : sizes)
        if (numbered.contains({timing.function, name})) {
          const auto value = table.number(row, name);
          if (!value)
            throw Error("{} is empty", name);
          timing.sizes[std::string(trim(name))] = *value;
        }
      if (const auto time = table.number(row, "host_us"))
        timing.hostUs = checked(*time, "host_us");
      if (const auto time = table.number(row, "device_us"))
        timing.deviceUs = checked(*time, "device_us");
      if (timing.hostUs || timing.deviceUs)
        timings.push_back(std::move(timing));
    } catch (const Error &error) {
      throw Error("{}:{}: {}", path.string(), row.line, error.what());
    }
  if (timings.empty())
    throw Error("{}: there are no times in it", path.string());
  return timings;
}

} // namespace gpufeat::offload
