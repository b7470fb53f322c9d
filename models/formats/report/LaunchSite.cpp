// Launch sites, copy sites and library calls as JSON. Reading checks every
// index, since a report is data.
#include "models/formats/report/LaunchSite.h"

#include "models/base/Error.h"
#include "models/base/Json.h"

#include <nlohmann/json.hpp>

namespace gpufeat {
namespace {

using Json = nlohmann::json;

/// Bounds the recursion over a path's loops.
constexpr std::size_t kMaxNestedLoops = 256;
/// Varying what binding a site holds in memory.
constexpr std::size_t kMaxExpressions = 200'000, kMaxPaths = 10'000,
                      kMaxPathBytes = 4096;

/// The file is left out where it is the site's own.
Json located(Json json, const SourceLocation &location,
             const std::string &usualFile) {
  if (location.file != usualFile)
    json["file"] = location.file;
  json["line"] = location.line;
  return json;
}

SourceLocation locationOf(const Json &json, const std::string &usualFile) {
  return {json.value("file", usualFile), asCount(json.at("line"), "line"),
          asCount(json.value("column", Json(0U)), "column")};
}

Json withControl(Json json, const HostPath &path, const std::string &file) {
  if (!path.entry.empty())
    json["entry"] = path.entry;
  for (const HostLoop &loop : path.loops)
    json["loops"].push_back(
        located({{"counter", loop.counter}, {"trips", loop.trips}},
                loop.location, file));
  for (const HostBranch &branch : path.branches)
    json["branches"].push_back(
        located({{"condition", branch.condition}}, branch.location, file));
  return json;
}

Json pathToJson(const CopyPath &path, const std::string &file) {
  return withControl({{"bytes", path.bytes}}, path, file);
}

Json pathToJson(const CallPath &path, const std::string &file) {
  return withControl({{"flops", path.flops}}, path, file);
}

Json pathToJson(const SitePath &path, const std::string &file) {
  Json json{{"grid", path.grid},
            {"block", path.block},
            {"shared_bytes", path.sharedBytes}};
  if (!path.cluster.empty())
    json["cluster"] = path.cluster;
  if (path.cooperative)
    json["cooperative"] = true;
  if (path.sharedLimit)
    json["shared_limit"] = *path.sharedLimit;
  if (path.allocatedBytes)
    json["allocated_bytes"] = *path.allocatedBytes;
  for (const auto &[parameter, offset, variable, place, value] : path.fields)
    json["fields"].push_back({parameter, offset, variable, place, value});
  for (const ArgumentPiece &piece : path.arguments)
    json["arguments"].push_back({piece.parameter, piece.offset, piece.value});
  for (const HostFill &fill : path.fills)
    json["fills"].push_back(located({{"parameter", fill.parameter},
                                     {"offset", fill.offset},
                                     {"variable", fill.variable},
                                     {"index", fill.index},
                                     {"element", fill.element},
                                     {"elements", fill.elements},
                                     {"valid", fill.valid}},
                                    fill.location, file));
  return withControl(std::move(json), path, file);
}

const Json::array_t &listAt(const Json &json, const char *key) {
  static const Json::array_t none;
  return json.contains(key) ? json[key].get_ref<const Json::array_t &>() : none;
}

Term variableOf(const Json &index, const Expressions &expressions) {
  const Term term = termFromJson(index, expressions);
  if (expressions[term].operation != Operation::Varying)
    throw Error("a launch site counts with what is no variable");
  return term;
}

HostPath controlOf(const Json &json, const Expressions &expressions,
                   const std::string &file) {
  HostPath path{.entry = json.value("entry", "")};
  for (const Json &loop : listAt(json, "loops"))
    path.loops.push_back({variableOf(loop.at("counter"), expressions),
                          termFromJson(loop.at("trips"), expressions),
                          locationOf(loop, file)});
  if (path.loops.size() > kMaxNestedLoops)
    throw Error("a launch site is inside more than {} loops", kMaxNestedLoops);
  for (const Json &branch : listAt(json, "branches"))
    path.branches.push_back({termFromJson(branch.at("condition"), expressions),
                             locationOf(branch, file)});
  return path;
}

void checkSize(const Json &json) {
  if (json.at("expressions").size() > kMaxExpressions ||
      json.at("paths").size() > kMaxPaths ||
      json.value("file", "").size() > kMaxPathBytes)
    throw Error(
        "a launch site is past the limit of {} expressions, {} paths or "
        "{} bytes in its file's name",
        kMaxExpressions, kMaxPaths, kMaxPathBytes);
}

SitePath pathFromJson(const Json &json, const LaunchSite &site) {
  const auto term = [&](const Json &index) {
    return termFromJson(index, site.expressions);
  };
  const std::string &file = site.location.file;

  SitePath path{controlOf(json, site.expressions, file)};
  for (unsigned axis = 0; axis < 3; ++axis) {
    path.grid[axis] = term(json.at("grid").at(axis));
    path.block[axis] = term(json.at("block").at(axis));
  }
  path.sharedBytes = term(json.at("shared_bytes"));
  for (unsigned axis = 0; axis < 3 && json.contains("cluster"); ++axis)
    path.cluster.push_back(term(json["cluster"].at(axis)));
  path.cooperative = json.value("cooperative", false);
  if (json.contains("shared_limit"))
    path.sharedLimit = term(json["shared_limit"]);
  if (json.contains("allocated_bytes"))
    path.allocatedBytes = term(json["allocated_bytes"]);
  for (const Json &field : listAt(json, "fields"))
    path.fields.push_back(
        {asCount(field.at(0), "fields"), asCount(field.at(1), "fields"),
         field.at(2), std::min(asCount(field.at(3), "fields"), kMaxFieldPlace),
         term(field.at(4))});
  for (const Json &piece : listAt(json, "arguments"))
    path.arguments.push_back({asCount(piece.at(0), "arguments"),
                              asCount(piece.at(1), "arguments"),
                              term(piece.at(2))});
  for (const Json &fill : listAt(json, "fills"))
    path.fills.push_back({asCount(fill.at("parameter"), "parameter"),
                          asCount(fill.at("offset"), "offset"),
                          fill.at("variable"),
                          variableOf(fill.at("index"), site.expressions),
                          term(fill.at("element")), term(fill.at("elements")),
                          term(fill.at("valid")), locationOf(fill, file)});
  return path;
}

CopyPath pathFromJson(const Json &json, const CopySite &site) {
  return {controlOf(json, site.expressions, site.location.file),
          termFromJson(json.at("bytes"), site.expressions)};
}

CallPath pathFromJson(const Json &json, const LibraryCall &call) {
  return {controlOf(json, call.expressions, call.location.file),
          termFromJson(json.at("flops"), call.expressions)};
}

/// Adds what every kind of site has to the keys of its `own`.
Json siteToJson(const auto &site, Json own) {
  own.update({{"column", site.location.column},
              {"expressions", expressionsToJson(site.expressions)},
              {"paths", Json::array()}});
  for (const auto &path : site.paths)
    own["paths"].push_back(pathToJson(path, site.location.file));
  if constexpr (requires { site.others; }) {
    if (!site.others.symbols.empty())
      own["reached_from"] = site.others.symbols;
    if (!site.others.doubts.empty())
      own["doubts"] = site.others.doubts;
  }
  return located(std::move(own), site.location, "");
}

template <class Site> Site siteFromJson(const Json &json, Site site) {
  checkSize(json);
  site.location = locationOf(json, "");
  site.expressions = expressionsFromJson(json.at("expressions"));
  for (const Json &path : listAt(json, "paths"))
    site.paths.push_back(pathFromJson(path, site));
  if constexpr (requires { site.others; })
    site.others = {json.value("reached_from", std::set<std::string>()),
                   json.value("doubts", std::set<std::string>())};
  return site;
}

} // namespace

void to_json(Json &json, const LaunchSite &site) {
  json = siteToJson(site, {{"kernel", site.kernel}, {"name", site.kernelName}});
  if (site.lacksOptIn)
    json["lacks_opt_in"] = true;
}

void from_json(const Json &json, LaunchSite &site) try {
  site = siteFromJson<LaunchSite>(
      json, {.kernel = json.at("kernel"),
             .kernelName = json.at("name"),
             .lacksOptIn = json.value("lacks_opt_in", false)});
} catch (const Json::exception &error) {
  throw Error("a launch site is damaged: {:.200}", causeOf(error));
}

void to_json(Json &json, const LibraryCall &call) {
  json = siteToJson(call,
                    {{"callee", call.callee}, {"arithmetic", call.arithmetic}});
}

void from_json(const Json &json, LibraryCall &call) {
  call = siteFromJson<LibraryCall>(
      json, {.callee = json.at("callee"), .arithmetic = json.at("arithmetic")});
}

void to_json(Json &json, const CopySite &site) {
  json = siteToJson(
      site, {{"upload", site.route.upload}, {"pinned", site.route.pinned}});
}

void from_json(const Json &json, CopySite &site) {
  site = siteFromJson<CopySite>(
      json, {.route = {json.at("upload"), json.at("pinned")}});
}

} // namespace gpufeat
