// Both formats list values by point, call path and metric. The k-th value for
// the same three goes to the k-th run at that point.
#include "models/analyses/scaling/ExtraP.h"

#include "models/analyses/scaling/Lines.h"
#include "models/base/Json.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace gpufeat::scaling {
namespace {

constexpr size_t kMaxNamedParameters = 16, kMaxNameBytes = 1 << 16;
/// Extra-P's own names for what a file leaves out.
constexpr const char *kDefaultCallpath = "<root>",
                     *kDefaultMetric = "<default>";

class Collector {
public:
  void add(const Labels &labels, const std::string &callpath,
           const std::string &metric, double value) {
    if (labels.size() > kMaxNamedParameters)
      throw Error("more than {} parameters", kMaxNamedParameters);
    if (callpath.size() + metric.size() > kMaxNameBytes)
      throw Error("a name is longer than {} bytes", kMaxNameBytes);
    std::vector<size_t> &repeats = runsOfPoint[labels];
    auto free = std::ranges::partition_point(repeats, [&](size_t run) {
      return !std::isnan(runs[run].valueOf(callpath, metric));
    });
    if (free == repeats.end()) {
      if (runs.size() == kMaxRuns)
        throw Error("more than {} runs", kMaxRuns);
      free = repeats.insert(free, runs.size());
      runs.push_back({.labels = labels, .isComplete = false});
    }
    runs[*free].add(callpath, metric, value);
  }

  std::vector<Run> runs;

private:
  std::map<Labels, std::vector<size_t>> runsOfPoint;
};

double numberIn(std::string_view word) {
  const auto number = parseNumber(word);
  if (!number || !std::isfinite(double(*number)))
    throw Error("'{:.40}' is not a number with a decimal point", word);
  return double(*number);
}

class TextParser {
public:
  explicit TextParser(Collector &collector) : collector(collector) {}

  void add(std::string_view line) {
    const std::string key = lowerCase(takeWord(line));
    if (key == "parameter") {
      if (!points.empty())
        throw Error("PARAMETER comes after POINTS");
      while (!line.empty())
        parameters.emplace_back(takeWord(line));
    } else if (key == "points") {
      addPoints(line);
    } else if (key == "region" || key == "metric") {
      finishSeries();
      (key == "region" ? callpath : metric) = line;
    } else if (key == "data") {
      if (nextPoint == points.size())
        throw Error("more DATA lines than the {} POINTS", points.size());
      if (line.empty())
        throw Error("DATA has no value");
      while (!line.empty())
        collector.add(points[nextPoint], callpath, metric,
                      numberIn(takeWord(line)));
      ++nextPoint;
    } else {
      throw Error(
          "'{:.40}' is none of PARAMETER, POINTS, REGION, METRIC and DATA",
          key);
    }
  }

  /// With a line missing, the others might belong to any of the points.
  void finishSeries() {
    if (nextPoint > 0 && nextPoint < points.size())
      throw Error("{:.80} has {} DATA lines of {:.40} for {} POINTS", callpath,
                  nextPoint, metric, points.size());
    nextPoint = 0;
  }

private:
  void addPoints(std::string_view text) {
    if (parameters.empty() || parameters.size() > kMaxNamedParameters)
      throw Error("POINTS needs 1 to {} PARAMETER before it",
                  kMaxNamedParameters);
    const bool bracketed = text.find('(') != text.npos;
    for (const std::string_view point :
         splitWords(text, bracketed ? "()" : " \t")) {
      const auto words = splitWords(point, " \t");
      if (words.size() != parameters.size())
        throw Error("the point ({:.40}) does not have {} values", point,
                    parameters.size());
      if (points.size() == kMaxRuns)
        throw Error("more than {} points", kMaxRuns);
      Labels &labels = points.emplace_back();
      for (size_t i = 0; i < words.size(); ++i)
        labels[parameters[i]] = fmt::to_string(numberIn(words[i]));
    }
  }

  Collector &collector;
  std::vector<std::string> parameters;
  std::vector<Labels> points;
  std::string callpath = kDefaultCallpath, metric = kDefaultMetric;
  size_t nextPoint = 0;
};

double numberOf(const nlohmann::json &json) {
  return json.is_string() ? numberIn(json.get_ref<const std::string &>())
                          : json.get<double>();
}

void addJsonLine(std::string_view line, Collector &collector) try {
  const nlohmann::json json = parseJson(line);
  Labels labels;
  for (const auto &[name, value] :
       json.at("params").get_ref<const nlohmann::json::object_t &>())
    labels[name] = fmt::to_string(numberOf(value));
  const std::string callpath = json.value("callpath", kDefaultCallpath);
  const std::string metric = json.value("metric", kDefaultMetric);
  // A number is a list of one, and null of none.
  for (const nlohmann::json &value : json.at("value"))
    collector.add(labels, callpath, metric, numberOf(value));
} catch (const nlohmann::json::exception &error) {
  throw Error("not a line of Extra-P's JSON Lines: {:.200}", causeOf(error));
}

std::string firstLineOf(std::string_view text) {
  std::string_view first;
  forEachLine(text.substr(0, 1 << 16), [&](std::string_view line) {
    first = first.empty() ? line : first;
  });
  return lowerCase(first);
}

} // namespace

bool looksLikeExtraP(std::string_view start) {
  const std::string line = firstLineOf(start);
  std::string_view rest = line;
  const std::string_view key = takeWord(rest);
  return line.starts_with('{') || key == "parameter" || key == "points" ||
         key == "metric" || key == "region";
}

std::vector<Run> parseExtraP(std::string_view text) {
  if (text.find('\0') != text.npos)
    throw Error("not UTF-8 text");
  Collector collector;
  if (firstLineOf(text).starts_with('{')) {
    forEachLine(text,
                [&](std::string_view line) { addJsonLine(line, collector); });
  } else {
    TextParser parser(collector);
    forEachLine(text, [&](std::string_view line) { parser.add(line); });
    parser.finishSeries();
  }
  if (collector.runs.empty())
    throw Error("it holds no measurement");
  return std::move(collector.runs);
}

std::string writeJsonLines(const Measurements &measurements) {
  std::vector<std::string> points;
  for (const std::vector<double> &point : measurements.points) {
    std::string &text = points.emplace_back();
    for (size_t i = 0; i < point.size(); ++i)
      text += fmt::format("{}{}: {}", i ? ", " : "",
                          asJson(measurements.parameters[i]), point[i]);
  }
  std::string lines;
  for (const Series &series : measurements.series) {
    const std::string callpath = asJson(series.callpath),
                      metric = asJson(series.metric);
    for (size_t run = 0; run < series.byRun.size(); ++run)
      if (!std::isnan(series.byRun[run]))
        fmt::format_to(std::back_inserter(lines),
                       "{{\"params\": {{{}}}, \"callpath\": {}, \"metric\": "
                       "{}, \"value\": {}}}\n",
                       points[measurements.pointOfRun[run]], callpath, metric,
                       series.byRun[run]);
  }
  return lines;
}

} // namespace gpufeat::scaling
