// Writes reports as JSON and reads them back, trusting nothing in the file.
#include "models/formats/report/Report.h"

#include "models/base/Json.h"
#include "models/base/ParseFile.h"
#include "models/base/Text.h"
#include "models/formats/report/OpenAcc.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace gpufeat {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatName = "gpufeat-report";
constexpr unsigned kFormatVersion = 2;
constexpr std::uint64_t kMaxReportBytes = 256 << 20;
/// CUDA's own limit for all of a kernel's parameters.
constexpr unsigned kMaxParameterBytes = 32764;
constexpr unsigned kPointerBytes = 8;
constexpr std::array<std::string_view, 4> kKindNames = {"integer", "float",
                                                        "pointer", "aggregate"};

constexpr std::array<std::string_view, 3> kOutdatedNames = {"", "instructions",
                                                            "compiler"};

unsigned count(const Json &object, const char *key) {
  return asCount(object.at(key), key);
}

template <class Item>
Json writeAll(const std::vector<Item> &items, Json (*write)(const Item &)) {
  Json array = Json::array();
  for (const Item &item : items)
    array.push_back(write(item));
  return array;
}

template <class Item>
std::vector<Item> readAll(const Json &object, const char *key,
                          Item (*read)(const Json &)) {
  const Json &array = object.at(key);
  if (!array.is_array())
    throw Error("'{}' is not a list", key);
  std::vector<Item> items;
  for (const Json &item : array)
    items.push_back(read(item));
  return items;
}

Json writeParameter(const Parameter &parameter) {
  return {{"name", parameter.name},
          {"kind", kKindNames[static_cast<size_t>(parameter.kind)]},
          {"bytes", parameter.bytes},
          {"pointer_offsets", parameter.pointerOffsets}};
}

Parameter readParameter(const Json &json) {
  const std::string kindName = json.at("kind");
  const auto *kind = std::ranges::find(kKindNames, kindName);
  if (kind == kKindNames.end())
    throw Error("'{}' is not a kind of parameter", kindName);
  Parameter parameter{.name = json.at("name"),
                      .kind = Parameter::Kind(kind - kKindNames.begin()),
                      .bytes = count(json, "bytes")};
  for (const Json &item : json.at("pointer_offsets")) {
    const unsigned offset = asCount(item, "pointer_offsets");
    if (std::uint64_t(offset) + kPointerBytes > parameter.bytes)
      throw Error("a pointer lies outside its parameter");
    parameter.pointerOffsets.push_back(offset);
  }
  return parameter;
}

Json writeBuffer(const NamedBuffer &buffer) {
  Json json = {{"name", buffer.name}, {"element", buffer.element}};
  if (buffer.variable.empty())
    json.update({{"parameter", buffer.parameter}, {"offset", buffer.offset}});
  else
    json["variable"] = buffer.variable;
  return json;
}

NamedBuffer readBuffer(const Json &json) {
  NamedBuffer buffer{.name = json.at("name"),
                     .variable = json.value("variable", ""),
                     .element = json.at("element")};
  if (buffer.variable.empty()) {
    buffer.parameter = count(json, "parameter");
    buffer.offset = count(json, "offset");
  }
  return buffer;
}

Json writeKernel(const Kernel &kernel) {
  Json json = {{"kernel", kernel.mangledName},
               {"name", kernel.name},
               {"file", kernel.location.file},
               {"line", kernel.location.line},
               {"architecture", kernel.architecture},
               {"optimised", kernel.optimised},
               {"max_threads_per_block", kernel.maxThreadsPerBlock},
               {"parameters", writeAll(kernel.parameters, writeParameter)},
               {"buffers", writeAll(kernel.buffers, writeBuffer)},
               {"scalars", writeAll(kernel.scalars, writeBuffer)}};
  if (const auto &resources = kernel.resources)
    json["resources"] = {{"registers", resources->registers},
                         {"static_shared_bytes", resources->staticSharedBytes},
                         {"stack_bytes", resources->stackBytes},
                         {"code_instructions", resources->codeInstructions}};
  if (kernel.cluster[0] != 0)
    json["cluster"] = kernel.cluster;
  if (kernel.debugBuild)
    json["debug_build"] = true;
  if (kernel.outdated != Kernel::Outdated::No)
    json["outdated"] = kOutdatedNames[static_cast<size_t>(kernel.outdated)];
  if (kernel.program)
    json["program"] = *kernel.program;
  else
    json["failure"] = kernel.failure;
  return json;
}

Kernel readKernel(const Json &json) {
  Kernel kernel;
  kernel.mangledName = json.at("kernel");
  kernel.name = json.at("name");
  kernel.location = {json.at("file"), count(json, "line")};
  kernel.architecture = count(json, "architecture");
  for (size_t axis = 0; json.contains("cluster") && axis < 3; ++axis)
    kernel.cluster[axis] =
        std::clamp(asCount(json["cluster"].at(axis), "cluster"), 1U, 1024U);
  kernel.debugBuild = json.value("debug_build", false);
  const std::string outdated = json.value("outdated", "");
  kernel.outdated = static_cast<Kernel::Outdated>(
      (std::ranges::find(kOutdatedNames, outdated) - kOutdatedNames.begin()) %
      kOutdatedNames.size());
  kernel.optimised = json.at("optimised");
  kernel.maxThreadsPerBlock = count(json, "max_threads_per_block");
  kernel.parameters = readAll(json, "parameters", readParameter);
  std::uint64_t parameterBytes = 0;
  for (const Parameter &parameter : kernel.parameters)
    parameterBytes += std::max(parameter.bytes, 1U);
  if (parameterBytes > kMaxParameterBytes)
    throw Error("the parameters have more than {} bytes", kMaxParameterBytes);
  kernel.buffers = readAll(json, "buffers", readBuffer);
  if (json.contains("scalars"))
    kernel.scalars = readAll(json, "scalars", readBuffer);
  for (const NamedBuffer &buffer : kernel.buffers)
    if (buffer.parameter >= kernel.parameters.size() ||
        buffer.offset >= kernel.parameters[buffer.parameter].bytes)
      throw Error("the buffer '{}' lies outside the parameters", buffer.name);
  if (const auto found = json.find("resources"); found != json.end())
    kernel.resources =
        Resources{.registers = count(*found, "registers"),
                  .staticSharedBytes = count(*found, "static_shared_bytes"),
                  .stackBytes = count(*found, "stack_bytes"),
                  .codeInstructions = count(*found, "code_instructions")};
  if (json.contains("program"))
    kernel.program = json["program"].get<Program>();
  else
    kernel.failure = json.at("failure");
  return kernel;
}

Json writeHint(const StoredHint &hint) {
  return {
      {"text", hint.text}, {"origin", hint.origin}, {"file", toHex(hint.file)}};
}

StoredHint readHint(const Json &json) {
  auto file = fromHex(json.at("file").get_ref<const std::string &>());
  if (!file)
    throw Error("a hint's file is not hexadecimal");
  return {json.at("text"), json.at("origin"), std::move(*file)};
}

Json writeOpenAcc(const OpenAcc &openAcc) {
  return {
      {"mapping", offload::kMappingNames[static_cast<size_t>(openAcc.mapping)]},
      {"other_kernels", writeAll(openAcc.otherKernels, writeKernel)},
      {"functions", openAcc.functions}};
}

std::shared_ptr<const OpenAcc> readOpenAcc(const Json &json) {
  return std::make_shared<OpenAcc>(
      offload::mappingNamed(json.at("mapping").get<std::string>()),
      readAll(json, "other_kernels", readKernel),
      json.at("functions").get<std::vector<offload::Function>>());
}

Json writeSourceFile(const SourceFile &file) {
  return {{"name", file.name}, {"path", file.path}, {"digest", file.digest}};
}

SourceFile readSourceFile(const Json &json) {
  return {json.at("name"), json.at("path"), json.at("digest")};
}

/// Version 1 took each instruction that it did not know for one of integer
/// work. Nearly all of those came with sm_90.
bool mayLackInstructions(const Json &kernel) {
  constexpr unsigned kHopper = 90;
  if (count(kernel, "architecture") < kHopper || !kernel.contains("program"))
    return false;
  for (const Function &function : kernel["program"].get<Program>().functions)
    for (const Instruction &each : function)
      if ((each.isWork(WorkKind::Integer) && each.size == 1 &&
           !each.operands.empty()) ||
          (each.isWork(WorkKind::Tensor) && each.type.bits == 0))
        return true;
  return false;
}

/// Version 1 held Clang's code for nvcc's kernels. It wrote a copy in the form
/// of a launch site, without its direction.
void upgradeFromVersion1(Json &report) {
  for (Json &kernel : report.at("kernels"))
    if (kernel.at("compiler") == "nvcc")
      kernel["outdated"] = "compiler";
    else if (mayLackInstructions(kernel))
      kernel["outdated"] = "instructions";
  for (Json &copy : report.emplace("copies", Json::array()).first.value()) {
    copy.update(
        {{"upload", true}, {"pinned", copy.at("kernel") == "(pinned)"}});
    for (Json &path : copy.at("paths"))
      path["bytes"] = path.at("shared_bytes");
  }
}

} // namespace

void takeHostCode(Report &report, Report &from) {
  report.sites = std::move(from.sites);
  report.copies = std::move(from.copies);
  report.libraryCalls = std::move(from.libraryCalls);
  report.variablesOfHost = std::move(from.variablesOfHost);
  report.hostImports = std::move(from.hostImports);
  report.movesData = from.movesData;
}

std::string serializeReport(const Report &report) {
  Json json = {{"format", kFormatName},
               {"version", kFormatVersion},
               {"source", report.source}};
  json["kernels"] = writeAll(report.kernels, writeKernel);
  json["sites"] = report.sites;
  if (!report.copies.empty())
    json["copies"] = report.copies;
  if (!report.notes.empty())
    json["notes"] = report.notes;
  if (!report.libraryCalls.empty())
    json["library_calls"] = report.libraryCalls;
  if (!report.variablesOfHost.empty())
    json["variables_of_host"] = report.variablesOfHost;
  if (!report.hostImports.empty())
    json["host_imports"] = report.hostImports;
  if (report.movesData)
    json["moves_data"] = true;
  json["variables"] = writeAll(report.variables, writeBuffer);
  json["hints"] = writeAll(report.hints, writeHint);
  json["device_functions"] = writeAll(report.deviceFunctions, writeKernel);
  if (report.openAcc)
    json["openacc"] = writeOpenAcc(*report.openAcc);
  json["source_files"] = writeAll(report.sourceFiles, writeSourceFile);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Report parseReport(std::string_view text) try {
  Json json = parseJson(text);
  if (!json.contains("format") || json["format"] != kFormatName)
    throw Error("not a gpufeat report");
  const unsigned version = count(json, "version");
  if (version == 0 || version > kFormatVersion)
    throw Error("the report has version {}, but this gpufeat reads versions up "
                "to {}: compile the source again",
                version, kFormatVersion);
  if (version == 1)
    upgradeFromVersion1(json);
  return {.source = json.at("source"),
          .kernels = readAll(json, "kernels", readKernel),
          .sites = json.at("sites").get<std::vector<LaunchSite>>(),
          .variables = readAll(json, "variables", readBuffer),
          .hints = readAll(json, "hints", readHint),
          .deviceFunctions = json.contains("device_functions")
                                 ? readAll(json, "device_functions", readKernel)
                                 : std::vector<Kernel>(),
          .openAcc =
              json.contains("openacc") ? readOpenAcc(json["openacc"]) : nullptr,
          .sourceFiles = json.contains("source_files")
                             ? readAll(json, "source_files", readSourceFile)
                             : std::vector<SourceFile>(),
          .copies = json.value("copies", std::vector<CopySite>()),
          .notes = json.value("notes", std::vector<std::string>()),
          .libraryCalls =
              json.value("library_calls", std::vector<LibraryCall>()),
          .variablesOfHost =
              json.value("variables_of_host", std::vector<std::string>()),
          .hostImports = json.value("host_imports", std::set<std::string>()),
          .movesData = json.value("moves_data", false)};
} catch (const Json::exception &error) {
  throw Error("not a whole gpufeat report: {:.200}", causeOf(error));
}

void saveReport(const Report &report, const std::filesystem::path &path) {
  const std::string text = serializeReport(report);
  if (text.size() > kMaxReportBytes)
    throw Error("{}: larger than the limit of {} bytes", path.string(),
                kMaxReportBytes);
  writeFileAtomically(path, text);
}

Report loadReport(const std::filesystem::path &path) {
  return parseFile(path, kMaxReportBytes, parseReport);
}

} // namespace gpufeat
