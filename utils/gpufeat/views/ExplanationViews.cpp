// The time first, then the limits, the occupancy, the lines, the advice and the
// assumptions, each cut to what a screen holds. JSON has them all in full.
#include "utils/gpufeat/views/ExplanationViews.h"

#include "models/base/Text.h"
#include "models/formats/report/SourceText.h"
#include "models/launches/answer/Describe.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace gpufeat {
namespace {

using Json = nlohmann::ordered_json;

/// With its label, a line is 80 columns wide.
constexpr size_t kTextWidth = 69;
constexpr size_t kMostBounds = 6, kMostAdviceInFull = 2, kMostNotes = 2;
/// Of the time: a smaller share or bound says nothing.
constexpr double kLeastShown = 0.01;

/// Paragraphs, each with a label beside its first line.
class Screen {
public:
  Screen(std::string title, Format format)
      : sheet{.title = std::move(title)}, format(format) {}

  void begin(std::string name) { label = std::move(name); }

  void addLine(std::string text) {
    if (sheet.columns.empty())
      sheet.columns = {std::exchange(label, ""), std::move(text)};
    else
      sheet.rows.push_back({{std::exchange(label, ""), std::move(text)}});
  }

  void add(const std::string &text, const std::string &indent = "") {
    std::string line = indent;
    for (const std::string_view word : splitWords(text, " ")) {
      if (line != indent && format == Format::Text &&
          line.size() + 1 + word.size() > kTextWidth)
        addLine(std::exchange(line, indent));
      (line += line == indent ? "" : " ") += word;
    }
    addLine(std::move(line));
  }

  std::string finish() const {
    const std::string text = render(sheet, format);
    return sheet.columns.empty() ? text.substr(0, text.find('\n') + 1) : text;
  }

private:
  Sheet sheet;
  Format format;
  std::string label;
};

void addLimits(Screen &screen, const Prediction &prediction) {
  screen.begin("Alone");
  std::vector<std::string> bounds;
  for (const Bound &bound : prediction.bounds)
    if (bounds.size() < kMostBounds &&
        bound.timeUs >= kLeastShown * prediction.timeUs.value)
      bounds.push_back(
          fmt::format("{} {}", bound.limit, describeTime(bound.timeUs)));
  for (size_t first = 0; first < bounds.size(); first += kMostBounds / 2)
    screen.addLine(fmt::format(
        "{:22}",
        fmt::join(std::span(bounds).subspan(
                      first, std::min(kMostBounds / 2, bounds.size() - first)),
                  "")));
  const Features &f = prediction.features;
  screen.begin("Occupancy");
  screen.add(
      fmt::format("{:.0f}%, limited by {}; {}", f.occupancy, f.occupancyLimiter,
                  f.waves < 1 ? fmt::format("the grid fills {:.2g}% of that",
                                            std::min(99.0, 100 * f.waves))
                              : fmt::format("{:.1f} waves", f.waves)));
  screen.add(fmt::format(
      "{:.0f} registers a thread, {:.0f} bytes of shared memory a block",
      f.registers, f.sharedBytes));
}

void addLines(Screen &screen, const Report &report,
              const Explanation &explanation, size_t mostLines) {
  screen.begin("Lines");
  std::map<std::string, std::vector<std::string>> sources;
  const auto shown = std::span(explanation.lines)
                         .first(std::min(mostLines, explanation.lines.size()));
  size_t placeWidth = 0, causeWidth = 0;
  for (const LineCost &line : shown)
    if (line.share >= kLeastShown) {
      placeWidth = std::max(placeWidth, fileAndLine(line.location).size());
      causeWidth = std::max(causeWidth, line.cause.size());
    }
  for (const auto &[location, share, cause] : shown) {
    if (share < kLeastShown)
      break;
    const auto [source, isNew] = sources.try_emplace(location.file);
    if (isNew)
      source->second = readSourceLines(report, location.file);
    const std::string text =
        fmt::format("{:3.0f}%  {:{}}  {:{}}  {}", 100 * share,
                    fileAndLine(location), placeWidth, cause, causeWidth,
                    location.line - 1 < source->second.size()
                        ? trim(source->second[location.line - 1])
                        : "");
    screen.addLine(text.size() <= kTextWidth
                       ? text
                       : fmt::format("{:.{}}…", text, kTextWidth - 1));
  }
  if (explanation.launchShare >= 5 * kLeastShown)
    screen.addLine(fmt::format("{:3.0f}%  starting the kernel and its blocks",
                               100 * explanation.launchShare));
}

void addAdvice(Screen &screen, const std::vector<Advice> &all) {
  screen.begin("Advice");
  for (size_t i = 0; i < all.size(); ++i) {
    screen.add(fmt::format("{} at {}: {}", all[i].id,
                           fileAndLine(all[i].location),
                           describeSpeedUp(all[i].speedUp)));
    if (i < kMostAdviceInFull)
      screen.add(describeAdvice(all[i]), "  ");
  }
  if (all.empty())
    screen.add("none that is worth 10%");
}

void addAssumptions(Screen &screen, const Answers &answers,
                    const Answer &answer) {
  screen.begin("Assumed");
  std::vector<std::string> notes;
  for (const Assumption &assumption : answer.prediction->assumptions)
    notes.push_back(describeAssumption(assumption));
  screen.add(fmt::format(
      "{}{}", describeCaches(answers),
      answer.prediction->dataDependent ? "; the work depends on data" : ""));
  for (size_t i = 0; i < std::min(notes.size(), kMostNotes); ++i)
    screen.add(notes[i]);
  if (notes.size() > kMostNotes)
    screen.add(fmt::format("and {} more, which --format json lists",
                           notes.size() - kMostNotes));
}

std::string screenOf(const Answers &answers, const AnswerRow &row,
                     const Diagnosis::Row &found, Format format,
                     size_t mostLines) {
  const Answer &answer = row.answer;
  std::string title = describeLaunch(row);
  if (!row.place().empty())
    title += " at " + fileAndLine(row.location);
  if (!row.settings.empty())
    title += " with " + describeSettings(row.settings);
  if (!answer.prediction)
    return Screen(title + ": " + describeMissingTime(answer, "--set "), format)
        .finish();
  const Prediction &prediction = *answer.prediction;
  Screen screen(title + " on " + answer.device->name, format);
  screen.begin("Time");
  const std::string count = describeCount(answer);
  screen.add(fmt::format("{} ({}), limited by {}{}{}",
                         describeTime(prediction.timeUs.value),
                         describeRange(prediction.timeUs), limitOf(prediction),
                         count.empty() ? "" : "; ", count));
  if (answer.launchesDiffer)
    screen.add(fmt::format("the rest is of the weightiest, <<<{}, {}>>>",
                           describeDimensions(prediction.launch.grid),
                           describeDimensions(prediction.launch.block)));
  addLimits(screen, prediction);
  addLines(screen, *answer.found.report, found.explanation, mostLines);
  addAdvice(screen, found.advice);
  addAssumptions(screen, answers, answer);
  return screen.finish();
}

Json placeJson(const SourceLocation &location) {
  return {{"source", shortPath(location.file)}, {"line", location.line}};
}

Json adviceJson(const std::vector<Advice> &all) {
  Json list = Json::array();
  for (const Advice &advice : all) {
    Json &json = list.emplace_back(Json{{"id", advice.id}});
    json.update(placeJson(advice.location));
    json.update({{"speed_up", advice.speedUp},
                 {"saved_us", advice.savedUs},
                 {"fault", advice.fault},
                 {"remedy", advice.remedy},
                 {"also_at", Json::array()}});
    for (const SourceLocation &other : advice.alsoAt)
      json["also_at"].push_back(placeJson(other));
  }
  return list;
}

void addDetails(Json &json, const Prediction &prediction,
                const Diagnosis::Row &found) {
  for (const Bound &bound : prediction.bounds)
    json["bounds_us"][std::string(bound.limit)] = bound.timeUs;
  json["lines"] = json["assumptions"] = Json::array();
  for (const LineCost &line : found.explanation.lines)
    json["lines"]
        .emplace_back(placeJson(line.location))
        .update({{"share", line.share}, {"cause", line.cause}});
  json["launch_share"] = found.explanation.launchShare;
  json["advice"] = adviceJson(found.advice);
  for (const Assumption &assumption : prediction.assumptions)
    json["assumptions"].push_back(describeAssumption(assumption));
}

/// What fits in one row.
Sheet summarySheet(const Answers &answers, const Diagnosis &diagnosis,
                   Format format) {
  std::vector<AnswerColumn> columns = timeColumns(format);
  const auto add = [&](std::string name,
                       Cell (*read)(const Features &, const Diagnosis::Row &)) {
    columns.push_back(
        {std::move(name), [&, read](const AnswerRow &row) {
           return row.answer.prediction
                      ? read(row.answer.prediction->features,
                             diagnosis.rows[&row - answers.rows.data()])
                      : Cell();
         }});
  };
  add("occupancy_percent", [](auto &f, auto &) -> Cell { return f.occupancy; });
  add("occupancy_limiter",
      [](auto &f, auto &) -> Cell { return std::string(f.occupancyLimiter); });
  add("hottest_line", [](auto &, auto &found) -> Cell {
    const auto &lines = found.explanation.lines;
    return lines.empty() ? Cell() : Cell(describePlace(lines.front().location));
  });
  add("hottest_share", [](auto &, auto &found) -> Cell {
    const auto &lines = found.explanation.lines;
    return lines.empty() ? 0 : lines.front().share;
  });
  add("advice", [](auto &, auto &found) -> Cell {
    std::vector<std::string_view> ids;
    for (const Advice &advice : found.advice)
      ids.push_back(advice.id);
    return fmt::to_string(fmt::join(ids, " "));
  });
  return answerSheet("gpufeat-explanations", answers, std::move(columns),
                     format);
}

} // namespace

std::string renderExplanations(const Answers &answers,
                               const Diagnosis &diagnosis, Format format,
                               size_t mostLines) {
  if (isForPrograms(format)) {
    std::string summary =
        render(summarySheet(answers, diagnosis, format), format);
    if (format == Format::Csv)
      return summary;
    Json json = Json::parse(summary);
    for (size_t row = 0; row < answers.rows.size(); ++row)
      if (const auto &prediction = answers.rows[row].answer.prediction)
        addDetails(json["rows"][row], *prediction, diagnosis.rows[row]);
    json["advice"] = adviceJson(diagnosis.ofPrograms);
    return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  }
  std::vector<std::string> screens;
  for (size_t row = 0; row < answers.rows.size(); ++row)
    screens.push_back(screenOf(answers, answers.rows[row], diagnosis.rows[row],
                               format, mostLines));
  for (const Advice &advice : diagnosis.ofPrograms) {
    Screen screen("The program as a whole", format);
    addAdvice(screen, {advice});
    screens.push_back(screen.finish());
  }
  return screens.empty() ? "No kernels and no launches.\n"
                         : fmt::to_string(fmt::join(screens, "\n")) +
                               pointToRun(wouldGainFromRun(answers), format);
}

} // namespace gpufeat
