// One run of one tool, with its rules and results.
#include "utils/gpufeat/views/Sarif.h"

#include "models/launches/answer/Describe.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace gpufeat {
namespace {

using SortedJson = nlohmann::json;

std::string uriOf(const std::string &path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path)
    if (std::isalnum(c) ||
        std::string_view("/-._~").find(c) != std::string::npos)
      uri += c;
    else
      uri += fmt::format("%{:02X}", c);
  return uri;
}

/// In a SARIF message, brackets would start a link and braces a placeholder.
std::string plainMessage(const std::string &text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\')
      escaped += '\\';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return escaped;
}

SortedJson locationOf(const SourceLocation &location) {
  SortedJson json;
  SortedJson &place = json["physicalLocation"];
  place["artifactLocation"]["uri"] = uriOf(shortPath(location.file));
  place["region"]["startLine"] = std::max(location.line, 1U);
  return json;
}

} // namespace

std::string renderSarif(const std::vector<SarifRule> &rules,
                        const std::vector<SarifResult> &results,
                        std::string_view toolVersion) {
  SortedJson log = {
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
      {"version", "2.1.0"}};
  SortedJson &run = log["runs"][0];
  SortedJson &driver = run["tool"]["driver"];
  driver = {{"name", "gpufeat"}, {"version", toolVersion}};
  for (const SarifRule &rule : rules) {
    SortedJson &json = driver["rules"].emplace_back();
    json["id"] = rule.id;
    json["shortDescription"]["text"] = rule.description;
  }
  run["results"] = SortedJson::array();
  for (const SarifResult &result : results) {
    SortedJson &json = run["results"].emplace_back();
    json = {{"ruleId", result.rule},
            {"level", result.isError ? "error" : "warning"}};
    json["message"]["text"] = plainMessage(result.message);
    if (!result.location.file.empty())
      json["locations"].push_back(locationOf(result.location));
    for (const SourceLocation &other : result.related)
      json["relatedLocations"].push_back(locationOf(other));
    for (const auto &[name, value] : result.properties)
      json["properties"][name] = value;
  }
  return log.dump(2, ' ', false, SortedJson::error_handler_t::replace) + '\n';
}

} // namespace gpufeat
